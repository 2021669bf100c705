"""A first-order cost of a kernel on a shape. Its byte counts are the host model's, exactly."""

from ....common.arithmetic import ceil_div, round_up
from ...model import Estimate, Problem
from .kernel import AscendKernel
from .vocabulary import ACCUMULATOR_BYTES, ALIGNMENT_BYTES, BYTES, FRACTAL, FRACTAL_LAYOUTS, RECIPES

# Round figures, not measurements. A cube core multiplies one pair of fractals a cycle.
_BYTES_PER_CYCLE = 64
_CYCLES_PER_L1_TILE = 64
_CYCLES_PER_L0_TILE = 8


def _needs_padding(layout: str, rows: int, columns: int) -> bool:
    stride = columns if layout == "RowMajor" else rows
    return layout not in FRACTAL_LAYOUTS and (stride % 256 != 0 or stride >= 65536)


def _products(kind: str, problem: Problem) -> list[tuple[int, int, int]]:
    """M, K and how many such products there are. Groups are as even as they can be."""
    if kind not in ("slice_m", "grouped"):
        return [(problem.m, problem.k, 1)]
    size, larger = divmod(problem.m if kind == "slice_m" else problem.k, problem.groups)
    sizes = (size, problem.groups - larger), (size + 1, larger)
    return [(s, problem.k, n) if kind == "slice_m" else (problem.m, s, n) for s, n in sizes]


def estimate(kernel: AscendKernel, problem: Problem) -> Estimate | None:
    """None for a variant of family 06 that would refuse this shape."""
    recipe, n = RECIPES[kernel.family], problem.n
    a, b, out = (BYTES[dtype] for dtype in kernel.dtypes)
    padding_bytes = 0
    if recipe.kind == "optimized":
        operands = (("a", problem.m, problem.k, a), ("b", problem.k, n, b))
        for (name, rows, columns, size), layout in zip(operands, kernel.layouts, strict=False):
            pads = name in recipe.pads and layout not in FRACTAL_LAYOUTS
            if pads != _needs_padding(layout, rows, columns):
                return None
            padding_bytes += 2 * rows * columns * size if pads else 0

    moved = tiles = useful = padded = 0
    slowest = cycles = 0.0
    for m, k, count in _products(recipe.kind, problem):
        if m == 0 or count == 0:
            continue
        down, across = ceil_div(m, kernel.m), ceil_div(n, kernel.n)
        moved += count * (m * k * a * across + k * n * b * down + m * n * out)
        if recipe.kind in ("quant", "gelu"):
            moved += 2 * m * n * ACCUMULATOR_BYTES
        if recipe.kind == "quant":
            moved += (m * across + n * down) * out
        tiles += count * down * across
        useful += count * m * n * k
        padded += count * down * kernel.m * across * kernel.n * round_up(k, kernel.l0_k)
        tile_cycles = _tile_cycles(kernel, min(m, kernel.m), min(n, kernel.n), k)
        slowest = max(slowest, tile_cycles)
        cycles += count * down * across * tile_cycles

    occupancy = tiles / round_up(tiles, problem.cores)
    cost = max(slowest, cycles / problem.cores / occupancy)
    cost += padding_bytes / _BYTES_PER_CYCLE / problem.cores
    return Estimate(moved + padding_bytes, 1 - useful / padded, occupancy, cost)


def _tile_cycles(kernel: AscendKernel, m: int, n: int, k: int) -> float:
    """Loads overlap the products, but for the first load and the last store."""
    a, b, out = (BYTES[dtype] for dtype in kernel.dtypes)
    products = ceil_div(m, FRACTAL) * ceil_div(n, FRACTAL) * ceil_div(k * a, ALIGNMENT_BYTES)
    whole, rest = divmod(k, kernel.k)
    l0_tiles = whole * ceil_div(kernel.k, kernel.l0_k) + ceil_div(rest, kernel.l0_k)
    cycles_per_k = (m * a + n * b) / _BYTES_PER_CYCLE
    overlapped = max(
        products + l0_tiles * _CYCLES_PER_L0_TILE,
        cycles_per_k * k + ceil_div(k, kernel.k) * _CYCLES_PER_L1_TILE,
    )
    return overlapped + cycles_per_k * min(k, kernel.k) / 2 + m * n * out / _BYTES_PER_CYCLE
