"""The operators of one version: their C++ signatures, and where their calls go."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache

from ....common.diagnostics import Diagnostics, Location
from ....common.enums import TextEnum
from ....common.schema.model import Base, base_of
from ..inputs.catalog import GENERATED_SECTIONS, Catalog, Entry, Section
from ..inputs.deprecations import Deprecation, Deprecations
from ..inputs.versions import release
from ..releases import Target
from . import aten


class Namespace(TextEnum):
    """Where dispatchers are defined, and the kinds of kernels that they call."""

    OP_PLUGIN = "op_plugin"
    OP_API = "op_api"
    ACL_OP = "acl_op"
    SPARSE = "sparse"
    LAZY_FUSION = "lazy_fusion"


class Route(TextEnum):
    BOTH_CHECKED = "both_checked"
    BOTH_ANY_FORMAT = "both_any_format"
    OP_API_CHECKED = "op_api_checked"
    OP_API_ANY_FORMAT = "op_api_any_format"
    ACL_OP = "acl_op"
    NONE = "none"
    SKIPPED = "skipped"


class Operator:
    """An entry in the versions where its keys `active` are, and no others.

    `dvm` says that a lazy-fusion kernel is declared, and `fuses` that calls can reach it.
    """

    def __init__(
        self,
        entry: Entry,
        active: tuple[str, ...],
        symint: bool,
        before_torch_2: bool,
        target: Target,
        deprecation: Deprecation | None,
    ):
        self.entry, self.schema, self.name = entry, entry.schema, entry.schema.full_name
        list_ref = entry.structured or bool(entry.delegate)
        list_ref = list_ref or self.schema.name in target.release.tensor_list_ref_operators
        self.dialect = aten.Dialect(
            symint=symint,
            tensor_list_ref=list_ref and not before_torch_2,
            const_mutable_tensors=entry.const_mutable_tensors,
            before_torch_2=before_torch_2,
        )
        self.signature = aten.signature(self.schema, self.dialect)
        self.obstacles = list(aten.obstacles(self.schema, self.dialect))
        self.impl_name = entry.impl_name or self.signature.name
        self.deprecation = deprecation
        self.op_api = "op_api" in active
        self.sparse = "sparse" in active
        self.exposed = "exposed" in active
        self.dvm = "dvm" in active and target.declares_fusion
        self.fuses = "dvm" in active and self.op_api and target.fuses and not target.extension
        self.route = _route(entry, active, target)
        self.is_declared = self.route is not Route.SKIPPED
        self.is_dispatched = self.route not in (Route.SKIPPED, Route.NONE)
        # Whether `acl_op` stands in for `op_api` at times. In an extension it never does.
        self.falls_back = self.route in (Route.BOTH_CHECKED, Route.BOTH_ANY_FORMAT)

    @property
    def location(self) -> Location:
        return self.entry.func.location

    @property
    def sparse_signature(self) -> aten.Signature:
        return replace(self.signature, name=f"{self.signature.name}_sparse")

    @property
    def format_checked(self) -> list[str]:
        """The parameters whose layout decides the route."""
        if self.route not in (Route.BOTH_CHECKED, Route.OP_API_CHECKED):
            return []
        return [item.name for item in self.schema.arguments if base_of(item.type) is Base.TENSOR]

    @property
    def warning(self) -> str | None:
        """What the first call says, if the operator is deprecated."""
        if not self.deprecation:
            return None
        text = f"torch_npu.{self.schema.name} is deprecated, and a later release will drop it."
        replacement = self.deprecation.replacement
        return f"{text} Use {replacement} instead." if replacement else text

    def kernels(self) -> Iterator[tuple[Namespace, str]]:
        """The namespace and name of each kernel that the dispatchers may call."""
        if not self.is_declared:
            return
        if self.op_api:
            yield Namespace.OP_API, self.impl_name
        if self.fuses:
            yield Namespace.LAZY_FUSION, self.impl_name
        if self.falls_back or self.route is Route.ACL_OP:
            yield Namespace.ACL_OP, self.impl_name
        if self.sparse:
            yield Namespace.SPARSE, f"{self.impl_name}_sparse"


_Functions = dict[tuple[str, tuple[str, ...]], Operator]
# Versions share most of their operators, which `lint` then works out once.
_operator = cache(Operator)


def select_operators(
    catalog: Catalog, tag: str, target: Target, deprecations: Deprecations, diagnostics: Diagnostics
) -> list[Operator]:
    """The operators that `tag` keeps, in input order."""
    symint = {entry.schema.full_name for entry in catalog.kept(tag, Section.SYMINT)}
    before_torch_2 = release(tag) < (2, 0)
    operators: dict[str, Operator] = {}
    entries = each_once(catalog.kept(tag, *GENERATED_SECTIONS), diagnostics.error)
    for name, entry in entries.items():
        active = tuple(key for key, tags in entry.availability.items() if tag in tags)
        is_symint, deprecation = name in symint, deprecations.get(name)
        operators[name] = _operator(entry, active, is_symint, before_torch_2, target, deprecation)
        for offset, obstacle in operators[name].obstacles:
            diagnostics.error(obstacle, entry.func.at(offset))
    functions = _index_functions(operators.values(), diagnostics)
    overloads = Counter(name for name, _ in functions)
    return [
        _disambiguate(item, functions, diagnostics) if overloads[item.signature.name] > 1 else item
        for item in operators.values()
    ]


def each_once(entries: list[Entry], report: Callable[[str, Location], None]) -> dict[str, Entry]:
    """By name. Reports those that repeat an earlier one."""
    found: dict[str, Entry] = {}
    for entry in entries:
        if (first := found.setdefault(entry.schema.full_name, entry)) is not entry:
            report(
                f"'{entry.schema.full_name}' is also listed at {first.func.location}, and their "
                "versions overlap; remove one, or narrow its versions",
                entry.func.location,
            )
    return found


def _route(entry: Entry, active: tuple[str, ...], target: Target) -> Route:
    if entry.delegate and entry.schema.name != "cat" and target.release.skips_delegates:
        return Route.SKIPPED
    if "op_api" not in active:
        return Route.ACL_OP if "acl_op" in active else Route.NONE
    if target.extension:
        return Route.OP_API_ANY_FORMAT
    any_format = "internal_format_opapi" in active
    if "acl_op" in active:
        return Route.BOTH_ANY_FORMAT if any_format else Route.BOTH_CHECKED
    return Route.OP_API_ANY_FORMAT if any_format else Route.OP_API_CHECKED


def _index_functions(operators: Iterable[Operator], diagnostics: Diagnostics) -> _Functions:
    """Reports overloads that would define one C++ function twice."""
    functions: _Functions = {}
    for operator in operators:
        if not operator.is_declared:
            continue
        for suffix in ("", "_sparse") if operator.sparse else ("",):
            name, types = operator.signature.name + suffix, operator.signature.types
            if (first := functions.setdefault((name, types), operator)) is not operator:
                diagnostics.error(
                    f"'{operator.name}' and '{first.name}' at {first.location} are both "
                    f"{name}({', '.join(types)}) in C++; rename one, change a type, "
                    "or list one under symint",
                    operator.location,
                )
    return functions


def _disambiguate(operator: Operator, functions: _Functions, diagnostics: Diagnostics) -> Operator:
    """Drops defaults that would also match a shorter overload's call, as in all and all.dims."""
    signature = operator.signature
    parameters, types = signature.parameters, signature.types
    for count in reversed(range(len(parameters) if operator.is_declared else 0)):
        if parameters[count].default is None:
            break
        if shorter := functions.get((signature.name, types[:count])):
            diagnostics.warning(
                f"'{parameters[count].name}' gets no default in C++, where it would make a call of "
                f"'{shorter.name}' at {shorter.location} ambiguous; pass it in C++ calls",
                operator.location,
            )
            leading = (replace(item, default=None) for item in parameters[: count + 1])
            # Other versions may share the operator.
            operator = copy.copy(operator)
            operator.signature = replace(signature, parameters=(*leading, *parameters[count + 1 :]))
            break
    return operator
