"""Operators and adapters to the text of files, keyed by file name."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from ...common import cpp
from ...common.templates import Templates
from . import placement
from .inputs.catalog import Section
from .plan.adapters import Adapter, Forwarder
from .plan.aten import Signature
from .plan.library import Library, Registered
from .plan.operators import Namespace, Operator, Route
from .releases import Target

_HEADERS = {
    Namespace.OP_PLUGIN: "OpInterface.h",
    Namespace.OP_API: "OpApiInterface.h",
    Namespace.ACL_OP: "AclOpsInterface.h",
    Namespace.SPARSE: "SparseOpsInterface.h",
    Namespace.LAZY_FUSION: placement.FUSION_HEADER,
}
_DECLARED_IN = {namespace: f'"op_plugin/{name}"' for namespace, name in _HEADERS.items()}
_JIT = '"torch_npu/csrc/framework/interface/EnvVariables.h"'
_LAYOUTS = '"torch_npu/csrc/framework/FormatHelper.h"'
_ROUTE_LOG = '"torch_npu/csrc/core/npu/npu_log.h"'
_DEVICE_KIND = '"torch_npu/csrc/core/npu/NpuVariables.h"'
_ERROR_CODES = '"torch_npu/csrc/core/npu/NPUException.h"'
_FUSION = '"op_plugin/ops/dvm/lazy_fusion_kernel.h"'
_CALL_LOG = '"op_plugin/utils/op_log.h"'
_OVERLAP = "<ATen/MemoryOverlap.h>"
# An adapter's expressions are free C++, and may use anything that upstream's adapters can.
_LAUNCH = ("<ATen/native/TypeProperties.h>", '"op_plugin/utils/op_api_common.h"')
_EXTENSION_LAUNCH = ("<torch/extension.h>", _LAUNCH[0], '"op_plugin/include/npu_cpp_extension.h"')
_INCLUDE_ORDER = (
    *(_OVERLAP, *_EXTENSION_LAUNCH[:2], _JIT, _LAYOUTS, _ROUTE_LOG, _DEVICE_KIND, _ERROR_CODES),
    *(*_DECLARED_IN.values(), _FUSION, _CALL_LOG, _LAUNCH[1], _EXTENSION_LAUNCH[2]),
)
_REFUSALS = {
    Route.BOTH_CHECKED: "{} cannot run here: this device has aclnn kernels only, and this one "
    "needs JIT compilation off and supports no private tensor layout.",
    Route.OP_API_CHECKED: "{} has an aclnn kernel only, which supports no private tensor layout.",
    Route.ACL_OP: "{} has no aclnn kernel, and this device runs no other kind.",
}


@dataclass(frozen=True, slots=True)
class _Definition:
    """`key` decides the shard. `undeclared` are kernels that it calls and no header declares."""

    key: str
    text: str
    includes: Collection[str]
    undeclared: tuple[tuple[Namespace, str], ...] = ()


def render_yaml(data: Any) -> str:
    dumper: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text: str = yaml.dump(data, Dumper=dumper, sort_keys=False, width=2**30)
    return f"# {placement.BANNER}\n{text}"


def shard_of(key: str, shards: int) -> int:
    return int.from_bytes(hashlib.sha256(key.encode()).digest(), "little") % shards


class Renderer:
    """`shards` is None for the layout with one source file of each kind."""

    def __init__(self, shards: int | None, target: Target):
        self._shards = shards
        self._target = target
        templates = Templates(Path(__file__).with_name("templates"), cpp_string=cpp.string_literal)
        # Jinja copies its globals for every function rendered, and the templates use none.
        templates.environment.globals.clear()
        self._render = partial(templates.render, banner=placement.BANNER)

    def dispatch_files(self, operators: Sequence[Operator]) -> dict[str, str]:
        declared = [operator for operator in operators if operator.is_declared]
        dense = [operator.signature for operator in declared]
        sparse = [operator.sparse_signature for operator in declared if operator.sparse]
        signatures = {
            Namespace.OP_PLUGIN: sorted([*dense, *sparse], key=Signature.declaration),
            Namespace.OP_API: dense,
            Namespace.ACL_OP: dense,
            Namespace.SPARSE: sparse,
            Namespace.LAZY_FUSION: [operator.signature for operator in declared if operator.dvm],
        }
        headers = {
            name: self._render(
                "header.h",
                guard=f"KERNELWORKS_GENERATED_{namespace.upper()}_H_",
                namespace=namespace,
                declarations=[signature.declaration() for signature in signatures[namespace]],
            )
            for namespace, name in _HEADERS.items()
            if namespace is not Namespace.LAZY_FUSION or self._target.declares_fusion
        }
        known = {(space, item.name) for space, items in signatures.items() for item in items}
        definitions = [self._dispatcher(item, known) for item in declared if item.is_dispatched]
        definitions += [self._dispatcher(item, known, True) for item in declared if item.sparse]
        definitions.sort(key=lambda definition: definition.text)
        return headers | self._sources(placement.DISPATCHERS, Namespace.OP_PLUGIN, definitions)

    def adapter_files(self, adapters: Iterable[Adapter]) -> dict[str, str]:
        return self._sources(
            placement.ADAPTERS, Namespace.OP_API, list(map(self._adapter, adapters))
        )

    def library_files(self, library: Library) -> dict[str, str]:
        kernels = [item for item in library.defined if item.meta]
        blocks: dict[tuple[str, str], list[tuple[Registered, Signature]]] = {}
        for space, items in ((library.namespace, library.defined), ("aten", library.implemented)):
            for item in items:
                for key, callee in _entry_points(item.operator):
                    blocks.setdefault((space, key), []).append((item, callee))
        return {
            placement.LIBRARY_FILE: self._render(
                "library.cpp",
                library=library,
                kernels=kernels,
                portable=all(item.meta.is_portable for item in kernels if item.meta),
                factories=[item for item in library.defined if not item.has_tensors],
            ),
            placement.NPU_LIBRARY_FILE: self._render(
                "library_npu.cpp", blocks=blocks, Scope=cpp.Scope
            ),
        }

    def _dispatcher(
        self, operator: Operator, known: set[tuple[Namespace, str]], sparse: bool = False
    ) -> _Definition:
        signature, route = operator.signature, operator.route
        suffix = "_sparse" if sparse else ""
        scope = cpp.Scope(signature.names)
        two_kernels = not sparse and operator.falls_back
        jit_disabled = [scope.fresh("jit_disabled")] if two_kernels else []
        checked = [] if sparse else operator.format_checked
        layouts = [(scope.fresh(f"{tensor}_is_base"), tensor) for tensor in checked]
        called = [pair for pair in operator.kernels() if (pair[0] is Namespace.SPARSE) == sparse]
        last_resort = [space for space, _ in called if space is not Namespace.LAZY_FUSION][-1]
        may_refuse = last_resort is Namespace.ACL_OP or layouts
        refusal = _REFUSALS.get(route, "").format(operator.name) if may_refuse else ""
        # torch_npu's macro does not compile without an argument.
        logged = not self._target.extension and bool(signature.parameters)
        lazy = operator.fuses and not sparse
        text = self._render(
            "dispatcher.cpp",
            head=signature.definition(signature.name + suffix),
            warning=operator.warning and cpp.string_literal(operator.warning),
            logged=logged,
            kernel=operator.impl_name + suffix,
            arguments=", ".join(signature.names),
            jit_disabled="".join(jit_disabled),
            layouts=layouts,
            condition=" && ".join([*jit_disabled, *(local for local, _ in layouts)]),
            lazy=lazy,
            refusal=refusal,
            last_resort=last_resort,
        )
        uses = {
            _JIT: two_kernels,
            _ROUTE_LOG: two_kernels,
            _LAYOUTS: layouts,
            _DEVICE_KIND: refusal and last_resort is Namespace.ACL_OP,
            _ERROR_CODES: refusal,
            _FUSION: lazy,
            _CALL_LOG: logged,
        }
        includes = [name for name, used in uses.items() if used]
        # Its own declaration gives a definition its hidden visibility.
        includes += [_DECLARED_IN[space] for space in (Namespace.OP_PLUGIN, *dict(called))]
        undeclared = tuple(
            (namespace, signature.definition(name))
            for namespace, name in called
            if (namespace, name) not in known
        )
        return _Definition(str(operator.schema), text, includes, undeclared)

    def _adapter(self, adapter: Adapter) -> _Definition:
        signature, extension = adapter.operator.signature, self._target.extension
        head, arguments = signature.definition(signature.name), ", ".join(signature.names)
        includes = [_DECLARED_IN[Namespace.OP_API]]
        if isinstance(adapter, Forwarder):
            target = adapter.target.signature.name
            text = self._render("forwarder.cpp", head=head, target=target, arguments=arguments)
            return _Definition(str(adapter.operator.schema), text, includes)
        text = self._render(
            "launcher.cpp",
            head=head,
            adapter=adapter,
            fallback=f"acl_op::{signature.name}({arguments})",
            launch="EXEC_NPU_CMD_EXT" if extension else "EXEC_NPU_CMD",
        )
        includes += (*_EXTENSION_LAUNCH, _OVERLAP) if extension else _LAUNCH
        if "acl_op::" in text:
            includes.append(_DECLARED_IN[Namespace.ACL_OP])
        return _Definition(str(adapter.operator.schema), text, includes)

    def _sources(
        self, stem: str, namespace: Namespace, definitions: list[_Definition]
    ) -> dict[str, str]:
        groups = {f"{stem}.cpp": definitions}
        if self._shards:
            groups = {f"{stem}_{shard}.cpp": [] for shard in range(self._shards)}
            for definition in definitions:
                groups[f"{stem}_{shard_of(definition.key, self._shards)}.cpp"].append(definition)
            groups[stem + placement.FOR_READING] = definitions
        return {name: self._source(name, namespace, group) for name, group in groups.items()}

    def _source(self, name: str, namespace: Namespace, group: list[_Definition]) -> str:
        includes = {include for item in group for include in item.includes}
        return self._render(
            "source.cpp",
            for_reading=name.endswith(placement.FOR_READING),
            includes=sorted(includes, key=_INCLUDE_ORDER.index),
            undeclared=dict.fromkeys(pair for item in group for pair in item.undeclared),
            namespace=namespace,
            launches=_LAUNCH[0] in includes,
            extension=self._target.extension,
            definitions=[item.text for item in group],
        )


def _entry_points(operator: Operator) -> list[tuple[str, Signature]]:
    """Each dispatch key of the NPU that has a dispatcher, and that dispatcher."""
    dense = "QuantizedPrivateUse1" if operator.entry.section is Section.QUANT else "PrivateUse1"
    found = [(dense, operator.signature)] if operator.is_dispatched else []
    return found + [("SparsePrivateUse1", operator.sparse_signature)] * operator.sparse
