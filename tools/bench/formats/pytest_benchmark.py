"""Reads pytest-benchmark's JSON, with its rounds or, as --benchmark-save writes it, without."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...common.csv_table import parameter
from ...common.diagnostics import Diagnostics, Location
from ...common.results import Result, Run, Value, take
from .values import amount, facts, inside, summarised, time_us

TOOL = "pytest-benchmark"

_SECOND = 1e6


def read(document: Mapping[str, Any], name: str, diagnostics: Diagnostics) -> Run:
    place = Location(name)
    results = []
    for number, entry in enumerate(document["benchmarks"], 1):
        with diagnostics.catching(place, f"benchmark {number}: "):
            results.append(_result(entry, place))
    # A test goes by its own name, unless another module or class has one like it.
    short = {result.operation: result.operation.rpartition("::")[2] for result in results}
    uses = Counter(short.values())
    names = {whole: own if uses[own] == 1 else whole for whole, own in short.items()}
    results = [replace(result, operation=names[result.operation]) for result in results]
    return Run(name, _machine(document), results)


def _result(entry: object, place: Location) -> Result:
    label = take(entry, "fullname", str) or take(entry, "name", str, required=True)
    test, _, identifier = label.removesuffix("]").partition("[")
    stats = take(entry, "stats", dict, required=True)
    rounds = take(stats, "data", list)
    samples: tuple[float, ...]
    # People cut the rounds short to keep a file small. The statistics are still of them all.
    is_cut = stats.get("median") and amount(stats.get("rounds")) not in (None, len(rounds))
    if rounds and not is_cut:
        samples, stated = tuple(time_us(time, _SECOND, "data") for time in rounds), None
    else:
        samples, stated = summarised(stats, _SECOND, stats.get("rounds"))
    case = _parameters(take(entry, "params", dict), identifier)
    return Result(test, "", case, samples, location=place, tool=TOOL, label=label, stated=stated)


def _parameters(given: Mapping[str, Any], identifier: str) -> dict[str, Value]:
    if not given:
        return {"param": parameter(identifier)} if identifier else {}
    parts = identifier.split("-")
    case: dict[str, Value] = {}
    for index, (name, value) in enumerate(given.items()):
        if isinstance(value, str) and value.startswith("UNSERIALIZABLE["):
            # An object's text holds its address, which differs in every run.
            text = re.sub(r" at 0x[0-9a-fA-F]+", "", value[len("UNSERIALIZABLE[") : -1])
            case[name] = parts[index] if text.startswith("<") and len(parts) == len(given) else text
        elif isinstance(value, str | bool):
            case[name] = value
        else:
            case[name] = parameter(str(value)) if isinstance(value, int | float) else str(value)
    return case


def _machine(document: Mapping[str, Any]) -> dict[str, Any]:
    info, commit = document.get("machine_info"), inside(document, "commit_info", "id")
    if commit in ("unversioned", "unknown"):
        commit = None
    if commit and inside(document, "commit_info", "dirty"):
        commit = f"{commit}-dirty"
    found = {
        "date": document.get("datetime"),
        "commit": commit,
        "host": inside(info, "node"),
        "cpu": inside(info, "cpu", "brand_raw") or inside(info, "cpu", "brand"),
        "cores": inside(info, "cpu", "count"),
        "architecture": inside(info, "machine"),
        "system": " ".join(str(inside(info, key) or "") for key in ("system", "release")).strip(),
        "python": inside(info, "python_version"),
        "pytest_benchmark_version": document.get("version"),
    }
    return facts(found)
