"""Tables and plots of a run, and the HTML page that holds them."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.diagnostics import Diagnostics, ToolError
from ...common.results import Result, Run, Status, describe
from ...common.templates import template_environment
from ...common.text import readable_name
from ..analysis import tables
from ..analysis.curves import Baseline, curves_of
from . import figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_TITLE = "Kernelworks benchmark report"


@dataclass(frozen=True)
class Section:
    """One operation of one run."""

    operation: str
    title: str
    rows: list[tables.Row]
    shown_rows: list[tables.Row]
    summary: list[str]
    problems: list[str]
    figure: "Figure | None"

    def picture(self, image_format: str) -> bytes:
        assert self.figure
        return figures.picture(self.figure, image_format)

    @property
    def embedded_picture(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.picture("svg")).decode()


def sections(run: Run, diagnostics: Diagnostics) -> list[Section]:
    found = []
    for operation in dict.fromkeys(result.operation for result in run.results):
        results = [result for result in run.results if result.operation == operation]
        if not (rows := tables.rows_of(results)):
            diagnostics.warning(f"left out: {operation} has only the results of peers")
            continue
        shown_rows, shared = tables.shown(rows, results)
        backends = ", ".join(dict.fromkeys(r.backend for r in results if r.backend))
        title = figures.name_of(operation) + (f" on {backends}" if backends else "")
        problems = [
            f"{r.kernel or r.implementation}, {describe(r.case)}: {r.status}. {r.reason}"
            for r in results
            if r.status is not Status.PASSED
        ]
        try:
            figure = _figure(operation, run, results, diagnostics)
        except ToolError as error:
            figure = None
            problems.append(f"No plot: {error.diagnostics[-1].message}.")
        summary = tables.geometric_means(rows)
        title += f" ({shared})" if shared else ""
        found.append(Section(operation, title, rows, shown_rows, summary, problems, figure))
    return found


def _figure(
    operation: str, run: Run, results: Sequence[Result], diagnostics: Diagnostics
) -> "Figure":
    if operation != "attention":
        return figures.cases_figure([run], operation)
    dense = {r.implementation for r in results if r.median_us and not r.case["sparsity"]}
    if "sdpa" in dense:
        baseline = Baseline("sdpa")
    elif dense & set(tables.DENSE_IMPLEMENTATIONS):
        baseline = Baseline()
    else:
        return figures.attention_figure(curves_of([run], None, diagnostics), colorblind=True)
    curves = curves_of([run], baseline, diagnostics)
    return figures.attention_figure(curves, baseline=baseline.name, colorblind=True)


def render(runs: Sequence[tuple[Run, list[Section]]], title: str = DEFAULT_TITLE) -> str:
    environment = template_environment(Path(__file__).with_name("templates"))
    environment.tests["numeric"] = lambda cell: re.fullmatch(r" *(-|[0-9.]+)", str(cell))
    environment.filters["readable"] = readable_name
    return environment.get_template("report.html.j2").render(title=title, runs=runs)
