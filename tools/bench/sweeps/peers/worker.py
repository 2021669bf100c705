"""Verifies and times PyTorch's and OpenVINO's kernels. A script, for the user's interpreter."""

from __future__ import annotations

import functools
import importlib.metadata
import itertools
import json
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

CHECKED_ROWS = 16
DTYPES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
# The largest error allowed, as a share of the root mean square of the exact output.
TOLERANCES = {"fp32": 1e-3, "fp16": 2e-2, "bf16": 1e-1}
SDPA_BACKENDS = {"cudnn": "CUDNN_ATTENTION", "flash": "FLASH_ATTENTION"}


class Candidate(NamedTuple):
    """`error` is a share of the exact result's root mean square."""

    kernel: str
    call: Callable[[], Any]
    error: float
    operations: float


class Session:
    """Each method answers one kind of request."""

    def __init__(self) -> None:
        self.calls: list[tuple[Callable[[], Any], int]] = []
        self.device = "cpu"

    def start(self, device: str) -> dict[str, Any]:
        import torch

        if device == "cuda":
            if not torch.cuda.is_available():
                raise RuntimeError("this PyTorch sees no GPU")
            self.device = device
        torch.set_grad_enabled(False)
        answer: dict[str, Any] = {"version": str(torch.__version__)}
        if device == "npu":
            answer["machine"], self.device = start_npu(), device
        for package in importlib.metadata.distributions(name="openvino") if device == "cpu" else ():
            answer["openvino"] = package.version
        return answer

    def forget(self) -> dict[str, Any]:
        self.calls.clear()
        return {}

    def npu_kernels(self, case: dict[str, Any]) -> dict[str, Any]:
        """Those of our NPU kernels that take the case, the library's choice first."""
        library = importlib.import_module("kernelworks.ops._npu.on_torch").library()
        willing = [each.name for each in library.instances if not each.refusal(case)]
        return {"names": list(dict.fromkeys([library.choose(case).name, *willing]))}

    def prepare(self, name: str, case: dict[str, Any]) -> dict[str, Any]:
        import torch

        torch.set_num_threads(case["threads"])
        candidate = PEERS[name](case, self.device)
        if not candidate.error <= TOLERANCES.get(dtype_of(case), 0):
            reason = f"its error is {candidate.error:.2g} of the output's RMS"
            return {"status": "incorrect", "reason": reason}
        self.calls.append((candidate.call, case["threads"]))
        index = len(self.calls) - 1
        return {"index": index, "kernel": candidate.kernel, "operations": candidate.operations}

    def time(self, index: int, calls: int) -> dict[str, Any]:
        import torch

        call, threads = self.calls[index]
        torch.set_num_threads(threads)
        if self.device != "cpu":
            event = getattr(torch, self.device).Event
            before, after = event(enable_timing=True), event(enable_timing=True)
            before.record()
            for _ in range(calls):
                call()
            after.record()
            after.synchronize()
            return {"us": before.elapsed_time(after) * 1e3 / calls}
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return {"us": (time.perf_counter() - start) * 1e6 / calls}


def dtype_of(case: dict[str, Any]) -> str:
    return str(case.get("dtype") or case["A"].partition(":")[0])


def error_of(found: Any, exact: Any) -> float:
    scale = float(exact.square().mean().sqrt()) or 1.0
    return float((found - exact).abs().max()) / scale


def spread(count: int) -> Any:
    import torch

    return torch.linspace(0, count - 1, min(count, CHECKED_ROWS), dtype=torch.float64).long()


def product(name: str, case: dict[str, Any], _device: str) -> Candidate:
    import torch

    torch.manual_seed(11)
    m, n, k, stack = case["m"], case["n"], case["k"], (case["stack"],) if name == "bmm" else ()
    shapes = (*stack, m, k), (*stack, n, k)
    if name == "int_mm":
        x, weight = (torch.randint(-128, 128, shape, dtype=torch.int8) for shape in shapes)
        kernel, call = "torch._int_mm", functools.partial(torch._int_mm, x, weight.T)
    else:
        x, weight = (
            torch.randn(shape).to(getattr(torch, DTYPES[dtype_of(case)])) for shape in shapes
        )
    if name == "bmm":
        kernel, call = "torch.bmm", functools.partial(torch.bmm, x, weight.mT.contiguous())
    elif name == "linear":
        kernel, call = "F.linear", functools.partial(torch.nn.functional.linear, x, weight)
    elif name == "onednn":
        kernel, dtype = "packed", dtype_of(case)
        if dtype != "fp32" and not getattr(torch.ops.mkldnn, f"_is_mkldnn_{dtype}_supported")():
            kernel, x, weight = "packed, in fp32", x.float(), weight.float()
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, m)
        run = torch.ops.mkldnn._linear_pointwise.default
        call = functools.partial(run, x, packed, None, "none", [], "")
    rows, columns = spread(m), spread(n)
    exact = x[..., rows, :].double() @ weight[..., columns, :].double().mT
    error = error_of(call()[..., rows, :][..., columns], exact)
    return Candidate(kernel, call, error, 2 * math.prod((*stack, m, n, k)))


