"""Draws panels of any benchmark: lines along an axis, or a bar for each case."""

import itertools
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ...common.diagnostics import Diagnostics, printable
from ..analysis.notation import number, plus_minus, time_unit
from ..analysis.series import IMPLEMENTATION, NAME, READABLE_LINES, Measure, Panel, Point
from .figures import MAX_LINES, check_size, error_range, settings
from .styles import SERIES_COLORS, series_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS = 24
# Past this ratio of the largest value to the smallest, an axis is logarithmic.
_WIDE_RANGE = 30
_MOST_TICKS = 14
_FEW_VALUES = 4


def fitting(panels: Sequence[Panel], diagnostics: Diagnostics) -> Sequence[Panel]:
    """As many as one picture holds."""
    totals = itertools.accumulate(len(panel.lines) for panel in panels[:MAX_PANELS])
    count = max(1, sum(total <= MAX_LINES for total in totals))
    if rest := panels[count:]:
        diagnostics.warning(
            f"left out: {len(rest)} of {len(panels)} panels, from '{rest[0].title}' on, as one "
            "picture cannot hold them; --operation or --where picks others"
        )
    if len((first := panels[0]).lines) > MAX_LINES:
        diagnostics.warning(
            f"left out: all but {MAX_LINES} of the {len(first.lines):,} lines or bars of "
            f"'{first.title}'; --operation or --where picks others"
        )
        return [replace(first, lines=dict(itertools.islice(first.lines.items(), MAX_LINES)))]
    return panels[:count]


def series_figure(panels: Sequence[Panel], title: str | None, baseline: str | None) -> "Figure":
    from matplotlib.figure import Figure

    check_size(sum(len(panel.lines) for panel in panels), "lines and bars", "; --where picks some")
    heights = [
        max(4.6, 0.21 * len(panel.lines) + 1) if panel.x else 1.3 + 0.27 * len(panel.lines)
        for panel in panels
    ]
    with settings():
        figure = Figure(figsize=(12, sum(heights) + 0.4 * bool(title)), layout="constrained")
        if title:
            figure.suptitle(printable(title))
        # Each panel has its own margins, so long names in one do not squeeze the others.
        parts = figure.subfigures(len(panels), squeeze=False, height_ratios=heights)
        ranks: dict[str, int] = {}
        for panel, part in zip(panels, parts.flat, strict=True):
            axes = part.add_subplot()
            if panel.x:
                # A line keeps its look where a panel shows the last one's lines in another way.
                if not panel.lines.keys() <= ranks.keys():
                    ranks = {name: rank for rank, name in enumerate(panel.lines)}
                _draw_lines(axes, panel, baseline, ranks)
            else:
                _draw_bars(axes, panel, baseline)
            axes.set_title(_wrapped(panel.title, 90), loc="left")
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_axisbelow(True)
    return figure


