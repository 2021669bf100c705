"""Any results as groups of comparable cases, and those as lines along an axis."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ...common.csv_table import parameter
from ...common.diagnostics import Diagnostics, ToolError, UsageError, did_you_mean
from ...common.enums import TextEnum
from ...common.results import Case, Result, Run, Value, describe
from .baselines import BLOCK, PATTERN, is_dense
from .estimates import Estimate, Ratio, cost_ratio, estimate, like_with_like
from .units import meaning

# Who was measured. No parameter of a case is spelt like these.
FILE, NAME, IMPLEMENTATION, KERNEL = WHO = ("<file>", "<name>", "<implementation>", "<kernel>")
# More lines than this cannot be told apart at a glance.
READABLE_LINES = 8
_READABLE_BARS = 40

Fields = Mapping[str, Value]


class Measure(TextEnum):
    TIME = "time"
    THROUGHPUT = "throughput"
    SPEEDUP = "speedup"


@dataclass(frozen=True)
class View:
    """What the user asked to see. None leaves the choice to the data."""

    x: str | None = None
    y: Measure | None = None
    baseline: str | None = None
    where: tuple[tuple[str, str], ...] = ()
    counter: str | None = None


@dataclass(frozen=True)
class Entry:
    """A measured case, with its repetitions merged."""

    fields: Fields
    result: Result
    estimate: Estimate
    speedup: Ratio | None = None
    is_baseline: bool = False
    # The benchmark's own counter that the user named as the throughput.
    counter: str | None = None

    @property
    def case(self) -> Case:
        return self.result.case

    @property
    def cost(self) -> float:
        return -self.estimate.value if self.estimate.more_is_better else self.estimate.value

    @property
    def throughput(self) -> tuple[float, str] | None:
        time, details = self.estimate.value, self.result.details
        if self.estimate.unit is not None:
            return (time, self.estimate.unit) if self.estimate.more_is_better else None
        counters = _counters(self.result)
        if self.counter:
            return (counters[self.counter], self.counter) if self.counter in counters else None
        for work, per_unit, unit in (
            (self.result.operations, 1e3, "GFLOP/s"),
            (details.get("bytes"), 1e3, "GB/s"),
            (details.get("items"), 1, "M items/s"),
        ):
            if isinstance(work, int | float) and 0 < work < 1e60:
                return work / time / per_unit, unit
        # A file does not say how a counter was scaled, so it keeps its own name and value.
        return next(((value, name) for name, value in counters.items() if meaning(name)[1]), None)


def _counters(result: Result) -> Mapping[str, float]:
    return result.details.get("counters", {}) if result.tool else {}


@dataclass(frozen=True)
class Point:
    entry: Entry
    y: float
    spread: float | None


@dataclass(frozen=True)
class Panel:
    """Without `x`, the points are bars, and every line has one."""

    title: str
    x: str | None
    x_label: str
    measure: Measure
    unit: str
    lines: dict[str, list[Point]]


def entries_of(runs: Sequence[Run], view: View, diagnostics: Diagnostics) -> list[Entry]:
    repeats: dict[object, list[Result]] = defaultdict(list)
    entries = []
    for run in runs:
        repeats.clear()
        for r in run.results:
            if not (is_dense(r) and r.case.get("sparsity")):
                case = frozenset(r.case.items())
                repeats[r.operation, r.implementation, r.kernel, r.backend, r.label, case].append(r)
        for results in repeats.values():
            if found := estimate(results):
                first = results[0]
                who = (run.name, first.operation, first.implementation, first.kernel)
                backend = {"backend": first.backend} if first.backend else {}
                fields = {**dict(zip(WHO, who, strict=True)), **backend, **first.case}
                entries.append(Entry(fields, first, found, counter=view.counter))
    known = dict.fromkeys(name for entry in entries for name in _counters(entry.result))
    if view.counter and view.counter not in known:
        raise UsageError(
            f"--counter: no case has '{view.counter}'{did_you_mean(view.counter, known)}"
        )
    if view.baseline and entries:
        entries = _with_speedups(entries, view.baseline, diagnostics)
    for name, text in view.where:
        name = _field(entries, name, "--where")
        if not (kept := [e for e in entries if _equals(e.fields.get(name), text)]):
            hint = did_you_mean(text, {str(e.fields[name]): 0 for e in entries if name in e.fields})
            raise UsageError(f"--where: no case has {name.strip('<>')}={text}{hint}")
        entries = kept
    return entries


def _field(entries: Sequence[Entry], name: str, flag: str) -> str:
    """A parameter, in any letter case if that is clear, or one of file, name and so on."""
    known = dict.fromkeys(key for entry in entries for key in entry.fields)
    similar = [key for key in known if key.casefold() == name.casefold()]
    for found in ([name] if name in known else [], similar, [f"<{name}>"]):
        if len(found) == 1 and found[0] in known:
            return found[0]
    hint = did_you_mean(name, [key for key in known if key not in WHO])
    raise UsageError(f"{flag}: no case has a parameter '{name}'{hint}")


def _equals(value: Value | None, text: str) -> bool:
    return value is not None and (
        str(value).casefold() == text.casefold() or value == parameter(text)
    )


def _baseline_field(entries: Sequence[Entry], baseline: str) -> tuple[str, str]:
    names = [
        k
        for e in entries
        for k, v in e.fields.items()
        if isinstance(v, str) and _equals(v, baseline)
    ]
    if names:
        if len(fields := dict.fromkeys(names)) > 1 and not fields.keys() & WHO:
            options = " or ".join(f"{name}={baseline}" for name in fields)
            raise UsageError(f"--baseline: '{baseline}' is ambiguous; write {options}")
        return next((name for name in WHO if name in fields), names[0]), baseline
    name, equals, text = baseline.partition("=")
    if equals:
        name = _field(entries, name, "--baseline")
        if any(_equals(entry.fields.get(name), text) for entry in entries):
            return name, text
    known = {str(e.fields[key]): 0 for key in varying(entries) if key in WHO for e in entries}
    hint = did_you_mean(baseline, [name for name in known if name]) or "; try PARAMETER=VALUE"
    raise UsageError(f"--baseline: no measured case is named '{baseline}'{hint}")


def _with_speedups(
    entries: Sequence[Entry], baseline: str, diagnostics: Diagnostics
) -> list[Entry]:
    """A case's baseline agrees with it on every field that the baseline has, but for the named."""
    name, text = _baseline_field(entries, baseline)
    if any(entry.estimate.more_is_better is None for entry in entries):
        raise UsageError("--baseline needs to know whether more is better; give --unit or --better")
    # The library may choose another kernel for each case, but a profiler lists them all.
    by_kernel = name not in (NAME, IMPLEMENTATION, KERNEL) and _has_several_kernels(entries)
    free = {name, *([] if by_kernel else [KERNEL]), *([IMPLEMENTATION] if name == KERNEL else [])}
    timings: dict[tuple[str, ...], dict[object, dict[object, list[Entry]]]] = {}
    for entry in entries:
        if _equals(entry.fields.get(name), text):
            dense = name == IMPLEMENTATION and is_dense(entry.result)
            keys = tuple(sorted(entry.fields.keys() - free - set(PATTERN + BLOCK if dense else ())))
            kernels = timings.setdefault(keys, {}).setdefault(
                tuple(map(entry.fields.get, keys)), {}
            )
            kernels.setdefault("" if dense else entry.result.kernel, []).append(entry)
    fastest = {
        keys: {values: _fastest_estimate(kernels.values()) for values, kernels in cases.items()}
        for keys, cases in sorted(timings.items(), key=lambda item: -len(item[0]))
    }
    found = []
    for entry in entries:
        matches = (cases.get(tuple(map(entry.fields.get, keys))) for keys, cases in fastest.items())
        base = next(filter(None, matches), None)
        if _equals(entry.fields.get(name), text):
            entry = replace(entry, is_baseline=True)
        elif base and base.unit == entry.estimate.unit:
            entry = replace(entry, speedup=cost_ratio(*like_with_like(base, entry.estimate)))
        found.append(entry)
    if not any(entry.speedup for entry in found):
        raise ToolError(f"--baseline: nothing else was measured on a case of '{baseline}'")
    if alone := [entry for entry in found if not (entry.speedup or entry.is_baseline)]:
        first = alone[0].result
        diagnostics.warning(
            f"'{baseline}' has no time for {len(alone)} of the cases, such as "
            f"{first.label or describe(first.case)}; they have no speedup"
        )
    return found


