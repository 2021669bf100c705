"""How close a result comes to what the machine can do at all."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...common.results import Result

_MEMORY = "memory_gb_per_s"


def has_limits(machine: Mapping[str, Any]) -> bool:
    return bool(_amount(machine.get(_MEMORY)) and _amount(machine.get("peak_fp32_gflops")))


def is_limit(name: str) -> bool:
    return name == _MEMORY or name.startswith("peak_")


def with_share(result: Result, machine: Mapping[str, Any]) -> Result:
    """Adds the least time that arithmetic or memory allows, as a share of the measured time.

    The machine's limits are those of one thread, and are taken to grow with the threads.
    """
    if not (time := result.median_us) or not has_limits(machine):
        return result
    dtype = str(result.case.get("dtype") or result.case.get("A")).partition(":")[0]
    peak = _amount(machine.get(f"peak_{dtype}_gflops")) or machine["peak_fp32_gflops"]
    least_us, limit = max(
        (result.operations / peak / 1e3, "arithmetic"),
        (_amount(result.details.get("bytes")) / machine[_MEMORY] / 1e3, "memory"),
    )
    share = least_us / time / (_amount(result.case.get("threads")) or 1)
    details = {"share_of_limit": share, "limit": limit} if share else {}
    return replace(result, details={**details, **result.details})


def _amount(value: object) -> float:
    return value if isinstance(value, int | float) and 1e-9 < value < 1e30 else 0
