"""What an out-of-tree package registers with PyTorch: schemas, NPU kernels and Meta kernels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ....common import cpp
from ....common.diagnostics import Diagnostics
from ....common.schema.model import (
    Base,
    ListOf,
    OptionalOf,
    Value,
    base_of,
    is_tensor_list,
    required,
)
from ..inputs.catalog import Section
from ..inputs.derivatives import Derivatives
from . import aten
from .adapter_model import Adapter, Forwarder, Launcher, Local, Output
from .operators import Operator
from .project import Plan

_PYTORCH_NAMESPACES = ("at", "c10", "std", "torch")
_BUILT_IN_TYPES = re.compile(r"u?int(8|16|32|64)_t|size_t")
# Sizes made of these alone can be computed from symbolic sizes too.
_SIZE_QUERY = re.compile(r"\.\s*(?=(?:size|numel)\s*\()")
_ARITHMETIC = re.compile(r"\{(?:\w+\s*\.\s*(?:size|numel)\s*\(|\w+\b(?!\s*\()|[-+*/%,()\s])*\}")
_SIZES_OF = re.compile(r"(\w+(?:\[0\]|\.front\(\))?)\.sizes\(\)")
_INTEGERS = (Base.INT, Base.SYM_INT)


@dataclass(frozen=True)
class MetaKernel:
    """Gives results their sizes and dtypes. `is_portable` says that it needs only PyTorch."""

    locals: tuple[Local, ...]
    outputs: tuple[Output, ...]
    returned: str
    is_portable: bool = True


@dataclass(frozen=True)
class Registered:
    """`signature` has the types that PyTorch's dispatcher passes, and a name of its own."""

    operator: Operator
    signature: aten.Signature
    same_device: tuple[str, ...]
    device: str | None
    meta: MetaKernel | None

    @property
    def has_tensors(self) -> bool:
        return any(base_of(item.type) is Base.TENSOR for item in self.operator.schema.arguments)


@dataclass(frozen=True)
class Library:
    """`defined` go into `namespace`; `implemented` are ATen's own."""

    namespace: str
    defined: tuple[Registered, ...]
    implemented: tuple[Registered, ...]


def plan_library(
    namespace: str, plan: Plan, derivatives: Derivatives | None, diagnostics: Diagnostics
) -> Library:
    adapters = {adapter.operator: adapter for adapter in plan.adapters}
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
            defined.append(_register(operator, adapters.get(operator), scope))
        else:
            implemented.append(_register(operator, None, scope))
    names = {item.operator.name for item in defined}
    for entry in derivatives.entries if derivatives else ():
        if plan.tag in entry.tags and entry.schema.full_name in names:
            diagnostics.error(
                "--register does not compile derivatives; "
                "leave --derivatives out, and use torch.library.register_autograd",
                entry.name.location,
            )
    diagnostics.raise_errors()
    return Library(namespace, tuple(defined), tuple(implemented))


def _register(operator: Operator, adapter: Adapter | None, scope: cpp.Scope) -> Registered:
    schema = operator.schema
    signature = aten.boxed_signature(schema, operator.dialect)
    recipe = operator.entry.recipe
    may_be_on_cpu = {
        *(name.text for name in (recipe.copied_to_device if recipe else ())),
        *(name.text for name, _ in (recipe.scalar_functions if recipe else ())),
    }
    if isinstance(adapter, Launcher):
        may_be_on_cpu |= {copy.parameter for copy in adapter.copies}
        may_be_on_cpu |= {branch.tensor for branch in adapter.branches}
    tensors = [item for item in schema.arguments if _holds_tensors(item)]
    tensors.sort(key=lambda item: (item.name in may_be_on_cpu, item.type is not Base.TENSOR))
    # As in PyTorch, keyword-only inputs may be anywhere.
    checked = [
        t for t in tensors if t.name not in may_be_on_cpu and (t.is_out or not t.keyword_only)
    ]
    devices = [item.name for item in schema.arguments if required(item.type) is Base.DEVICE]
    guarded = next(
        (t.name for t in tensors if t.type is Base.TENSOR or is_tensor_list(t.type)), None
    )
    return Registered(
        operator,
        replace(signature, name=scope.fresh(f"run_{schema.full_name.replace('.', '_')}")),
        tuple(item.name for item in checked) if operator.entry.checks_devices else (),
        f"at::device_of({guarded})" if guarded else next(iter(devices), None),
        _meta_kernel(adapter) if adapter else None,
    )


def _holds_tensors(value: Value) -> bool:
    maybe = OptionalOf(Base.TENSOR)
    return value.type in (Base.TENSOR, maybe, ListOf(maybe)) or is_tensor_list(value.type)


def _meta_kernel(adapter: Adapter) -> MetaKernel:
    if isinstance(adapter, Forwarder):
        return MetaKernel((), (), "self")
    arguments = adapter.operator.schema.arguments
    originals = {copy.name: copy.parameter for copy in adapter.copies}

    def uncopied(local: Local) -> Local:
        return Local(local.name, cpp.rename_variables(local.expression, originals))

    sizes = [_symbolic(uncopied(size), arguments) for size in adapter.sizes]
    locals_ = [*sizes, *map(uncopied, adapter.dtypes)]
    # The other new_params serve the launch, and may call the device.
    used = {name for local in locals_ for name in cpp.free_names(local.expression)}
    for local in reversed(adapter.new_params):
        if local.name in used:
            locals_.insert(0, local)
            used.update(cpp.free_names(local.expression))
    used -= {item.name for item in arguments} | {local.name for local in locals_}
    outputs = tuple(
        replace(output, options=output.options and cpp.rename_variables(output.options, originals))
        for output in adapter.outputs
    )
    return MetaKernel(tuple(locals_), outputs, adapter.returned, all(map(_is_pytorchs, used)))


def _symbolic(size: Local, arguments: Iterable[Value]) -> Local:
    """The same size over SymInt where that is certain to compile, for dynamic shapes."""
    if whole := _SIZES_OF.fullmatch(size.expression):
        if any(
            _holds_tensors(a) and whole[1].partition(".")[0].removesuffix("[0]") == a.name
            for a in arguments
        ):
            return Local(size.name, f"{whole[1]}.sym_sizes()")
        return size
    if _ARITHMETIC.fullmatch(size.expression):
        plain = {item.name for item in arguments if item.type in (Base.TENSOR, *_INTEGERS)}
        if plain.issuperset(cpp.free_names(size.expression)):
            items = _SIZE_QUERY.sub(".sym_", size.expression)
            return Local(
                size.name, f"std::vector<c10::SymInt>(std::initializer_list<c10::SymInt>{items})"
            )
    return size


def _is_pytorchs(name: str) -> bool:
    namespace, qualified, _ = name.partition("::")
    if qualified:
        return namespace in _PYTORCH_NAMESPACES
    return name in cpp.RESERVED or bool(_BUILT_IN_TYPES.fullmatch(name))
