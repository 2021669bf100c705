"""Our results as rows, each with the times of the other implementations on the same case."""

from collections.abc import Collection, Sequence
from types import NoneType
from typing import Any

from ...common.results import DENSE, OURS, REFERENCE, Result, Status, describe

Row = dict[str, Any]

# What a dense implementation ignores.
_PATTERN = ("sparsity", "frame", "top_p")
# The details that are columns.
_FACTS = ("achieved_sparsity", "perplexity", "perplexity_vs_dense", "share_of_limit", "limit")
_DECIMALS = {"gflops": 1, "p_value": 4}
DENSE_IMPLEMENTATIONS = (DENSE, REFERENCE, "sdpa", "openvino", "read_once")


def rows_of(results: Sequence[Result]) -> list[Row]:
    """`vs_<name>` is that implementation's time over ours; `scaling` is one thread's over ours."""
    ours = {i: result for i, result in enumerate(results) if result.implementation == OURS}
    names = dict.fromkeys(r.implementation for r in results if r.implementation != OURS)
    timed = [
        (index, _key(result, result.implementation), time)
        for index, result in enumerate(results)
        if (time := result.median_us)
        and not (result.implementation in DENSE_IMPLEMENTATIONS and result.case.get("sparsity"))
    ]
    peers = {name: _join({i: _key(r, name) for i, r in ours.items()}, timed) for name in names}
    threaded = len({result.case.get("threads") for result in ours.values()}) > 1
    alone = _join({i: _key(r, OURS, threads=1) for i, r in ours.items()}, timed) if threaded else {}
    rows = []
    for index, result in ours.items():
        time = result.median_us
        row: Row = {**result.case, "kernel": result.kernel or None, "status": result.status.value}
        facts = ((name, result.details.get(name)) for name in _FACTS)
        row |= {name: fact for name, fact in facts if isinstance(fact, int | float | str)}
        row["median_us"] = time
        row["gflops"] = _ratio(result.operations / 1e3, time)
        for name, times in peers.items():
            row[f"{name}_us"] = times.get(index)
            row[f"vs_{name}"] = _ratio(times.get(index), time)
        if threaded:
            row["scaling"] = _ratio(alone.get(index), time)
        rows.append(row)
    return rows


def _join(wanted: dict[int, str], timed: Sequence[tuple[int, str, float]]) -> dict[int, float]:
    """For each place in the file, the time that has the wanted key.

    Where a case is repeated, the last time before that place belongs to the same run.
    """
    import pandas as pd

    if not wanted or not timed:
        return {}
    left = pd.DataFrame(wanted.items(), columns=["place", "key"])
    right = pd.DataFrame(timed, columns=["place", "key", "time"])
    before, after = (
        pd.merge_asof(left, right, on="place", by="key", direction=side).set_index("place")["time"]
        for side in ("backward", "forward")
    )
    times = before.fillna(after).dropna()
    return dict(zip(times.index, times, strict=True))


def _key(result: Result, implementation: str, **changes: int) -> str:
    ignored = _PATTERN if implementation in DENSE_IMPLEMENTATIONS else ()
    case = sorted(
        # 0 and 0.0 are one value.
        (name, value if isinstance(value, str) else float(value))
        for name, value in {**result.case, **changes}.items()
        if name not in ignored
    )
    # The library's choice may be another kernel on one thread, and is still the same case.
    named = implementation == OURS and not result.details.get("library_choice")
    kernel = result.kernel if named and "sparsity" not in result.case else ""
    return repr((implementation, result.backend, result.table, kernel, case))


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
    always = ("m", "n", "k", "sparsity", "block_q", "block_kv", "top_p")
    shared = {
        name: value
        for name, value in cases[0].items()
        if name not in always and all(case.get(name) == value for case in cases)
    }
    hidden = [
        *shared,
        *(["status"] if all(row["status"] == Status.PASSED.value for row in rows) else []),
    ]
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