def _has_several_kernels(entries: Sequence[Entry]) -> bool:
    return len(fastest_kernels(entries)) < len(entries)


def _fastest_estimate(kernels: Iterable[Sequence[Entry]]) -> Estimate:
    found = [
        same[0].estimate if len(same) == 1 else estimate([entry.result for entry in same])
        for same in kernels
    ]
    return min(filter(None, found), key=lambda e: -e.value if e.more_is_better else e.value)


def fastest_kernels(entries: Sequence[Entry]) -> list[Entry]:
    best: dict[object, Entry] = {}
    for entry in entries:
        key = frozenset(item for item in entry.fields.items() if item[0] != KERNEL)
        if key not in best or entry.cost < best[key].cost:
            best[key] = entry
    return list(best.values())


def varying(entries: Sequence[Entry]) -> list[str]:
    names = dict.fromkeys(name for entry in entries for name in entry.fields)
    return [name for name in names if len({entry.fields.get(name) for entry in entries}) > 1]


def label_of(entry: Entry, names: Iterable[str]) -> str:
    present = [name for name in names if entry.fields.get(name, "") != ""]
    words = [str(entry.fields[name]) for name in present if name in WHO]
    case = {name: entry.fields[name] for name in present if name not in WHO}
    if all(name in case for name in "mnk"):
        words.append("x".join(str(case.pop(name)) for name in "mnk"))
    return " ".join(words + [f"{name}={value}" for name, value in case.items()])


