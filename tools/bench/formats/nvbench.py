"""Reads nvbench's JSON, and the samples that --jsonbin writes beside it."""

import math
import re
import struct
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from ...common.csv_table import parameter, to_number
from ...common.diagnostics import Diagnostics, Location, ToolError
from ...common.results import Result, Run, Status, Value, take
from ...common.text import read_bytes
from .values import amount, facts, inside, summarised, time_us

TOOL = "nvbench"

_SECOND = 1e6
# Each kind of measurement with its clock, the preferred first. A batch has a mean and no noise.
_MEASUREMENTS = (("nv/cold", "gpu"), ("nv/cpu_only", "cpu"), ("nv/batch", "gpu"))
_STATISTICS = {"median": "median", "mean": "mean", "q1": "q1", "q3": "q3", "cv": "stdev/relative"}
_RATES = {"bytes": "bw/global/bytes_per_second", "items": "bw/item_rate"}


def read(document: Mapping[str, Any], name: str, diagnostics: Diagnostics) -> Run:
    place = Location(name)
    major = inside(document, "meta", "version", "json", "major")
    # Before files had a version, states were an object by name, and summaries had no tags.
    early = any(isinstance(inside(each, "states"), dict) for each in document["benchmarks"])
    if early or major not in (None, 1, "1"):
        found = "no version" if major is None else f"version {major}"
        raise ToolError(f"this is nvbench's JSON, with {found}; only version 1 can be read", place)
    results = []
    for number, benchmark in enumerate(document["benchmarks"], 1):
        with diagnostics.catching(place, f"benchmark {number}: "):
            family = take(benchmark, "name", str, required=True)
            for index, state in enumerate(take(benchmark, "states", list), 1):
                with diagnostics.catching(place, f"{family}, state {index}: "):
                    results.append(_result(family, state, place, diagnostics))
    used = {str(r.case["Device"]) for r in results if "Device" in r.case}
    # Which number a GPU gets is up to the job's scheduler, so the first in use matches the first.
    ranks = {number: rank for rank, number in enumerate(sorted(used, key=lambda n: (len(n), n)))}
    results = [replace(r, key=f"{r.key} {ranks.get(str(r.case.get('Device')))}") for r in results]
    devices = listed if isinstance(listed := document.get("devices"), list) else []
    models = (inside(each, "name") for each in devices if str(inside(each, "id")) in used)
    machine = {
        "gpu": ", ".join(dict.fromkeys(map(str, models))),
        "nvbench_version": inside(document, "meta", "version", "nvbench", "string"),
    }
    return Run(name, facts(machine), results)


def _result(family: str, state: Any, place: Location, diagnostics: Diagnostics) -> Result:
    name = take(state, "name", str, required=True)
    case = {key: parameter(text) for key, text in re.findall(r"([^\s=]+)=(\S*)", name)}
    # As text, so that no plot draws a line from one device to the next.
    device: dict[str, Value] = {"Device": str(case["Device"])} if "Device" in case else {}
    if axes := _named(take(state, "axis_values", list)):
        case = {key: _axis_value(value) for key, value in axes.items()}
    # A name spells one size as 2^10 or as 1024, and rounds fractions.
    key = repr((family, sorted(case.items()) if axes else re.sub(r"^Device=\S*", "", name)))
    case = device | case | device
    label = f"{family} {name}".strip()
    untimed = Result(family, "", case, location=place, tool=TOOL, label=label, key=key)
    summaries = {
        take(summary, "tag", str, required=True): _named(take(summary, "data", list))
        for summary in take(state, "summaries", list)
    }

    def value(tag: str) -> Any:
        found = summaries.get(tag, {}).get("value")
        number = to_number(found) if isinstance(found, str) else None
        return found if number is None else number

    measured = [
        (kind, stats)
        for kind, clock in _MEASUREMENTS
        for stats in [{k: value(f"{kind}/time/{clock}/{tag}") for k, tag in _STATISTICS.items()}]
        if stats["mean"] is not None or stats["median"] is not None
    ]
    if state.get("is_skipped") or not measured:
        reason = " ".join(take(state, "skip_reason", str).split()) or "it has no time"
        # nvbench records an exception as a skip.
        status = Status.FAILED if reason.startswith("Unexpected error") else Status.UNSUPPORTED
        return replace(untimed, status=status, reason=reason)
    kind, stats = measured[0]
    centre, stated = summarised(stats, _SECOND, value(f"{kind}/sample_size"))
    # Its rates are at the mean time.
    seconds = (stated.mean_us or centre[0]) / _SECOND
    details: dict[str, Any] = {
        unit: rate * seconds
        for unit, tag in _RATES.items()
        if (rate := amount(value(f"{kind}/{tag}")))
    }
    if share := amount(value(f"{kind}/bw/global/utilization")):
        details |= {"share_of_limit": share, "limit": "rated bandwidth"}
    samples: tuple[float, ...] = ()
    if file := summaries.get(f"nv/json/bin:{kind}/sample_times", {}).get("filename"):
        samples = _samples(str(file), stated.mean_us, place, diagnostics)
    if samples:
        return replace(untimed, samples_us=samples, details=details)
    return replace(untimed, samples_us=centre, details=details, stated=stated)


def _named(values: list[Any]) -> dict[str, Any]:
    return {take(each, "name", str, required=True): each.get("value") for each in values}


def _axis_value(written: object) -> Value:
    """A range of fractions gathers rounding errors, as in 0.30000000000000004."""
    value = parameter(str(written))
    return parameter(f"{value:.12g}") if isinstance(value, float) else value


def _samples(
    file: str, mean_us: float | None, place: Location, diagnostics: Diagnostics
) -> tuple[float, ...]:
    """Empty unless they are this run's: a later run overwrites the folder of a renamed file."""
    parts = PureWindowsPath(file).parts[-2:]
    path = Path(place.file).parent.joinpath(*parts)
    problem = "are not beside it"
    if len(parts) == 2 and parts[0].endswith("-bin") and path.is_file():
        data = read_bytes(path)
        times = struct.unpack_from(f"<{len(data) // 4}f", data)
        mean = sum(times) / len(times) * _SECOND if times else 0
        if mean_us and math.isclose(mean, mean_us, rel_tol=1e-5):
            return tuple(time_us(time, _SECOND, str(path)) for time in times)
        problem = "are of another run"
    diagnostics.warning(f"the samples of --jsonbin {problem}; using the stated noise", place)
    return ()
