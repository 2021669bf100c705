"""Draws panels: lines along an axis, or bars."""

import itertools
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ...common.diagnostics import Diagnostics, ToolError, printable
from ...common.grouping import grouped
from ..analysis.notation import number, plus_minus
from ..analysis.panels import COLORS, Look, Panel, Point, usual_look
from .figures import settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS, MAX_LINES = 24, 200
# A longer legend gets room of its own.
_LONG_LEGEND = 21
_MOST_TICKS = 14
_FEW_VALUES = 4


def fitting(panels: list[Panel], diagnostics: Diagnostics) -> list[Panel]:
    """As many as one picture holds."""
    totals = itertools.accumulate(panel.size for panel in panels[:MAX_PANELS])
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


def draw(panels: Sequence[Panel], title: str | None = None) -> "Figure":
    from matplotlib.figure import Figure

    if (size := sum(panel.size for panel in panels)) > MAX_LINES:
        limit = f"the limit is {MAX_LINES}; --where picks some"
        raise ToolError(f"{size} lines or shapes are too many for one plot; {limit}")
    heights = [
        max(panel.inches, 0.21 * panel.size + 1)
        if panel.x_label
        else 1.4 + 0.19 * len(panel.points) + 0.1 * panel.size
        for panel in panels
    ]
    is_wide = any(panel.x_label and panel.size > _LONG_LEGEND for panel in panels)
    with settings():
        inches = 17 if is_wide else 12, sum(heights) + 0.4 * bool(title)
        figure = Figure(figsize=inches, layout="constrained")
        if title:
            figure.suptitle(printable(title))
        # Each panel has its own margins, so long names in one do not squeeze the others.
        parts = figure.subfigures(len(panels), squeeze=False, height_ratios=heights)
        looks: dict[str, Look] = {}
        for panel, part in zip(panels, parts.flat, strict=True):
            # A line keeps its look where a panel shows the last one's lines in another way.
            if not panel.lines.keys() <= looks.keys():
                looks = {name: usual_look(rank) for rank, name in enumerate(panel.lines)}
            axes = part.add_subplot()
            if panel.x_label:
                _draw_lines(axes, panel, {**looks, **panel.looks})
            else:
                _draw_bars(axes, panel)
            axes.set_title("\n".join(_wrapped(line, 110) for line in panel.title.split("\n")))
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_axisbelow(True)
    return figure


def _draw_lines(axes: "Axes", panel: Panel, looks: Mapping[str, Look]) -> None:
    values: list[Any] = list(dict.fromkeys(point.x for point in panel.points))
    numeric = all(type(value) in (int, float) for value in values)
    places = {value: value if numeric else index for index, value in enumerate(values)}
    handles = {}
    for index, (name, points) in enumerate(panel.lines.items()):
        # Names have no order, so their points stand side by side with no line between them.
        shift = 0 if numeric else 0.5 * ((index + 0.5) / len(panel.lines) - 0.5)
        look = {"markersize": 3 if len(points) > 40 else 5, **looks[name]}
        look |= {} if numeric else {"linestyle": ""}
        xs = [places[point.x] + shift for point in points]
        (handles[name],) = axes.plot(xs, [point.y for point in points], label=name, **look)
        bars = [(x, *_range(p)) for x, p in zip(xs, points, strict=True) if p.spread is not None]
        if bars:
            axes.vlines(*zip(*bars, strict=True), color=look["color"], alpha=0.4, linewidth=3)
        for x, point in zip(xs, points, strict=True):
            if point.note:
                _annotate(axes, point.note, (x, point.y), (4, 8))
    ticks = panel.ticks
    if not ticks and numeric and _is_geometric(sorted(values)):
        axes.set_xscale("log", base=2)
        axes.minorticks_off()
    if not ticks and (not numeric or axes.get_xscale() == "log" or len(values) <= _FEW_VALUES):
        ticks = {places[value]: _tick(value) if numeric else str(value) for value in values}
    if shown := sorted(ticks)[:: math.ceil(len(ticks) / _MOST_TICKS) or 1]:
        axes.set_xticks(shown, [_wrapped(ticks[place], 18) for place in shown])
    _finish_value_axis(axes, "y", panel)
    if panel.is_from_zero and not panel.is_logarithmic:
        # One wild spread runs off the top, and does not flatten every line.
        highest = max(panel.level or 0, *(point.y for point in panel.points))
        axes.set_ylim(top=max(1.05 * highest, min(axes.get_ylim()[1], 2 * highest)))
    axes.set_xlabel(printable(panel.x_label))
    axes.grid(alpha=0.3)
    _add_legend(axes, handles, panel.legend if panel.size <= _LONG_LEGEND else "")


