"""Lays entries out in panels: as lines along an axis, or as bars."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...common.diagnostics import Diagnostics, ToolError, UsageError
from ...common.grouping import grouped
from .entries import (
    IMPLEMENTATION,
    KERNEL,
    NAME,
    WHO,
    Entry,
    Measure,
    View,
    fastest_kernels,
    field_named,
    has_several_kernels,
    label_of,
    varying,
)
from .estimates import Estimate
from .notation import value_axis
from .panels import COLORS, Look, Panel, Point

# More than these cannot be told apart at a glance.
_READABLE_LINES, _READABLE_BARS = 8, 40
# Past this ratio of the largest value to the smallest, an axis is logarithmic.
_WIDE_RANGE = 30
_WHY_NOT = {
    Measure.TIME: "the file has only other measurements",
    Measure.THROUGHPUT: "the file has no rate, operations, bytes or items; see --counter",
    Measure.SPEEDUP: "the baseline shares none of these cases",
}


def panels_of(entries: Sequence[Entry], view: View, diagnostics: Diagnostics) -> list[Panel]:
    if not entries:
        diagnostics.error("no row has a time")
        diagnostics.raise_errors()
    x = field_named(entries, view.x, "--x") if view.x else None
    measure = view.y or (Measure.SPEEDUP if view.baseline else None)
    measure = measure or (Measure.THROUGHPUT if view.counter else None)
    if measure is Measure.SPEEDUP and not view.baseline:
        raise UsageError("--y speedup needs --baseline NAME")
    placed = [entry for entry in entries if not x or x in entry.fields]
    measured = [entry for entry in placed if entry.measured(measure)]
    if measure and not measured:
        raise ToolError(f"no case has a {measure}: {_WHY_NOT[measure]}")
    for had, kept, lack in ((entries, placed, view.x), (placed, measured, measure)):
        if len(kept) < len(had) and lack is not Measure.SPEEDUP:
            diagnostics.warning(f"left out: {len(had) - len(kept)} cases that have no {lack}")
    view = replace(view, x=x, y=measure)
    return [panel for group in groups_of(measured) for panel in _panels(group, view)]


def groups_of(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Benchmarks with the same parameters stand together, as long as their lines can be read."""

    def kind(family: Sequence[Entry]) -> object:
        first, names = family[0], frozenset(name for e in family for name in e.result.case)
        compared = any(entry.rivals or entry.is_baseline for entry in family)
        return first.result.tool or first.result.operation, first.estimate.unit, names, compared

    families = grouped(entries, lambda e: (e.result.tool, e.result.operation, e.estimate.unit))
    groups = []
    for similar in grouped(families.values(), kind).values():
        whole = [entry for family in similar for entry in family]
        crowded = 1 < len(similar) < len(whole) and _is_crowded(whole, _usual_axis(whole))
        groups += similar if crowded else [whole]
    return groups


def title_of(entries: Sequence[Entry]) -> str:
    titles = (entry.result.details.get("title", entry.result.operation) for entry in entries)
    names = list(dict.fromkeys(map(str, titles)))
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _is_crowded(entries: Sequence[Entry], x: str | None) -> bool:
    return len(_lines(entries, x)) > (_READABLE_LINES if x else _READABLE_BARS)


def _usual_axis(entries: Sequence[Entry]) -> str | None:
    """The numeric parameter with the most values, if it makes lines of more than a point."""
    entries = fastest_kernels(entries)
    values = {name: {entry.fields.get(name) for entry in entries} for name in varying(entries)}
    numeric = (name for name in values if all(type(v) in (int, float) for v in values[name]))
    x = max(numeric, key=lambda name: len(values[name]), default=None)
    return x if x and 1.5 * len(_lines(entries, x)) <= len(entries) else None


def _tied(entries: Sequence[Entry], x: str) -> list[str]:
    """The parameters that change in step with `x`, as N and K do in a sweep of squares."""

    def count(*names: str) -> int:
        return len({tuple(map(entry.fields.get, names)) for entry in entries})

    others = (name for name in varying(entries) if name not in (x, *WHO))
    return [name for name in others if count(name) == count(x) == count(name, x)]