def groups_of(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Benchmarks with the same parameters stand together, as long as their lines can be read."""
    families = defaultdict(list)
    for entry in entries:
        families[entry.result.tool, entry.result.operation, entry.estimate.unit].append(entry)
    alike = defaultdict(list)
    for (tool, operation, unit), family in families.items():
        names = frozenset(name for entry in family for name in entry.case)
        compared = any(entry.speedup or entry.is_baseline for entry in family)
        alike[tool or operation, unit, names, compared].append(family)
    groups = []
    for similar in alike.values():
        whole = [entry for family in similar for entry in family]
        crowded = 1 < len(similar) < len(whole) and _is_crowded(whole, usual_axis(whole))
        groups += similar if crowded else [whole]
    return groups


def _is_crowded(entries: Sequence[Entry], x: str | None) -> bool:
    return len(_lines(entries, x)) > (READABLE_LINES if x else _READABLE_BARS)


def usual_axis(entries: Sequence[Entry]) -> str | None:
    """The numeric parameter with the most values, if it makes lines of more than a point."""
    entries = fastest_kernels(entries)
    counts = {
        name: len(values)
        for name in varying(entries)
        for values in [{entry.fields.get(name) for entry in entries}]
        if all(type(value) in (int, float) for value in values)
    }
    x = max(counts, key=counts.__getitem__, default=None)
    return x if x and 1.5 * len(_lines(entries, x)) <= len(entries) else None


def _tied(entries: Sequence[Entry], x: str) -> list[str]:
    """The parameters that change in step with `x`, as N and K do in a sweep of squares."""
    count = len({entry.fields[x] for entry in entries})
    return [
        name
        for name in varying(entries)
        if name not in (x, *WHO)
        and len({entry.fields.get(name) for entry in entries}) == count
        and len({(entry.fields[x], entry.fields.get(name)) for entry in entries}) == count
    ]


def _lines(entries: Sequence[Entry], x: str | None) -> dict[str, list[Entry]]:
    hidden = [x, *_tied(entries, x)] if x else []
    # A bar has room for the name of a profiler's kernel. A line may pass through several.
    named = _has_several_kernels(entries) or (entries[0].result.tool and not x)
    hidden += [] if named else [KERNEL]
    names = [name for name in varying(entries) if name not in hidden]
    lines = defaultdict(list)
    for entry in entries:
        lines[label_of(entry, names)].append(entry)
    return dict(lines)


def title_of(entries: Sequence[Entry]) -> str:
    titles = (entry.result.details.get("title", entry.result.operation) for entry in entries)
    names = list(dict.fromkeys(map(str, titles)))
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def panels_of(entries: Sequence[Entry], view: View, diagnostics: Diagnostics) -> list[Panel]:
    if not entries:
        diagnostics.error("no row has a time")
        diagnostics.raise_errors()
    x = _field(entries, view.x, "--x") if view.x else None
    measure = view.y or (Measure.SPEEDUP if view.baseline else None)
    measure = measure or (Measure.THROUGHPUT if view.counter else None)
    if measure is Measure.SPEEDUP and not view.baseline:
        raise UsageError("--y speedup needs --baseline NAME")
    fit = [entry for entry in entries if not x or x in entry.fields]
    _warn_of_rest(entries, fit, f"no {view.x}", diagnostics)
    if measure:
        measured = [entry for entry in fit if _point(entry, measure)]
        if not measured:
            raise ToolError(f"no case has a {measure}: {_WHY_NOT[measure]}")
        if measure is not Measure.SPEEDUP:
            _warn_of_rest(fit, measured, f"no {measure}", diagnostics)
        fit = measured
    return [panel for group in groups_of(fit) for panel in _panels(group, x, measure)]


_WHY_NOT = {
    Measure.TIME: "the file has only other measurements",
    Measure.THROUGHPUT: "the file has no rate, operations, bytes or items; see --counter",
    Measure.SPEEDUP: "the baseline shares none of these cases",
}


def _warn_of_rest(
    entries: Sequence[Entry], kept: Sequence[Entry], lack: str, diagnostics: Diagnostics
) -> None:
    if len(kept) < len(entries):
        diagnostics.warning(f"left out: {len(entries) - len(kept)} cases that have {lack}")


def _point(entry: Entry, measure: Measure | None) -> tuple[Point, str] | None:
    """With its unit. No measure means the file's own."""
    found = entry.estimate
    if measure is Measure.SPEEDUP:
        ratio = entry.speedup
        return (Point(entry, ratio.value, ratio.spread), "") if ratio else None
    if measure is Measure.THROUGHPUT:
        rate = entry.throughput
        return (Point(entry, rate[0], found.spread), rate[1]) if rate else None
    if found.unit is None:
        return Point(entry, found.value, found.spread), "us"
    return None if measure else (Point(entry, found.value, found.spread), found.unit)


def _panels(entries: Sequence[Entry], x: str | None, measure: Measure | None) -> list[Panel]:
    if measure is None and all(entry.result.operations for entry in entries):
        measure = Measure.THROUGHPUT
    by_unit = defaultdict(list)
    for entry in entries:
        if found := _point(entry, measure):
            by_unit[found[1]].append(entry)
    return [_panel(part, x or usual_axis(part), measure, unit) for unit, part in by_unit.items()]


def _panel(entries: Sequence[Entry], x: str | None, measure: Measure | None, unit: str) -> Panel:
    title = title_of(entries)
    if _is_crowded(entries, x) and _has_several_kernels(entries):
        entries, title = fastest_kernels(entries), f"{title}: the fastest kernel of each case"
    lines = {}
    for label, line in _lines(entries, x).items():
        if x and not any(isinstance(entry.fields[x], str) for entry in line):
            line.sort(key=lambda entry: entry.fields[str(x)])
        first = line[0].result
        name = label or first.implementation or first.operation
        lines[name] = [found[0] for entry in line if (found := _point(entry, measure))]
    x_label = ""
    if x:
        tied = _tied(entries, x)
        equal = [name for name in tied if all(e.fields.get(name) == e.fields[x] for e in entries)]
        others = ", ".join(name for name in tied if name not in equal)
        x_label = " = ".join([x.strip("<>"), *equal]) + (f" (with {others})" if others else "")
    is_time = entries[0].estimate.unit is None
    measure = measure or (Measure.TIME if is_time else Measure.THROUGHPUT)
    return Panel(title, x, x_label, measure, unit, lines)


def rows_of_panels(panels: Iterable[Panel]) -> list[dict[str, object]]:
    """One object for each point."""
    return [
        {
            "operation": point.entry.result.operation,
            "line": label,
            "axis": panel.x,
            "x": point.entry.fields[panel.x] if panel.x else None,
            "y": point.y,
            "y_spread": point.spread,
            "unit": "speedup" if panel.measure is Measure.SPEEDUP else panel.unit or None,
            "parameters": dict(point.entry.case),
        }
        for panel in panels
        for label, points in panel.lines.items()
        for point in points
    ]
