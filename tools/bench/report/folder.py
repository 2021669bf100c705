"""The folder that a measuring command fills: results, plots and the page."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...common.diagnostics import Diagnostics
from ...common.interrupts import uninterrupted
from ...common.locks import locked
from ...common.results import Result, Run, Status, describe, to_json
from ...common.writer import write_files
from ..analysis import baselines
from ..outcome import Outcome
from . import figures, grids, page, provenance

RESULTS, _REPORT, _EARLIER = "results.json", "report.html", "earlier"


def prepare(folder: Path) -> None:
    """Fails now, not after the measurements, if the folder cannot be written."""
    paths = folder / RESULTS, folder / _REPORT, _next_shelf(folder) / RESULTS
    write_files(dict.fromkeys(paths, b""), dry_run=True)
    folder.mkdir(parents=True, exist_ok=True)


def collect(runs: Iterable[Run], folder: Path, diagnostics: Diagnostics) -> Outcome:
    """Draws `runs`, which measure as they go, and publishes those that finish, whatever stops it.

    The run before, with its plots, moves aside, so that the folder tells one story.
    """
    machine: dict[str, Any] = {}
    start = provenance.record()
    results: list[Result] = []
    interruption = None
    try:
        for run in runs:
            machine |= run.machine
            results += run.results
    except BaseException as error:
        if not results:
            raise
        interruption = error
    for result in results:
        problem = f"{result.implementation} {result.status}"
        if result.is_ours and result.status is not Status.PASSED:
            diagnostics.error(f"{problem} on {describe(result.case)}: {result.reason}")
        elif result.status is not Status.PASSED:
            diagnostics.warning(f"{problem}, and has no time: {result.reason}")
    if not results:
        return Outcome(failed=True)
    baselines.warn_of_drift(results, diagnostics)
    machine["load_average"] = round(os.getloadavg()[0], 1)
    outcome = _publish(Run(RESULTS, machine | start, results), folder)
    return replace(outcome, interruption=interruption)


def _publish(run: Run, folder: Path) -> Outcome:
    with locked(folder):
        # The measurements are saved before anything is drawn from them.
        with uninterrupted():
            notes = _save(run, folder)
        chapter = page.chapter(run, Diagnostics())
        sections = chapter.sections
        files: dict[Path, str | bytes] = {folder / _REPORT: page.render([chapter])}
        drawn = {f"{s.rows[0]['operation']}.png": s.figure for s in sections if s.figure}
        files |= {folder / name: figures.picture(figure, "png") for name, figure in drawn.items()}
        write_files(files)
    names = ", ".join([RESULTS, *(path.name for path in files)])
    notes.append(f"wrote {names} in {folder.absolute()}")
    rows = [row for section in sections for row in section.rows]
    return Outcome(rows, "\n\n".join(map(_text, sections)), notes)


def _save(run: Run, folder: Path) -> list[str]:
    """Two runs are never merged: a gate would take the older one's times for new ones."""
    stored = folder / RESULTS
    before = stored.read_text("utf-8", "replace") if stored.is_file() else ""
    operations = {r.operation for r in run.results}
    operations.update(re.findall(r'"operation": *"(\w+)"', before))
    paths = [folder / name for name in (RESULTS, _REPORT, *(f"{each}.png" for each in operations))]
    shelf, earlier = _next_shelf(folder), [path for path in paths if path.is_file()]
    kept = {shelf / path.name: path.read_bytes() for path in earlier}
    write_files({**kept, stored: to_json(run)}, stale=earlier)
    return [f"kept the run before in {shelf.absolute()}"] if kept else []


def _next_shelf(folder: Path) -> Path:
    names = (path.name for path in folder.glob(f"{_EARLIER}/*"))
    return folder / _EARLIER / str(max(map(int, filter(str.isdecimal, names)), default=0) + 1)


def _text(section: page.Section) -> str:
    """A case with no time is an error, which says so."""
    timed = [row for row in section.rows if row["median_us"]]
    table = grids.as_text(grids.of_rows(timed, ["operation", "status", *section.shared]))
    return "\n".join(filter(None, [section.title, table, *section.findings]))
