"""`plot` draws panels, and `speedups` prints their points."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.command import FORCE, Parser, flag, format_flag, number_from
from ...common.diagnostics import Diagnostics, Location, ToolError, UsageError, did_you_mean
from ...common.output import Format
from ...common.results import REFERENCE, Run
from ...common.writer import write_file
from ..analysis import baselines
from ..analysis.attention import Style, attention_panel
from ..analysis.cases import case_panels
from ..analysis.curves import AGGREGATES, BASELINE_SOURCES, Baseline, curves_of
from ..analysis.entries import Measure, View, entries_of
from ..analysis.limits import with_shares
from ..analysis.notation import operation_name
from ..analysis.panels import Panel
from ..analysis.series import panels_of
from ..analysis.timeline import timeline
from ..formats.inputs import Inputs, warn_of_wrong_results
from ..outcome import Outcome
from ..report import drawing, figures, grids
from .flags import BASELINE, DenseTime, add_view, name_or_time
from .history import History

_OPERATION = "such as gemm, or a benchmark such as BM_tile* (default: attention, if we timed it)"
_BASELINE = (
    f"{BASELINE}, or a file. For attention, the dense time: reference (default), self or sdpa, "
    "each at sparsity 0; or [B,N,S,D=]MICROSECONDS, once for each shape"
)
_OUTPUT = "the suffix picks the format (default: %(default)s)"
_DPI = "dots per inch (default: %(default)s)"


@dataclass(frozen=True, kw_only=True)
class Points:
    view: View
    style: Style
    operation: str | None = flag(_OPERATION, "NAME")
    aggregate: str | None = flag("merge repeated runs (default: a line each)", choices=AGGREGATES)
    baselines: tuple[str | DenseTime, ...] = flag(
        _BASELINE, "NAME", "--baseline", type=name_or_time
    )
    latency: bool = flag("times, which need no baseline")

    @staticmethod
    def add_flags(command: Parser) -> None:
        add_view(command)

    def __post_init__(self) -> None:
        if self.latency and self.baselines:
            raise UsageError("give either --latency or --baseline")

    @property
    def names(self) -> list[str]:
        return [given for given in self.baselines if isinstance(given, str)]


@dataclass(frozen=True, kw_only=True)
class SpeedupsRequest(Points):
    inputs: Inputs
    format: Format = format_flag()


@dataclass(frozen=True, kw_only=True)
class PlotRequest(Points):
    source: History
    output: Path = flag(_OUTPUT, "FILE", "-o --output", default="benchmark.png")
    force: bool = flag(FORCE)
    dpi: float = flag(_DPI, type=number_from(10, 1200), default=figures.DEFAULT_DPI)

    @staticmethod
    def add_flags(command: Parser) -> None:
        Points.add_flags(command)
        add = command.add_argument
        add("--title", help="the plot's title")
        add("--colorblind", action="store_true", help="use colour-blind-safe colours")
        add("--no-ideal", dest="ideal", action="store_false", help="omit the 1 / (1 - p) curve")


def plot(request: PlotRequest, diagnostics: Diagnostics) -> Outcome:
    path = _image_path(request.output)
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


def speedups(request: SpeedupsRequest, diagnostics: Diagnostics) -> Outcome:
    runs = request.inputs.read(diagnostics)
    wrong = warn_of_wrong_results(runs, diagnostics)
    panels, notes = _panels(runs, request, diagnostics)
    diagnostics.raise_errors()
    rows = [dict(point.row) for panel in panels for point in panel.points if point.row]
    names = ("operation", "settings", "file", "run")
    constant = [name for name in names if len({row.get(name) for row in rows}) == 1]
    shown = [] if request.format is Format.JSON else rows
    text = grids.as_text(grids.of_rows(shown, [*constant, "parameters"]))
    return Outcome(rows, text, notes, wrong)


def _panels(
    runs: Sequence[Run], request: Points, diagnostics: Diagnostics
) -> tuple[list[Panel], list[str]]:
    """With a note of the operations that they leave out."""
    operation, notes = _operation(runs, request)
    is_usual = operation and request.view == View() and not any(run.tool for run in runs)
    names, present = set(request.names), {r.implementation for run in runs for r in run.results}
    if is_usual and operation == "attention" and not (names - BASELINE_SOURCES.keys()) & present:
        return [_against_sparsity(runs, request, diagnostics)], notes
    is_drawn = isinstance(request, PlotRequest)
    if is_usual and is_drawn and operation != "attention" and names <= {"self", REFERENCE}:
        return case_panels(list(map(with_shares, runs)), str(operation)), notes
    if len(request.names) < len(request.baselines):
        raise UsageError("--baseline: a time serves only attention against sparsity; give a name")
    y = Measure.TIME if request.latency else request.view.y
    view = replace(request.view, y=y, baseline=next(reversed(request.names), None))

    def is_wanted(name: str) -> bool:
        return name in (operation, view.baseline) or fnmatch.fnmatchcase(name, operation or "*")

    runs = [replace(r, results=[x for x in r.results if is_wanted(x.operation)]) for r in runs]
    return panels_of(entries_of(runs, view, diagnostics), view, diagnostics), notes


def _operation(runs: Sequence[Run], request: Points) -> tuple[str | None, list[str]]:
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


def _against_sparsity(runs: Sequence[Run], request: Points, diagnostics: Diagnostics) -> Panel:
    if (source := next(reversed(request.names), REFERENCE)) not in BASELINE_SOURCES:
        hint = did_you_mean(source, BASELINE_SOURCES)
        raise UsageError(f"--baseline: unknown baseline '{source}'{hint}")
    times = dict(given for given in request.baselines if not isinstance(given, str))
    baseline = None if request.latency else Baseline(source, times)
    for run in runs if baseline and source != "self" and not times else ():
        baselines.warn_of_drift(run.results, diagnostics)
    # A log's lines keep their own references, as they do in the plotter that this replaces.
    runs = [run if baselines.is_log(run) else baselines.pooled(run) for run in runs]
    curves = curves_of(runs, baseline, diagnostics, request.aggregate)
    for run in runs:
        if any(result.operation == "other" for result in run.results):
            problem = "left out: the rows of a table with no sparsity column"
            diagnostics.warning(problem, Location(run.name))
    return attention_panel(curves, baseline, request.style)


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
