"""PyTorch's, OpenVINO's and torch_npu's attention, and for the GPU bundle ours."""

from __future__ import annotations

import functools
import importlib.metadata
import itertools
import math
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from tools.bench.sweeps.worker import Candidate, Kit

Case = dict[str, Any]
_SDPA = torch.nn.functional.scaled_dot_product_attention


def start(kit: Kit) -> dict[str, str]:
    if kit.device == "npu":
        return {"torch_npu": str(importlib.import_module("torch_npu").__version__)}
    packages = importlib.metadata.distributions(name="openvino") if kit.device == "cpu" else ()
    return {package.name: package.version for package in packages}


def sdpa(kit: Kit, case: Case) -> Candidate:
    grouped = {"enable_gqa": True} if case["kv_heads"] != case["h"] else {}
    return _checked(kit, case, "scaled_dot_product_attention", functools.partial(_SDPA, **grouped))


def named_sdpa(kit: Kit, case: Case) -> Candidate:
    """It raises where the back end in `kernel` cannot run, and never takes another."""
    from torch.nn.attention import SDPBackend, sdpa_kernel

    def attend(q: Any, k: Any, v: Any) -> Any:
        with sdpa_kernel(getattr(SDPBackend, f"{case['kernel'].upper()}_ATTENTION")):
            return _SDPA(q, k, v, enable_gqa=case["kv_heads"] != case["h"])

    return _checked(kit, case, case["kernel"], attend)


def flex(kit: Kit, case: Case) -> Candidate:
    """Gets random whole blocks, as many in each row as our kernel does."""
    from torch.nn.attention.flex_attention import BlockMask

    rows, columns, count = _grid(case)
    order = torch.rand(case["b"], case["h"], rows, columns).argsort(-1).int()
    order[..., :count] = kept = order[..., :count].sort(-1).values
    counts = torch.full(order.shape[:3], count, dtype=torch.int32)
    mask = BlockMask.from_kv_blocks(
        torch.zeros_like(counts),
        torch.zeros_like(order),
        counts,
        order,
        BLOCK_SIZE=(case["block_q"], case["block_kv"]),
        seq_lengths=(case["s_q"], case["s_kv"]),
    )
    options = {"block_mask": mask.to(kit.device), "kernel_options": flex_options(case, kit.device)}
    attend = functools.partial(_compiled_flex(), **options)
    return _checked(kit, case, "flex_attention", attend, kept)


@functools.cache
def _compiled_flex() -> Any:
    import torch._functorch.config
    from torch.nn.attention.flex_attention import flex_attention

    # With fullgraph, passing the limit is an error and not a silent change to the unfused path.
    torch._dynamo.config.cache_size_limit = 256
    torch._functorch.config.donated_buffer = False  # So that one graph's backward can be repeated.
    return torch.compile(flex_attention, dynamic=False, fullgraph=True)


def flex_options(case: Case, device: str) -> dict[str, int] | None:
    """On a GPU its tile must divide the block, and it picks sides of up to 128 by itself."""
    sides = {"BLOCK_M": (case["block_q"], 128), "BLOCK_N": (case["block_kv"], 64)}
    if device != "cuda" or not any(side % 128 for side, _ in sides.values()):
        return None
    return {name: math.gcd(side, largest) for name, (side, largest) in sides.items()}


def ours(kit: Kit, case: Case) -> Candidate:
    """Our operator, on the binaries' pattern."""
    ops = importlib.import_module("kernelworks.ops")
    attend = functools.partial(ops.block_sparse_attention, kernel_name=case["kernel"], no_wait=True)
    if not case["sparsity"]:
        return _checked(kit, case, case["kernel"], attend)
    shape = {"block_shape": (case["block_q"], case["block_kv"])}
    sizes = (case[name] for name in ("b", "h", "s_q", "s_kv", "sparsity"))
    blocks = ops.random_index_list(*sizes, **shape, seed=1234)[..., : _grid(case)[2]]
    sabi = torch.from_numpy(blocks.astype("int16")).to(kit.device).view(torch.uint16)
    attend = functools.partial(attend, sabi=sabi, **shape)
    return _checked(kit, case, case["kernel"], attend, torch.from_numpy(blocks.astype("int32")))


def npu_fusion_attention(kit: Kit, case: Case) -> Candidate:
    import torch_npu

    def attend(*qkv: Any) -> Any:
        # Its scale is 1 unless given, and the output is the first of seven results.
        return torch_npu.npu_fusion_attention(*qkv, case["h"], "BNSD", scale=case["d"] ** -0.5)[0]

    return _checked(kit, case, "npu_fusion_attention", attend)


def sdpa_backward(kit: Kit, case: Case) -> Candidate:
    return sdpa(kit, case | {"backward": True})


