"""What `compare`, `plot` and `report` share when they are given a history."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.command import Parser, flag
from ...common.diagnostics import Diagnostics, ToolError, UsageError
from ...common.results import Run
from ..analysis.comparison import Allowance, Comparison, Criteria
from ..analysis.entries import View, entries_of
from ..analysis.history import compare_history
from ..analysis.notation import count
from ..formats.history import comparable, files_in, in_order
from ..formats.inputs import Inputs
from ..report.verdicts import badness
from .flags import percentage


@dataclass(frozen=True)
class History:
    """The `inputs` are the new runs. Without any, the folder's latest is the new one."""

    inputs: Inputs
    criteria: Criteria
    history: Path | None = flag("earlier runs, to judge or draw the new ones against", "FOLDER")
    since: str | None = flag("start the history here, to accept a slowdown", "COMMIT")

    @staticmethod
    def add_flags(command: Parser) -> None:
        add, usual = command.add_argument, Criteria.threshold
        most = "the slowdown of a median that is tolerated (default: 10%%)"
        add("--threshold", type=percentage, default=usual, metavar="PERCENT", help=most)

    def __post_init__(self) -> None:
        if self.since is not None and not (self.history and self.since):
            raise UsageError("--since takes a commit, and goes with --history")

    @property
    def paths(self) -> Sequence[str]:
        files = self.inputs.files
        return [*files_in(self.history, files), *files] if self.history else self.inputs.paths

    def read(self, diagnostics: Diagnostics) -> tuple[list[Run], list[Run]]:
        """The earlier runs, and the new ones."""
        paths, named = tuple(self.paths), len(self.inputs.files)
        if len(paths) <= max(named, 1):
            raise ToolError(f"{self.history} holds no earlier run; copy some results there first")
        runs = replace(self.inputs, files=paths).read(diagnostics)
        past = in_order(runs[: len(runs) - named], self.since, diagnostics)
        past, new = (past, runs[-named:]) if named else (past[:-1], past[-1:])
        any_machine = Allowance.OTHER_MACHINE in self.criteria.allow
        for run in past:
            if run.damage:
                problem = f"left out: {count(len(run.damage), 'row')} that cannot be read"
                diagnostics.warning(problem, run.damage[0].location)
        return comparable(past, new, any_machine, diagnostics), new

    def courses(
        self, view: View, operation: str | None, diagnostics: Diagnostics
    ) -> tuple[list[Comparison], list[Run], list[Run]]:
        """Our timed cases that the flags choose, worst first; then the earlier and new runs."""
        if view.x or view.y or view.counter:
            raise UsageError("--history draws time over runs; leave out --x, --y and --counter")
        past, new = self.read(diagnostics)
        found = compare_history(past, new, self.criteria, view.baseline, diagnostics)
        kept = {id(entry.result) for entry in entries_of(new, View(where=view.where), diagnostics)}
        chosen = [
            c
            for c in found
            if c.counts and c.course and (id(c.result) in kept or not view.where)
            if operation == c.result.operation
            or fnmatch.fnmatchcase(c.result.operation, operation or "*")
        ]
        if not chosen:
            raise ToolError(f"no case of {operation or 'ours'} has a time in {new[-1].name}")
        return sorted(chosen, key=badness), past, new