def attention_operations(case: dict[str, Any]) -> int:
    return 4 * math.prod(case[name] for name in ("b", "h", "s_q", "s_kv", "d"))


def attention(name: str, case: dict[str, Any], device: str) -> Candidate:
    import torch

    sets, kept = inputs_of(case, device), None
    attend: Callable[..., Any]
    if name == "flex":
        mask, kept = block_mask(case, device)
        options = {"block_mask": mask, "kernel_options": flex_options(case, device)}
        kernel, attend = "flex_attention", functools.partial(compiled_flex(), **options)
    elif name == "ours":
        kernel, (attend, kept) = case["kernel"], our_kernel(case, device)
    elif name in SDPA_BACKENDS:
        kernel, attend = name, functools.partial(named_sdpa, name)
    elif name == "npu_fusion_attention":
        kernel, attend = name, functools.partial(npu_fusion_attention, case)
    else:
        grouped = {"enable_gqa": True} if case["kv_heads"] != case["h"] else {}
        attend = functools.partial(torch.nn.functional.scaled_dot_product_attention, **grouped)
        kernel = "scaled_dot_product_attention"
    error = attention_error(attend(*sets[0]).cpu(), tuple(x.cpu() for x in sets[0]), kept, case)
    turns = itertools.cycle(sets)
    return Candidate(kernel, lambda: attend(*next(turns)), error, attention_operations(case))


def start_npu() -> dict[str, str]:
    """Facts about the machine."""
    ops = importlib.import_module("kernelworks.ops")
    ops.enable_npu()
    torch_npu, triton = map(importlib.import_module, ("torch_npu", "triton"))
    versions = {"torch_npu": str(torch_npu.__version__), "triton_ascend": triton.__version__}
    return {"npu": torch_npu.npu.get_device_name(), **versions}


def named_sdpa(name: str, q: Any, k: Any, v: Any) -> Any:
    """It raises where that back end cannot run, and never takes another."""
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    with sdpa_kernel(getattr(SDPBackend, SDPA_BACKENDS[name])):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v)


def our_kernel(case: dict[str, Any], device: str) -> tuple[Callable[..., Any], Any]:
    """Our operator on the binaries' pattern, and the block numbers that each row of it keeps."""
    import torch

    ops = importlib.import_module("kernelworks.ops")
    shape = {"block_shape": (case["block_q"], case["block_kv"])}
    sizes = (case[name] for name in ("b", "h", "s_q", "s_kv", "sparsity"))
    blocks = ops.random_index_list(*sizes, **shape, seed=1234)[..., : case["kept"]]
    kept = torch.from_numpy(blocks.astype("int32"))
    sabi = torch.from_numpy(blocks.astype("int16")).to(device).view(torch.uint16)
    options = {"sabi": sabi, "kernel_name": case["kernel"], "no_wait": True, **shape}
    return functools.partial(ops.block_sparse_attention, **options), kept


def npu_fusion_attention(case: dict[str, Any], q: Any, k: Any, v: Any) -> Any:
    import torch_npu

    # Its scale is 1 unless given, and the output is the first of seven results.
    return torch_npu.npu_fusion_attention(q, k, v, case["h"], "BNSD", scale=case["d"] ** -0.5)[0]


def sdpa_backward(case: dict[str, Any], device: str) -> Candidate:
    import torch

    q, k, v = (x.clone().requires_grad_() for x in inputs_of(case, device)[0])
    rows = spread(case["s_q"])
    with torch.enable_grad():
        out = torch.nn.functional.scaled_dot_product_attention(q, k, v)
        d_out = torch.randn_like(out)
        # A query's gradient depends on its own row alone, so a few rows can be checked exactly.
        few = q.detach()[:, :, rows].double().requires_grad_()
        exact = (few @ k.detach().double().mT / math.sqrt(case["d"])).softmax(
            -1
        ) @ v.detach().double()
        (d_few,) = torch.autograd.grad(exact, few, d_out[:, :, rows].double())
    call = functools.partial(torch.autograd.grad, out, (q, k, v), d_out, retain_graph=True)
    error = error_of(call()[0][:, :, rows], d_few)
    return Candidate("scaled_dot_product_attention", call, error, 2.5 * attention_operations(case))


