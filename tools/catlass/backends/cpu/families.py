"""The CPU families' rules and their cost estimate."""

from ...model import Estimate, Problem, Rule, budget, ceil_div, round_up
from .instruction_sets import INSTRUCTION_SETS
from .kernel import ALGORITHMS, AXES, Algorithm, CpuKernel, TileKind

_FLOAT_BYTES = 4
_MAX_SCRATCH_BYTES = 64 << 20
_PANEL_COLUMNS = 16
_SMALLEST_BLOCK_SIDE = 32


def _registers(kernel: CpuKernel) -> int:
    """The accumulators, one operand held in full, and one register for the other."""
    return kernel.rows * kernel.vectors + min(kernel.rows, kernel.vectors) + 1


def _scratch(kernel: CpuKernel) -> int:
    if len(kernel.cache) == 2:
        queries, keys = kernel.cache
        return _FLOAT_BYTES * (2 * 256 * queries + keys * kernel.columns)
    m, n, k = kernel.cache
    return _FLOAT_BYTES * (m * k + (k * n if kernel.algorithm.tile is TileKind.PANEL else m * n))


_OPERANDS: Rule[CpuKernel] = Rule(
    "operands",
    "the instruction set multiplies a type that the family takes",
    lambda k: k.operand in INSTRUCTION_SETS[k.isa].operands and k.operand in k.algorithm.dtypes,
)
_LANES: Rule[CpuKernel] = Rule(
    "lanes",
    "the register tile's columns fill whole vectors",
    lambda k: k.algorithm.tile is TileKind.DOT or k.columns % INSTRUCTION_SETS[k.isa].lanes == 0,
)
_REGISTERS: Rule[CpuKernel] = Rule(
    "registers",
    "accumulators and operands fit the vector registers: 32 on avx512 and neon, else 16",
    lambda k: _registers(k) <= INSTRUCTION_SETS[k.isa].registers,
    _registers,
    unit="registers",
)
_DIVIDES: Rule[CpuKernel] = Rule(
    "divides",
    "the cache tile's N (for attention, its queries) is a multiple of the register columns",
    lambda k: k.cache[-2] % k.columns == 0,
)
_PANELS: Rule[CpuKernel] = Rule(
    "panels",
    f"tiles meet whole panels of {_PANEL_COLUMNS} columns, and the cache tile's K divides by 4",
    lambda k: (
        (k.columns % _PANEL_COLUMNS == 0 or _PANEL_COLUMNS % k.columns == 0)
        and k.cache[1] % _PANEL_COLUMNS == 0
        and k.cache[2] % 4 == 0
    ),
)
_ONE_VECTOR: Rule[CpuKernel] = Rule(
    "one_vector", "the register tile is one vector wide", lambda k: k.vectors == 1
)
_FEW_QUERIES: Rule[CpuKernel] = Rule(
    "few_queries",
    f"the queries fit the smallest block, of {_SMALLEST_BLOCK_SIDE}",
    lambda k: k.cache[0] <= _SMALLEST_BLOCK_SIDE,
)
_SCRATCH = budget(
    "scratch", "a thread's packed blocks fit its scratch", _scratch, _MAX_SCRATCH_BYTES
)


def _rules(algorithm: Algorithm) -> tuple[Rule[CpuKernel], ...]:
    if algorithm.tile is None:
        return (_OPERANDS, _FEW_QUERIES) if algorithm.cache_form else (_OPERANDS,)
    own = {TileKind.FUSED: [_PANELS], TileKind.TINY: [_ONE_VECTOR]}.get(algorithm.tile, [])
    return (_OPERANDS, _LANES, _REGISTERS, _DIVIDES, *own, _SCRATCH)


def _estimate(kernel: CpuKernel, problem: Problem) -> Estimate:
    """For row-major fp32: two FMA units, and 16 bytes a cycle from beyond the L2 cache."""
    m, n, k = problem[:3]
    tile_m, _, tile_k = kernel.cache
    lanes = INSTRUCTION_SETS[kernel.isa].lanes
    packs = kernel.algorithm.tile is TileKind.PANEL
    passes_over_c = 2 * ceil_div(k, tile_k) - 1 if packs else 1
    moved = _FLOAT_BYTES * (m * k + k * n * ceil_div(m, tile_m) + m * n * passes_over_c)
    padded_n = round_up(n, lanes if packs else kernel.columns)
    tiles = ceil_div(m, kernel.rows) * ceil_div(n, kernel.columns)
    occupancy = tiles / round_up(tiles, problem.cores)
    steps = tiles * ceil_div(k, tile_k) * kernel.rows * kernel.vectors
    cycles = m * padded_n * k / (2 * lanes) + moved / 16 + 2 * steps
    return Estimate(moved, 1 - n / padded_n, occupancy, cycles / occupancy)


_ESTIMATED = ("cpu_gemm_packed", "cpu_gemm_stream", "cpu_gemm_dot")

FAMILIES = tuple(
    AXES[family].family(
        arch="cpu",
        operation=algorithm.operation,
        task=lambda kernel: f"cpu {kernel.algorithm.operation}",
        rules=_rules(algorithm),
        estimate=_estimate if family in _ESTIMATED else None,
        plain_matmul=family in _ESTIMATED[:2],
    )
    for family, algorithm in ALGORITHMS.items()
)
