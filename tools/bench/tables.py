"""Our results as rows, each with the times of the other implementations on the same case."""

import bisect
from collections import defaultdict
from collections.abc import Collection, Sequence
from types import NoneType
from typing import Any

from .results import DENSE, OURS, REFERENCE, Result, describe

Row = dict[str, Any]

# What a dense implementation ignores.
_PATTERN = ("sparsity", "frame")
_DECIMALS = {"gflops": 1, "p_value": 4}
DENSE_IMPLEMENTATIONS = (DENSE, REFERENCE, "sdpa")


def rows_of(results: Sequence[Result]) -> list[Row]:
    """`vs_<name>` is that implementation's time over ours; `scaling` is one thread's over ours."""
    timed = defaultdict(list)
    for index, result in enumerate(results):
        dense = result.implementation in DENSE_IMPLEMENTATIONS
        if result.median_us and not (dense and result.case.get("sparsity")):
            timed[_key(result, result.implementation)].append(index)

    def time_of(key: object, index: int) -> float | None:
        """Where a case is repeated, the last time before `index` belongs to the same run."""
        if not (found := timed.get(key)):
            return None
        return results[found[max(bisect.bisect(found, index) - 1, 0)]].median_us

    names = list(dict.fromkeys(r.implementation for r in results if r.implementation != OURS))
    ours = {i: result for i, result in enumerate(results) if result.implementation == OURS}
    threaded = len({result.case.get("threads") for result in ours.values()}) > 1
    rows = []
    for index, result in ours.items():
        time = result.median_us
        row: Row = {**result.case, "kernel": result.kernel or None, "status": result.status}
        if isinstance(achieved := result.details.get("achieved_sparsity"), int | float):
            row["achieved_sparsity"] = achieved
        row["median_us"] = time
        row["gflops"] = _ratio(result.operations / 1e3, time)
        for name in names:
            row[f"{name}_us"] = time_of(_key(result, name), index)
            row[f"vs_{name}"] = _ratio(row[f"{name}_us"], time)
        if threaded:
            row["scaling"] = _ratio(time_of(_key(result, OURS, threads=1), index), time)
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
    """A line for each thread count and sparsity that has several cases."""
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
        lines += [f"geometric mean{setting}: {', '.join(means)}"] if means and len(part) > 1 else []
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
    hidden = [*shared, *(["status"] if all(row["status"] == "passed" for row in rows) else [])]
    if all(row.get("kv_heads") == row.get("h") for row in rows):
        hidden.append("kv_heads")
    return for_reading(rows, hidden), describe(shared)


def for_reading(rows: Sequence[Row], hidden: Collection[str]) -> list[Row]:
    """Rounds, lines up the decimal points, and drops the columns that are hidden or empty."""
    columns: dict[str, list[Any]] = {}
    names = dict.fromkeys(name for row in rows for name in row if name not in hidden)
    for name in sorted(names, key=lambda name: name == "kernel"):
        values = [row.get(name) for row in rows]
        if all(value is None for value in values):
            continue
        if all(type(value) in (int, float, NoneType) for value in values):
            whole = not any(isinstance(value, float) for value in values)
            decimals = 0 if whole else 2 if name.endswith("_us") else _DECIMALS.get(name, 3)
            cells = ["-" if value is None else f"{value:.{decimals}f}" for value in values]
            width = max(map(len, [name, *cells]))
            columns[name.rjust(width)] = [cell.rjust(width) for cell in cells]
        else:
            columns[name] = ["-" if value is None else value for value in values]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
