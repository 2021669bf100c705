"""Reads result files, telling the formats apart by their content."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...common import cutlass_csv
from ...common.command import flag
from ...common.csv_table import header_delimiter, split_line
from ...common.diagnostics import Diagnostics, Location, ToolError, UsageError
from ...common.results import Run, first_few, joined, looks_like_json, run_of, with_peers
from ...common.text import TextFile, json_documents, read_text, readable_name
from ...common.tuner_csv import looks_like_tuner_csv, read_tuner_csv
from . import google_benchmark, nvbench, pytest_benchmark, triton
from .attention_log import looks_like_log, read_log
from .triton import Hints
from .values import inside

# Each tool's reader, by a key of its file and one of its benchmarks. Either shows whose it is.
_JSON_READERS = {
    ("machine_info", "stats"): pytest_benchmark.read,
    ("devices", "states"): nvbench.read,
    ("context", "real_time"): google_benchmark.read_json,
}
_JSON_FORMATS = "the JSON of sweep, --json, Google Benchmark, nvbench or pytest-benchmark"
_TELLING_HEADINGS = 3
_PEER = "an implementation, such as a cuBLAS column, that is shown but never fails"
# Tables that a tool prints for people, and how to get its file instead.
_CONSOLES = {
    "Time             CPU   Iterations": "Google Benchmark; run it with --benchmark_out=FILE",
    "Name (time in ": "pytest-benchmark; run it with --benchmark-json=FILE",
    "# Benchmark Results": "nvbench; run it with --json FILE",
    "Benchmark,Device,Device Name": "nvbench; run it with --json FILE",
}


@dataclass(frozen=True)
class Inputs:
    files: tuple[str, ...]
    hints: Hints
    peers: tuple[str, ...] = flag(_PEER, "NAME", "--peer")

    @property
    def paths(self) -> Sequence[str]:
        return self.files or ["-"]

    def read(self, diagnostics: Diagnostics) -> list[Run]:
        """Raises the errors of all the files together."""
        if not self.files and sys.stdin and sys.stdin.isatty():
            raise UsageError("name a file, or pipe a benchmark's output in")
        if self.files.count("-") > 1:
            raise UsageError("standard input can be read only once")
        runs = [_read_file(path, self.hints, diagnostics) for path in self.paths]
        diagnostics.raise_errors()
        if self.hints != Hints() and all(run.tool != triton.TOOL for run in runs):
            unused = "--unit, --better and --axes are for Triton's CSV, and were not used"
            diagnostics.warning(unused)
        marked = with_peers([run.results for run in runs], self.peers)
        return [replace(run, results=results) for run, results in zip(runs, marked, strict=True)]


def warn_of_wrong_results(runs: Sequence[Run], diagnostics: Diagnostics) -> bool:
    """Whether any of them is ours. A damaged row is named too, and may say that it was wrong."""
    damaged = [damage for run in runs for damage in run.damage]
    for damage in damaged:
        verdict = "incorrect result" if damage.says_wrong else "row"
        diagnostics.warning(f"{verdict} left out: {damage.problem}", damage.location)
    wrong = [result for run in runs for result in run.results if result.is_wrong]
    for result in wrong:
        who = "result" if result.is_ours else f"result of {result.implementation}"
        problem = f"{result.status} {who} left out, {result.case_name}: {result.reason}"
        diagnostics.warning(problem, result.location)
    ours = any(result.is_ours and not result.may_be_a_skip for result in wrong)
    return ours or any(damage.says_wrong for damage in damaged)


def _read_file(path: str, hints: Hints, diagnostics: Diagnostics) -> Run:
    found, run = Diagnostics(), Run(path, {}, [])
    try:
        run = read(read_text(path), found, hints)
    except UsageError:
        raise
    except ToolError as error:
        found.extend(error.diagnostics)
    for damage in run.damage if not run.results else ():
        found.error(f"cannot read this row: {damage.problem}", damage.location)
    if not run.results and not found.has_errors:
        found.error(
            f"no benchmark row found; expected an attention table, {_JSON_FORMATS}, or "
            "the CSV of the tuner, Google Benchmark, cutlass_profiler or Triton",
            Location(run.name),
        )
    diagnostics.extend(first_few(found.found))
    return replace(run, name=readable_name(run.name))


def read(source: TextFile, diagnostics: Diagnostics, hints: Hints = Hints()) -> Run:  # noqa: B008
    if looks_like_json(source):
        return joined([_read_json(each, source, diagnostics) for each in json_documents(source)])
    if looks_like_tuner_csv(source):
        return Run(source.name, {}, read_tuner_csv(source, diagnostics))
    if looks_like_log(source):
        return read_log(source, diagnostics)
    if cutlass_csv.recognises(source):
        return cutlass_csv.read(source, diagnostics)
    if header_delimiter(source, google_benchmark.HEADINGS):
        return google_benchmark.read_csv(source, diagnostics)
    if '"benchmarks"' in source.raw and (start := re.search(r"^[ \t]*\{", source.text, re.M)):
        line = source.text.count("\n", 0, start.end()) + 1
        problem = "other text comes before this JSON; remove it, or have the tool write to a file"
        raise ToolError(problem, Location(source.name, line))
    for mark, remedy in _CONSOLES.items():
        if mark in source.raw:
            raise ToolError(f"cannot read this table of {remedy}", Location(source.name))
    if header := triton.find_header(source):
        _refuse_damaged_header(source, *header)
        return triton.read(source, diagnostics, hints)
    return read_log(source, diagnostics)


def _refuse_damaged_header(source: TextFile, delimiter: str, line: int) -> None:
    """Almost any table passes for Triton's, also another tool's that has lost a column."""
    text = source.text.split("\n", line)[line - 1]
    names = {name.casefold() for name in split_line(text, delimiter)}
    for reader in (cutlass_csv, google_benchmark):
        if len(names.intersection(reader.HEADINGS)) >= _TELLING_HEADINGS:
            missing = ", ".join(name for name in reader.HEADINGS if name not in names)
            problem = f"this looks like the CSV of {reader.TOOL}, but the header lacks {missing}"
            raise ToolError(problem, Location(source.name, line))


def _read_json(document: object, source: TextFile, diagnostics: Diagnostics) -> Run:
    if isinstance(document, dict) and "format_version" not in document:
        if isinstance(benchmarks := document.get("benchmarks"), list):
            for (top, inner), read_tool in _JSON_READERS.items():
                if top in document or inside(next(iter(benchmarks), None), inner) is not None:
                    return read_tool(document, source.name, diagnostics)
        problem = f"no format_version or benchmarks: expected {_JSON_FORMATS}"
        raise ToolError(problem, Location(source.name))
    return run_of(document, source.name, diagnostics)
