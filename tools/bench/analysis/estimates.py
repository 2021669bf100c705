"""A measurement with its spread, and the ratio of two.

A spread is a standard deviation as a share of the median. It is taken from the quartiles wherever
there are enough samples, so that one disturbed sample does not decide it.
"""

import functools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...common.results import Result

# With fewer, a single disturbed sample moves the quartiles, and can hide a change from a rank test.
MIN_SAMPLES = 5
# The distance between a normal distribution's quartiles, in standard deviations.
_QUARTILE_SPAN = 1.349

quartiles = functools.partial(statistics.quantiles, method="inclusive")


@dataclass(frozen=True, slots=True)
class Estimate:
    """Microseconds, unless there is a `unit`. `samples` are sorted, and empty if only stated."""

    value: float
    spread: float | None
    samples: Sequence[float]
    count: int
    unit: str | None = None
    more_is_better: bool | None = False
    stated_mean: float | None = None
    is_mean: bool = False
    rounding: float = 0

    @property
    def standard_error(self) -> float:
        """Of a median of normal samples, as a share of it."""
        # The median of two is their mean, which is steadier.
        variance = 1 if self.is_mean or self.count <= 2 else math.pi / 2
        return (self.spread or 0) * math.sqrt(variance / max(self.count, 1))


@dataclass(frozen=True, slots=True)
class Ratio:
    value: float
    spread: float | None

    @property
    def is_within_noise(self) -> bool:
        return self.spread is not None and max(self.value, 1 / self.value) - 1 <= self.spread


def estimate(results: Sequence[Result]) -> Estimate | None:
    """Several results are repetitions of one case. None if there is no measurement."""
    passed = [result for result in results if result.is_timed]
    if not passed:
        return None
    first = passed[0]
    if len(passed) == 1 and (stated := first.stated):
        found = Estimate(first.samples_us[0], stated.spread, (), stated.count)
        return replace(found, stated_mean=stated.mean_us, is_mean=not stated.has_median)
    if first.score:
        found = of_samples([result.score.value for result in passed if result.score])
        found = replace(found, unit=first.score.unit, more_is_better=first.score.more_is_better)
    else:
        found = of_samples([sample for result in passed for sample in result.samples_us])
    return replace(found, rounding=first.rounding) if first.rounding else found


def of_samples(samples: Sequence[float]) -> Estimate:
    ordered = sorted(samples)
    median, spread = statistics.median(ordered), None
    if len(ordered) >= MIN_SAMPLES:
        spread = spread_of_quartiles(*quartiles(ordered))
    elif len(ordered) > 1:
        mean = statistics.fmean(ordered)
        variance = sum((sample - mean) ** 2 for sample in ordered) / (len(ordered) - 1)
        spread = math.sqrt(variance) / median
    return Estimate(median, spread, ordered, len(ordered))


def spread_of_quartiles(first: float, median: float, third: float) -> float:
    return (third - first) / _QUARTILE_SPAN / median


def like_with_like(one: Estimate, other: Estimate) -> tuple[Estimate, Estimate]:
    """If one file gives only a mean, the other's mean stands against it, and not its median."""
    if one.is_mean == other.is_mean:
        return one, other

    def mean(side: Estimate) -> Estimate:
        value = statistics.fmean(side.samples) if side.samples else side.stated_mean
        return replace(side, value=value or side.value)

    return mean(one), mean(other)


def cost_ratio(one: Estimate, other: Estimate) -> Ratio:
    """How many times as long `one` takes. For a rate, that is the other's rate over its own."""
    value = other.value / one.value if one.more_is_better else one.value / other.value
    if one.spread is None and other.spread is None:
        return Ratio(value, None)
    return Ratio(value, math.hypot(one.spread or 0, other.spread or 0))
