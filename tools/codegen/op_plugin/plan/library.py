"""What an out-of-tree package registers with PyTorch: schemas, NPU kernels and Meta kernels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from ....common import cpp
from ....common.diagnostics import Diagnostics
from ....common.schema.model import Base, ListOf, OptionalOf, Value, base_of, required
from ..inputs.catalog import Section
from ..inputs.derivatives import Derivatives
from . import aten
from .adapters import Adapter
from .launcher import Launcher
from .operators import Operator
from .project import Plan

_PYTORCH_NAMESPACES = ("at", "c10", "std", "torch")
_BUILT_IN_TYPES = re.compile(r"u?int(8|16|32|64)_t|size_t")
# Sizes made of these alone can be computed from symbolic sizes too.
_SIZE_QUERY = re.compile(r"\.\s*(?=(?:size|numel)\s*\()")
_ARITHMETIC = re.compile(r"\{(?:\w+\s*\.\s*(?:size|numel)\s*\(|\w+\b(?!\s*\()|[-+*/%,()\s])*\}")
_SIZES_OF = re.compile(r"((\w+)(?:\[0\]|\.front\(\))?)\.sizes\(\)")
_INTEGERS = (Base.INT, Base.SYM_INT)


class Registered:
    """`signature` has the types that PyTorch's dispatcher passes, and a name of its own.

    One with an `adapter` has a Meta kernel too, which takes sizes and dtypes from `meta_locals`.
    """

    def __init__(self, operator: Operator, adapter: Adapter | None, scope: cpp.Scope):
        self.operator, arguments = operator, operator.schema.arguments
        name = scope.fresh(f"run_{operator.name.replace('.', '_')}")
        self.signature = replace(aten.boxed_signature(operator.schema, operator.dialect), name=name)
        self.adapter = adapter
        self.meta_locals = _meta_locals(adapter) if isinstance(adapter, Launcher) else {}
        self.has_tensors = any(base_of(item.type) is Base.TENSOR for item in arguments)
        recipes = operator.entry.recipe, adapter.recipe if isinstance(adapter, Launcher) else None
        may_be_on_cpu = {
            name.text
            for recipe in filter(None, recipes)
            for name in (*recipe.copied_to_device, *dict(recipe.scalar_functions))
        }
        tensors = [item for item in arguments if _holds_tensors(item)]
        tensors.sort(key=lambda item: (item.name in may_be_on_cpu, item.type is not Base.TENSOR))
        # As in PyTorch, keyword-only inputs may be anywhere.
        checked = [t for t in tensors if t.is_out or not t.keyword_only]
        checked = [t for t in checked if t.name not in may_be_on_cpu]
        devices = [item.name for item in arguments if required(item.type) is Base.DEVICE]
        guarded = next((t.name for t in tensors if _is_present(t)), None)
        self.same_device = [item.name for item in checked if operator.entry.checks_devices]
        self.device = f"at::device_of({guarded})" if guarded else next(iter(devices), None)

    @property
    def is_portable(self) -> bool:
        """Whether its Meta kernel needs only PyTorch."""
        own = {*self.signature.names, *self.meta_locals}
        used = (name for text in self.meta_locals.values() for name in cpp.free_names(text))
        return all(name in own or _is_pytorchs(name) for name in used)


@dataclass(frozen=True)
class Library:
    """`defined` go into `namespace`; `implemented` are ATen's own."""

    namespace: str
    defined: tuple[Registered, ...]
    implemented: tuple[Registered, ...]


def plan_library(
    namespace: str, plan: Plan, derivatives: Derivatives | None, diagnostics: Diagnostics
) -> Library:
    scope = cpp.Scope(())
    defined, implemented = [], []
    for operator in plan.operators:
        if operator.entry.structured or operator.entry.delegate:
            diagnostics.error(
                f"'{operator.name}' is structured, so only torch_npu's generator can register it; "
                "take it out of the list",
                operator.location,
            )
        elif operator.entry.section is Section.CUSTOM:
            defined.append(Registered(operator, plan.adapters.get(operator), scope))
        else:
            implemented.append(Registered(operator, None, scope))
    names = {item.operator.name for item in defined}
    for entry in derivatives.entries if derivatives else ():
        if plan.tag in entry.tags and entry.schema.full_name in names:
            message = "--register does not compile derivatives"
            advice = "leave --derivatives out, and use torch.library.register_autograd"
            diagnostics.error(f"{message}; {advice}", entry.name.location)
    diagnostics.raise_errors()
    return Library(namespace, tuple(defined), tuple(implemented))


def _is_present(value: Value) -> bool:
    """A tensor or a list of them, and not optional."""
    kind = value.type.element if isinstance(value.type, ListOf) else value.type
    return kind is Base.TENSOR


def _holds_tensors(value: Value) -> bool:
    maybe = OptionalOf(Base.TENSOR)
    return value.type in (maybe, ListOf(maybe)) or _is_present(value)


def _meta_locals(adapter: Launcher) -> dict[str, str]:
    arguments = adapter.operator.schema.arguments
    originals = {new: old for old, new in adapter.copies.items()}
    uncopied = partial(cpp.rename_variables, names=originals)
    locals_ = {name: _symbolic(uncopied(size), arguments) for size, name in adapter.sizes.items()}
    locals_ |= {name: uncopied(dtype) for dtype, name in adapter.dtypes.items()}
    # The other new_params serve the launch, and may call the device.
    used = {name for expression in locals_.values() for name in cpp.free_names(expression)}
    for name, expression in reversed(adapter.new_params.items()):
        if name in used:
            locals_ = {name: expression} | locals_
            used.update(cpp.free_names(expression))
    return locals_


def _symbolic(size: str, arguments: Iterable[Value]) -> str:
    """The same size over SymInt where that is certain to compile, for dynamic shapes."""
    tensors = [item.name for item in arguments if _holds_tensors(item)]
    if (whole := _SIZES_OF.fullmatch(size)) and whole[2] in tensors:
        return f"{whole[1]}.sym_sizes()"
    plain = {item.name for item in arguments if item.type in (Base.TENSOR, *_INTEGERS)}
    if _ARITHMETIC.fullmatch(size) and plain.issuperset(cpp.free_names(size)):
        items = _SIZE_QUERY.sub(".sym_", size)
        return f"std::vector<c10::SymInt>(std::initializer_list<c10::SymInt>{items})"
    return size


def _is_pytorchs(name: str) -> bool:
    namespace, qualified, _ = name.partition("::")
    if qualified:
        return namespace in _PYTORCH_NAMESPACES
    return name in cpp.RESERVED or bool(_BUILT_IN_TYPES.fullmatch(name))
