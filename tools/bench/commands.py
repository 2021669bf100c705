"""The commands that read stored results: plot, speedups, compare and report."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..common.diagnostics import Diagnostics, Location, ToolError, UsageError, did_you_mean
from ..common.output import Format
from ..common.results import REFERENCE, Run, describe
from ..common.seal import is_sealed
from ..common.writer import write_file
from .analysis import baselines, series, tables
from .analysis.comparison import Comparison, Criteria, Verdict, compare_runs, mismatch
from .analysis.curves import BASELINE_SOURCES, Baseline, Curve, curves_of, rows_of_curves
from .analysis.limits import with_share_of, with_shares, with_traffic
from .analysis.series import Measure, Panel, View
from .formats.inputs import read_runs
from .formats.triton import Hints
from .outcome import Outcome, Table
from .report import figures, page, provenance, verdicts
from .report.series_figure import fitting, series_figure


@dataclass(frozen=True)
class CurveRequest:
    """Each of `baselines` is a name, or an attention shape and its dense time."""

    files: tuple[str, ...]
    hints: Hints
    peers: tuple[str, ...]
    operation: str | None
    view: View
    baselines: tuple[str | tuple[tuple[int, ...], float], ...]
    latency: bool
    aggregate: str | None
    format: Format = Format.TABLE

    @property
    def names(self) -> list[str]:
        return [given for given in self.baselines if isinstance(given, str)]

    @property
    def baseline(self) -> Baseline | None:
        """For attention against sparsity."""
        source = self.names[-1] if self.names else REFERENCE
        if source not in BASELINE_SOURCES:
            hint = did_you_mean(source, BASELINE_SOURCES)
            raise UsageError(f"--baseline: unknown baseline '{source}'{hint}")
        times = dict(given for given in self.baselines if not isinstance(given, str))
        return None if self.latency else Baseline(source, times)


@dataclass(frozen=True)
class PlotRequest:
    curves: CurveRequest
    output: Path
    force: bool
    title: str | None
    dpi: float
    ideal: bool
    colorblind: bool


@dataclass(frozen=True)
class CompareRequest:
    old: str
    new: str
    hints: Hints
    peers: tuple[str, ...]
    criteria: Criteria
    format: Format


@dataclass(frozen=True)
class ReportRequest:
    files: tuple[str, ...]
    hints: Hints
    peers: tuple[str, ...]
    view: View
    facts: tuple[tuple[str, str], ...]
    # Each as it was typed, what it limits, and its operations or bytes a microsecond.
    peaks: tuple[tuple[str, str, float], ...]
    output: Path
    force: bool
    title: str


def plot(request: PlotRequest, diagnostics: Diagnostics) -> Outcome:
    path, image_format = _image_path(request.output)
    wanted = request.curves
    runs = read_runs(wanted.files, wanted.hints, wanted.peers, diagnostics)
    wrong = _warn_of_wrong_results(runs, diagnostics)
    operation, notes = _operation(runs, wanted)
    if _is_general(runs, operation, wanted):
        panels = fitting(_panels(runs, operation, wanted, diagnostics), diagnostics)
        figure = series_figure(panels, request.title, next(reversed(wanted.names), None))
        lines = [line for panel in panels for line in panel.lines.values()]
        counts = f"{len(lines)} lines, {sum(map(len, lines))} rows"
    elif operation == "attention":
        baseline = wanted.baseline
        curves = _curves(runs, wanted, diagnostics)
        figure = figures.attention_figure(
            curves,
            title=request.title,
            baseline=baseline.name if baseline else "",
            ideal=request.ideal,
            colorblind=request.colorblind,
        )
        counts = f"{len(curves)} lines, {sum(len(curve.points) for curve in curves)} rows"
    else:
        runs = list(map(with_shares, runs))
        figure = figures.cases_figure(runs, str(operation), request.title)
        timed = [r for run in runs for r in run.results if r.operation == operation and r.median_us]
        counts = f"{len(timed)} rows"
    diagnostics.raise_errors()
    picture, inputs = figures.picture(figure, image_format, request.dpi), wanted.files or ["-"]
    write_file(path, picture, inputs=inputs, replaceable=figures.is_plot, force=request.force)
    return Outcome(notes=[*notes, f"wrote {path} ({counts})"], failed=wrong)


def speedups(request: CurveRequest, diagnostics: Diagnostics) -> Outcome:
    runs = read_runs(request.files, request.hints, request.peers, diagnostics)
    wrong = _warn_of_wrong_results(runs, diagnostics)
    operation, notes = _operation(runs, request)
    if _is_general(runs, operation, request) or request.operation not in (None, "attention"):
        rows = series.rows_of_panels(_panels(runs, operation, request, diagnostics))
        table = _table(rows, "operation", always_hidden=["parameters"])
    else:
        rows, notes = rows_of_curves(_curves(runs, request, diagnostics)), []
        table = _table(rows, "settings", "file", "run")
    diagnostics.raise_errors()
    return Outcome([table], notes, failed=wrong)


def compare(request: CompareRequest, diagnostics: Diagnostics) -> Outcome:
    criteria = request.criteria
    old, new = runs = read_runs(
        [request.old, request.new], request.hints, request.peers, diagnostics
    )
    comparisons = compare_runs(old, new, criteria)
    for damage in (*old.damage, *new.damage):
        problem = f"cannot judge this row: {damage.problem}; mend it, or run the benchmark again"
        diagnostics.error(problem, damage.location)
    _check_direction(comparisons, new, diagnostics)
    if not any(c.counts and (c.ratio or c.is_regression) for c in comparisons):
        cause = "only peers do" if any(c.ratio for c in comparisons) else mismatch(old, new)
        diagnostics.error(f"no case has a time in both files; {cause}")
    hardware, others = provenance.changes(old, new)
    for change in (changes := [*hardware, *others]):
        diagnostics.warning(change, Location(new.name))
    diagnostics.raise_errors()
    objections = verdicts.objections(comparisons, criteria, hardware)
    for objection in objections:
        diagnostics.error(objection, Location(new.name))
    outcome = Outcome(
        notes=[*verdicts.cautions(comparisons, criteria), verdicts.total(comparisons)],
        failed=any(comparison.fails(criteria) for comparison in comparisons),
    )
    if request.format is Format.MARKDOWN:
        text = verdicts.markdown(comparisons, criteria, runs, changes, objections)
        return replace(outcome, text=text)
    rows = [comparison.row() for comparison in comparisons if request.format is Format.JSON]
    return replace(outcome, tables=[Table(rows, lambda: verdicts.table(comparisons))])


def report(request: ReportRequest, diagnostics: Diagnostics) -> Outcome:
    _check_folder(request.output)
    runs = read_runs(request.files, request.hints, request.peers, diagnostics)
    wrong = _warn_of_wrong_results(runs, diagnostics)
    chapters = []
    for run in runs:
        _warn_of_drift(run, diagnostics)
        described = replace(run, machine={**run.machine, **dict(request.facts)})
        if request.peaks:
            described = _with_peaks(described, request.peaks, diagnostics)
        chapters.append(page.chapter(described, diagnostics, request.view))
    if not any(chapter.sections or chapter.untimed for chapter in chapters):
        diagnostics.error("there is nothing to report")
    diagnostics.raise_errors()
    text, inputs = page.render(chapters, request.title), request.files or ["-"]
    write_file(request.output, text, inputs=inputs, replaceable=is_sealed, force=request.force)
    return Outcome(notes=[f"wrote {request.output}"], failed=wrong)


def _with_peaks(run: Run, peaks: Sequence[tuple[str, str, float]], diagnostics: Diagnostics) -> Run:
    rates = {kind: rate for _, kind, rate in peaks}
    results = [with_share_of(result, rates) for result in with_traffic(run.results)]
    if not any(result.details.get("limit") in rates for result in results):
        diagnostics.warning("--peak: no case has a throughput of that kind", Location(run.name))
    given = {f"peak_{kind}_given": text for text, kind, _ in peaks}
    return replace(run, machine={**run.machine, **given}, results=results)


def _check_direction(comparisons: Sequence[Comparison], new: Run, diagnostics: Diagnostics) -> None:
    """With no change past the threshold, the verdict is the same whichever way is better."""
    unknown = [c for c in comparisons if c.ratio and c.new and c.new.more_is_better is None]
    problem = (
        "Triton's CSV does not say whether more is better; give --unit, such as ms or TFLOPS, "
        "or --better higher or lower"
    )
    if any(c.verdict is not Verdict.SAME and c.ratio and c.ratio.value != 1 for c in unknown):
        raise UsageError(f"some values changed, and {problem}", Location(new.name))
    if unknown:
        diagnostics.warning(problem, Location(new.name))


def _table(rows: list[tables.Row], *if_constant: str, always_hidden: Sequence[str] = ()) -> Table:
    constant = [name for name in if_constant if len({row[name] for row in rows}) == 1]
    return Table(rows, lambda: tables.for_reading(rows, [*constant, *always_hidden]))


def _operation(runs: Sequence[Run], request: CurveRequest) -> tuple[str | None, list[str]]:
    """What to draw, with a note of what that leaves out. None is all of another tool's file."""
    foreign = any(run.tool for run in runs)
    # A log's other tables do not say what they time.
    names = dict.fromkeys(result.operation for run in runs for result in run.results)
    present = [name for name in names if foreign or name != "other" or request.view != View()]
    if operation := request.operation:
        matched = operation in present or (foreign and fnmatch.filter(present, operation))
        if not matched and (foreign or operation != "attention"):
            hint = did_you_mean(operation, present)
            name = operation if foreign else figures.name_of(operation)
            raise ToolError(f"there is no {name} result to plot{hint}")
        return operation, []
    if foreign:
        return None, []
    operation = present[0] if present and "attention" not in present else "attention"
    others = " or ".join(name for name in present if name != operation)
    note = f"note: plotting {operation}; --operation {others} plots the other results"
    return operation, [note] if others else []


