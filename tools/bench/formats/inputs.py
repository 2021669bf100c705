"""Reads result files, telling the formats apart by their content."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace

from ...common import cutlass_csv
from ...common.csv_table import split_line
from ...common.diagnostics import Diagnostics, Location, ToolError, UsageError
from ...common.results import Run, joined, json_documents, looks_like_json, run_of, with_peers
from ...common.text import TextFile, read_text, readable_name
from ...common.tuner_csv import looks_like_tuner_csv, read_tuner_csv
from . import google_benchmark, nvbench, pytest_benchmark, triton
from .attention_log import looks_like_log, read_log
from .triton import Hints

_JSON_READERS = (
    (pytest_benchmark.recognises, pytest_benchmark.read),
    (nvbench.recognises, nvbench.read),
    (google_benchmark.recognises_json, google_benchmark.read_json),
)
_JSON_FORMATS = "the JSON of sweep, --json, Google Benchmark, nvbench or pytest-benchmark"
_TELLING_HEADINGS = 3
# Tables that a tool prints for people, and how to get its file instead.
_CONSOLES = {
    "Time             CPU   Iterations": "Google Benchmark; run it with --benchmark_out=FILE",
    "Name (time in ": "pytest-benchmark; run it with --benchmark-json=FILE",
    "# Benchmark Results": "nvbench; run it with --json FILE",
    "Benchmark,Device,Device Name": "nvbench; run it with --json FILE",
}


def read_runs(
    paths: Sequence[str], hints: Hints, peers: Sequence[str], diagnostics: Diagnostics
) -> list[Run]:
    """Standard input if there is no path. Raises the errors of all the files together."""
    if not paths and sys.stdin and sys.stdin.isatty():
        raise UsageError("name a file, or pipe a benchmark's output in")
    if paths.count("-") > 1:
        raise UsageError("standard input can be read only once")
    runs = []
    for path in paths or ["-"]:
        found = Diagnostics()
        try:
            run = read(read_text(path), found, hints)
            runs.append(replace(run, name=readable_name(run.name)))
            for damage in run.damage if not run.results else ():
                found.error(f"cannot read this row: {damage.problem}", damage.location)
            if not run.results and not found.has_errors:
                raise ToolError(
                    f"no benchmark row found; expected an attention table, {_JSON_FORMATS}, or "
                    "the CSV of the tuner, Google Benchmark, cutlass_profiler or Triton",
                    Location(run.name),
                )
        except UsageError:
            raise
        except ToolError as error:
            found.extend(error.diagnostics)
        diagnostics.extend(found.found)
    diagnostics.raise_errors()
    if hints != Hints() and all(run.tool != triton.TOOL for run in runs):
        diagnostics.warning("--unit, --better and --axes are for Triton's CSV, and were not used")
    if not peers:
        return runs
    marked = with_peers([run.results for run in runs], peers)
    return [replace(run, results=results) for run, results in zip(runs, marked, strict=True)]


def read(source: TextFile, diagnostics: Diagnostics, hints: Hints = Hints()) -> Run:  # noqa: B008
    if looks_like_json(source):
        return joined([_read_json(each, source, diagnostics) for each in json_documents(source)])
    if looks_like_tuner_csv(source):
        return Run(source.name, {}, read_tuner_csv(source, diagnostics))
    if looks_like_log(source):
        return read_log(source, diagnostics)
    if cutlass_csv.recognises(source):
        return cutlass_csv.read(source, diagnostics)
    if google_benchmark.recognises_csv(source):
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
        for recognises, read_document in _JSON_READERS:
            if isinstance(document.get("benchmarks"), list) and recognises(document):
                return read_document(document, source.name, diagnostics)
        problem = f"no format_version or benchmarks: expected {_JSON_FORMATS}"
        raise ToolError(problem, Location(source.name))
    return run_of(document, source.name, diagnostics)
