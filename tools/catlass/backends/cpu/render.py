"""Writes the micro-kernels, a few files for each instruction set, and the registration."""

from pathlib import Path
from typing import NamedTuple, cast

from ....common.templates import template_environment
from ...model import Plan, shard_of
from ..preferences import preferences
from .instruction_sets import INSTRUCTION_SETS
from .kernel import CpuKernel


class Tile(NamedTuple):
    """Micro-kernels. Cache tiles are run-time values, so many kernels share one of these."""

    isa: str
    kind: str
    operand: str
    rows: int
    columns: int
    vectors: int

    @property
    def symbol(self) -> str:
        return f"k{self.kind}{self.operand.capitalize()}_{self.rows}x{self.columns}"


def _tile(kernel: CpuKernel) -> Tile | None:
    if (kind := kernel.algorithm.tile) is None:
        return None
    return Tile(kernel.isa, kind.value, kernel.operand, kernel.rows, kernel.columns, kernel.vectors)


def render(plan: Plan) -> dict[str, str]:
    environment = template_environment(Path(__file__).with_name("templates"))
    kernels = cast(tuple[CpuKernel, ...], plan.kernels)
    tiles = sorted(set(filter(None, map(_tile, kernels))))
    files = {
        f"cpu/tiles_{isa}_{shard}.cc": environment.get_template("tiles.cc.j2").render(
            isa=isa,
            tiles=[t for t in tiles if t.isa == isa and shard_of(t.symbol, plan.shards) == shard],
        )
        for isa in INSTRUCTION_SETS
        for shard in range(plan.shards)
    }
    files["cpu/register_all_kernels.cc"] = environment.get_template("register.cc.j2").render(
        folders=sorted({kernel.algorithm.folder for kernel in kernels}),
        instruction_sets={
            name: row
            for name, row in INSTRUCTION_SETS.items()
            if any(k.isa == name for k in kernels)
        },
        leaves=sorted({(k.isa, k.algorithm.leaves) for k in kernels if k.algorithm.leaves}),
        tiles=tiles,
        instances=[(kernel, _tile(kernel)) for kernel in kernels],
        preferences=preferences(plan),
    )
    return files
