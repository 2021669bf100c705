"""Takes checked values out of other tools' JSON. A bad one is a ValueError that names it."""

import math
from collections.abc import Mapping
from typing import Any

from ...common.results import LONGEST_US, SHORTEST_US, Stated
from ..analysis.estimates import spread_of_quartiles


def facts(found: Mapping[str, object]) -> dict[str, Any]:
    """Those that are text or a number. A file is still read if its description is odd."""
    return {k: v for k, v in found.items() if isinstance(v, str | int | float) and v != ""}


def inside(entry: object, *path: str) -> Any:
    for name in path:
        entry = entry.get(name) if isinstance(entry, dict) else None
    return entry


def is_time(value: float, scale: float = 1) -> bool:
    return SHORTEST_US / scale <= value <= LONGEST_US / scale


def time_us(value: Any, scale: float, name: str) -> float:
    if type(value) in (int, float) and is_time(value, scale):
        return float(value * scale)
    raise ValueError(f"'{name}' is {value!r:.40}; expected a time above 0")


def amount(value: Any) -> float | None:
    """A statistic that may be missing: tools write null, NaN or infinity for too few samples."""
    return float(value) if type(value) in (int, float) and 0 <= value < 1e30 else None


def summarised(
    statistics: Mapping[str, Any], scale: float, count: Any
) -> tuple[tuple[float], Stated]:
    """From any of `median`, `mean`, `q1`, `q3`, `stddev` and `cv`, in units of `scale` µs."""
    name = "median" if statistics.get("median") is not None else "mean"
    if statistics.get(name) is None:
        raise ValueError("it has no samples, median or mean")
    centre = time_us(statistics[name], scale, name)
    mean, first, third, deviation, spread = (
        amount(statistics.get(key)) for key in ("mean", "q1", "q3", "stddev", "cv")
    )
    # One disturbed sample can make a standard deviation many times the median.
    if first is not None and third is not None and first <= third:
        spread = spread_of_quartiles(first * scale, centre, third * scale)
    elif deviation is not None:
        spread = deviation * scale / centre
    samples = math.floor(amount(count) or 0)
    mean_us = time_us(mean, scale, "mean") if mean else None
    return (centre,), Stated(None if samples == 1 else spread, samples, mean_us, name == "median")
