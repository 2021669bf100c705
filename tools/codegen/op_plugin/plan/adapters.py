"""Turns recipes into adapters, and checks them on the way."""

from collections.abc import Callable, Iterable, Sequence

from ....common import cpp
from ....common.diagnostics import Diagnostic, Diagnostics, Location, did_you_mean
from ....common.schema.model import Base, Kind, is_tensor_list, required
from ....common.snippet import Snippet
from ..inputs.catalog import Catalog, Section
from ..inputs.recipe import Recipe, ResultRecipe
from . import aten
from .adapter_model import (
    Adapter,
    DeviceCopy,
    Forwarder,
    Launcher,
    Local,
    NameRule,
    Output,
    ScalarBranch,
)
from .operators import Operator

MAX_INHERITANCE = 16

_DEVICE = "c10::DeviceType::PrivateUse1"


_Planned = tuple[Launcher, list[Diagnostic]]


def plan_launcher(operator: Operator, recipe: Recipe, inherited_at: Location | None) -> _Planned:
    found = Diagnostics()
    return _Planner(operator, recipe, inherited_at, found).plan(), found.found


def plan_adapters(
    catalog: Catalog,
    tag: str,
    operators: Sequence[Operator],
    diagnostics: Diagnostics,
    launcher_of: Callable[[Operator, Recipe, Location | None], _Planned] = plan_launcher,
) -> list[Adapter]:
    """The adapters that the recipes of `catalog` ask for, in input order."""
    recipes = _active_recipes(catalog, tag, operators, diagnostics)
    adapters: list[Adapter] = []
    for operator, recipe in recipes.values():
        chain = [(operator, recipe)]
        while inherit := chain[-1][1].inherit:
            if (target := recipes.get(inherit.text)) and len(chain) <= MAX_INHERITANCE:
                chain.append(target)
                continue
            if target:
                diagnostics.error(
                    f"structured_inherit goes in a circle, or over {MAX_INHERITANCE} steps; "
                    "name the operator that has the exec",
                    (recipe.inherit or inherit).location,
                )
            elif inherit.text not in catalog.faulty:
                diagnostics.error(_missing_target(inherit, catalog, recipes), inherit.location)
            break
        else:
            if operator.schema.kind is Kind.INPLACE and len(chain) > 1:
                adapters.append(_forward(operator, recipe, chain[1][0], diagnostics))
            else:
                inherited_at = recipe.inherit.scalar.location if recipe.inherit else None
                launcher, problems = launcher_of(operator, chain[-1][1], inherited_at)
                adapters.append(launcher)
                diagnostics.extend(problems)
    return adapters


def _active_recipes(
    catalog: Catalog, tag: str, operators: Sequence[Operator], diagnostics: Diagnostics
) -> dict[str, tuple[Operator, Recipe]]:
    by_name = {operator.name: operator for operator in operators}
    recipes: dict[str, tuple[Operator, Recipe]] = {}
    for entry in catalog.kept(tag, Section.OFFICIAL, Section.CUSTOM, Section.AUTOGRAD):
        if not entry.recipe or not entry.has("op_api", tag):
            continue
        name = entry.schema.full_name
        operator = by_name.get(name)
        is_same = operator and (operator.entry is entry or operator.schema == entry.schema)
        if not operator or not is_same or not operator.is_declared:
            if entry.section is Section.AUTOGRAD:
                diagnostics.error(
                    "gen_opapi is ignored here; also list this schema under official or custom",
                    entry.recipe.key.location,
                )
        elif name not in recipes:
            recipes[name] = operator, entry.recipe
        elif entry.section is Section.AUTOGRAD:
            diagnostics.error(
                f"'{name}' already has a gen_opapi at {recipes[name][1].key.location}; keep one",
                entry.recipe.key.location,
            )
    return recipes


def _missing_target(inherit: Snippet, catalog: Catalog, available: Iterable[str]) -> str:
    if inherit.text in catalog.names:
        return f"'{inherit.text}' has no gen_opapi with an active op_api to inherit; add them"
    return f"unknown operator '{inherit.text}'{did_you_mean(inherit.text, available)}"


def _forward(
    operator: Operator, recipe: Recipe, target: Operator, diagnostics: Diagnostics
) -> Forwarder:
    expected = len(operator.schema.arguments) + 1
    if len(target.schema.out_arguments) != 1 or len(target.schema.arguments) != expected:
        diagnostics.error(
            f"'{operator.name}' passes its arguments and then 'self' to '{target.name}', "
            f"which must therefore take {expected}, the last being its only out argument",
            (recipe.inherit or recipe.key).location,
        )
    return Forwarder(operator, target)


