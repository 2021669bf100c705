"""Minimum set cover, with sets as bit masks."""

import functools
import operator
from collections.abc import Sequence

MAX_STEPS = 3_000_000


def smallest_cover(masks: Sequence[int]) -> tuple[list[int], bool]:
    """Indices of the fewest masks that hold every bit, and whether the search proved that.

    Of masks that serve equally, the earlier is preferred.
    """
    everything = functools.reduce(operator.or_, masks, 0)
    useful = _undominated(masks)
    holders = {
        1 << bit: [index for index in useful if masks[index] >> bit & 1]
        for bit in range(everything.bit_length())
    }
    rarest_first = sorted(holders, key=lambda bit: len(holders[bit]))
    # One mask cannot serve two bits unless each is within the other's reach.
    reach = {
        bit: functools.reduce(operator.or_, (masks[index] for index in indices), 0)
        for bit, indices in holders.items()
    }

    best = _greedy(masks, useful, everything)
    stack: list[tuple[int, tuple[int, ...]]] = [(everything, ())]
    steps = 0
    while stack and steps < MAX_STEPS:
        missing, chosen = stack.pop()
        if not missing:
            best = min(best, list(chosen), key=len)
            continue
        steps += len(rarest_first)
        apart, unreached = [], missing
        for bit in rarest_first:
            if bit & unreached:
                apart.append(bit)
                unreached &= ~reach[bit]
        if len(chosen) + len(apart) < len(best):
            steps += len(holders[apart[0]])
            options = sorted(holders[apart[0]], key=lambda i: -(masks[i] & missing).bit_count())
            stack += [(missing & ~masks[index], (*chosen, index)) for index in reversed(options)]
    return sorted(best), not stack


def _undominated(masks: Sequence[int]) -> list[int]:
    kept: list[int] = []
    for index in sorted(range(len(masks)), key=lambda index: -masks[index].bit_count()):
        if all(masks[index] & ~masks[other] for other in kept):
            kept.append(index)
    return sorted(kept)


def _greedy(masks: Sequence[int], useful: Sequence[int], missing: int) -> list[int]:
    chosen = []
    while missing:
        gains = [(masks[index] & missing).bit_count() for index in useful]
        chosen.append(useful[gains.index(max(gains))])
        missing &= ~masks[chosen[-1]]
    return chosen
