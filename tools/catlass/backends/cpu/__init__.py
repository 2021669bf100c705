"""Kernels for CPUs: a few files of unrolled register tiles for each instruction set."""

import functools
import re
from pathlib import Path
from typing import Any, NamedTuple

from ....common.instruction_sets import INSTRUCTION_SETS
from ....common.native import SOURCES
from ....common.templates import Templates
from ....common.text import read_text
from ...families.instance import Instance
from ...model import Backend, Plan, shard_of
from ..listed import split, template_values
from ..preferences import preferences
from .retiling import rules_of_cache


class Tile(NamedTuple):
    """Micro-kernels. Cache tiles are run-time values, so many kernels share one of these.

    `source` is a template. Its macro of the kind's name writes them, which need its `header`.
    """

    isa: str
    kind: str
    operand: str
    rows: int
    columns: int
    vectors: int
    source: Path

    @property
    def symbol(self) -> str:
        return f"k{self.kind}{self.operand.capitalize()}_{self.rows}x{self.columns}"


def _tile(kernel: Instance) -> Tile | None:
    if not (kind := kernel.text("tile")):
        return None
    (rows, columns), source = kernel["registers"], kernel.path("tile_source")
    return Tile(kernel["isa"], kind, kernel["operand"], rows, columns, kernel["vectors"], source)


def render(plan: Plan) -> dict[str, str]:
    templates = Templates(SOURCES / "cpu/templates", SOURCES / "runtime/templates")
    kernels, listed = split(plan)
    tiles = sorted(set(filter(None, map(_tile, kernels))))

    @functools.cache
    def macros(source: Path) -> Any:
        return templates.environment.from_string(read_text(source).text).module

    def shard_file(isa: str, shard: int) -> str:
        own = [t for t in tiles if t.isa == isa and shard_of(t.symbol, plan.shards) == shard]
        headers = sorted({macros(tile.source).header for tile in own})
        texts = [(tile, getattr(macros(tile.source), tile.kind.lower())(tile)) for tile in own]
        return templates.render("tiles.cc", isa=isa, headers=headers, tiles=texts)

    files = {
        f"cpu/tiles_{isa}_{shard}.cc": shard_file(isa, shard)
        for isa in INSTRUCTION_SETS
        for shard in range(plan.shards)
    }
    for isa in INSTRUCTION_SETS if plan.library else ():
        values = template_values(plan, [kernel for kernel in listed if kernel["isa"] == isa])
        files[f"cpu/listed_{isa}.cc"] = templates.render("listed.cc", **values)
    used = {kernel["isa"] for kernel in kernels}
    files["cpu/register_all_kernels.cc"] = templates.render(
        "register.cc",
        **template_values(plan, listed),
        every_set=INSTRUCTION_SETS,
        headers=sorted({kernel.include("source") for kernel in kernels}),
        instruction_sets={name: row for name, row in INSTRUCTION_SETS.items() if name in used},
        leaves=sorted({(k["isa"], k.text("leaves")) for k in kernels if k.text("leaves")}),
        tiles=tiles,
        instances=[(kernel, _tile(kernel), rules_of_cache(kernel)) for kernel in kernels],
        preferences=preferences(plan),
    )
    return files


_BACKEND = Backend(
    archs=("cpu",),
    render=render,
    owns=re.compile(r"cpu/(register_all_kernels|tiles_[a-z0-9_]+_[0-9]+|listed_[a-z0-9_]+)\.cc"),
    default_shards=2,
    default_cores=1,
    generate_keys={"source": True, "kernel": True}
    | dict.fromkeys(("leaves", "tile", "tile_source"), False),
    lists="cpu",
    takes_ranges=True,
    needed_values=("isa", "operand"),
    constants={"instruction_sets": INSTRUCTION_SETS},
)
BACKENDS = (_BACKEND,)