def read_once(case: dict[str, Any], device: str) -> Candidate:
    """No attention at all: the time to read K and V, which a decoding step cannot beat."""
    import torch

    _, k, v = inputs_of(case, device)[0]
    words = torch.ones((k.nbytes + v.nbytes) // 4, device=device)
    return Candidate("torch.sum", words.sum, abs(float(words.sum()) / len(words) - 1), 0)


def openvino_attention(case: dict[str, Any], device: str) -> Candidate:
    # Without this package, OpenVINO sends no telemetry.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino
    import torch
    from openvino import opset13

    qkv = inputs_of(case, device)[0]
    arrays = [x.float().numpy() for x in qkv]
    parameters = [opset13.parameter(x.shape, openvino.Type.f32) for x in arrays]
    model = openvino.Model([opset13.scaled_dot_product_attention(*parameters)], parameters)
    settings = {
        "INFERENCE_NUM_THREADS": case["threads"],
        "INFERENCE_PRECISION_HINT": case["dtype"].replace("fp", "f"),
        "ENABLE_CPU_PINNING": False,
    }
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    call = functools.partial(request.infer, arrays, share_inputs=True, share_outputs=True)
    error = attention_error(torch.from_numpy(call()[0]), tuple(qkv), None, case)
    return Candidate("ScaledDotProductAttention", call, error, attention_operations(case))


PEERS: dict[str, Callable[[dict[str, Any], str], Candidate]] = {
    **{name: functools.partial(product, name) for name in ("bmm", "linear", "onednn", "int_mm")},
    **{
        name: functools.partial(attention, name)
        for name in ("sdpa", *SDPA_BACKENDS, "flex", "ours", "npu_fusion_attention")
    },
    "sdpa_backward": sdpa_backward,
    "read_once": read_once,
    "openvino": openvino_attention,
}


def inputs_of(case: dict[str, Any], device: str) -> list[list[Any]]:
    keys = case["b"], case["kv_heads"], case["s_kv"], case["d"]
    return inputs(device, case["dtype"], (case["b"], case["h"], case["s_q"], case["d"]), keys, keys)


@functools.lru_cache(maxsize=1)
def inputs(device: str, dtype: str, *shapes: tuple[int, ...]) -> list[list[Any]]:
    """Sets of q, k and v. A device gets enough to push each out of its L2 cache between uses."""
    import torch

    torch.manual_seed(21)
    first = [torch.randn(shape).to(device, getattr(torch, DTYPES[dtype])) for shape in shapes]
    cache_bytes = (
        0 if device == "cpu" else getattr(torch, device).get_device_properties(0).L2_cache_size
    )
    others = math.ceil(2 * cache_bytes / sum(x.nbytes for x in first))
    return [first, *([x.clone() for x in first] for _ in range(others))]


@functools.cache
def compiled_flex() -> Any:
    import torch
    from torch.nn.attention.flex_attention import flex_attention

    # With fullgraph, passing the limit is an error and not a silent change to the unfused path.
    torch._dynamo.config.cache_size_limit = 256
    return torch.compile(flex_attention, dynamic=False, fullgraph=True)


def flex_options(case: dict[str, Any], device: str) -> dict[str, int] | None:
    """On a GPU its tile must divide the block, and it picks sides of up to 128 by itself."""
    sides = {"BLOCK_M": (case["block_q"], 128), "BLOCK_N": (case["block_kv"], 64)}
    if device != "cuda" or not any(side % 128 for side, _ in sides.values()):
        return None
    return {name: math.gcd(side, largest) for name, (side, largest) in sides.items()}


def block_mask(case: dict[str, Any], device: str) -> tuple[Any, Any]:
    """The mask, and the block numbers that each row of it keeps."""
    import torch
    from torch.nn.attention.flex_attention import BlockMask

    rows = math.ceil(case["s_q"] / case["block_q"])
    columns = math.ceil(case["s_kv"] / case["block_kv"])
    order = torch.rand(case["b"], case["h"], rows, columns).argsort(-1).int()
    kept = order[..., : case["kept"]].sort(-1).values
    order[..., : case["kept"]] = kept
    counts = torch.full(order.shape[:3], case["kept"], dtype=torch.int32)
    mask = BlockMask.from_kv_blocks(
        torch.zeros_like(counts),
        torch.zeros_like(order),
        counts,
        order,
        BLOCK_SIZE=(case["block_q"], case["block_kv"]),
        seq_lengths=(case["s_q"], case["s_kv"]),
    )
    return mask.to(device), kept


def attention_error(out: Any, qkv: tuple[Any, ...], kept: Any, case: dict[str, Any]) -> float:
    """Against double precision, on some rows of every head."""
    import torch

    if not out.isfinite().all():
        return math.inf
    q, k, v = qkv
    rows = spread(case["s_q"])
    # The heads of a group become more rows of one head.
    queries = q[:, :, rows].double().reshape(*k.shape[:2], -1, case["d"])
    scores = queries @ k.double().mT / math.sqrt(case["d"])
    if kept is not None:
        blocks = torch.arange(case["s_kv"]) // case["block_kv"]
        seen = torch.zeros(*scores.shape[:3], int(blocks[-1]) + 1, dtype=torch.bool)
        listed = kept[:, :, rows // case["block_q"]].long()
        seen.scatter_(-1, listed.reshape(*seen.shape[:3], listed.shape[3]), True)
        scores.masked_fill_(~seen[..., blocks], -math.inf)
    exact = scores.softmax(-1).nan_to_num() @ v.double()
    return error_of(out[:, :, rows], exact.reshape(*q.shape[:2], -1, case["d"]))


def main() -> None:
    # Whatever PyTorch or its compiler prints must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    session = Session()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            answer = {"status": "passed", **getattr(session, request.pop("do"))(**request)}
        except Exception as error:
            summary = str(error).strip().partition("\n")[0][:300]
            answer = {"status": "failed", "reason": f"{type(error).__name__}: {summary}"}
        print("\n" + json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