def _is_general(runs: Sequence[Run], operation: str | None, request: CurveRequest) -> bool:
    """Whether it is neither attention against sparsity, nor the usual bars of our own cases."""
    if any(run.tool for run in runs) or request.view != View():
        return True
    present = {result.implementation for run in runs for result in run.results}
    names = set(request.names)
    if operation == "attention":
        return bool((names - BASELINE_SOURCES.keys()) & present)
    return bool(names - {"self", REFERENCE})


def _panels(
    runs: Sequence[Run], operation: str | None, request: CurveRequest, diagnostics: Diagnostics
) -> list[Panel]:
    if len(request.names) < len(request.baselines):
        raise UsageError("--baseline: a time serves only attention against sparsity; give a name")
    y = Measure.TIME if request.latency else request.view.y
    view = replace(request.view, y=y, baseline=next(reversed(request.names), None))

    def is_wanted(name: str) -> bool:
        return name in (operation, view.baseline) or fnmatch.fnmatchcase(name, operation or "*")

    runs = [replace(r, results=[x for x in r.results if is_wanted(x.operation)]) for r in runs]
    return series.panels_of(series.entries_of(runs, view, diagnostics), view, diagnostics)


def _curves(runs: Sequence[Run], request: CurveRequest, diagnostics: Diagnostics) -> list[Curve]:
    baseline = request.baseline
    if baseline and baseline.source != "self" and not baseline.times_us:
        for run in runs:
            _warn_of_drift(run, diagnostics)
    # A log's lines keep their own references, as they do in the plotter that this replaces.
    runs = [
        run if _is_log(run) else replace(run, results=baselines.pooled(run.results)) for run in runs
    ]
    curves = curves_of(runs, baseline, diagnostics, request.aggregate)
    for result in (result for run in runs for result in run.results):
        if result.operation == "other":
            place = Location(result.location.file) if result.location else None
            diagnostics.warning("left out: the rows of a table with no sparsity column", place)
    return curves


