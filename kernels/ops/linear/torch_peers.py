"""PyTorch's linear layers, and ONNX Runtime's for quantised weights."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from tools.bench.sweeps.worker import Candidate, Kit

Case = dict[str, Any]

_GROUP = 32
# Copies of a weight take turns, and this many bytes of them outgrow the cache.
_COLD_BYTES = 128 << 20


def linear(kit: Kit, case: Case) -> Candidate:
    x, weight = _operands(kit, case)
    call = functools.partial(torch.nn.functional.linear, x, weight)
    return _checked(kit, case, "F.linear", call, x, weight)


def int_mm(kit: Kit, case: Case) -> Candidate:
    x, weight = _operands(kit, case)
    call = functools.partial(torch._int_mm, x, weight.T)
    return _checked(kit, case, "torch._int_mm", call, x, weight)


def onednn(kit: Kit, case: Case) -> Candidate:
    (x, weight), kernel, dtype = _operands(kit, case), "packed", case["dtype"]
    if dtype != "fp32" and not getattr(torch.ops.mkldnn, f"_is_mkldnn_{dtype}_supported")():
        kernel, x, weight = "packed, in fp32", x.float(), weight.float()
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, case["m"])
    run = torch.ops.mkldnn._linear_pointwise.default
    call = functools.partial(run, x, packed, None, "none", [], "")
    return _checked(kit, case, kernel, call, x, weight)


def onnxruntime(kit: Kit, case: Case) -> Candidate:
    """One MatMulNBits node, which at this accuracy level also rounds x to int8 in groups."""
    try:
        import onnxruntime as runtime
        from onnx import TensorProto, helper, numpy_helper
    except ImportError as error:
        raise NotImplementedError(f"{error}; install onnx and onnxruntime") from None

    (m, n, k), bits = (case[name] for name in "mnk"), int(case["weight_dtype"][1])
    torch.manual_seed(11)
    x, groups = torch.randn(m, k), -(-k // _GROUP)
    codes = torch.randint(1 << bits, (n, groups, _GROUP), dtype=torch.uint8)
    scales = torch.rand(n, groups, 1)
    weight = (scales * (codes.float() - (1 << bits - 1))).flatten(1)[:, :k]
    packed = codes if bits == 8 else codes[..., ::2] | codes[..., 1::2] << 4
    sizes = {"K": k, "N": n, "bits": bits, "block_size": _GROUP, "accuracy_level": 4}
    graph = helper.make_graph(
        [helper.make_node("MatMulNBits", ["x", "w", "s"], ["y"], domain="com.microsoft", **sizes)],
        "linear",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [m, k])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [m, n])],
        [
            numpy_helper.from_array(v.numpy(), name)
            for name, v in (("w", packed), ("s", scales.flatten()))
        ],
    )
    sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=sets, ir_version=9).SerializeToString()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = case["threads"]
    # Each copy has threads of its own, which must leave the cores to the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    copies = min(1 + _COLD_BYTES // packed.numel(), 64)
    sessions = itertools.cycle([runtime.InferenceSession(model, options) for _ in range(copies)])
    given = {"x": x.numpy()}

    def call() -> Any:
        return torch.from_numpy(next(sessions).run(None, given)[0])

    return _checked(kit, case | {"dtype": "bf16"}, "MatMulNBits", call, x, weight)


def _operands(kit: Kit, case: Case) -> list[Any]:
    torch.manual_seed(11)
    return [kit.random((case[rows], case["k"]), case["dtype"]) for rows in "mn"]


def _checked(
    kit: Kit, case: Case, kernel: str, call: Callable[[], Any], x: Any, weight: Any
) -> Candidate:
    rows, columns = kit.spread(case["m"]), kit.spread(case["n"])
    exact = x[rows].double() @ weight[columns].double().T
    fault = kit.fault(call()[rows][:, columns], exact, case["dtype"])
    return kit.Candidate(kernel, call, fault, 2 * case["m"] * case["n"] * case["k"])
