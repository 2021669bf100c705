"""Finds the noise, the levels and the start of a change in one case's series of runs.

A series holds the logarithm of each run's cost, oldest first, so a difference is a share. Runs of
one commit can differ only by noise, however long the machine stayed fast or slow.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import NormalDist, fmean, median
from typing import NamedTuple

from ...common.grouping import grouped

# Fewer runs than this may be luck, and show no noise.
_MIN_RUNS = 3
# In standard deviations. A run further than this from both neighbours was disturbed.
_OUTLYING = 3.5
# The median of a normal distribution's absolute values.
_MEDIAN_DEVIATION = 0.6745
# Degrees of freedom. With less than the first, a test would pass plain slowdowns as noise. A case
# borrows from the others until it has the second.
_LEAST_FREEDOM, _ENOUGH_FREEDOM = 8, 40


class Past(NamedTuple):
    costs: Sequence[float]
    commits: Sequence[str]


class Noise(NamedTuple):
    """One run's standard deviation, and the degrees of freedom behind it."""

    deviation: float
    freedom: float


class Change(NamedTuple):
    """`steady` are the runs at the best level that lasted, from which `size` is measured."""

    steady: range
    level: float
    size: float
    error: float
    p_value: float | None


def noises(histories: Sequence[Past]) -> list[Noise]:
    """A few runs can look steadier than they are, so each case also learns from the others."""
    own = list(map(_noise, histories))
    # Most deviations of few runs lie below the true one, by Wilson and Hilferty's factor.
    typical = median([each / (1 - 2 / (9 * free)) ** 1.5 for each, free in own if free] or [0])
    total, found = sum(noise.freedom for noise in own), []
    for deviation, freedom in own:
        borrowed = max(0, min(total, _ENOUGH_FREEDOM) - freedom)
        variance = (freedom * deviation**2 + borrowed * typical**2) / (freedom + borrowed or 1)
        # A case that is plainly noisier than the rest keeps its own.
        is_noisier = freedom and deviation > typical * (1 + 2 / math.sqrt(freedom))
        found.append(Noise(deviation if is_noisier else math.sqrt(variance), freedom + borrowed))
    return found


def _noise(past: Past) -> Noise:
    """From the differences between neighbours, of which a step or a drift touches few."""
    if len(past.costs) < _MIN_RUNS:
        return Noise(0, 0)
    steps = [later - earlier for earlier, later in pairwise(past.costs)]
    slope = median(steps)
    variance = _variance([step - slope for step in steps], centres=1) / 2
    commits = grouped(zip(*past, strict=True), lambda run: run[1])
    repeats = [[cost for cost, _ in runs] for runs in commits.values() if len(runs) >= _MIN_RUNS]
    if repeats:
        centred = [(runs, median(runs)) for runs in repeats]
        residuals = [cost - centre for runs, centre in centred for cost in runs]
        variance = max(variance, _variance(residuals, centres=len(repeats)))
    # Neighbouring differences share a run, so three of them tell as much as two would.
    return Noise(math.sqrt(variance), 2 * (len(steps) - 1) / 3)


def _variance(residuals: Sequence[float], centres: int) -> float:
    """One spike or two steps do not count. More are the machine's habit, and count in part."""
    sizes = sorted(map(abs, residuals))
    # The median of a few sizes is often too small by chance.
    limit = _OUTLYING * median(sizes) / _MEDIAN_DEVIATION * (1 + 2 / len(sizes))
    kept = [min(size, limit) for size in sizes[:-2]] + [s for s in sizes[-2:] if s <= limit]
    return sum(size**2 for size in kept) / max(1, len(kept) - centres)


def change_of(history: Past, new: Sequence[float], noise: Noise) -> Change:
    """From the best level that lasted to the present one, be the way a step or a drift."""
    (past, commits), deviation = history, noise.deviation
    series = _without_spikes([*past, *new], deviation)
    joined = {index for index in range(1, len(past)) if commits[index] == commits[index - 1]}
    *earlier, last = _stretches(series, deviation, joined)
    first, *others = (range(s.start, min(s.stop, len(past))) for s in (*earlier, last))
    lasting = (first, *(stretch for stretch in others if len(stretch) >= _MIN_RUNS))
    levels = {stretch: fmean(series[index] for index in stretch) for stretch in lasting}
    steady = min(levels, key=levels.__getitem__)
    present, count = median(new), len(new)
    # Runs that have been on the new ones' level for a while tell that level better.
    pooled = fmean(series[last.start :])
    if steady.stop <= last.start < len(past) and abs(present - pooled) <= 2 * deviation:
        present, count = pooled, len(last)
    size, error = present - levels[steady], deviation * math.sqrt(1 / count + 1 / len(steady))
    # The best of many short stretches is this good by luck alone.
    luck = deviation * math.sqrt(2 * math.log(len(past) / len(steady)) / len(steady))
    t = max(0, abs(size) - luck) / error
    p_value = _tail(t, noise.freedom) if noise.freedom >= _LEAST_FREEDOM else None
    return Change(steady, levels[steady], size, error, p_value)


def onset(series: Sequence[float], change: Change, noise: Noise) -> tuple[int, bool]:
    """The first slower run, and whether a ramp from there fits the runs better than a step."""
    import numpy as np

    start = change.steady.start
    values = np.array(_without_spikes(series, noise.deviation)[start:])

    def fit(first: int, is_drift: bool) -> float:
        shape = np.clip(np.arange(len(values)) - first + 1, 0, len(values) if is_drift else 1)
        centred = shape - shape.mean()
        return float(centred @ values / np.linalg.norm(centred))

    ways = ((first, is_drift) for is_drift in (False, True) for first in range(1, len(values)))
    first, is_drift = max(ways, key=lambda way: fit(*way))
    return start + first, is_drift


def _without_spikes(series: Sequence[float], deviation: float) -> list[float]:
    found = list(series)
    for index in range(1, len(series) - 1):
        middle = median(series[index - 1 : index + 2])
        if abs(series[index] - middle) > _OUTLYING * deviation:
            found[index] = middle
    return found


def _stretches(series: Sequence[float], deviation: float, joined: set[int]) -> list[range]:
    """The level stretches with the least squared error. None starts at a `joined` run."""
    import numpy as np

    # What a stretch must take off the error, so that noise alone rarely makes one.
    price = (4 + 2 * math.log(len(series))) * deviation**2
    sums = np.cumsum([0, *(value - series[0] for value in series)])
    gains, starts = np.zeros(len(sums)), [0]
    for end in range(1, len(sums)):
        options = gains[:end] + (sums[end] - sums[:end]) ** 2 / np.arange(end, 0, -1) - price
        gains[end] = -math.inf if end in joined else options.max()
        starts.append(int(options.argmax()))
    ends = [len(series)]
    while ends[0]:
        ends.insert(0, starts[ends[0]])
    return [range(*pair) for pair in pairwise(ends)]


def _tail(t: float, freedom: float) -> float:
    """Of Student's t distribution, by Wallace's approximation."""
    z = (8 * freedom + 1) / (8 * freedom + 3) * math.sqrt(freedom * math.log1p(t * t / freedom))
    return NormalDist().cdf(-z)
