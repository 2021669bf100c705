"""Our results as rows, each with the times of the other implementations on the same case."""

from collections.abc import Mapping, Sequence
from typing import Any

from .results import DENSE, OURS, REFERENCE, Result, describe

Row = dict[str, Any]

# What a dense implementation ignores.
_PATTERN = ("sparsity", "frame")
DENSE_IMPLEMENTATIONS = (DENSE, REFERENCE, "sdpa")


def rows_of(results: Sequence[Result]) -> list[Row]:
    """`vs_<name>` is that implementation's time over ours; `scaling` is one thread's over ours."""
    others: dict[object, float] = {}
    rows = []
    for result in results:
        dense = result.implementation in DENSE_IMPLEMENTATIONS
        if result.median_us and not (dense and result.case.get("sparsity")):
            others[_key(result, result.implementation)] = result.median_us
    names = list(dict.fromkeys(r.implementation for r in results if r.implementation != OURS))
    ours = [result for result in results if result.implementation == OURS]
    threaded = len({result.case.get("threads") for result in ours}) > 1
    for result in ours:
        time = result.median_us
        row: Row = {**result.case, "kernel": result.kernel or None, "status": result.status}
        if isinstance(achieved := result.details.get("achieved_sparsity"), int | float):
            row["achieved_sparsity"] = achieved
        row["median_us"] = time
        row["gflops"] = _ratio(result.operations / 1e3, time)
        for name in names:
            row[f"{name}_us"] = others.get(_key(result, name))
            row[f"vs_{name}"] = _ratio(row[f"{name}_us"], time)
        if threaded:
            row["scaling"] = _ratio(others.get(_key(result, OURS, threads=1)), time)
        rows.append(row)
    return rows


def _key(result: Result, implementation: str, **changes: int) -> object:
    ignored = _PATTERN if implementation in DENSE_IMPLEMENTATIONS else ()
    case = frozenset(item for item in {**result.case, **changes}.items() if item[0] not in ignored)
    named = implementation == OURS and result.operation == "gemm"
    kernel = result.kernel if named and not result.details.get("library_choice") else ""
    return implementation, result.backend, result.table, kernel, case


def _ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator and denominator else None


def geometric_means(rows: Sequence[Row]) -> list[str]:
    """A sentence for each peer and thread count, and for each sparsity."""
    import numpy as np
    import pandas as pd

    frame = pd.DataFrame(rows)
    ratios = [name for name in frame if str(name).startswith("vs_")]
    groups = [name for name in ("threads", "sparsity") if name in frame]
    lines = []
    for key, part in frame.groupby(groups, sort=False) if groups else [((), frame)]:
        logarithms = part[ratios].astype(float).apply(np.log).dropna(axis="columns", how="all")
        means = [
            f"{np.exp(column.mean()):.3f}x {str(name)[3:]} (n={column.count()})"
            for name, column in logarithms.items()
        ]
        setting = "".join(f", {name}={value}" for name, value in zip(groups, key, strict=True))
        lines += [f"geometric mean{setting}: {', '.join(means)}"] if means else []
    return lines


def shown(rows: Sequence[Row], results: Sequence[Result]) -> tuple[list[Row], str]:
    """Rows for reading, and the settings that they all share and therefore leave out."""
    cases = [result.case for result in results if result.implementation == OURS]
    always = ("m", "n", "k", "sparsity", "block_q", "block_kv")
    shared = {
        name: value
        for name, value in cases[0].items()
        if name not in always and all(case.get(name) == value for case in cases)
    }
    hidden = {*shared, *(name for name in rows[0] if all(r.get(name) is None for r in rows))}
    if all(row["status"] == "passed" for row in rows):
        hidden.add("status")
    table = [{k: _rounded(k, v) for k, v in row.items() if k not in hidden} for row in rows]
    return [_kernel_last(row) for row in table], describe(shared)


def _rounded(name: str, value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return round(value, 1 if name == "gflops" else 2 if name.endswith("_us") else 3)


def _kernel_last(row: Mapping[str, Any]) -> Row:
    return dict(sorted(row.items(), key=lambda item: item[0] == "kernel"))
