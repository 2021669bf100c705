"""A first-order cost of a tiled GEMM: waves of tiles, each bound by products or by loads."""

from ...model import Estimate, Problem, ceil_div, round_up
from .vocabulary import ELEMENT_BYTES

# Round figures for one multiprocessor, not measurements.
_BYTES_PER_CYCLE = 40
_LOAD_LATENCY_CYCLES = 600


def estimate_tiles(
    problem: Problem,
    layouts: tuple[str, ...],
    alignment: int,
    tile: tuple[int, ...],
    stages: int,
    products_per_cycle: float,
    cluster: tuple[int, ...] = (1, 1),
    epilogue_overlaps: bool = False,
) -> Estimate | None:
    """None for a shape that the kernel would refuse. A cluster loads what it shares once."""
    contiguous = (
        problem.k if layouts[0] == "row" else problem.m,
        problem.n if layouts[1] == "row" else problem.k,
        problem.n,
    )
    if any(size % alignment for size in contiguous):
        return None
    m, n, k = tile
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
