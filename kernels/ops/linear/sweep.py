"""What `kernelworks bench sweep` times of linear layers."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tools.bench.sweeps.flags import Flags
    from tools.bench.sweeps.interleave import Peer
    from tools.bench.sweeps.peers import Peers
    from tools.bench.sweeps.plan import Sweep


def declare(flags: Flags) -> None:
    usual = [(rows, 4096, 4096) for rows in (1, 8, 32)]
    usual += [(128, 3072, 768), (512, 4096, 4096), (2048, 2048, 2048)]
    summary = "linear layers with a packed weight (default: six)"
    flags.shapes("linear", "MxNxK", summary, usual, more_dtypes=["int8"], on_host=True)


def plan(sweep: Sweep) -> None:
    def peers_of(peers: Peers) -> list[Peer]:
        names = ["int_mm"] if sweep.dtype == "int8" else ["onednn", "linear"]
        return [peers.on_torch(name) for name in names]

    for m, n, k in sweep.shapes("linear"):
        flags = {"m": m, "n": n, "k": k, "dtype": sweep.dtype, "weight": "packed"}
        sweep.add("linear", f"{m}x{n}x{k}", 2 * m * n * k, flags, peers_of)
