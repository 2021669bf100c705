"""Our results as the rows of `--format json`."""

from collections.abc import Sequence
from typing import Any

from ...common.results import Result
from .entries import ONE_THREAD, Entry, identity, own_name
from .estimates import Estimate, Ratio

Row = dict[str, Any]

# The details that are columns.
QUALITY = ("kl_divergence", "achieved_sparsity", "perplexity", "perplexity_vs_dense")
_FACTS = (*QUALITY, "share_of_limit", "limit")


def rows_of(results: Sequence[Result], entries: Sequence[Entry]) -> list[Row]:
    """`vs_<name>` is that implementation's time over ours; `scaling` is one thread's over ours."""
    own, timed = own_name(results), {identity(entry.result): entry for entry in entries}
    ours = [result for result in results if result.implementation == own]
    names = dict.fromkeys(r.implementation for r in results if r.implementation != own)
    threaded = len({result.case.get("threads") for result in ours}) > 1
    rows = []
    for result in ours:
        entry = timed.get(identity(result))
        time, rivals, ratios = (
            (entry.estimate, entry.rivals, entry.speedups) if entry else (None, {}, {})
        )
        row: Row = {"operation": result.operation, **result.case}
        row |= {"kernel": result.kernel or None, "status": result.status.value}
        facts = ((name, result.details.get(name)) for name in _FACTS)
        row |= {name: fact for name, fact in facts if isinstance(fact, int | float | str)}
        row |= _figure("median_us", time)
        row["gflops"] = result.operations / 1e3 / time.value if time and result.operations else None
        for name in names:
            row |= _figure(f"{name}_us", rivals.get(name)) | _figure(f"vs_{name}", ratios.get(name))
        if threaded:
            is_single = time and result.case.get("threads") == 1
            row |= _figure("scaling", Ratio(1.0, None) if is_single else ratios.get(ONE_THREAD))
        rows.append(row)
    return rows


def spread_key(key: str) -> str:
    return key.removesuffix("_us") + "_spread"


def _figure(key: str, found: Estimate | Ratio | None) -> Row:
    return {key: found and found.value, spread_key(key): found and found.spread}
