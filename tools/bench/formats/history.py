"""Reads a folder of earlier runs, and puts them in order."""

import os
import re
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from ...common.diagnostics import Diagnostics, Location, ToolError, UsageError
from ...common.results import Run
from ..report import provenance

_SUFFIXES = (".json", ".csv", ".tsv", ".log")


def files_in(folder: Path, others: Sequence[str]) -> list[str]:
    """In it and below it, but for `others`. The numbers in their names count by value."""
    if not folder.is_dir():
        raise ToolError("--history needs a folder of results", Location(str(folder)))
    named = set(map(os.path.realpath, others))
    paths = (
        str(path)
        for path in folder.rglob("*")
        if path.suffix.lower() in _SUFFIXES and os.path.realpath(path) not in named
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
    return sorted(paths, key=lambda path: re.sub("[0-9]+", lambda n: n[0].zfill(20), path))


def in_order(runs: Sequence[Run], since: str | None, diagnostics: Diagnostics) -> list[Run]:
    """Oldest first. Files have not always had a date, so those without one come first."""
    if undated := [run for run in runs if _time(run, diagnostics) is None]:
        problem = f"{len(undated)} of {len(runs)} runs have no date, and go first, by file name"
        diagnostics.warning(problem, Location(undated[0].name))
    ordered = sorted(runs, key=lambda run: _time(run, diagnostics) or 0)
    if since is None:
        return ordered
    for place, run in enumerate(ordered):
        if run.commit.startswith(since) or since in (run.name, Path(run.name).name):
            return ordered[place:]
    raise UsageError(f"--since: no run has the commit or the file name '{since}'")


def comparable(
    history: Sequence[Run], new: Sequence[Run], any_machine: bool, diagnostics: Diagnostics
) -> list[Run]:
    """The runs of the new ones' tool and hardware. A dated run and its copy count once."""

    def identity(run: Run) -> object:
        return run.machine.get("date") and [run.machine, *(r.samples_us for r in run.results)]

    seen, kept, others = list(map(identity, new)), [], []
    for run in history:
        hardware = [] if any_machine else provenance.changes(run, new[-1])[0]
        if run.tool != new[-1].tool:
            others.append(f"{run.name} is from {run.tool or 'Kernelworks'}")
        elif hardware:
            others.append(f"in {run.name}, {hardware[0]} now")
        elif not (identity(run) and identity(run) in seen):
            seen.append(identity(run))
            kept.append(run)
    if others:
        diagnostics.warning(f"left out: {len(others)} runs of other hardware or tools; {others[0]}")
    if not kept:
        diagnostics.error("--history holds no earlier run to compare with; copy one there first")
    diagnostics.raise_errors()
    return kept


def _time(run: Run, diagnostics: Diagnostics) -> float | None:
    if not (text := str(run.machine.get("date", ""))):
        return None
    try:
        time = datetime.fromisoformat(re.sub("Z$", "+00:00", text))
    except ValueError:
        problem = f"cannot put this run in order: its date '{text}' is not like 2031-02-03T04:05:06"
        diagnostics.error(problem, Location(run.name))
        return None
    return time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp()
