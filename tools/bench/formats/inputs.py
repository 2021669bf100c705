"""Reads result files, telling the three formats apart by their content."""

import sys
from collections.abc import Sequence
from dataclasses import replace

from ...common.diagnostics import Diagnostics, Location, ToolError, UsageError
from ...common.results import Run, looks_like_json, read_json
from ...common.text import TextFile, read_text, readable_name
from ...common.tuner_csv import looks_like_tuner_csv, read_tuner_csv
from .attention_log import read_log


def read_runs(paths: Sequence[str], diagnostics: Diagnostics) -> list[Run]:
    """Standard input if there is no path. Raises the errors of all the files together."""
    if not paths and sys.stdin and sys.stdin.isatty():
        raise UsageError("name a file, or pipe a benchmark's output in")
    if paths.count("-") > 1:
        raise UsageError("standard input can be read only once")
    runs = []
    for path in paths or ["-"]:
        found = Diagnostics()
        try:
            run = _read(read_text(path), found)
            runs.append(replace(run, name=readable_name(run.name)))
            if not run.results and not found.has_errors:
                raise ToolError(
                    "no benchmark row found; expected an attention table, a tuner CSV, "
                    "or the JSON of sweep or --json",
                    Location(run.name),
                )
        except ToolError as error:
            found.extend(error.diagnostics)
        diagnostics.extend(found.found)
    diagnostics.raise_errors()
    return runs


def _read(source: TextFile, diagnostics: Diagnostics) -> Run:
    if looks_like_json(source):
        return read_json(source, diagnostics)
    if looks_like_tuner_csv(source):
        return Run(source.name, {}, read_tuner_csv(source, diagnostics))
    return read_log(source, diagnostics)
