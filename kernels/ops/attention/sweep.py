"""What `kernelworks bench sweep` times of attention."""

from __future__ import annotations

import math
import re
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tools.bench.sweeps.flags import Flags
    from tools.bench.sweeps.interleave import Peer
    from tools.bench.sweeps.peers import Peers
    from tools.bench.sweeps.plan import Shape, Sweep
    from tools.common.results import Case


def declare(flags: Flags) -> None:
    def check_head(shape: Shape) -> None:
        if shape[-1] > (most := flags.abi_limit("MAX_HEAD_SIZE")):
            raise ValueError(f"the head size is at most {most}, not {shape[-1]}")

    def check_decode(shape: Shape) -> None:
        if shape[1] % shape[2]:
            raise ValueError(f"{shape[2]} key heads do not divide {shape[1]} heads")
        check_head(shape)

    def blocks(text: str) -> list[Shape]:
        shapes = [flags.shape(word, "QxKV", "128x512") for word in text.split(",")]
        least, most = flags.abi_limit("MIN_BLOCK_SIDE"), flags.abi_limit("MAX_BLOCK_SIDE")
        if not all(least <= side <= most for block in shapes for side in block):
            raise ValueError(f"each side must be from {least} to {most}, in '{text}'")
        return list(dict.fromkeys(shapes))

    layer = partial(flags.shapes, on_device=[(1, 8, 16384, 128)], check=check_head)
    usual = [(1, 2, 2048, 128)]
    summary = "default: {}; on a device: {}"
    layer("attention", "B,N,S,D", summary, usual, by_default=True, in_triton=True)
    layer("backward", "B,N,S,D", "attention's backward (default: likewise)", usual, in_triton=True)
    summary, usual_step = "one query over S keys (default: {})", [(1, 32, 8, 32768, 128)]
    form = "B,N,KV_HEADS,S,D"
    flags.shapes("decode", form, summary, usual_step, check=check_decode, in_triton=True)
    flags.option("block", "QxKV,...", "block shapes", "128x128,64x64,128x256", blocks)
    summary = "shares of the blocks to drop; 0 is always run"
    flags.option("sparsity", "P,...", summary, "0,0.25,0.5,0.75,0.875", _sparsities)
    summary = "the block shapes to compile FlexAttention for"
    flags.option("flex", "first|all|none", summary, "first", str, ("first", "all", "none"))


def _sparsities(text: str) -> list[str]:
    """Kept as decimals, which the binary reads exactly."""
    words = [word.strip() for word in text.split(",")]
    for word in words:
        if not re.fullmatch(r"0|0?\.[0-9]{1,6}", word):
            raise ValueError(f"expected a decimal from 0 to below 1, not '{word}'")
    return [f"{value:f}".rstrip("0").rstrip(".") for value in sorted({0.0, *map(float, words)})]


def plan(sweep: Sweep) -> None:
    first = sweep.option("block")[0]
    for b, h, s, d in sweep.shapes("attention"):
        for block in sweep.option("block"):
            _add(sweep, "attention", (b, h, h, s, s, d), block)
    for b, h, s, d in sweep.shapes("backward"):
        _add(sweep, "attention_backward", (b, h, h, s, s, d), first)
    for b, h, kv_heads, s, d in sweep.shapes("decode"):
        _add(sweep, "attention", (b, h, kv_heads, 1, s, d), first)


def _add(sweep: Sweep, operation: str, sizes: Shape, block: Shape) -> None:
    b, h, _, s_q, s_kv, d = sizes
    sparsities, sides = sweep.option("sparsity"), "x".join(map(str, block))
    label, work = f"BNSD=({b},{h},{s_q},{d}) block={sides}", 4 * math.prod((b, h, s_q, s_kv, d))
    names = "batch", "heads", "kv_heads", "seq", "seq_kv", "dim"
    flags = dict(zip(names, sizes, strict=True)) | {"dtype": sweep.dtype, "block": sides}
    flags |= {"sparsity": ",".join(sparsities), "frame": "none"}
    wants_flex = {"all": True, "first": block == sweep.option("block")[0], "none": False}
    forward = partial(_forward_peers, s_q == 1, wants_flex[sweep.option("flex")])
    sweep.add(operation, label, work, flags, forward if operation == "attention" else _backward)


def _is_dense(case: Case) -> bool:
    return case["sparsity"] == 0


def _forward_peers(decodes: bool, with_flex: bool, peers: Peers) -> list[Peer]:
    found = [peers.on_torch("sdpa", _is_dense)]
    if "torch_npu" in peers.machine:
        return [peers.on_torch("reference", _is_dense, function="npu_fusion_attention")]
    if decodes:
        return [*found, peers.on_torch("read_once", _is_dense)]
    if "openvino" in peers.machine:
        found.append(peers.on_torch("openvino", _is_dense))
    return [*found, peers.on_torch("flex", gives_up=True)] if with_flex else found


def _backward(peers: Peers) -> list[Peer]:
    return [peers.on_torch("sdpa", _is_dense, function="sdpa_backward")]
