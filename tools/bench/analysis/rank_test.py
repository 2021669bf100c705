"""The Mann-Whitney U test, exact with ties for the sample counts that benchmarks have."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

_EXACT_UP_TO = 40


def probability_of_larger(old: Sequence[float], new: Sequence[float]) -> float:
    """One-sided p: how often `new` would rank this high if both came from one distribution."""
    counts = Counter([*old, *new])
    # Equal values share their mean rank. Doubled, it is a whole number.
    ranks, below = {}, 0
    for value in sorted(counts):
        ranks[value] = 2 * below + counts[value] + 1
        below += counts[value]
    observed = sum(ranks[value] for value in new)
    total = len(old) + len(new)
    if total <= _EXACT_UP_TO:
        sums = _rank_sums(tuple(sorted(ranks[value] for value in counts.elements())), len(new))
        return sum(n for rank_sum, n in sums.items() if rank_sum >= observed) / sums.total()
    ties = sum(count**3 - count for count in counts.values()) / (total * (total - 1))
    variance = len(old) * len(new) * (total + 1 - ties) / 3
    if variance <= 0:
        return 1.0
    excess = observed - len(new) * (total + 1) - 1
    return NormalDist().cdf(-excess / math.sqrt(variance))


@lru_cache(maxsize=256)
def _rank_sums(ranks: tuple[int, ...], size: int) -> Counter[int]:
    """In how many ways `size` of the ranks give each sum."""
    ways: list[Counter[int]] = [Counter({0: 1}), *(Counter() for _ in range(size))]
    for rank in ranks:
        for taken in range(size, 0, -1):
            for rank_sum, count in ways[taken - 1].items():
                ways[taken][rank_sum + rank] += count
    return ways[size]