def _draw_bars(axes: "Axes", panel: Panel) -> None:
    bars = [(rank, name, p) for rank, (name, ps) in enumerate(panel.lines.items()) for p in ps]
    handles: dict[str, Any] = {}
    ticks, place = {}, 0.0
    for case, rivals in grouped(bars, lambda bar: str(bar[2].x)).items():
        ticks[place + (len(rivals) - 1) / 2] = _wrapped(case, 75)
        for rank, name, point in rivals:
            look = panel.looks.get(name, {"color": COLORS[rank % len(COLORS)]})
            # A bar's length means nothing on a logarithmic axis.
            if panel.is_logarithmic:
                (handles[name],) = axes.plot(point.y, place, "o", **look)
            else:
                handles[name] = axes.barh(place, point.y, 1, **look)
            axes.hlines(place, *_range(point), color="black", linewidth=1.2)
            text = f"{number(point.y)} {plus_minus(point.spread)}".strip()
            text = ", ".join(filter(None, (text, point.note)))
            _annotate(axes, text, (_range(point)[1], place), (6, 0))
            place += 1
        place += 0.5
    axes.set_yticks(list(ticks), list(ticks.values()), fontsize=9)
    axes.set_ylim(place - 0.5, -1)
    axes.margins(x=0.36 if any(point.note for point in panel.points) else 0.13)
    _finish_value_axis(axes, "x", panel)
    axes.grid(axis="x", alpha=0.3)
    if any(name != point.x for _, name, point in bars):
        _add_legend(axes, handles, "")


def _finish_value_axis(axes: "Axes", side: str, panel: Panel) -> None:
    if panel.level:
        draw_line = axes.axhline if side == "y" else axes.axvline
        draw_line(panel.level, color="black", linestyle="--", linewidth=0.7, alpha=0.6)
    if panel.is_logarithmic:
        axes.set(**{f"{side}scale": "log"})
    elif panel.is_from_zero:
        axes.set(**{f"{side}lim": (0, None)})
    axis = axes.yaxis if side == "y" else axes.xaxis
    axis.set_label_text(_wrapped(panel.y_label, 70))
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")


def _add_legend(axes: "Axes", handles: Mapping[str, Any], inside: Any) -> None:
    outside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    place: dict[str, Any] = {"loc": inside} if inside else outside
    # A short sample of a line does not tell dashes from dash-dots.
    length = 5.5 if inside or len(handles) > len(COLORS) else 2
    labels = [_wrapped(name, 80 if inside else 60) for name in handles]
    axes.legend(handles.values(), labels, fontsize=9, handlelength=length, **place)


def _annotate(axes: "Axes", text: str, at: tuple[float, float], offset: tuple[int, int]) -> None:
    axes.annotate(printable(text), at, offset, textcoords="offset points", va="center", size=8)


def _range(point: Point) -> tuple[float, float]:
    """A spread is a factor either way, so the range stays above 0."""
    factor = 1 + (point.spread or 0)
    return point.y / factor, point.y * factor


def _is_geometric(values: Sequence[float]) -> bool:
    """Whether most values would crowd at the left of a linear axis."""
    middle, span = values[(len(values) - 1) // 2], values[-1] - values[0]
    return values[0] > 0 and values[-1] >= 8 * values[0] and middle - values[0] < span / 3


def _tick(value: float) -> str:
    for power, suffix in ((30, "Gi"), (20, "Mi"), (10, "Ki")):
        if value > 9999 and value % (1 << power) == 0:
            return f"{int(value) >> power}{suffix}"
    return f"{value:g}"


def _wrapped(text: str, width: int) -> str:
    lines = textwrap.wrap(printable(text), width, break_on_hyphens=False)
    return "\n".join(lines if len(lines) <= 2 else [lines[0] + "…", "".join(lines)[-width:]])
