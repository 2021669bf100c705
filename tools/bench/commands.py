"""The commands that read stored results: plot, speedups, compare and report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..common.diagnostics import Diagnostics, Location, ToolError, UsageError, did_you_mean
from ..common.output import Format
from ..common.results import REFERENCE, Run, describe
from ..common.writer import write_file
from .analysis import tables
from .analysis.comparison import Criteria, compare_runs, summary
from .analysis.curves import Baseline, Curve, curves_of, rows_of_curves
from .formats.inputs import read_runs
from .outcome import Outcome, Table
from .report import figures, page


@dataclass(frozen=True)
class CurveRequest:
    """Each of `baselines` is a source's name, or a shape and its dense time."""

    files: tuple[str, ...]
    baselines: tuple[str | tuple[tuple[int, ...], float], ...]
    latency: bool
    aggregate: str | None
    format: Format = Format.TABLE

    @property
    def baseline(self) -> Baseline | None:
        sources = [given for given in self.baselines if isinstance(given, str)]
        times = dict(given for given in self.baselines if not isinstance(given, str))
        return None if self.latency else Baseline(sources[-1] if sources else REFERENCE, times)


@dataclass(frozen=True)
class PlotRequest:
    curves: CurveRequest
    output: Path
    operation: str | None
    title: str | None
    dpi: float
    ideal: bool
    colorblind: bool


@dataclass(frozen=True)
class CompareRequest:
    old: str
    new: str
    criteria: Criteria
    format: Format


@dataclass(frozen=True)
class ReportRequest:
    files: tuple[str, ...]
    output: Path
    title: str


def plot(request: PlotRequest, diagnostics: Diagnostics) -> Outcome:
    path, image_format = _image_path(request.output)
    runs = read_runs(request.curves.files, diagnostics)
    results = [result for run in runs for result in run.results]
    wrong = _warn_of_wrong_results(runs, diagnostics)
    # A log's other tables do not say what they time.
    present = [name for name in dict.fromkeys(r.operation for r in results) if name != "other"]
    usual = present[0] if present and "attention" not in present else "attention"
    operation = request.operation or usual
    notes = []
    if len(present) > 1 and not request.operation:
        others = " or ".join(name for name in present if name != operation)
        notes.append(f"note: plotting {operation}; --operation {others} plots the other results")
    if operation == "attention":
        baseline = request.curves.baseline
        curves = _curves(runs, request.curves, diagnostics)
        figure = figures.attention_figure(
            curves,
            title=request.title,
            baseline=baseline.name if baseline else "",
            ideal=request.ideal,
            colorblind=request.colorblind,
        )
        counts = f"{len(curves)} lines, {sum(len(curve.points) for curve in curves)} rows"
    elif operation in present:
        figure = figures.cases_figure(runs, operation, request.title)
        counts = f"{sum(r.operation == operation and bool(r.median_us) for r in results)} rows"
    else:
        hint = did_you_mean(operation, present)
        raise ToolError(f"there is no {figures.name_of(operation)} result to plot{hint}")
    diagnostics.raise_errors()
    write_file(path, figures.picture(figure, image_format, request.dpi))
    return Outcome(notes=[*notes, f"wrote {path} ({counts})"], failed=wrong)


def speedups(request: CurveRequest, diagnostics: Diagnostics) -> Outcome:
    runs = read_runs(request.files, diagnostics)
    wrong = _warn_of_wrong_results(runs, diagnostics)
    rows = rows_of_curves(_curves(runs, request, diagnostics))
    diagnostics.raise_errors()
    return Outcome([_table(rows, "settings", "file", "run")], failed=wrong)


def compare(request: CompareRequest, diagnostics: Diagnostics) -> Outcome:
    old, new = read_runs([request.old, request.new], diagnostics)
    comparisons = compare_runs(old, new, request.criteria)
    ours = [comparison for comparison in comparisons if comparison.result.is_ours]
    if not any(c.ratio or c.is_regression for c in ours):
        examples = " and ".join(f"'{describe(run.results[0].case)}'" for run in (old, new))
        diagnostics.error(f"no case has a time in both files; they start with {examples}")
    for name in sorted(old.machine.keys() & new.machine.keys()):
        if old.machine[name] != new.machine[name]:
            diagnostics.warning(
                f"{name} was {old.machine[name]}, and is {new.machine[name]}",
                Location(new.name),
            )
    diagnostics.raise_errors()
    return Outcome(
        [_table([comparison.row() for comparison in comparisons], "operation", "implementation")],
        summary(ours, request.criteria),
        failed=any(comparison.is_regression for comparison in comparisons),
    )


def report(request: ReportRequest, diagnostics: Diagnostics) -> Outcome:
    _check_folder(request.output)
    runs = read_runs(request.files, diagnostics)
    wrong = _warn_of_wrong_results(runs, diagnostics)
    parts = [(run, page.sections(run, diagnostics)) for run in runs]
    if not any(sections for _, sections in parts):
        diagnostics.error("there is nothing to report")
    diagnostics.raise_errors()
    write_file(request.output, page.render(parts, request.title))
    return Outcome(notes=[f"wrote {request.output}"], failed=wrong)


def _table(rows: list[tables.Row], *hidden_if_constant: str) -> Table:
    constant = [name for name in hidden_if_constant if len({row[name] for row in rows}) == 1]
    return Table(rows, lambda: tables.for_reading(rows, constant))


def _curves(runs: Sequence[Run], request: CurveRequest, diagnostics: Diagnostics) -> list[Curve]:
    baseline = request.baseline
    curves = curves_of(runs, baseline, diagnostics, request.aggregate)
    for shape in baseline.times_us if baseline else ():
        if shape and all(curve.problem.bnsd != shape for curve in curves):
            diagnostics.warning(f"--baseline: no line has BNSD={shape}")
    for result in (result for run in runs for result in run.results):
        if result.operation == "other":
            place = Location(result.location.file) if result.location else None
            diagnostics.warning("left out: the rows of a table with no sparsity column", place)
    return curves


def _warn_of_wrong_results(runs: Sequence[Run], diagnostics: Diagnostics) -> bool:
    """Whether any of them is ours."""
    wrong = [result for run in runs for result in run.results if result.is_wrong]
    for result in wrong:
        who = "result" if result.is_ours else f"result of {result.implementation}"
        diagnostics.warning(
            f"{result.status} {who} left out, {describe(result.case)}: {result.reason}",
            result.location,
        )
    return any(result.is_ours for result in wrong)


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
