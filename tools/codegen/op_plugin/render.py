"""Operators and adapters to the text of files, keyed by file name."""

import hashlib
from collections.abc import Iterable, Sequence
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
_LAUNCH, _EXTENSION_LAUNCH = "EXEC_NPU_CMD", "EXEC_NPU_CMD_EXT"
# A source includes the headers of the names that it uses, in this order. An adapter's expressions
# are free C++, so a launch brings all that upstream's adapters can use.
_INCLUDES = (
    (f"{_EXTENSION_LAUNCH}(", "<ATen/MemoryOverlap.h>"),
    (f"{_EXTENSION_LAUNCH}(", "<torch/extension.h>"),
    (_LAUNCH, "<ATen/native/TypeProperties.h>"),
    ("env::CheckJitDisable(", '"torch_npu/csrc/framework/interface/EnvVariables.h"'),
    ("FormatHelper::", '"torch_npu/csrc/framework/FormatHelper.h"'),
    ("ASCEND_LOGI(", '"torch_npu/csrc/core/npu/npu_log.h"'),
    ("c10_npu::IsAclnnOnly(", '"torch_npu/csrc/core/npu/NpuVariables.h"'),
    ("PTA_ERROR(", '"torch_npu/csrc/core/npu/NPUException.h"'),
    *((f"{namespace}::", f'"op_plugin/{name}"') for namespace, name in _HEADERS.items()),
    ("lazy_fusion::", '"op_plugin/ops/dvm/lazy_fusion_kernel.h"'),
    ("OP_EXEC_LOG(", '"op_plugin/utils/op_log.h"'),
    (f"{_LAUNCH}(", '"op_plugin/utils/op_api_common.h"'),
    (f"{_EXTENSION_LAUNCH}(", '"op_plugin/include/npu_cpp_extension.h"'),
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
        kernels = [item for item in library.defined if item.adapter]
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
                portable=all(item.is_portable for item in kernels),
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
        text = self._render(
            "dispatcher.cpp",
            head=signature.definition(signature.name + suffix),
            warning=operator.warning and cpp.string_literal(operator.warning),
            # torch_npu's macro does not compile without an argument.
            logged=not self._target.extension and bool(signature.parameters),
            kernel=operator.impl_name + suffix,
            arguments=", ".join(signature.names),
            jit_disabled="".join(jit_disabled),
            layouts=layouts,
            condition=" && ".join([*jit_disabled, *(local for local, _ in layouts)]),
            lazy=operator.fuses and not sparse,
            refusal=refusal,
            last_resort=last_resort,
        )
        undeclared = tuple(
            (namespace, signature.definition(name))
            for namespace, name in called
            if (namespace, name) not in known
        )
        return _Definition(str(operator.schema), text, undeclared)

    def _adapter(self, adapter: Adapter) -> _Definition:
        signature = adapter.operator.signature
        text = self._render(
            "forwarder.cpp" if isinstance(adapter, Forwarder) else "launcher.cpp",
            head=signature.definition(signature.name),
            arguments=", ".join(signature.names),
            adapter=adapter,
            launch=_EXTENSION_LAUNCH if self._target.extension else _LAUNCH,
        )
        return _Definition(str(adapter.operator.schema), text)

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
        # Its own declaration gives a definition its hidden visibility. The helpers lie elsewhere.
        used = "".join(f"{namespace}::{item.text.replace('op_plugin::', '')}" for item in group)
        return self._render(
            "source.cpp",
            for_reading=name.endswith(placement.FOR_READING),
            includes=[header for sign, header in _INCLUDES if sign in used],
            undeclared=dict.fromkeys(pair for item in group for pair in item.undeclared),
            namespace=namespace,
            launches=_LAUNCH in used,
            extension=self._target.extension,
            definitions=[item.text for item in group],
        )


def _entry_points(operator: Operator) -> list[tuple[str, Signature]]:
    """Each dispatch key of the NPU that has a dispatcher, and that dispatcher."""
    dense = "QuantizedPrivateUse1" if operator.entry.section is Section.QUANT else "PrivateUse1"
    found = [(dense, operator.signature)] if operator.is_dispatched else []
    return found + [("SparsePrivateUse1", operator.sparse_signature)] * operator.sparse
