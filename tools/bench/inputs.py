"""Reads result files, telling the three formats apart by their content."""

import re
import sys
from collections.abc import Sequence

from ..common.diagnostics import Diagnostics, Location, ToolError, UsageError
from ..common.text import TextFile, read_text
from ..common.tuner_csv import TunerRow, looks_like_tuner_csv, read_tuner_csv
from .attention_log import read_log
from .results import OURS, Case, Result, Run, read_json

# A log may open with a bracket too, around a timestamp.
_JSON_START = re.compile(r"\s*(\{|\[\s*[{\]])")


def read_runs(paths: Sequence[str], diagnostics: Diagnostics) -> list[Run]:
    """Standard input if there is no path. Raises the errors of all the files together."""
    if not paths and sys.stdin.isatty():
        raise UsageError("name a file, or pipe a benchmark's output in")
    if paths.count("-") > 1:
        raise UsageError("standard input can be read only once")
    runs = []
    for path in paths or ["-"]:
        found = Diagnostics()
        try:
            runs.append(run := _read(read_text(path), found))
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
    if _JSON_START.match(source.raw) or '"samples_us"' in source.raw[:20_000]:
        return read_json(source, diagnostics)
    if looks_like_tuner_csv(source):
        return Run(source.name, {}, list(map(_from_tuner, read_tuner_csv(source, diagnostics))))
    return read_log(source, diagnostics)


def _from_tuner(row: TunerRow) -> Result:
    m, n, k, a, b, c, threads, group_count = row.case
    optional = {"threads": threads, "group_count": group_count}
    case: Case = {"m": m, "n": n, "k": k, "A": a, "B": b, "C": c}
    return Result(
        "gemm",
        OURS,
        {**case, **{name: value for name, value in optional.items() if value}},
        (row.duration_us,) if row.duration_us else (),
        "passed" if row.duration_us else "unsupported",
        "" if row.duration_us else "it was refused or failed",
        kernel=row.kernel,
        # How a grouped kernel's sizes divide among its groups differs by family.
        operations=0 if group_count else 2 * m * n * k,
        location=row.location,
    )
