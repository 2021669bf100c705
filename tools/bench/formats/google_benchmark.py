"""Reads Google Benchmark's JSON and CSV. Times are real times, of one iteration."""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...common.csv_table import Record, parameter, records, to_number
from ...common.diagnostics import Diagnostics, Location, did_you_mean
from ...common.results import Result, Run, Status, Value
from ...common.text import TextFile
from ..analysis.units import MICROSECONDS
from .values import amount, facts, inside, summarised, time_us

TOOL = "Google Benchmark"

HEADINGS = ("real_time", "name", "iterations", "cpu_time", "time_unit")
_RATES = {"bytes": "bytes_per_second", "items": "items_per_second"}
_FIXED_COLUMNS = 10
_OF_TIMES = ("mean", "median", "stddev")
_AGGREGATES = (*_OF_TIMES, "cv")
# These two fit a curve to a whole family.
_OF_A_FAMILY = ("BigO", "RMS")
_SUFFIXES = _AGGREGATES + _OF_A_FAMILY
# Any other number in a row is a counter of the user's.
_FIELDS = frozenset(
    {*HEADINGS, *_RATES.values(), "family_index", "per_family_instance_index", "run_name"}
    | {"run_type", "repetitions", "repetition_index", "threads", "aggregate_name", "label"}
    | {"aggregate_unit", "error_occurred", "error_message", "skipped", "skip_message", "line"}
)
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


def read_json(document: Mapping[str, Any], name: str, diagnostics: Diagnostics) -> Run:
    place = Location(name)
    rows = []
    for number, row in enumerate(document["benchmarks"], 1):
        if isinstance(row, dict) and isinstance(row.get("name"), str):
            rows.append(row)
        else:
            diagnostics.error(f"benchmark {number}: expected an object with a 'name'", place)
    context = document.get("context")
    machine = {ours: inside(context, theirs) for theirs, ours in _CONTEXT.items()}
    if isinstance(loads := inside(context, "load_avg"), list) and loads and amount(loads[0]):
        machine["load_average"] = round(loads[0], 1)
    # What --benchmark_context added, as far as it says what was measured.
    for key, value in context.items() if isinstance(context, dict) else ():
        if _COMMIT.fullmatch(key):
            machine["commit"] = value
        elif "version" in key.lower() and key not in (*_CONTEXT, "json_schema_version"):
            machine[key] = value
    return Run(name, facts(machine), _results(rows, place, diagnostics))


def read_csv(source: TextFile, diagnostics: Diagnostics) -> Run:
    rows = []
    for record in records(source, HEADINGS):
        with diagnostics.catching(record.place):
            rows.append(_csv_row(record))
    # --benchmark_out puts a description of the run above the header.
    top = source.raw[:2000]
    machine: dict[str, Any] = {}
    if date := re.search(r"^\d{4}-\d\d-\d\d[T ][\d:+Z-]+", top, re.M):
        machine["date"] = date[0]
    if cpus := re.search(r"Run on \((\d{1,6}) X (\d{1,6})[\d.]* MHz", top):
        machine |= {"cores": int(cpus[1]), "mhz": int(cpus[2])}
    return Run(source.name, machine, _results(rows, Location(source.name), diagnostics))


def _csv_row(record: Record) -> _Row:
    cells = record.cells
    if record.length != len(record.headings):
        # The row of a skipped case has no cells for the user's counters.
        record.check_length(min(_FIXED_COLUMNS, len(record.headings)))
    if not cells.get("name"):
        raise ValueError("the name is empty")
    row: dict[str, Any] = {
        "name": cells["name"],
        "iterations": cells.get("iterations"),
        "real_time": record.number("real_time"),
        "time_unit": cells.get("time_unit", "").casefold(),
        "line": record.line,
    }
    if error := cells.get("error_occurred", "").casefold():
        row["error_occurred"] = error == "true"
        row["skipped"] = error == "false" and row["real_time"] is None
        row["error_message"] = cells.get("error_message")
    for name in _RATES.values():
        if cells.get(name):
            row[name] = record.number(name)
    for name in record.headings[_FIXED_COLUMNS:]:
        row.setdefault(name, to_number(cells.get(name.casefold(), "")))
    return row


