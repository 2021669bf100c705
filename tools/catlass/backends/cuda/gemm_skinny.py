"""Our GEMM for few rows, for Ampere and later."""

from dataclasses import dataclass

from ... import axes
from ...model import Estimate, Problem, Rule, budget
from .gemm import Gemm, estimate_tiles
from .vocabulary import ELEMENT_BYTES, GEMM_AXES, SM80_SHARED_BYTES, STAGES_AXIS, traits

_PRODUCTS_PER_CYCLE = 1024
_ALIGNMENT = 8
_LINE_PADDING = 8


@dataclass(frozen=True)
class SkinnyGemm(Gemm):
    stages: int

    @property
    def template_arguments(self) -> tuple[str | int, ...]:
        return *self.leading_arguments, self.stages

    @property
    def shared_bytes(self) -> int:
        m, n, k = self.tile
        lines = m + (k if self.layouts[1] == "row" else n)
        return self.stages * ((m + n) * k + lines * _LINE_PADDING) * ELEMENT_BYTES


_RULES: tuple[Rule[SkinnyGemm], ...] = (
    Rule("layouts", "A is row-major", lambda k: k.layouts[0] == "row"),
    Rule(
        "tile",
        "the tile's M is 16, its N is 16, 32 or 64, and its K is 128 or 256",
        lambda k: k.tile[0] == 16 and k.tile[1] in (16, 32, 64) and k.tile[2] in (128, 256),
    ),
    Rule("stages", "the ring has 2 stages or more", lambda k: k.stages >= 2),
    budget(
        "shared_memory",
        "the stages fit a block's shared memory",
        lambda k: k.shared_bytes,
        SM80_SHARED_BYTES,
    ),
)

SkinnyGemm.AXES = axes.Axes("sm80_skinny", SkinnyGemm, (*GEMM_AXES, STAGES_AXIS))


def _estimate(kernel: SkinnyGemm, problem: Problem) -> Estimate | None:
    return estimate_tiles(problem, kernel, _ALIGNMENT, kernel.stages, _PRODUCTS_PER_CYCLE)


FAMILY = SkinnyGemm.AXES.family(
    arch="sm80", **traits("gemm"), rules=_RULES, estimate=_estimate, plain_matmul=True
)
