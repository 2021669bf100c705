"""Reads Google Benchmark's JSON and CSV. Times are real times, of one iteration."""

import re
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ...common.csv_table import Record, header_delimiter, parameter, records
from ...common.diagnostics import Diagnostics, Location, did_you_mean
from ...common.results import Result, Run, Status, Value
from ...common.text import TextFile
from .values import MICROSECONDS, amount, facts, inside, summarised, take, time_us

TOOL = "Google Benchmark"

_HEADINGS = ("real_time", "name", "iterations", "cpu_time", "time_unit")
_RATES = {"bytes": "bytes_per_second", "items": "items_per_second"}
_AGGREGATES = ("mean", "median", "stddev", "cv")
# Parts of a name that say how it was timed.
_TIMING = re.compile(r"(min_time|min_warmup_time|iterations|repeats):.*|(real|manual|process)_time")
_CONTEXT = {
    "date": "date",
    "host_name": "host",
    "num_cpus": "cores",
    "mhz_per_cpu": "mhz",
    "cpu_scaling_enabled": "cpu_scaling",
    "library_build_type": "benchmark_library_build",
    "library_version": "benchmark_version",
}
_COMMIT = re.compile(r"(git[_ -]?)?(commit|sha|revision|hash)([_ -]?(id|sha|hash))?", re.I)

_Row = Mapping[str, Any]


def recognises_json(document: Mapping[str, Any]) -> bool:
    first = next(iter(document["benchmarks"]), None)
    return "context" in document or inside(first, "real_time") is not None


def recognises_csv(source: TextFile) -> bool:
    return "real_time" in source.raw.lower() and bool(header_delimiter(source, _HEADINGS))


def read_json(document: Mapping[str, Any], name: str, diagnostics: Diagnostics) -> Run:
    place = Location(name)
    rows = []
    for number, row in enumerate(document["benchmarks"], 1):
        try:
            take(row, "name", str, required=True)
            rows.append(row)
        except ValueError as error:
            diagnostics.error(f"benchmark {number}: {error}", place)
    context = document.get("context")
    machine = {ours: inside(context, theirs) for theirs, ours in _CONTEXT.items()}
    # What --benchmark_context added, as far as it says what was measured.
    for key, value in context.items() if isinstance(context, dict) else ():
        if _COMMIT.fullmatch(key):
            machine["commit"] = value
        elif "version" in key.lower() and key not in (*_CONTEXT, "json_schema_version"):
            machine[key] = value
    return Run(name, facts(machine), _results(rows, place, diagnostics))


def read_csv(source: TextFile, diagnostics: Diagnostics) -> Run:
    rows = []
    for record in records(source, _HEADINGS):
        try:
            rows.append(_csv_row(record))
        except ValueError as error:
            diagnostics.error(str(error), record.place)
    # --benchmark_out puts a description of the run above the header.
    top = source.raw[:2000]
    machine: dict[str, Any] = {}
    if date := re.search(r"^\d{4}-\d\d-\d\d[T ][\d:+Z-]+", top, re.M):
        machine["date"] = date[0]
    if cpus := re.search(r"Run on \((\d{1,6}) X (\d{1,6})[\d.]* MHz", top):
        machine |= {"cores": int(cpus[1]), "mhz": int(cpus[2])}
    return Run(source.name, machine, _results(rows, Location(source.name), diagnostics))


def _csv_row(record: Record) -> _Row:
    # The row of a skipped case has no cells for the user's counters.
    record.check_length(min(10, len(record.headings)))
    cells = record.cells
    if not cells.get("name"):
        raise ValueError("the name is empty")
    row: dict[str, Any] = {name: record.number(name) for name in ("real_time", *_RATES.values())}
    error = cells.get("error_occurred", "").casefold()
    return row | {
        "name": cells["name"],
        "iterations": parameter(cells.get("iterations", "")),
        "time_unit": cells.get("time_unit", "").casefold(),
        "error_occurred": error == "true",
        "skipped": error == "false" and row["real_time"] is None,
        "error_message": cells.get("error_message"),
        "place": record.place,
    }