class _Planner:
    def __init__(
        self,
        operator: Operator,
        recipe: Recipe,
        inherited_at: Location | None,
        diagnostics: Diagnostics,
    ):
        self._operator = operator
        self._schema = schema = operator.schema
        self._recipe = recipe
        self._inherited_at = inherited_at
        self._diagnostics = diagnostics
        self._parameters = operator.signature.names
        self._tensors = [item.name for item in schema.arguments if item.type is Base.TENSOR]
        # Each plain tensor as recipes spell it, and as C++ does.
        self._plain: dict[str, str] = {}
        self._inputs: list[str] = []
        for item, parameter in zip(schema.arguments, operator.signature.parameters, strict=True):
            if item.type is Base.TENSOR:
                spelled = self._plain[item.name] = item.name
            elif is_tensor_list(item.type):
                first = ".front()" if parameter.type == aten.TENSOR_LIST_REF else "[0]"
                spelled = self._plain[f"{item.name}[0]"] = item.name + first
            else:
                continue
            if not item.is_out:
                self._inputs.append(spelled)
        self._allocates = any(not item.written for item in schema.returns)
        self._allocated = [result.name for result in recipe.results] if self._allocates else []
        self._declared = [*(name for name, _ in recipe.new_params), *self._allocated]
        self._visible = [*self._parameters, *(name.text for name in self._declared)]
        self._scope = cpp.Scope(self._visible)
        self._copied = {
            name.text: self._scope.fresh(f"{name.text}_cp") for name in recipe.copied_to_device
        }

    def plan(self) -> Launcher:
        recipe = self._recipe
        self._check_names()
        self._check_results()
        self._check_expressions()
        sizes: dict[str, str] = {}
        dtypes: dict[str, str] = {}
        outputs = tuple(
            Output(
                name,
                self._local(sizes, "output_size", size, "sizes"),
                self._local(dtypes, "output_dtype", dtype, "scalar_type"),
                self._options() if self._allocates else None,
            )
            for name, size, dtype in self._outputs()
        )
        listed = [name.text for name in recipe.arguments]
        listed = listed or [*self._parameters, *(name.text for name in self._allocated)]
        arguments = tuple(map(self._on_device, listed))
        functions = (recipe.function, *(function for _, function in recipe.scalar_functions))
        return Launcher(
            operator=self._operator,
            integral_identity=recipe.integral_identity.text if recipe.integral_identity else None,
            compatibility=tuple(dict.fromkeys(functions)) if self._operator.falls_back else (),
            new_params=tuple(Local(name.text, text) for name, text in recipe.new_params),
            copies=tuple(map(self._copy, self._copied)),
            names=tuple(self._name_rule(result) for result in recipe.results if result.names_from),
            sizes=tuple(Local(name, text) for text, name in sizes.items()),
            dtypes=tuple(Local(name, text) for text, name in dtypes.items()),
            outputs=outputs,
            inputs=tuple(map(self._on_device, self._inputs)),
            branches=tuple(self._branch(*pair, arguments) for pair in recipe.scalar_functions),
            function=recipe.function,
            arguments=arguments,
            returned=self._returned(),
        )

    def _error(self, message: str, place: Location) -> None:
        if self._inherited_at:
            message = f"in the gen_opapi inherited from line {place.line}: {message}"
        self._diagnostics.error(message, self._inherited_at or place)

    def _require(self, names: Iterable[Snippet], known: Sequence[str], what: str) -> None:
        for name in names:
            if name.text not in known:
                hint = did_you_mean(name.text, known)
                self._error(
                    f"'{name.text}' is not {what} of '{self._operator.name}'{hint}", name.location
                )

    def _check_names(self) -> None:
        recipe = self._recipe
        taken = set(self._parameters)
        for name in self._declared:
            if name.text in taken:
                self._error(f"the name '{name.text}' is already in use; rename it", name.location)
            taken.add(name.text)
        self._require(recipe.arguments, self._visible, "a parameter, new_params name or result")
        tested = [
            *filter(None, [recipe.integral_identity]),
            *recipe.copied_to_device,
            *(parameter for parameter, _ in recipe.scalar_functions),
        ]
        self._require(tested, self._tensors, "a plain Tensor parameter")
        for name in recipe.copied_to_device:
            if (argument := self._schema.argument(name.text)) and argument.written:
                self._error(
                    f"'{name.text}' is written to, and a copy would lose that; remove it",
                    name.location,
                )
        sources = [source for result in recipe.results for source in result.names_from]
        known = [*self._plain, *(name.text for name, _ in recipe.new_params)]
        self._require(sources, known, "a plain tensor")

    def _check_results(self) -> None:
        recipe, returns = self._recipe, self._schema.returns
        if self._operator.entry.structured:
            for key in recipe.keys:
                if key.text not in ("exec", "new_params"):
                    self._error(
                        f"'structured' allows only exec and new_params; remove '{key.text}'",
                        key.location,
                    )
        if not self._allocates:
            written = [item.name for item in self._schema.arguments if item.written]
            known = [name for name in written if name in self._tensors]
            self._require((result.name for result in recipe.results), known, "a written-to Tensor")
        elif any(item.type is not Base.TENSOR for item in returns):
            self._error(
                "gen_opapi can return only plain Tensors; write this kernel in C++",
                recipe.key.location,
            )
        elif len(recipe.results) != len(returns):
            self._error(
                f"'{self._operator.name}' returns {len(returns)} and gen_opapi describes "
                f"{len(recipe.results)}; give each returned Tensor a key with its size and dtype",
                recipe.key.location,
            )
        else:
            for result in recipe.results:
                if not (result.size and result.dtype):
                    self._error(
                        f"'{result.name.text}' is allocated, so it needs both size and dtype",
                        result.name.location,
                    )

    def _check_expressions(self) -> None:
        """Only a lone name can be judged without a compiler."""
        allocated = [name.text for name in self._allocated]
        known = [name for name in self._visible if name not in allocated]
        for result in self._recipe.results:
            for text in filter(None, (result.size, result.dtype)):
                if text in known or not text.isidentifier():
                    continue
                place = result.name.location
                if text in allocated:
                    self._error(f"'{text}' is not allocated yet; describe it by an input", place)
                else:
                    self._diagnostics.error(
                        f"'{text}' is no parameter of '{self._operator.name}'"
                        + did_you_mean(text, known)
                        + f" (write a C++ global as ::{text})",
                        self._inherited_at or place,
                    )

    def _outputs(self) -> list[tuple[str, str, str]]:
        """The name, size and dtype of each tensor to allocate or to check."""
        given = {result.name.text: result for result in self._recipe.results}
        if self._allocates:
            names = list(given)
        elif self._operator.entry.structured:
            names = []
        else:
            names = [item.name for item in self._schema.out_arguments if item.type is Base.TENSOR]
        return [
            (name, result.size or name, result.dtype or name)
            if (result := given.get(name))
            else (name, name, name)
            for name in names
        ]

    def _local(self, known: dict[str, str], stem: str, expression: str, method: str) -> str:
        """The local that holds `expression`, shared with any equal expression before it."""
        if expression in self._plain:
            expression = f"{self._plain[expression]}.{method}()"
        expression = self._on_device(expression)
        if expression not in known:
            known[expression] = self._scope.fresh(f"{stem}_{len(known)}")
        return known[expression]

    def _on_device(self, expression: str) -> str:
        return cpp.rename_variables(expression, self._copied)

    def _options(self) -> str:
        if self._inputs:
            return f"{self._on_device(self._inputs[0])}.options()"
        for argument in self._schema.arguments:
            if required(argument.type) is Base.DEVICE:
                device = f"c10::optional<at::Device>({argument.name})"
                return f"at::TensorOptions({device}.value_or(at::Device({_DEVICE})))"
        return f"at::TensorOptions({_DEVICE})"

    def _copy(self, parameter: str) -> DeviceCopy:
        others = sorted(set(self._tensors) - {parameter}, key=self._device_preference)
        device = f"{others[0]}.device()" if others else f"at::Device({_DEVICE})"
        return DeviceCopy(self._copied[parameter], parameter, device)

    def _device_preference(self, tensor: str) -> tuple[bool, int]:
        return tensor in self._copied, self._tensors.index(tensor)

    def _name_rule(self, result: ResultRecipe) -> NameRule:
        sources = tuple(self._plain.get(source.text, source.text) for source in result.names_from)
        local = self._scope.fresh(f"{result.name.text}_names") if len(sources) > 1 else None
        return NameRule(result.name.text, sources, local)

    def _branch(self, parameter: Snippet, function: str, arguments: Sequence[str]) -> ScalarBranch:
        tensor = self._on_device(parameter.text)
        scalar = self._scope.fresh(f"{parameter.text}_scalar")
        replaced = tuple(scalar if name == tensor else name for name in arguments)
        return ScalarBranch(tensor, scalar, function, replaced)

    def _returned(self) -> str:
        if self._allocates:
            names = [name.text for name in self._allocated]
            several = f"std::make_tuple({', '.join(f'std::move({name})' for name in names)})"
        else:
            aliased = map(self._schema.aliased_by, self._schema.returns)
            names = [argument.name for argument in aliased if argument]
            several = f"std::forward_as_tuple({', '.join(names)})"
        return several if len(names) > 1 else "".join(names)
