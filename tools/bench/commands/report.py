"""`report` writes one page."""

from dataclasses import dataclass, replace
from pathlib import Path

from ...common.command import FORCE, Parser, flag
from ...common.diagnostics import Diagnostics, Location
from ...common.results import Run
from ...common.seal import is_sealed
from ...common.writer import write_file
from ..analysis.entries import View
from ..analysis.limits import with_share_of, with_traffic
from ..formats.inputs import warn_of_wrong_results
from ..outcome import Outcome
from ..report import page
from ..report.over_time import history_chapter
from .flags import BASELINE, add_view, assignment, peak
from .history import History
from .plot import check_folder

_FACT = "what the file does not record, such as commit, date, gpu or triton_version"
_PEAK = "the machine's peak, such as 756TFLOPS or 3000GB/s, if the file has none"


@dataclass(frozen=True)
class ReportRequest:
    source: History
    view: View
    facts: tuple[tuple[str, str], ...] = flag(_FACT, "NAME=VALUE", "--fact", type=assignment)
    # Each as it was typed, what it limits, and its operations or bytes a microsecond.
    peaks: tuple[tuple[str, str, float], ...] = flag(_PEAK, "RATE", "--peak", type=peak)
    output: Path = flag("default: %(default)s", "FILE", "-o --output", default="report.html")
    force: bool = flag(FORCE)
    title: str = flag("the page's title", default=page.DEFAULT_TITLE)

    @staticmethod
    def add_flags(command: Parser) -> None:
        add_view(command)
        command.add_argument("--baseline", metavar="NAME", help=f"adds speedups over {BASELINE}")


def report(request: ReportRequest, diagnostics: Diagnostics) -> Outcome:
    check_folder(request.output)
    source, over_time = request.source, []
    if source.history:
        courses, past, runs = source.courses(request.view, None, diagnostics)
        over_time = [history_chapter(str(source.history), courses, past + runs, source.criteria)]
    else:
        runs = source.inputs.read(diagnostics)
    wrong = warn_of_wrong_results(runs, diagnostics)
    described = (_described(run, request, diagnostics) for run in runs)
    chapters = over_time + [page.chapter(run, diagnostics, request.view) for run in described]
    if not any(chapter.sections or chapter.untimed for chapter in chapters):
        diagnostics.error("there is nothing to report")
    diagnostics.raise_errors()
    text, inputs = page.render(chapters, request.title), source.paths
    write_file(request.output, text, inputs=inputs, replaceable=is_sealed, force=request.force)
    return Outcome(notes=[f"wrote {request.output}"], failed=wrong)


def _described(run: Run, request: ReportRequest, diagnostics: Diagnostics) -> Run:
    """With the facts and peaks that the user gave."""
    rates = {kind: rate for _, kind, rate in request.peaks}
    results = [with_share_of(result, rates) for result in with_traffic(run.results)]
    if rates and not any(result.details.get("limit") in list(rates) for result in results):
        diagnostics.warning("--peak: no case has a throughput of that kind", Location(run.name))
    given = {f"peak_{kind}_given": text for text, kind, _ in request.peaks}
    return replace(run, machine={**run.machine, **dict(request.facts), **given}, results=results)
