"""Verifies and times PyTorch's attention. A script: the user's interpreter runs it alone."""

from __future__ import annotations

import functools
import itertools
import json
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any

CHECKED_ROWS = 16
DTYPES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
# The largest error allowed, as a share of the root mean square of the exact output.
TOLERANCES = {"fp32": 1e-3, "fp16": 2e-2, "bf16": 1e-1}


class Attention:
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
        return {"version": str(torch.__version__)}

    def forget(self) -> dict[str, Any]:
        self.calls.clear()
        return {}

    def prepare(self, name: str, case: dict[str, Any]) -> dict[str, Any]:
        import torch

        torch.set_num_threads(case["threads"])
        sets = inputs(self.device, case["dtype"], case["b"], case["h"], case["s_q"], case["d"])
        kept = None
        if name == "flex":
            mask, kept = block_mask(case, self.device)
            attend = functools.partial(compiled_flex(), block_mask=mask)
        else:
            attend = torch.nn.functional.scaled_dot_product_attention
        error = relative_error(attend(*sets[0]).cpu(), tuple(x.cpu() for x in sets[0]), kept, case)
        if not error <= TOLERANCES[case["dtype"]]:
            return {
                "status": "incorrect",
                "reason": f"its error is {error:.2g} of the output's RMS",
            }
        turns = itertools.cycle(sets)
        self.calls.append((lambda: attend(*next(turns)), case["threads"]))
        return {"index": len(self.calls) - 1}

    def time(self, index: int, calls: int) -> dict[str, Any]:
        import torch

        call, threads = self.calls[index]
        torch.set_num_threads(threads)
        if self.device == "cuda":
            before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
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


@functools.lru_cache(maxsize=1)
def inputs(device: str, dtype: str, *shape: int) -> list[list[Any]]:
    """Sets of q, k and v. A GPU gets enough to push each out of its L2 cache between uses."""
    import torch

    torch.manual_seed(21)
    first = [torch.randn(shape).to(device, getattr(torch, DTYPES[dtype])) for _ in "qkv"]
    cache_bytes = torch.cuda.get_device_properties(0).L2_cache_size if device == "cuda" else 0
    others = math.ceil(2 * cache_bytes / sum(x.nbytes for x in first))
    return [first, *([x.clone() for x in first] for _ in range(others))]


@functools.cache
def compiled_flex() -> Any:
    import torch
    from torch.nn.attention.flex_attention import flex_attention

    # With fullgraph, passing the limit is an error and not a silent change to the unfused path.
    torch._dynamo.config.cache_size_limit = 256
    return torch.compile(flex_attention, dynamic=False, fullgraph=True)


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


def relative_error(out: Any, qkv: tuple[Any, ...], kept: Any, case: dict[str, Any]) -> float:
    """Against double precision, on some rows of every head."""
    import torch

    if not out.isfinite().all():
        return math.inf
    q, k, v = qkv
    rows = torch.linspace(0, case["s_q"] - 1, CHECKED_ROWS, dtype=torch.float64).long()
    scores = q[:, :, rows].double() @ k.double().mT / math.sqrt(case["d"])
    if kept is not None:
        blocks = torch.arange(case["s_kv"]) // case["block_kv"]
        seen = torch.zeros(*scores.shape[:3], int(blocks[-1]) + 1, dtype=torch.bool)
        seen.scatter_(-1, kept[:, :, rows // case["block_q"]].long(), True)
        scores.masked_fill_(~seen[..., blocks], -math.inf)
    exact = scores.softmax(-1).nan_to_num() @ v.double()
    scale = float(exact.square().mean().sqrt()) or 1.0
    return float((out[:, :, rows] - exact).abs().max()) / scale


def main() -> None:
    # Whatever PyTorch or its compiler prints must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    attention = Attention()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            answer = {"status": "passed", **getattr(attention, request.pop("do"))(**request)}
        except Exception as error:
            summary = str(error).strip().partition("\n")[0][:300]
            answer = {"status": "failed", "reason": f"{type(error).__name__}: {summary}"}
        print("\n" + json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