def _scale(panel: Panel, baseline: str | None) -> tuple[float, str, bool]:
    """What divides the values, their label, and whether their axis is logarithmic."""
    points = [point for line in panel.lines.values() for point in line]
    values = sorted(point.y for point in points)
    wide, scale = values[-1] > _WIDE_RANGE * values[0], 1.0
    if panel.measure is Measure.SPEEDUP:
        label = f"speedup over {baseline}"
    elif panel.measure is Measure.TIME:
        scale, unit = time_unit(values[len(values) // 2])
        label = f"time ({unit}), lower is better"
    else:
        more = points[0].entry.estimate.more_is_better or points[0].entry.estimate.unit is None
        known = points[0].entry.estimate.more_is_better is not None
        label = panel.unit or "value (the file gives no unit)"
        label += f", {'higher' if more else 'lower'} is better" if known else ""
        # A rate climbs to a plateau, and the plateau is what matters.
        wide = wide and not more
    return scale, _wrapped(label, 50), wide


def _draw_lines(axes: "Axes", panel: Panel, baseline: str | None, ranks: Mapping[str, int]) -> None:
    scale, label, wide = _scale(panel, baseline)
    x = str(panel.x)
    values: list[Any] = list(
        dict.fromkeys(point.entry.fields[x] for line in panel.lines.values() for point in line)
    )
    numeric = all(type(value) in (int, float) for value in values)
    places = {value: value if numeric else index for index, value in enumerate(values)}
    handles = []
    for index, (name, points) in enumerate(panel.lines.items()):
        style = series_style(ranks[name])
        # Names have no order, so their points stand side by side with no line between them.
        shift = 0 if numeric else 0.5 * ((index + 0.5) / len(panel.lines) - 0.5)
        xs = [places[point.entry.fields[x]] + shift for point in points]
        ys = [point.y / scale for point in points]
        look: dict[str, Any] = {"marker": style.marker, "markersize": 3 if len(points) > 40 else 5}
        handles += axes.plot(xs, ys, color=style.color, ls=style.dashes if numeric else "", **look)
        bounds = [error_range(y, point.spread) for y, point in zip(ys, points, strict=True)]
        axes.vlines(xs, *zip(*bounds, strict=True), color=style.color, alpha=0.45, linewidth=3)
    if numeric and _is_geometric(sorted(values)):
        axes.set_xscale("log", base=2)
        axes.minorticks_off()
    if not numeric or axes.get_xscale() == "log" or len(values) <= _FEW_VALUES:
        ticks = sorted(values, key=places.__getitem__)[:: math.ceil(len(values) / _MOST_TICKS)]
        texts = [_wrapped(_tick(tick) if numeric else str(tick), 18) for tick in ticks]
        axes.set_xticks([places[tick] for tick in ticks], texts)
    _finish_value_axis(axes, "y", panel, wide)
    if not wide:
        # One wild spread runs off the top, and does not flatten every line.
        highest = max(point.y for line in panel.lines.values() for point in line) / scale
        least = 1.05 * max(highest, panel.measure is Measure.SPEEDUP)
        axes.set_ylim(top=max(least, min(axes.get_ylim()[1], 2 * highest)))
    axes.set_xlabel(printable(panel.x_label))
    axes.set_ylabel(label)
    axes.grid(alpha=0.3)
    labels = [_wrapped(name, 60) for name in panel.lines]
    size = 9 if len(labels) <= READABLE_LINES else 8
    axes.legend(
        handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=size
    )


def _is_geometric(values: Sequence[float]) -> bool:
    """Whether most values would crowd at the left of a linear axis."""
    middle, span = values[(len(values) - 1) // 2], values[-1] - values[0]
    return values[0] > 0 and values[-1] >= 8 * values[0] and middle - values[0] < span / 3


def _tick(value: float) -> str:
    for power, suffix in ((30, "Gi"), (20, "Mi"), (10, "Ki")):
        if value > 9999 and value % (1 << power) == 0:
            return f"{int(value) >> power}{suffix}"
    return f"{value:g}"


def _draw_bars(axes: "Axes", panel: Panel, baseline: str | None) -> None:
    scale, label, wide = _scale(panel, baseline)
    bars = [(name, point) for name, line in panel.lines.items() for point in line]
    owners = list(dict.fromkeys(_owner(point) for _, point in bars))
    for row, (_, point) in enumerate(bars):
        color = SERIES_COLORS[
            owners.index(_owner(point)) if len(owners) <= len(SERIES_COLORS) else 0
        ]
        low, high = error_range(value := point.y / scale, point.spread)
        # A bar's length means nothing on a logarithmic axis.
        if wide:
            axes.plot(value, row, "o", color=color)
        else:
            in_noise = point.entry.speedup and point.entry.speedup.is_within_noise
            faint = panel.measure is Measure.SPEEDUP and in_noise
            axes.barh(row, value, 0.7, color=color, alpha=0.35 if faint else 1)
        axes.hlines(row, low, high, color="black", linewidth=1.2)
        text = f"{number(value)} {plus_minus(point.spread)}"
        axes.annotate(text, (high, row), (6, 0), textcoords="offset points", va="center", size=8)
    axes.set_yticks(range(len(bars)), [_wrapped(name, 75) for name, _ in bars], fontsize=8)
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.margins(x=0.13)
    _finish_value_axis(axes, "x", panel, wide)
    axes.set_xlabel(label)
    axes.grid(axis="x", alpha=0.3)


def _owner(point: Point) -> object:
    return point.entry.fields[NAME], point.entry.fields[IMPLEMENTATION]


def _finish_value_axis(axes: "Axes", side: str, panel: Panel, wide: bool) -> None:
    if panel.measure is Measure.SPEEDUP:
        (axes.axhline if side == "y" else axes.axvline)(1, color="black", ls="--", linewidth=0.8)
    if wide:
        axes.set(**{f"{side}scale": "log"})
    else:
        axes.set(**{f"{side}lim": (0, None)})
    axis = axes.yaxis if side == "y" else axes.xaxis
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")


def _wrapped(text: str, width: int) -> str:
    lines = textwrap.wrap(printable(text), width, break_on_hyphens=False)
    return "\n".join(lines if len(lines) <= 2 else [lines[0] + "…", "".join(lines)[-width:]])
