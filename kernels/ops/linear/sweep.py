"""What `kernelworks bench sweep` times of linear layers."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tools.bench.sweeps.flags import Flags
    from tools.bench.sweeps.interleave import Peer
    from tools.bench.sweeps.peers import Peers
    from tools.bench.sweeps.plan import Sweep


_QUANTIZED = ("q4", "q8")


def declare(flags: Flags) -> None:
    usual = [(rows, 4096, 4096) for rows in (1, 8, 32)]
    usual += [(128, 3072, 768), (512, 4096, 4096), (2048, 2048, 2048)]
    summary = "linear layers with a packed weight (default: six)"
    flags.shapes("linear", "MxNxK", summary, usual, more_dtypes=["int8", *_QUANTIZED], on_host=True)


def plan(sweep: Sweep) -> None:
    def peers_of(peers: Peers) -> list[Peer]:
        names = {"int8": ["int_mm"]} | {dtype: ["onnxruntime"] for dtype in _QUANTIZED}
        return [peers.on_torch(name) for name in names.get(sweep.dtype, ["onednn", "linear"])]

    for m, n, k in sweep.shapes("linear"):
        flags = {"m": m, "n": n, "k": k, "dtype": sweep.dtype, "weight": "packed"}
        if sweep.dtype in _QUANTIZED:
            # So small a weight would stay in the cache, as none does in a model.
            flags |= {"dtype": "fp32", "weight_dtype": sweep.dtype, "cold": ""}
        sweep.add("linear", f"{m}x{n}x{k}", 2 * m * n * k, flags, peers_of)
