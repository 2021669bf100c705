"""`plot` draws panels, and `speedups` prints their points."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.diagnostics import Diagnostics, Location, ToolError, UsageError, did_you_mean
from ...common.output import Format
from ...common.results import REFERENCE, Run
from ...common.writer import write_file
from ..analysis import baselines, tables
from ..analysis.attention import Style, attention_panel
from ..analysis.cases import case_panels
from ..analysis.curves import BASELINE_SOURCES, Baseline, curves_of
from ..analysis.entries import Measure, View, entries_of
from ..analysis.limits import with_shares
from ..analysis.notation import operation_name
from ..analysis.panels import Panel
from ..analysis.series import panels_of
from ..analysis.timeline import timeline
from ..formats.inputs import warn_of_wrong_results
from ..outcome import Outcome, Table
from ..report import drawing, figures
from .history import History


@dataclass(frozen=True)
class PlotRequest:
    """Each of `baselines` is a name, or an attention shape and its dense time."""

    source: History
    operation: str | None
    view: View
    baselines: tuple[str | tuple[tuple[int, ...], float], ...]
    latency: bool
    aggregate: str | None
    style: Style
    format: Format = Format.TABLE
    output: Path | None = None
    force: bool = False
    dpi: float = figures.DEFAULT_DPI

    @property
    def names(self) -> list[str]:
        return [given for given in self.baselines if isinstance(given, str)]


def plot(request: PlotRequest, diagnostics: Diagnostics) -> Outcome:
    path = _image_path(Path(request.output or ""))
    source, notes = request.source, list[str]()
    if source.history:
        view = replace(request.view, baseline=next(reversed(request.names), None))
        courses, past, runs = source.courses(view, request.operation, diagnostics)
        panels = [timeline(each, past + runs, source.criteria.threshold) for each in courses]
        wrong = warn_of_wrong_results(runs, diagnostics)
    else:
        runs = source.inputs.read(diagnostics)
        wrong = warn_of_wrong_results(runs, diagnostics)
        panels, notes = _panels(runs, request, diagnostics)
    diagnostics.raise_errors()
    panels = drawing.fitting(panels, diagnostics)
    # Attention's panel has the title in it, above its shape.
    figure = drawing.draw(panels, None if panels[0].legend else request.style.title)
    picture = figures.picture(figure, path.suffix[1:].lower(), request.dpi)
    write_file(path, picture, inputs=source.paths, replaceable=figures.is_plot, force=request.force)
    lines = [line for panel in panels for line in panel.lines.values() if line[0].is_measured]
    counts = f"{len(lines)} lines, {sum(map(len, lines))} rows"
    return Outcome(notes=[*notes, f"wrote {path} ({counts})"], failed=wrong)


def speedups(request: PlotRequest, diagnostics: Diagnostics) -> Outcome:
    runs = request.source.inputs.read(diagnostics)
    wrong = warn_of_wrong_results(runs, diagnostics)
    panels, notes = _panels(runs, request, diagnostics)
    diagnostics.raise_errors()
    rows = [dict(point.row) for panel in panels for point in panel.points if point.row]
    names = ("operation", "settings", "file", "run")
    constant = [name for name in names if len({row.get(name) for row in rows}) == 1]
    table = Table(rows, lambda: tables.for_reading(rows, [*constant, "parameters"]))
    return Outcome([table], notes, failed=wrong)


def _panels(
    runs: Sequence[Run], request: PlotRequest, diagnostics: Diagnostics
) -> tuple[list[Panel], list[str]]:
    """With a note of the operations that they leave out."""
    operation, notes = _operation(runs, request)
    is_usual = operation and request.view == View() and not any(run.tool for run in runs)
    names, present = set(request.names), {r.implementation for run in runs for r in run.results}
    if is_usual and operation == "attention" and not (names - BASELINE_SOURCES.keys()) & present:
        return [_against_sparsity(runs, request, diagnostics)], notes
    if is_usual and request.output and operation != "attention" and names <= {"self", REFERENCE}:
        return case_panels(list(map(with_shares, runs)), str(operation)), notes
    if len(request.names) < len(request.baselines):
        raise UsageError("--baseline: a time serves only attention against sparsity; give a name")
    y = Measure.TIME if request.latency else request.view.y
    view = replace(request.view, y=y, baseline=next(reversed(request.names), None))

    def is_wanted(name: str) -> bool:
        return name in (operation, view.baseline) or fnmatch.fnmatchcase(name, operation or "*")

    runs = [replace(r, results=[x for x in r.results if is_wanted(x.operation)]) for r in runs]
    return panels_of(entries_of(runs, view, diagnostics), view, diagnostics), notes


def _operation(runs: Sequence[Run], request: PlotRequest) -> tuple[str | None, list[str]]:
    """None is all of another tool's file."""
    foreign = any(run.tool for run in runs)
    # A log's other tables do not say what they time.
    names = dict.fromkeys(result.operation for run in runs for result in run.results)
    present = [name for name in names if foreign or name != "other" or request.view != View()]
    if operation := request.operation:
        matched = operation in present or (foreign and fnmatch.filter(present, operation))
        if not matched and (foreign or operation != "attention"):
            name = operation if foreign else operation_name(operation)
            raise ToolError(f"there is no {name} result to plot{did_you_mean(operation, present)}")
    if operation or foreign:
        return operation, []
    operation = present[0] if present and "attention" not in present else "attention"
    others = " or ".join(name for name in present if name != operation)
    note = f"note: showing {operation}; --operation {others} shows the other results"
    return operation, [note] if others else []


def _against_sparsity(runs: Sequence[Run], request: PlotRequest, diagnostics: Diagnostics) -> Panel:
    if (source := next(reversed(request.names), REFERENCE)) not in BASELINE_SOURCES:
        hint = did_you_mean(source, BASELINE_SOURCES)
        raise UsageError(f"--baseline: unknown baseline '{source}'{hint}")
    times = dict(given for given in request.baselines if not isinstance(given, str))
    baseline = None if request.latency else Baseline(source, times)
    for run in runs if baseline and source != "self" and not times else ():
        baselines.warn_of_drift(run.results, diagnostics)
    # A log's lines keep their own references, as they do in the plotter that this replaces.
    runs = [run if _is_log(run) else baselines.pooled(run) for run in runs]
    curves = curves_of(runs, baseline, diagnostics, request.aggregate)
    for run in runs:
        if any(result.operation == "other" for result in run.results):
            problem = "left out: the rows of a table with no sparsity column"
            diagnostics.warning(problem, Location(run.name))
    return attention_panel(curves, baseline, request.style)


def _is_log(run: Run) -> bool:
    """Only the rows of a text have a line."""
    return any(result.location and result.location.line for result in run.results)


def _image_path(path: Path) -> Path:
    if path.is_dir():
        raise ToolError("is a folder; name a file in it", Location(str(path)))
    if not path.suffix:
        path = path.with_name(path.name.rstrip(".") + ".png")
    if (name := path.suffix[1:].lower()) not in figures.FORMATS:
        raise UsageError(f"--output: unknown format '{name}'{did_you_mean(name, figures.FORMATS)}")
    check_folder(path)
    return path


def check_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise ToolError("no such folder; create it first", Location(str(path.parent)))
