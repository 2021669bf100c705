"""Writes the micro-kernels, a few files for each instruction set, and the registration."""

from pathlib import Path
from typing import NamedTuple, cast

from ....common.templates import template_environment
from ...model import Plan, shard_of
from .kernel import ATTENTION, DOT, INSTRUCTION_SETS, PACKED, STREAM, CpuKernel


class Algorithm(NamedTuple):
    cpp_class: str
    tile_kind: str


_ALGORITHMS = {
    PACKED: Algorithm("PackedGemm", "Panel"),
    STREAM: Algorithm("StreamGemm", "Stream"),
    DOT: Algorithm("DotGemm", "Dot"),
    ATTENTION: Algorithm("Attention", "Panel"),
}


class Tile(NamedTuple):
    """Micro-kernels. Cache tiles are run-time values, so many kernels share one of these."""

    isa: str
    kind: str
    rows: int
    columns: int
    vectors: int

    @property
    def symbol(self) -> str:
        return f"k{self.kind}{self.rows}x{self.columns}"


def _tile(kernel: CpuKernel) -> Tile:
    kind = _ALGORITHMS[kernel.family].tile_kind
    return Tile(kernel.isa, kind, kernel.rows, kernel.columns, kernel.vectors)


def render(plan: Plan) -> dict[str, str]:
    environment = template_environment(Path(__file__).with_name("templates"))
    kernels = cast(tuple[CpuKernel, ...], plan.kernels)
    tiles = sorted(set(map(_tile, kernels)))
    files = {
        f"cpu/tiles_{isa}_{shard}.cc": environment.get_template("tiles.cc.j2").render(
            isa=isa,
            tiles=[t for t in tiles if t.isa == isa and shard_of(t.symbol, plan.shards) == shard],
        )
        for isa in INSTRUCTION_SETS
        for shard in range(plan.shards)
    }
    files["cpu/register_all_kernels.cc"] = environment.get_template("register.cc.j2").render(
        instruction_sets=INSTRUCTION_SETS,
        tiles=tiles,
        instances=[(k, _ALGORITHMS[k.family].cpp_class, _tile(k)) for k in kernels],
        choices=plan.choices,
    )
    return files
