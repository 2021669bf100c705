"""CUTLASS's multi-stage GEMM, for Ampere and later."""

from dataclasses import dataclass

from ... import axes
from ...model import Estimate, Problem, Rule, budget
from .gemm import Gemm, estimate_tiles
from .vocabulary import (
    ELEMENT_BYTES,
    GEMM_AXES,
    SM80_SHARED_BYTES,
    STAGES_AXIS,
    THREAD_REGISTERS,
    traits,
)

_PRODUCTS_PER_CYCLE = 1024
_ADDRESS_REGISTERS = 40


@dataclass(frozen=True)
class Sm80Gemm(Gemm):
    warp_tile: tuple[int, ...]
    stages: int
    alignment: int

    @property
    def template_arguments(self) -> tuple[str | int, ...]:
        return *self.leading_arguments, *self.warp_tile, self.stages, self.alignment

    @property
    def warps(self) -> float:
        return self.tile[0] / self.warp_tile[0] * self.tile[1] / self.warp_tile[1]

    @property
    def shared_bytes(self) -> int:
        """The epilogue reuses this memory, and needs less."""
        m, n, k = self.tile
        return self.stages * (m + n) * k * ELEMENT_BYTES


def _registers(kernel: Sm80Gemm) -> int:
    """The accumulators, two steps of both operands, and addresses."""
    m, n = kernel.warp_tile
    return m * n // 32 + (m + n) // 2 + _ADDRESS_REGISTERS


_RULES: tuple[Rule[Sm80Gemm], ...] = (
    Rule(
        "tile",
        "the tile's M and N are 64, 128 or 256, and its K is 32 or 64",
        lambda k: {*k.tile[:2]} <= {64, 128, 256} and k.tile[2] in (32, 64),
    ),
    budget(
        "registers",
        "a warp tile's accumulators and operands fit a thread's registers",
        _registers,
        THREAD_REGISTERS,
        "registers",
    ),
    Rule(
        "warps",
        "the warp tile's sides are 32 or 64, and 4 or 8 warp tiles make up the tile",
        lambda k: {*k.warp_tile} <= {32, 64} and k.warps in (4, 8),
    ),
    Rule("stages", "cp.async needs 3 stages or more", lambda k: k.stages >= 3),
    budget(
        "shared_memory",
        "the stages fit a block's shared memory",
        lambda k: k.shared_bytes,
        SM80_SHARED_BYTES,
    ),
    Rule(
        "alignment",
        "cp.async moves 2, 4 or 8 elements",
        lambda k: k.alignment in (2, 4, 8),
    ),
)


Sm80Gemm.AXES = axes.Axes(
    "sm80_gemm",
    Sm80Gemm,
    (
        *GEMM_AXES,
        axes.tiles("warp_tile", "warp_tiles", "MxN", "warp"),
        STAGES_AXIS,
        axes.numbers("alignment", "alignment", "align", default=8),
    ),
)


def _estimate(kernel: Sm80Gemm, problem: Problem) -> Estimate | None:
    # Small warp tiles read shared memory more often, and narrow copies take more instructions.
    m, n = kernel.warp_tile
    rate = _PRODUCTS_PER_CYCLE * m * n / (m * n + 4 * (m + n)) * (kernel.alignment + 8) / 16
    return estimate_tiles(problem, kernel, kernel.alignment, kernel.stages, rate)


FAMILY = Sm80Gemm.AXES.family(
    arch="sm80",
    **traits("gemm"),
    rules=_RULES,
    estimate=_estimate,
    plain_matmul=True,
)
