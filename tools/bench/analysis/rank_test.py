"""The Mann-Whitney U test, exact with ties for the sample counts that benchmarks have."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

_EXACT_UP_TO = 40


def probability_of_larger(old: Sequence[float], new: Sequence[float]) -> float:
    """One-sided p: how often `new` would rank this high if both came from one distribution."""
    ordered = sorted([*old, *new])
    total = len(ordered)
    # Equal values share their mean rank. Doubled, it is the sum of their first and last.
    last = dict(zip(ordered, range(1, total + 1), strict=True))
    first = dict(zip(reversed(ordered), range(total, 0, -1), strict=True))
    observed = sum([first[value] + last[value] for value in new])
    if total <= _EXACT_UP_TO:
        ways = _rank_sums(tuple([first[value] + last[value] for value in ordered]), len(new))
        # A number and the sum of its digits are equal, modulo the base less one.
        as_high = (ways >> observed * total) % ((1 << total) - 1)
        return as_high / math.comb(total, len(new))
    counts = (last[value] - rank + 1 for value, rank in first.items())
    ties = sum(count**3 - count for count in counts) / (total * (total - 1))
    variance = len(old) * len(new) * (total + 1 - ties) / 3
    if variance <= 0:
        return 1.0
    excess = observed - len(new) * (total + 1) - 1
    return NormalDist().cdf(-excess / math.sqrt(variance))


@lru_cache(maxsize=4096)
def _rank_sums(ranks: tuple[int, ...], size: int) -> int:
    """In how many ways `size` of the ranks give each sum, as the digits of one number.

    The base is 2 ** len(ranks), which no count reaches, so a shift adds a rank to every sum.
    """
    total = len(ranks)
    ways = [1] + [0] * size
    for seen, rank in enumerate(ranks, 1):
        for taken in range(min(size, seen), max(0, size - (total - seen) - 1), -1):
            ways[taken] += ways[taken - 1] << rank * total
    return ways[size]