def _results(rows: Sequence[_Row], place: Location, diagnostics: Diagnostics) -> list[Result]:
    cases: dict[tuple[Any, ...], dict[str, list[_Row]]] = defaultdict(lambda: defaultdict(list))
    unmarked = {row["name"]: row for row in rows if "run_type" not in row}
    unmarked_names = {name: _split_name(row, unmarked) for name, row in unmarked.items()}
    for _, same in itertools.groupby(rows, _identity):
        repeated = list(same)
        row = repeated[0]
        name, aggregate = row["name"], ""
        if "run_type" not in row:
            name, aggregate = unmarked_names[name]
        elif row["run_type"] == "aggregate":
            suffix = name.rpartition("_")[2]
            aggregate = str(row.get("aggregate_name") or suffix * (suffix in _SUFFIXES))
            name = name.removesuffix("_" + aggregate)
        if aggregate not in _OF_A_FAMILY:
            family, instance = row.get("family_index"), row.get("per_family_instance_index")
            numbered = type(family) is type(instance) is int
            cases[(family, instance) if numbered else (0, 0), name][aggregate] += repeated
    results = []
    uses: Counter[str] = Counter()
    # In the order of the source, which --benchmark_enable_random_interleaving shuffles.
    for (_, name), kinds in sorted(cases.items(), key=lambda item: item[0][0]):
        line = next(iter(kinds.values()))[0].get("line")
        where = Location(place.file, line) if type(line) is int else place
        with diagnostics.catching(where, f"{name}: "):
            result = _result(name, kinds, where)
            # Two benchmarks may be registered under one name.
            uses[name] += 1
            if mark := f" #{uses[name]}" * (uses[name] > 1):
                result = replace(result, operation=result.operation + mark, label=name + mark)
            results.append(result)
    return results


def _identity(row: _Row) -> tuple[object, ...]:
    return row["name"], row.get("family_index"), row.get("per_family_instance_index")


def _split_name(row: _Row, rows: Mapping[str, _Row]) -> tuple[str, str]:
    """In CSV and old JSON only a suffix marks an aggregate, and BM_mean may be a benchmark."""
    name = row["name"]
    stem, _, suffix = name.rpartition("_")
    if suffix in _OF_A_FAMILY and f"{stem}_BigO" in rows and f"{stem}_RMS" in rows:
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
    bare = Result(family, "", case, location=place, tool=TOOL, label=name)

    def untimed(reason: object, status: Status = Status.UNSUPPORTED) -> Result:
        text = " ".join(str(reason or "no reason is given").split())
        return replace(bare, status=status, reason=text)

    repetitions = kinds.get("", ())
    if failed := next((row for row in repetitions if row.get("error_occurred")), None):
        return untimed(failed.get("error_message"), Status.FAILED)
    timed = [row for row in repetitions if not row.get("skipped")]
    if repetitions and not timed:
        return untimed(repetitions[0].get("skip_message") or repetitions[0].get("error_message"))
    # Runs that were joined into one file have a median each, and those are repetitions.
    if not (timed := timed or list(kinds.get("median") or kinds.get("mean") or ())):
        return untimed("it has no repetitions, median or mean")
    if not (timed := [row for row in timed if row.get("real_time") != 0]):
        return untimed("its time is 0; the compiler may have removed the work")
    samples = tuple([time_us(row.get("real_time"), _scale(row), "real_time") for row in timed])
    stated = None
    if not repetitions and len(timed) == 1:
        times = {key: rows[0].get("real_time") for key, rows in kinds.items() if key in _OF_TIMES}
        count = parameter(str(timed[0].get("repetitions") or timed[0].get("iterations")))
        samples, stated = summarised(times, _scale(timed[0]), count)
    # The work that gives the file's own rate, which may be of CPU time, at the median time.
    details: dict[str, Any] = {
        unit: rate * statistics.median(samples) / 1e6
        for unit, key in _RATES.items()
        if key in timed[0] and (rate := _median(timed, key))
    }
    if names := timed[0].keys() - _FIELDS:
        details["counters"] = {key: x for key in sorted(names) if (x := _median(timed, key))}
    return replace(bare, samples_us=samples, details=details, stated=stated)


def _median(rows: Sequence[_Row], key: str) -> float | None:
    values = [value for row in rows if (value := amount(row.get(key)))]
    return statistics.median(values) if values else None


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