def _lines(entries: Sequence[Entry], x: str | None) -> dict[str, list[Entry]]:
    hidden = [x, *_tied(entries, x)] if x else []
    # A bar has room for the name of a profiler's kernel. A line may pass through several.
    named = has_several_kernels(entries) or (entries[0].result.tool and not x)
    hidden += [] if named else [KERNEL]
    names = [name for name in varying(entries) if name not in hidden]
    return grouped(entries, lambda entry: label_of(entry, names))


def _panels(entries: Sequence[Entry], view: View) -> list[Panel]:
    if view.y is None and all(entry.result.operations for entry in entries):
        view = replace(view, y=Measure.THROUGHPUT)
    units = grouped(entries, lambda entry: _y(entry, view).unit)
    return [_panel(part, view) for part in units.values()]


def _y(entry: Entry, view: View) -> Estimate:
    return entry.measured(view.y) or entry.estimate


def _panel(entries: Sequence[Entry], view: View) -> Panel:
    title, x = title_of(entries), view.x or _usual_axis(entries)
    if _is_crowded(entries, x) and has_several_kernels(entries):
        entries, title = fastest_kernels(entries), f"{title}: the fastest kernel of each case"
    values = sorted((_y(entry, view) for entry in entries), key=lambda found: found.value)
    typical, is_speedup = values[len(values) // 2], view.y is Measure.SPEEDUP
    scale, y_label = (1, f"speedup over {view.baseline}") if is_speedup else value_axis(typical)
    # A rate climbs to a plateau, and the plateau is what matters.
    is_rate = typical.more_is_better and not is_speedup
    lines = {}
    for label, line in _lines(entries, x).items():
        if x and not any(isinstance(entry.fields[x], str) for entry in line):
            line.sort(key=lambda entry: entry.fields[str(x)])
        lines[label or line[0].result.implementation or line[0].result.operation] = line
    return Panel(
        title,
        _axis_label(entries, x) if x else "",
        y_label,
        {
            name: [_point(e, name, x, _y(e, view), scale) for e in own]
            for name, own in lines.items()
        },
        {} if x else _bar_looks(lines, view),
        level=1 if is_speedup else None,
        is_logarithmic=values[-1].value > _WIDE_RANGE * values[0].value and not is_rate,
    )


def _point(entry: Entry, line: str, x: str | None, y: Estimate, scale: float) -> Point:
    row = {
        "operation": entry.result.operation,
        "line": line,
        "axis": x,
        "x": entry.fields[x] if x else None,
        "y": y.value,
        "y_spread": y.spread,
        "unit": "us" if y.unit is None else y.unit or None,
        "parameters": dict(entry.result.case),
    }
    return Point(entry.fields[x] if x else line, y.value / scale, y.spread, row=row)


def _axis_label(entries: Sequence[Entry], x: str) -> str:
    tied = _tied(entries, x)
    equal = [name for name in tied if all(e.fields.get(name) == e.fields[x] for e in entries)]
    others = ", ".join(name for name in tied if name not in equal)
    return " = ".join([x.strip("<>"), *equal]) + (f" (with {others})" if others else "")


def _bar_looks(bars: Mapping[str, Sequence[Entry]], view: View) -> dict[str, Look]:
    """A colour for each benchmark or implementation. A speedup within its noise is faint."""
    owners = grouped(bars, lambda name: label_of(bars[name][0], (NAME, IMPLEMENTATION)))
    looks: dict[str, Look] = {}
    for rank, names in enumerate(owners.values()):
        for name in names:
            speedups = bars[name][0].speedups.values() if view.y is Measure.SPEEDUP else ()
            alpha = 0.35 if any(speedup.is_within_noise for speedup in speedups) else 1
            looks[name] = {"color": COLORS[rank * (len(owners) <= len(COLORS))], "alpha": alpha}
    return looks
