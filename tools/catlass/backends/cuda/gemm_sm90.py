"""CUTLASS's warp-specialised GEMM, for Hopper."""

from dataclasses import dataclass

from ... import axes
from ...model import Estimate, Problem, Rule, budget
from .gemm import Gemm, estimate_tiles
from .vocabulary import ELEMENT_BYTES, GEMM_AXES, SM90_SHARED_BYTES, STAGES_AXIS, traits

# How many warp groups share a tile. Each takes rows in bands of 64.
_WARP_GROUPS = {"cooperative": 2, "pingpong": 1}
_PRODUCTS_PER_CYCLE = 2048
_CONSUMER_REGISTERS = 232
_ADDRESS_REGISTERS = 40
_BARRIER_BYTES = 2048  # With the padding that aligns the tiles.
_TMA_ALIGNMENT = 8


@dataclass(frozen=True)
class Sm90Gemm(Gemm):
    cluster: tuple[int, ...]
    stages: int
    schedule: str

    @property
    def template_arguments(self) -> tuple[str | int, ...]:
        return *self.leading_arguments, *self.cluster, self.stages, self.schedule.capitalize()

    @property
    def warp_groups(self) -> int:
        return _WARP_GROUPS[self.schedule]

    @property
    def shared_bytes(self) -> int:
        """The stages, and up to four 32-column pieces of C on their way out."""
        m, n, k = self.tile
        epilogue = 4 * 64 * self.warp_groups * 32
        return (self.stages * (m + n) * k + epilogue) * ELEMENT_BYTES + _BARRIER_BYTES


_RULES: tuple[Rule[Sm90Gemm], ...] = (
    Rule(
        "tile",
        "the tile's M and N are 64, 128 or 256",
        lambda k: {*k.tile[:2]} <= {64, 128, 256},
    ),
    Rule(
        "alignment",
        "the tile's K is 64 or 128, to fill the 128-byte lines that TMA swizzles",
        lambda k: k.tile[2] in (64, 128),
    ),
    Rule(
        "schedule",
        "a cooperative tile has 64 rows or more for each of its two warp groups",
        lambda k: k.tile[0] >= 64 * k.warp_groups,
    ),
    Rule("cluster", "the cluster's sides are 1 or 2", lambda k: max(k.cluster) <= 2),
    Rule("stages", "the pipeline has 2 stages or more", lambda k: k.stages >= 2),
    budget(
        "registers",
        "a warp group's accumulators fit its threads' registers",
        lambda k: k.tile[0] * k.tile[1] // (128 * k.warp_groups) + _ADDRESS_REGISTERS,
        _CONSUMER_REGISTERS,
        "registers",
    ),
    budget(
        "shared_memory",
        "the stages and the epilogue fit a block's shared memory",
        lambda k: k.shared_bytes,
        SM90_SHARED_BYTES,
    ),
)


Sm90Gemm.AXES = axes.Axes(
    "sm90_gemm",
    Sm90Gemm,
    (
        *GEMM_AXES,
        axes.tiles("cluster", "clusters", "MxN", "cluster"),
        STAGES_AXIS,
        axes.words("schedule", "schedules", "schedule", _WARP_GROUPS),
    ),
)


def _estimate(kernel: Sm90Gemm, problem: Problem) -> Estimate | None:
    return estimate_tiles(
        problem,
        kernel,
        _TMA_ALIGNMENT,
        kernel.stages,
        _PRODUCTS_PER_CYCLE,
        kernel.cluster,
        epilogue_overlaps=kernel.schedule == "pingpong",
    )


FAMILY = Sm90Gemm.AXES.family(
    arch="sm90",
    **traits("gemm"),
    rules=_RULES,
    estimate=_estimate,
    plain_matmul=True,
)
