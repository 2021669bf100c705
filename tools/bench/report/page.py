"""Findings, tables and plots of a run, and the HTML page that holds them."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.diagnostics import Diagnostics, ToolError
from ...common.results import Result, Run, Status, describe
from ...common.seal import sealed
from ...common.templates import template_environment
from ...common.text import readable_name
from ..analysis import baselines, findings, series, tables
from ..analysis.curves import Baseline, curves_of
from ..analysis.estimates import estimate
from ..analysis.limits import with_shares
from ..analysis.notation import count
from ..analysis.series import View
from . import figures, grids, provenance
from .series_figure import MAX_PANELS, series_figure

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
    operation: str = ""
    rows: list[tables.Row] = field(default_factory=list)
    hidden: Sequence[str] = ()

    @property
    def title(self) -> str:
        return self.name + (f" ({self.settings})" if self.settings else "")

    def picture(self, image_format: str) -> bytes:
        assert self.figure
        return figures.picture(self.figure, image_format)

    @property
    def embedded_picture(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.picture("svg")).decode()


@dataclass(frozen=True)
class Chapter:
    """One run."""

    run: Run
    sections: list[Section]
    cautions: list[str]
    untimed: list[tuple[str, Result]]

    @property
    def headline(self) -> dict[str, str]:
        return provenance.headline(self.run.machine)


def chapter(run: Run, diagnostics: Diagnostics, view: View | None = None) -> Chapter:
    cautions = [
        f"{problem}. Its speedups use the median of all those samples."
        for _, problem in baselines.drifts(run.results)
    ]
    untimed = [(_name(r), r) for r in run.results if r.status is not Status.PASSED]
    if wrong := sum(result.is_wrong for _, result in untimed):
        cautions.insert(0, f"{count(wrong, 'result')} failed or gave a wrong answer.")
    if run.damage:
        cautions.insert(0, f"{count(len(run.damage), 'row')} could not be read.")
    spreads = [found.spread for result in run.results if (found := estimate([result]))]
    run, view = with_shares(run), view or View()
    if run.tool or view != View():
        entries = series.entries_of([run], view, diagnostics)
        sections = _any_sections(entries, view, diagnostics)
        spreads = [entry.estimate.spread for entry in entries]
        if any(entry.estimate.more_is_better is None for entry in entries):
            cautions.append(
                "The file does not say whether more is better; --unit or --better does."
            )
    else:
        sections = _our_sections(replace(run, results=baselines.pooled(run.results)), diagnostics)
    cautions += findings.of_excess(result.details.get("share_of_limit") for result in run.results)
    cautions += [*findings.of_noise(spreads), *provenance.cautions(run.machine)]
    return Chapter(run, sections, cautions, untimed)


def _name(result: Result) -> str:
    case = result.label or f"{result.operation} {describe(result.case)}"
    return ", ".join(filter(None, (result.kernel or result.implementation, case)))


def _our_sections(run: Run, diagnostics: Diagnostics) -> list[Section]:
    found = []
    for operation in dict.fromkeys(result.operation for result in run.results):
        results = [result for result in run.results if result.operation == operation]
        if not (rows := tables.rows_of(results)):
            diagnostics.warning(f"left out: {operation} has only the results of peers")
            continue
        hidden, shared = tables.constant_columns(rows, results)
        backends = ", ".join(dict.fromkeys(r.backend for r in results if r.backend))
        name = figures.name_of(operation) + (f" on {backends}" if backends else "")
        own = tables.own_name(results)
        said = findings.of_our_rows(rows, [r for r in results if r.implementation == own])
        figure = _drawn(_our_figure, operation, run, results, diagnostics)
        grid = grids.of_our_rows(rows, hidden)
        found.append(Section(name, shared, said, grid, *figure, operation, rows, hidden))
    return found


def _any_sections(
    entries: Sequence[series.Entry], view: View, diagnostics: Diagnostics
) -> list[Section]:
    if entries and (view.x or view.y):
        # A flag that fits no case is a mistake. One that fits some leaves the rest as they are.
        series.panels_of(entries, view, Diagnostics())
    found = []
    for number, group in enumerate(series.groups_of(entries)):
        changing = series.varying(group)
        shared = {name: value for name, value in group[0].case.items() if name not in changing}
        figure: tuple[Figure | None, str] = None, ""
        if number >= MAX_PANELS:
            figure = None, f"only the first {MAX_PANELS} groups are drawn"
        elif len(group) > 1:
            figure = _drawn(_any_figure, group, view)
        said = findings.of_entries(group, view.baseline)
        said += findings.of_shares(entry.result.details.get("share_of_limit") for entry in group)
        grid = grids.of_entries(group, view.baseline)
        found.append(Section(series.title_of(group), describe(shared), said, grid, *figure))
    return found


def _drawn(draw: Callable[..., "Figure"], *arguments: object) -> tuple["Figure | None", str]:
    try:
        return draw(*arguments), ""
    except ToolError as error:
        return None, error.diagnostics[-1].message


def _any_figure(group: Sequence[series.Entry], view: View) -> "Figure":
    """The measurements themselves, and under them the speedups."""
    x = view.x if any(str(view.x).casefold() in map(str.casefold, e.case) for e in group) else None
    views = [] if view.y is series.Measure.SPEEDUP else [View(x, view.y, counter=view.counter)]
    views += [View(x, None, view.baseline)] if any(entry.speedup for entry in group) else []
    panels = []
    for each in views or [View(x)]:
        try:
            panels += series.panels_of(group, each, Diagnostics())
        except ToolError:
            panels += series.panels_of(group, View(x), Diagnostics())
    return series_figure(panels, None, view.baseline)


def _our_figure(
    operation: str, run: Run, results: Sequence[Result], diagnostics: Diagnostics
) -> "Figure":
    if operation != "attention":
        return figures.cases_figure([run], operation)
    dense = {r.implementation for r in results if r.median_us and not r.case["sparsity"]}
    if "sdpa" in dense:
        baseline = Baseline("sdpa")
    elif dense & set(baselines.DENSE_IMPLEMENTATIONS):
        baseline = Baseline()
    else:
        return figures.attention_figure(curves_of([run], None, diagnostics), colorblind=True)
    curves = curves_of([run], baseline, diagnostics)
    return figures.attention_figure(curves, baseline=baseline.name, colorblind=True)


def render(chapters: Sequence[Chapter], title: str = DEFAULT_TITLE) -> str:
    environment = template_environment(Path(__file__).with_name("templates"))
    environment.filters["readable"] = readable_name
    page = environment.get_template("report.html.j2").render(title=title, chapters=chapters)
    # JSON can spell half of a surrogate pair, which no file can hold.
    return sealed(page.encode(errors="replace").decode(), "<!-- {} -->")
