"""Findings, tables and plots of a run, and the HTML page that holds them."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.diagnostics import Diagnostics, ToolError
from ...common.grouping import grouped
from ...common.results import Case, Result, Run, Status, describe
from ...common.seal import sealed
from ...common.templates import Templates
from ...common.text import readable_name
from ..analysis import baselines, findings, series, tables
from ..analysis.attention import Style, attention_panel
from ..analysis.cases import case_panels
from ..analysis.curves import Baseline, curves_of, with_run_numbers
from ..analysis.entries import Entry, Measure, View, entries_of, ours_against_all, varying
from ..analysis.estimates import estimate
from ..analysis.limits import with_shares
from ..analysis.notation import count, operation_name
from ..analysis.panels import Panel
from . import figures, grids, provenance
from .drawing import MAX_PANELS, draw

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_TITLE = "Kernelworks benchmark report"


@dataclass(frozen=True)
class Section:
    """One operation of one run, or one group of another tool's benchmarks."""

    name: str
    settings: str
    findings: list[str]
    grid: grids.Grid
    figure: "Figure | None"
    no_figure: str
    # Of our own results, for the tables that a measuring command prints.
    rows: list[tables.Row] = field(default_factory=list)
    shared: Case = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.name + (f" ({self.settings})" if self.settings else "")

    @property
    def embedded_picture(self) -> str:
        assert self.figure
        picture = figures.picture(self.figure, "svg")
        return "data:image/svg+xml;base64," + base64.b64encode(picture).decode()


@dataclass(frozen=True)
class Chapter:
    """One run, or a history."""

    run: Run
    headline: dict[str, str]
    sections: list[Section]
    cautions: list[str]
    untimed: Sequence[tuple[str, Result]] = ()


def chapter(run: Run, diagnostics: Diagnostics, view: View | None = None) -> Chapter:
    cautions = [
        f"{problem}. Its speedups use the median of all those samples."
        for problem in baselines.warn_of_drift(run.results, diagnostics)
    ]
    untimed = [(_name(r), r) for r in run.results if r.status is not Status.PASSED]
    if wrong := sum(result.is_wrong for _, result in untimed):
        cautions.insert(0, f"{count(wrong, 'result')} failed or gave a wrong answer.")
    if run.damage:
        cautions.insert(0, f"{count(len(run.damage), 'row')} could not be read.")
    spreads = [found.spread for result in run.results if (found := estimate([result]))]
    run, view = with_shares(run), view or View()
    if run.tool or view != View():
        entries = entries_of([run], view, diagnostics)
        sections = _any_sections(entries, view, diagnostics)
        spreads = [entry.estimate.spread for entry in entries]
        if any(entry.estimate.more_is_better is None for entry in entries):
            advice = "--unit or --better does"
            cautions.append(f"The file does not say whether more is better; {advice}.")
    else:
        sections = _our_sections(run, diagnostics)
    cautions += findings.of_excess(result.details.get("share_of_limit") for result in run.results)
    cautions += [*findings.of_noise(spreads), *provenance.cautions(run.machine)]
    return Chapter(run, provenance.headline(run.machine), sections, cautions, untimed)


def _name(result: Result) -> str:
    case = result.label or f"{result.operation} {describe(result.case)}"
    return ", ".join(filter(None, (result.kernel or result.implementation, case)))


def _section(name: str, entries: Sequence[Entry], figure: tuple["Figure | None", str]) -> Section:
    changing, case = varying(entries), entries[0].result.case if entries else {}
    shared = {key: value for key, value in case.items() if key not in changing}
    said, grid = findings.of_entries(entries), grids.of_entries(entries)
    return Section(name, describe(shared), said, grid, *figure, shared=shared)


def _our_sections(run: Run, diagnostics: Diagnostics) -> list[Section]:
    found = []
    for operation, results in grouped(run.results, lambda result: result.operation).items():
        part = replace(run, results=results)
        # Each run of a log keeps its own reference. In other files, runs are repetitions.
        is_log = operation == "attention" and baselines.is_log(part)
        entries = ours_against_all(with_run_numbers(part) if is_log else part)
        if not (rows := tables.rows_of(results, entries)):
            diagnostics.warning(f"left out: {operation} has only the results of peers")
            continue
        backends = ", ".join(dict.fromkeys(r.backend for r in results if r.backend))
        name = operation_name(operation) + (f" on {backends}" if backends else "")
        figure = _drawn(_our_panels, baselines.pooled(part), diagnostics)
        found.append(replace(_section(name, entries, figure), rows=rows))
    return found


def _any_sections(entries: Sequence[Entry], view: View, diagnostics: Diagnostics) -> list[Section]:
    if entries and (view.x or view.y):
        # A flag that fits no case is a mistake. One that fits some leaves the rest as they are.
        series.panels_of(entries, view, Diagnostics())
    found = []
    for number, group in enumerate(series.groups_of(entries)):
        figure: tuple[Figure | None, str] = None, ""
        if number >= MAX_PANELS:
            figure = None, f"only the first {MAX_PANELS} groups are drawn"
        elif len(group) > 1:
            figure = _drawn(_any_panels, group, view)
        found.append(_section(series.title_of(group), group, figure))
    return found


def _drawn(panels: Callable[..., list[Panel]], *arguments: object) -> tuple["Figure | None", str]:
    try:
        return draw(panels(*arguments)), ""
    except ToolError as error:
        return None, error.diagnostics[-1].message


def _any_panels(group: Sequence[Entry], view: View) -> list[Panel]:
    """The measurements themselves, and under them the speedups."""
    names = {name.casefold() for entry in group for name in entry.result.case}
    x = view.x if str(view.x).casefold() in names else None
    views = [] if view.y is Measure.SPEEDUP else [View(x, view.y, counter=view.counter)]
    views += [View(x, None, view.baseline)] if any(entry.rivals for entry in group) else []
    panels = []
    for each in views or [View(x)]:
        try:
            panels += series.panels_of(group, each, Diagnostics())
        except ToolError:
            panels += series.panels_of(group, View(x), Diagnostics())
    return panels


def _our_panels(run: Run, diagnostics: Diagnostics) -> list[Panel]:
    """Of a run of one operation."""
    if (operation := run.results[0].operation) != "attention":
        return case_panels([run], operation)
    dense = {r.implementation for r in run.results if r.median_us and not r.case["sparsity"]}
    baseline = None
    if dense.intersection(baselines.DENSE_IMPLEMENTATIONS):
        baseline = Baseline("sdpa") if "sdpa" in dense else Baseline()
    curves = curves_of([run], baseline, diagnostics)
    return [attention_panel(curves, baseline, Style(colorblind=True))]


def render(chapters: Sequence[Chapter], title: str = DEFAULT_TITLE) -> str:
    templates = Templates(Path(__file__).with_name("templates"), readable=readable_name)
    page = templates.render("report.html", title=title, chapters=chapters)
    # JSON can spell half of a surrogate pair, which no file can hold.
    return sealed(page.encode(errors="replace").decode(), "<!-- {} -->")
