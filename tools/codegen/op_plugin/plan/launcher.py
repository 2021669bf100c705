"""An adapter that prepares its results and calls an aclnn function."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ....common import cpp
from ....common.diagnostics import Diagnostics, Location, did_you_mean
from ....common.schema.model import Base, is_tensor_list, required
from ....common.yaml_input import Snippet
from ..inputs.recipe import Recipe, ResultRecipe
from . import aten
from .operators import Operator

_DEVICE = "c10::DeviceType::PrivateUse1"


class Output(NamedTuple):
    """A tensor to allocate, or an out argument to check, with the locals of its size and dtype."""

    name: str
    size: str
    dtype: str


class ScalarBranch(NamedTuple):
    tensor: str
    scalar: str
    call: tuple[str, ...]


class NameRule(NamedTuple):
    """`local` holds the merged dimension names, when there are several sources."""

    result: str
    sources: tuple[str, ...]
    local: str | None


class Launcher:
    """A recipe with every name and expression resolved, as the template needs it, and checked.

    `copies` names each parameter's copy on the device. `sizes` and `dtypes` give each distinct
    expression its local. A call is an aclnn function and then its arguments.
    """

    def __init__(self, operator: Operator, recipe: Recipe, inherited_at: Location | None):
        self.operator = operator
        self._schema = schema = operator.schema
        self.recipe, self.callee = recipe, recipe.function
        self._inherited_at = inherited_at
        self.problems = Diagnostics()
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
        self.allocates = any(not item.written for item in schema.returns)
        self._allocated = [result.name for result in recipe.results] if self.allocates else []
        self._declared = [*(name for name, _ in recipe.new_params), *self._allocated]
        self._visible = [*self._parameters, *(name.text for name in self._declared)]
        self._scope = cpp.Scope(self._visible)
        copied = (name.text for name in recipe.copied_to_device)
        self.copies = {name: self._scope.fresh(f"{name}_cp") for name in copied}
        self._check_names()
        self._check_results()
        self._check_expressions()

        self.inputs = list(map(self._on_device, self._inputs))
        self.new_params = {name.text: text for name, text in recipe.new_params}
        self.sizes: dict[str, str] = {}
        self.dtypes: dict[str, str] = {}
        self.outputs = self._outputs()
        listed = [name.text for name in recipe.arguments]
        listed = listed or [*self._parameters, *(name.text for name in self._allocated)]
        self.call = recipe.function, *map(self._on_device, listed)
        functions = (recipe.function, *(function for _, function in recipe.scalar_functions))
        self.compatibility = list(dict.fromkeys(functions)) if operator.falls_back else []
        self.names = [self._name_rule(result) for result in recipe.results if result.names_from]
        self.branches = [self._branch(*pair) for pair in recipe.scalar_functions]

    def _error(self, message: str, place: Location) -> None:
        if self._inherited_at:
            message = f"in the gen_opapi inherited from line {place.line}: {message}"
        self.problems.error(message, self._inherited_at or place)

    def _require(self, names: Iterable[Snippet], known: Sequence[str], what: str) -> None:
        for name in names:
            if name.text not in known:
                hint = did_you_mean(name.text, known)
                message = f"'{name.text}' is not {what} of '{self.operator.name}'{hint}"
                self._error(message, name.location)

    def _check_names(self) -> None:
        recipe = self.recipe
        taken = set(self._parameters)
        for name in self._declared:
            if name.text in taken:
                self._error(f"the name '{name.text}' is already in use; rename it", name.location)
            taken.add(name.text)
        self._require(recipe.arguments, self._visible, "a parameter, new_params name or result")
        tested = [*filter(None, [recipe.integral_identity]), *recipe.copied_to_device]
        tested += (parameter for parameter, _ in recipe.scalar_functions)
        self._require(tested, self._tensors, "a plain Tensor parameter")
        for name in recipe.copied_to_device:
            if (argument := self._schema.argument(name.text)) and argument.written:
                message = f"'{name.text}' is written to, and a copy would lose that; remove it"
                self._error(message, name.location)
        sources = [source for result in recipe.results for source in result.names_from]
        known = [*self._plain, *(name.text for name, _ in recipe.new_params)]
        self._require(sources, known, "a plain tensor")

    def _check_results(self) -> None:
        recipe, returns = self.recipe, self._schema.returns
        if self.operator.entry.structured:
            for key in recipe.keys:
                if key.text not in ("exec", "new_params"):
                    message = f"'structured' allows only exec and new_params; remove '{key.text}'"
                    self._error(message, key.location)
        if not self.allocates:
            written = [item.name for item in self._schema.arguments if item.written]
            known = [name for name in written if name in self._tensors]
            self._require((result.name for result in recipe.results), known, "a written-to Tensor")
        elif any(item.type is not Base.TENSOR for item in returns):
            message = "gen_opapi can return only plain Tensors; write this kernel in C++"
            self._error(message, recipe.key.location)
        elif len(recipe.results) != len(returns):
            self._error(
                f"'{self.operator.name}' returns {len(returns)} and gen_opapi describes "
                f"{len(recipe.results)}; give each returned Tensor a key with its size and dtype",
                recipe.key.location,
            )
        else:
            for result in recipe.results:
                if not (result.size and result.dtype):
                    message = f"'{result.name.text}' is allocated, so it needs both size and dtype"
                    self._error(message, result.name.location)

    def _check_expressions(self) -> None:
        """Only a lone name can be judged without a compiler."""
        allocated = [name.text for name in self._allocated]
        known = [name for name in self._visible if name not in allocated]
        for result in self.recipe.results:
            for text in filter(None, (result.size, result.dtype)):
                place = result.name.location
                if text in allocated:
                    self._error(f"'{text}' is not allocated yet; describe it by an input", place)
                elif text.isidentifier() and text not in known:
                    hint = f"{did_you_mean(text, known)} (write a C++ global as ::{text})"
                    message = f"'{text}' is no parameter of '{self.operator.name}'{hint}"
                    self.problems.error(message, self._inherited_at or place)

    def _outputs(self) -> list[Output]:
        given = {result.name.text: (result.size, result.dtype) for result in self.recipe.results}
        if self.allocates:
            names = list(given)
        elif self.operator.entry.structured:
            names = []
        else:
            names = [item.name for item in self._schema.out_arguments if item.type is Base.TENSOR]
        outputs = []
        for name in names:
            size, dtype = given.get(name, (None, None))
            size = self._local(self.sizes, "output_size", size or name, "sizes")
            dtype = self._local(self.dtypes, "output_dtype", dtype or name, "scalar_type")
            outputs.append(Output(name, size, dtype))
        return outputs

    def _local(self, known: dict[str, str], stem: str, expression: str, method: str) -> str:
        """The local that holds `expression`, shared with any equal expression before it."""
        if expression in self._plain:
            expression = f"{self._plain[expression]}.{method}()"
        expression = self._on_device(expression)
        if expression not in known:
            known[expression] = self._scope.fresh(f"{stem}_{len(known)}")
        return known[expression]

    def _on_device(self, expression: str) -> str:
        return cpp.rename_variables(expression, self.copies)

    def options(self) -> str:
        if self.inputs:
            return f"{self.inputs[0]}.options()"
        for argument in self._schema.arguments:
            if required(argument.type) is Base.DEVICE:
                device = f"c10::optional<at::Device>({argument.name})"
                return f"at::TensorOptions({device}.value_or(at::Device({_DEVICE})))"
        return f"at::TensorOptions({_DEVICE})"

    def device_for(self, parameter: str) -> str:
        """That of the first other tensor, by preference one that is not copied itself."""
        others = [name for name in self._tensors if name != parameter]
        others.sort(key=lambda name: name in self.copies)
        return f"{others[0]}.device()" if others else f"at::Device({_DEVICE})"

    def _name_rule(self, result: ResultRecipe) -> NameRule:
        sources = tuple(self._plain.get(source.text, source.text) for source in result.names_from)
        local = self._scope.fresh(f"{result.name.text}_names") if len(sources) > 1 else None
        return NameRule(result.name.text, sources, local)

    def _branch(self, parameter: Snippet, function: str) -> ScalarBranch:
        tensor = self._on_device(parameter.text)
        scalar = self._scope.fresh(f"{parameter.text}_scalar")
        arguments = (scalar if name == tensor else name for name in self.call[1:])
        return ScalarBranch(tensor, scalar, (function, *arguments))

    @property
    def returned(self) -> str:
        if self.allocates:
            names = [name.text for name in self._allocated]
            several = f"std::make_tuple({', '.join(f'std::move({name})' for name in names)})"
        else:
            aliased = map(self._schema.aliased_by, self._schema.returns)
            names = [argument.name for argument in aliased if argument]
            several = f"std::forward_as_tuple({', '.join(names)})"
        return several if len(names) > 1 else "".join(names)
