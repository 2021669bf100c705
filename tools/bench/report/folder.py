"""The folder that a measuring command fills: results, plots and the page."""

from collections.abc import Iterable
from pathlib import Path

from ...common.diagnostics import Diagnostics
from ...common.results import Run, to_json
from ...common.writer import write_files
from ..outcome import Outcome, Table
from . import page

RESULTS, _REPORT = "results.json", "report.html"


def prepare(folder: Path) -> None:
    """Fails now, not after the measurements, if the folder cannot be written."""
    write_files({folder / name: b"" for name in (RESULTS, _REPORT)}, dry_run=True)
    folder.mkdir(parents=True, exist_ok=True)


def publish(run: Run, folder: Path, operations: Iterable[str]) -> Outcome:
    """An earlier run's plots of `operations` are removed, so that the folder tells one story."""
    # The measurements are saved before anything is drawn from them.
    write_files({folder / RESULTS: to_json(run)})
    sections = page.sections(run, Diagnostics())
    files: dict[Path, str | bytes] = {folder / _REPORT: page.render([(run, sections)])}
    files |= {folder / f"{s.operation}.png": s.picture("png") for s in sections if s.figure}
    write_files(files, stale=[folder / f"{name}.png" for name in operations])
    names = ", ".join([RESULTS, *(path.name for path in files)])
    return Outcome(list(map(_table, sections)), [f"wrote {names} in {folder.absolute()}"])


def _table(section: page.Section) -> Table:
    rows = [{"operation": section.operation, **row} for row in section.rows]
    return Table(rows, lambda: section.shown_rows, [section.title], section.summary)