def _results(rows: Sequence[_Row], place: Location, diagnostics: Diagnostics) -> list[Result]:
    cases: dict[str, dict[str, list[_Row]]] = defaultdict(lambda: defaultdict(list))
    unmarked = {row["name"]: row for row in rows if "run_type" not in row}
    for row in rows:
        name, aggregate = row["name"], ""
        if "run_type" not in row:
            name, aggregate = _split_name(row, unmarked)
        elif row["run_type"] == "aggregate":
            aggregate = str(row.get("aggregate_name") or name.rpartition("_")[2])
            name = name.removesuffix("_" + aggregate)
        # These two fit a curve to a whole family.
        if aggregate not in ("BigO", "RMS"):
            cases[name][aggregate].append(row)
    results = []
    for name, kinds in cases.items():
        first = next(iter(kinds.values()))[0].get("place")
        where = first if isinstance(first, Location) else place
        try:
            results.append(_result(name, kinds, where))
        except ValueError as error:
            diagnostics.error(f"{name}: {error}", where)
    return results


def _split_name(row: _Row, rows: Mapping[str, _Row]) -> tuple[str, str]:
    """In CSV and old JSON only a suffix marks an aggregate, and BM_mean may be a benchmark."""
    name = row["name"]
    stem, _, suffix = name.rpartition("_")
    if suffix in ("BigO", "RMS") and f"{stem}_BigO" in rows and f"{stem}_RMS" in rows:
        return stem, suffix
    while stem and f"{name}_stddev" not in rows:
        if f"{stem}_mean" in rows and (deviation := rows.get(f"{stem}_stddev")):
            suffix = name[len(stem) + 1 :]
            # An aggregate's iterations are the number of repetitions.
            if suffix in _AGGREGATES or row.get("iterations") == deviation.get("iterations"):
                return stem, suffix
        stem = stem.rpartition("_")[0]
    return name, ""


def _result(name: str, kinds: Mapping[str, Sequence[_Row]], place: Location) -> Result:
    family, case = _parameters(name)
    repetitions = kinds.get("", ())
    failed = next((row for row in repetitions if row.get("error_occurred")), None)
    timed = [row for row in repetitions if not row.get("skipped")]
    if failed or (repetitions and not timed):
        row = failed or repetitions[0]
        reason = str(row.get("error_message") or row.get("skip_message") or "no reason is given")
        status = Status.FAILED if failed else Status.UNSUPPORTED
        return Result(family, "", case, (), status, reason, location=place, tool=TOOL, label=name)
    stated = None
    if not timed:
        found = {key: kinds[key][0] for key in ("median", "mean", "stddev") if key in kinds}
        if not (timed := [found[key] for key in ("median", "mean") if key in found][:1]):
            raise ValueError("it has no repetitions, median or mean")
    if not any(row.get("real_time") != 0 for row in timed):
        reason = "its time is 0; the compiler may have removed the work"
        status = Status.UNSUPPORTED
        return Result(family, "", case, (), status, reason, location=place, tool=TOOL, label=name)
    samples: tuple[float, ...]
    if repetitions:
        samples = tuple(time_us(row.get("real_time"), _scale(row), "real_time") for row in timed)
    else:
        times = {key: row.get("real_time") for key, row in found.items()}
        count = timed[0].get("repetitions") or timed[0].get("iterations")
        samples, stated = summarised(times, _scale(timed[0]), count)
    # The work that gives the file's own rate, which may be of CPU time, at the median time.
    work = {
        unit: statistics.median(rates) * statistics.median(samples) / 1e6
        for unit, key in _RATES.items()
        if timed[0].get(key) and (rates := [rate for r in timed if (rate := amount(r.get(key)))])
    }
    return Result(
        family,
        "",
        case,
        samples,
        details=work,
        location=place,
        tool=TOOL,
        label=name,
        stated=stated,
    )


def _scale(row: _Row) -> float:
    unit = str(row.get("time_unit", "ns"))
    if unit not in MICROSECONDS:
        raise ValueError(f"unknown time_unit '{unit}'{did_you_mean(unit, MICROSECONDS)}")
    return MICROSECONDS[unit]


def _parameters(name: str) -> tuple[str, dict[str, Value]]:
    """Fixture/Gemm/64/k:8/real_time is Fixture/Gemm, with arg0=64 and k=8."""
    first, *parts = name.split("/")
    family = [first]
    case: dict[str, Value] = {}
    for part in parts:
        key, colon, text = part.rpartition(":")
        if _TIMING.fullmatch(part):
            continue
        value = parameter(text)
        if (colon and key and not key.endswith(":")) or (not colon and type(value) is int):
            case[key if key and key not in case else f"arg{len(case)}"] = value
        else:
            family.append(part)
    return "/".join(family), case