def _is_log(run: Run) -> bool:
    """Only the rows of a text have a line."""
    return any(result.location and result.location.line for result in run.results)


def _warn_of_drift(run: Run, diagnostics: Diagnostics) -> None:
    for result, problem in baselines.drifts(run.results):
        diagnostics.warning(problem, result.location)


def _warn_of_wrong_results(runs: Sequence[Run], diagnostics: Diagnostics) -> bool:
    """Whether any of them is ours. A damaged row is named too, and may say that it was wrong."""
    damaged = [damage for run in runs for damage in run.damage]
    for damage in damaged:
        verdict = "incorrect result" if damage.says_wrong else "row"
        diagnostics.warning(f"{verdict} left out: {damage.problem}", damage.location)
    wrong = [result for run in runs for result in run.results if result.is_wrong]
    for result in wrong:
        who = "result" if result.is_ours else f"result of {result.implementation}"
        case = result.label or describe(result.case)
        problem = f"{result.status} {who} left out, {case}: {result.reason}"
        diagnostics.warning(problem, result.location)
    ours = any(result.is_ours and not result.may_be_a_skip for result in wrong)
    return ours or any(damage.says_wrong for damage in damaged)


def _image_path(path: Path) -> tuple[Path, str]:
    if path.is_dir():
        raise ToolError("is a folder; name a file in it", Location(str(path)))
    if not path.suffix:
        path = path.with_name(path.name.rstrip(".") + ".png")
    if (name := path.suffix[1:].lower()) not in figures.FORMATS:
        raise UsageError(f"--output: unknown format '{name}'{did_you_mean(name, figures.FORMATS)}")
    _check_folder(path)
    return path, name


def _check_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise ToolError("no such folder; create it first", Location(str(path.parent)))
