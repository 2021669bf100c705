"""What the GEMM families share: types, a tile, and a first-order cost."""

from dataclasses import dataclass

from ...model import Estimate, Problem, ceil_div, round_up
from .vocabulary import DTYPES, ELEMENT_BYTES, LAYOUTS, Named

# Round figures for one multiprocessor, not measurements.
_BYTES_PER_CYCLE = 40
_LOAD_LATENCY_CYCLES = 600


@dataclass(frozen=True)
class Gemm(Named):
    """`layouts` are those of A and B. `tile` is M, N, K."""

    dtype: str
    layouts: tuple[str, ...]
    tile: tuple[int, ...]

    @property
    def leading_arguments(self) -> tuple[str | int, ...]:
        return DTYPES[self.dtype], *(LAYOUTS[layout] for layout in self.layouts), *self.tile


def estimate_tiles(
    problem: Problem,
    kernel: Gemm,
    alignment: int,
    stages: int,
    products_per_cycle: float,
    cluster: tuple[int, ...] = (1, 1),
    epilogue_overlaps: bool = False,
) -> Estimate | None:
    """Waves of tiles, each bound by products or by loads. A cluster loads what it shares once.

    None for a shape that the kernel cannot read in place.
    """
    contiguous = (
        problem.k if kernel.layouts[0] == "row" else problem.m,
        problem.n if kernel.layouts[1] == "row" else problem.k,
        problem.n,
    )
    if any(size % alignment for size in contiguous):
        return None
    m, n, k = kernel.tile
    tiles = ceil_div(problem.m, m * cluster[0]) * ceil_div(problem.n, n * cluster[1])
    tiles *= cluster[0] * cluster[1]
    steps = ceil_div(problem.k, k)
    step_bytes = ELEMENT_BYTES * k * (m // cluster[1] + n // cluster[0])
    step_cycles = max(
        m * n * k / products_per_cycle + step_bytes / _BYTES_PER_CYCLE / 8,
        step_bytes / _BYTES_PER_CYCLE,
        _LOAD_LATENCY_CYCLES / (stages - 1),
    )
    waves = ceil_div(tiles, problem.cores)
    epilogues = 1 if epilogue_overlaps else waves
    return Estimate(
        bytes_moved=tiles * steps * step_bytes + ELEMENT_BYTES * problem.m * problem.n,
        padding_waste=1 - problem.m * problem.n * problem.k / (tiles * m * n * steps * k),
        occupancy=tiles / round_up(tiles, problem.cores),
        cost=waves * steps * step_cycles + epilogues * ELEMENT_BYTES * m * n / _BYTES_PER_CYCLE,
    )