def read_once(kit: Kit, case: Case) -> Candidate:
    """No attention at all: the time to read K and V, which a decoding step cannot beat."""
    _, k, v = _inputs(kit, case)[0]
    words = torch.ones((k.nbytes + v.nbytes) // 4, device=kit.device)
    fault = kit.fault(words.sum(), torch.tensor(float(len(words))), case["dtype"])
    return kit.Candidate("torch.sum", words.sum, fault, 0)


def openvino(kit: Kit, case: Case) -> Candidate:
    # Without this package, OpenVINO sends no telemetry.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    from openvino import Core, Model, Type, opset13

    qkv = _inputs(kit, case)[0]
    arrays = [x.float().numpy() for x in qkv]
    parameters = [opset13.parameter(x.shape, Type.f32) for x in arrays]
    model = Model([opset13.scaled_dot_product_attention(*parameters)], parameters)
    settings = {
        "INFERENCE_NUM_THREADS": case["threads"],
        "INFERENCE_PRECISION_HINT": case["dtype"].replace("fp", "f"),
        "ENABLE_CPU_PINNING": False,
    }
    request = Core().compile_model(model, "CPU", settings).create_infer_request()
    call = functools.partial(request.infer, arrays, share_inputs=True, share_outputs=True)
    fault = _fault(kit, case, torch.from_numpy(call()[0]), qkv)
    return kit.Candidate("ScaledDotProductAttention", call, fault, _operations(case))


def _operations(case: Case) -> int:
    return 4 * math.prod(case[name] for name in ("b", "h", "s_q", "s_kv", "d"))


def _grid(case: Case) -> tuple[int, int, int]:
    """The rows and columns of blocks, and how many each row keeps."""
    rows = math.ceil(case["s_q"] / case["block_q"])
    columns = math.ceil(case["s_kv"] / case["block_kv"])
    budget = math.floor(rows * columns * (1 - Fraction(str(case["sparsity"]))))
    return rows, columns, math.ceil(budget / rows)


def _checked(
    kit: Kit, case: Case, kernel: str, attend: Callable[..., Any], kept: Any = None
) -> Candidate:
    """`kept` has the block numbers of each row, if it is sparse. A case may ask for `backward`."""
    sets, operations = _inputs(kit, case), float(_operations(case))
    if case.get("backward"):
        whole = kit.Candidate(
            kernel, *_backward(kit, case, attend, sets[0], kept), 2.5 * operations
        )
    else:
        fault, turns = _fault(kit, case, attend(*sets[0]), sets[0], kept), itertools.cycle(sets)
        whole = kit.Candidate(kernel, lambda: attend(*next(turns)), fault, operations)
    if kept is None:
        return whole
    rows, columns, count = _grid(case)
    details = {"achieved_sparsity": 1 - count / columns, "kept_blocks": count * rows}
    return whole._replace(operations=whole.operations * count / columns, details=details)


def _backward(
    kit: Kit, case: Case, attend: Callable[..., Any], qkv: list[Any], kept: Any
) -> tuple[Callable[[], Any], str]:
    """A query's gradient depends on its own row alone, so a few rows can be checked exactly."""
    inputs, rows = [x.clone().requires_grad_() for x in qkv], kit.spread(case["s_q"])
    with torch.enable_grad():
        out = attend(*inputs)
        d_out, few = torch.randn_like(out), qkv[0].cpu()[:, :, rows].double().requires_grad_()
        exact = _exact(case, rows, few, qkv, kept)
        (d_few,) = torch.autograd.grad(exact, few, d_out.cpu()[:, :, rows].double())
    call = functools.partial(torch.autograd.grad, out, inputs, d_out, retain_graph=True)
    return call, kit.fault(call()[0].cpu()[:, :, rows], d_few, case["dtype"])


def _inputs(kit: Kit, case: Case) -> list[list[Any]]:
    keys = case["b"], case["kv_heads"], case["s_kv"], case["d"]
    return _sets(kit, case["dtype"], (case["b"], case["h"], case["s_q"], case["d"]), keys, keys)


@functools.lru_cache(maxsize=1)
def _sets(kit: Kit, dtype: str, *shapes: tuple[int, ...]) -> list[list[Any]]:
    """Sets of q, k and v. A device gets enough to push each out of its L2 cache between uses."""
    torch.manual_seed(21)
    first = [kit.random(shape, dtype) for shape in shapes]
    if kit.device == "cpu":
        return [first]
    cache_bytes = getattr(torch, kit.device).get_device_properties(0).L2_cache_size
    others = math.ceil(2 * cache_bytes / sum(x.nbytes for x in first))
    return [first, *([x.clone() for x in first] for _ in range(others))]


def _fault(kit: Kit, case: Case, out: Any, qkv: list[Any], kept: Any = None) -> str:
    """Against double precision, on some rows of every head."""
    if not out.isfinite().all():
        return "its output is not finite"
    rows = kit.spread(case["s_q"])
    exact = _exact(case, rows, qkv[0].cpu()[:, :, rows].double(), qkv, kept)
    return kit.fault(out.cpu()[:, :, rows], exact, case["dtype"])


def _exact(case: Case, rows: Any, few: Any, qkv: list[Any], kept: Any) -> Any:
    k, v = (x.cpu().double() for x in qkv[1:])
    # The heads of a group become more rows of one head.
    scores = few.reshape(*k.shape[:2], -1, case["d"]) @ k.mT / math.sqrt(case["d"])
    if kept is not None:
        blocks = torch.arange(case["s_kv"]) // case["block_kv"]
        seen = torch.zeros(*scores.shape[:3], int(blocks[-1]) + 1, dtype=torch.bool)
        listed = kept[:, :, rows // case["block_q"]].long()
        seen.scatter_(-1, listed.reshape(*seen.shape[:3], listed.shape[3]), True)
        scores = scores.masked_fill(~seen[..., blocks], -math.inf)
    return (scores.softmax(-1).nan_to_num() @ v).reshape(few.shape)
