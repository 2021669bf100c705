"""The CPU families: their rules, their search-space keys and their cost estimate."""

import re
from functools import partial

from ....common.fields import Fields
from ...model import Estimate, Family, Problem, Rule, Space, budget, ceil_div, round_up
from .kernel import ATTENTION, DOT, INSTRUCTION_SETS, PACKED, STREAM, CpuKernel

_FLOAT_BYTES = 4
_MAX_SCRATCH_BYTES = 64 << 20


def _registers(kernel: CpuKernel) -> int:
    """The accumulators, one operand held in full, and one register for the other."""
    return kernel.rows * kernel.vectors + min(kernel.rows, kernel.vectors) + 1


def _scratch(kernel: CpuKernel) -> int:
    if kernel.family == ATTENTION:
        queries, keys = kernel.cache
        return _FLOAT_BYTES * (2 * 256 * queries + keys * kernel.columns)
    m, n, k = kernel.cache
    return _FLOAT_BYTES * (m * k + (k * n if kernel.family == PACKED else m * n))


_RULES: tuple[Rule[CpuKernel], ...] = (
    Rule(
        "lanes",
        "the register tile's columns fill whole vectors",
        lambda k: k.family == DOT or k.columns % INSTRUCTION_SETS[k.isa].lanes == 0,
    ),
    Rule(
        "registers",
        "accumulators and operands fit the vector registers: 32 on avx512 and neon, else 16",
        lambda k: _registers(k) <= INSTRUCTION_SETS[k.isa].registers,
        _registers,
        unit="registers",
    ),
    Rule(
        "divides",
        "the cache tile's N (for attention, its queries) is a multiple of the register columns",
        lambda k: k.cache[0 if k.family == ATTENTION else 1] % k.columns == 0,
    ),
    budget("scratch", "a thread's packed blocks fit its scratch", _scratch, _MAX_SCRATCH_BYTES),
)


def _parse_name(family: str, name: str) -> CpuKernel | None:
    number = "[1-9][0-9]{0,5}"
    cache = "x".join([number] * (2 if family == ATTENTION else 3))
    pattern = f"{family}_({'|'.join(INSTRUCTION_SETS)})_({cache})_({number})x({number})"
    if not name.startswith(family) or not (found := re.fullmatch(pattern, name)):
        return None
    tile = tuple(map(int, found[2].split("x")))
    return CpuKernel(family, found[1], tile, int(found[3]), int(found[4]))


def _read_space(family: str, fields: Fields) -> Space:
    axes = (
        fields.words("isa", "instruction set", INSTRUCTION_SETS),
        fields.shapes("register_tiles", "MxN"),
        fields.shapes("cache_tiles", "QxK" if family == ATTENTION else "MxNxK"),
    )
    return Space(axes, lambda isa, registers, cache: CpuKernel(family, isa, cache, *registers))


def _estimate(kernel: CpuKernel, problem: Problem) -> Estimate:
    """For row-major fp32: two FMA units, and 16 bytes a cycle from beyond the L2 cache."""
    m, n, k = problem[:3]
    tile_m, _, tile_k = kernel.cache
    lanes = INSTRUCTION_SETS[kernel.isa].lanes
    passes_over_c = 2 * ceil_div(k, tile_k) - 1 if kernel.family == PACKED else 1
    moved = _FLOAT_BYTES * (m * k + k * n * ceil_div(m, tile_m) + m * n * passes_over_c)
    padded_n = round_up(n, lanes if kernel.family == PACKED else kernel.columns)
    tiles = ceil_div(m, kernel.rows) * ceil_div(n, kernel.columns)
    occupancy = tiles / round_up(tiles, problem.cores)
    steps = tiles * ceil_div(k, tile_k) * kernel.rows * kernel.vectors
    cycles = m * padded_n * k / (2 * lanes) + moved / 16 + 2 * steps
    return Estimate(moved, 1 - n / padded_n, occupancy, cycles / occupancy)


FAMILIES = tuple(
    Family(
        name=name,
        arch="cpu",
        task=lambda kernel: "cpu attention" if kernel.family == ATTENTION else "cpu matmul",
        rules=_RULES,
        parse_name=partial(_parse_name, name),
        space_keys=("isa", "register_tiles", "cache_tiles"),
        read_space=partial(_read_space, name),
        estimate=None if name == ATTENTION else _estimate,
        plain_matmul=name in (PACKED, STREAM),
    )
    for name in (PACKED, STREAM, DOT, ATTENTION)
)
