"""How close a result comes to what the machine can do at all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...common.results import Result, Run
from .units import ARITHMETIC, MEMORY, rate_of

_MEMORY = "memory_gb_per_s"


def has_limits(machine: Mapping[str, Any]) -> bool:
    return bool(amount(machine.get(_MEMORY)) and amount(machine.get("peak_fp32_gflops")))


def is_limit(name: str) -> bool:
    return name == _MEMORY or name.startswith("peak_")


def with_shares(run: Run) -> Run:
    results = [with_share(result, run.machine) for result in with_traffic(run.results)]
    return replace(run, results=results)


def with_traffic(results: Sequence[Result]) -> list[Result]:
    """A peer counts no bytes. It must move as many as we do, or another limit would judge it."""

    def key(result: Result) -> object:
        return result.operation, frozenset(result.case.items())

    counted = {key(r): r.details["bytes"] for r in results if r.details.get("bytes") and not r.tool}
    return [
        replace(r, details={"bytes": counted[key(r)], **r.details}) if key(r) in counted else r
        for r in results
    ]


def with_share(result: Result, machine: Mapping[str, Any]) -> Result:
    """By the machine's measured limits. They are those of one thread, and grow with the threads."""
    if "share_of_limit" in result.details or not has_limits(machine):
        return result
    dtype = str(result.case.get("dtype") or result.case.get("A")).partition(":")[0]
    dtype = "int8" if result.case.get("weight_dtype") in ("q4", "q8") else dtype
    peak = amount(machine.get(f"peak_{dtype}_gflops")) or machine["peak_fp32_gflops"]
    scale = 1e3 * (amount(result.case.get("threads")) or 1)
    return with_share_of(result, {ARITHMETIC: peak * scale, MEMORY: machine[_MEMORY] * scale})


def with_share_of(result: Result, peaks: Mapping[str, float]) -> Result:
    """Adds its share of the peak that binds it. Peaks are operations and bytes a microsecond."""
    rates = {}
    if time := result.median_us:
        work = {ARITHMETIC: result.operations, MEMORY: amount(result.details.get("bytes"))}
        rates = {kind: done / time for kind, done in work.items()}
    elif result.score and (unit := rate_of(result.score.unit)):
        rates = {unit[0]: result.score.value * unit[1]}
    shares = [(rates[kind] / peak, kind) for kind, peak in peaks.items() if rates.get(kind)]
    if not shares:
        return result
    share, limit = max(shares)
    return replace(result, details={**result.details, "share_of_limit": share, "limit": limit})


def amount(value: object) -> float:
    """0 for anything but a usable number: a file's details may hold any value."""
    return value if isinstance(value, int | float) and 1e-9 < value < 1e30 else 0
