"""How times, ratios and their spreads are written, in a terminal, in Markdown and on a page."""

import math

from .estimates import Estimate, Ratio

_TIME_UNITS = ((1e6, "s"), (1e3, "ms"), (1.0, "µs"), (1e-3, "ns"))


def number(value: float, digits: int = 4) -> str:
    if not 1e-4 <= value < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(value)))}f}"


def _time_unit(microseconds: float) -> tuple[float, str]:
    return next((unit for unit in _TIME_UNITS if microseconds >= unit[0]), _TIME_UNITS[-1])


def quantity(found: Estimate) -> str:
    scale, unit = _time_unit(found.value) if found.unit is None else (1, found.unit)
    return f"{number(found.value / scale)} {unit}".strip()


def value_axis(typical: Estimate) -> tuple[float, str]:
    """What divides the values along it, and its label."""
    better = {True: ", higher is better", False: ", lower is better", None: ""}
    scale, label = 1.0, typical.unit or "value (the file gives no unit)"
    if typical.unit is None:
        scale, unit = _time_unit(typical.value)
        label = f"time ({unit})"
    return scale, label + better[typical.more_is_better]


def plus_minus(spread: float | None) -> str:
    if spread and spread > 9.99:
        return "±>999%"
    return "" if spread is None else f"±{100 * spread:.{1 if spread < 0.0995 else 0}f}%"


def factor(ratio: Ratio, in_noise: bool | None = None) -> str:
    """A leading ~ marks noise: unless told, a difference that is no larger than its spread."""
    in_noise = ratio.is_within_noise if in_noise is None else in_noise
    digits = f"{ratio.value:,.2f}" if ratio.value >= 0.1 else f"{ratio.value:.2g}"
    return f"{'~' * in_noise}{digits}\N{MULTIPLICATION SIGN}"


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def operation_name(operation: str) -> str:
    return "GEMM" if operation == "gemm" else operation.replace("_", " ").capitalize()
