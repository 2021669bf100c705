"""Our GEMM in true fp32, without tensor cores."""

from dataclasses import dataclass

from ... import axes
from ...model import Rule
from .gemm import Gemm
from .vocabulary import GEMM_AXES, traits

_FLOAT_BYTES = 4
_LINE_PADDING = 4


@dataclass(frozen=True)
class SimtGemm(Gemm):
    @property
    def template_arguments(self) -> tuple[str | int, ...]:
        return self.leading_arguments

    @property
    def shared_bytes(self) -> int:
        """Two stages."""
        m, n, k = self.tile
        return 2 * (m + n + 2 * _LINE_PADDING) * k * _FLOAT_BYTES


_RULES: tuple[Rule[SimtGemm], ...] = (
    Rule(
        "tile",
        "the tile's M and N are 64 or 128, and its K is 8 or 16",
        lambda k: {*k.tile[:2]} <= {64, 128} and k.tile[2] in (8, 16),
    ),
)

SimtGemm.AXES = axes.Axes(
    "sm80_simt", SimtGemm, (axes.words("dtype", "dtypes", "dtype", ("fp32",)), *GEMM_AXES[1:])
)

FAMILY = SimtGemm.AXES.family(arch="sm80", **traits("gemm"), rules=_RULES, plain_matmul=True)
