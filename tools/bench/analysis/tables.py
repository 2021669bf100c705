"""Our results as rows, each with the times of the other implementations on the same case."""

import bisect
import statistics
from collections.abc import Collection, Sequence
from types import NoneType
from typing import Any

from ...common.grouping import grouped
from ...common.results import DENSE, OURS, Result, Status, describe
from .baselines import DENSE_IMPLEMENTATIONS, PATTERN, is_dense
from .estimates import Estimate, Ratio, cost_ratio, estimate
from .notation import plus_minus

Row = dict[str, Any]

# The details that are columns.
_QUALITY = ("kl_divergence", "achieved_sparsity", "perplexity", "perplexity_vs_dense")
_FACTS = (*_QUALITY, "share_of_limit", "limit")
_DECIMALS = {"gflops": 1}


def own_name(results: Sequence[Result]) -> str:
    """The implementation that the rows are about: ours, or else the team's first."""
    names = [r.implementation for r in results if r.is_ours and r.implementation != DENSE]
    return OURS if OURS in names or not names else names[0]


def rows_of(results: Sequence[Result]) -> list[Row]:
    """`vs_<name>` is that implementation's time over ours; `scaling` is one thread's over ours."""
    own = own_name(results)
    ours = {i: result for i, result in enumerate(results) if result.implementation == own}
    names = dict.fromkeys(r.implementation for r in results if r.implementation != own)
    times = {i: time for i, result in enumerate(results) if (time := estimate([result]))}
    usable = (i for i in times if not (is_dense(results[i]) and results[i].case.get("sparsity")))
    timed = grouped(usable, lambda index: _key(results[index], results[index].implementation))
    threaded = len({result.case.get("threads") for result in ours.values()}) > 1

    def time_near(index: int, key: str) -> Estimate | None:
        """Where a case is repeated, the last time before that place belongs to the same run."""
        places = timed.get(key)
        return times[places[max(bisect.bisect(places, index) - 1, 0)]] if places else None

    rows = []
    for index, result in ours.items():
        time = times.get(index)
        row: Row = {**result.case, "kernel": result.kernel or None, "status": result.status.value}
        facts = ((name, result.details.get(name)) for name in _FACTS)
        row |= {name: fact for name, fact in facts if isinstance(fact, int | float | str)}
        row |= _time("median", time)
        row["gflops"] = result.operations / 1e3 / time.value if time and result.operations else None
        for name in names:
            other = time_near(index, _key(result, name))
            row |= _time(name, other) | _ratio(f"vs_{name}", other, time)
        if threaded:
            single = time_near(index, _key(result, own, threads=1))
            row |= _ratio("scaling", single, time)
            if single is time:
                row["scaling_spread"] = None
        rows.append(row)
    return rows


def _key(result: Result, implementation: str, **changes: int) -> str:
    ignored = PATTERN if implementation in DENSE_IMPLEMENTATIONS else ()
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


def _time(name: str, time: Estimate | None) -> Row:
    return {f"{name}_us": time and time.value, f"{name}_spread": time and time.spread}


def _ratio(name: str, other: Estimate | None, ours: Estimate | None) -> Row:
    ratio = cost_ratio(other, ours) if other and ours else None
    return {name: ratio and ratio.value, f"{name}_spread": ratio and ratio.spread}


def ratio_in(row: Row, name: str) -> Ratio | None:
    return Ratio(row[name], row[f"{name}_spread"]) if row.get(name) else None


def peers_of(rows: Sequence[Row]) -> list[str]:
    return [name[3:] for name in rows[0] if name.startswith("vs_") and f"{name}_spread" in rows[0]]


def geometric_means(rows: Sequence[Row]) -> list[str]:
    """A line for each thread count and sparsity that has several cases."""

    def setting(row: Row) -> str:
        return "".join(f", {name}={row[name]}" for name in ("threads", "sparsity") if name in row)

    lines = []
    for words, part in grouped(rows, setting).items():
        means = [
            f"{statistics.geometric_mean(ratios):.3f}x {peer} (n={len(ratios)})"
            for peer in peers_of(rows)
            if (ratios := [row[f"vs_{peer}"] for row in part if row.get(f"vs_{peer}")])
        ]
        lines += [f"geometric mean{words}: {', '.join(means)}"] if means and len(part) > 1 else []
    return lines


def constant_columns(rows: Sequence[Row], results: Sequence[Result]) -> tuple[list[str], str]:
    """The columns that a reader can do without, and the settings in them."""
    own = own_name(results)
    cases = [result.case for result in results if result.implementation == own]
    always = ("m", "n", "k", "sparsity", "block_q", "block_kv", "top_p")
    shared = {
        name: value
        for name, value in cases[0].items()
        if name not in always and all(case.get(name) == value for case in cases)
    }
    hidden = [*shared, *["status"] * all(row["status"] == Status.PASSED for row in rows)]
    if all(row.get("kv_heads") == row.get("h") for row in rows):
        hidden.append("kv_heads")
    return hidden, describe(shared)


def for_reading(rows: Sequence[Row], hidden: Collection[str]) -> list[Row]:
    """Rounds, lines up the decimal points, and drops the columns that are hidden or empty.

    A spread joins its number, and ~ marks a ratio that is within it.
    """
    columns: dict[str, list[Any]] = {}
    names = dict.fromkeys(name for row in rows for name in row if name not in hidden)
    spreads = {n: key for n in names if (key := n.removesuffix("_us") + "_spread") in names}
    for name in sorted(names, key=lambda name: name == "kernel"):
        values = [row.get(name) for row in rows]
        if name in spreads.values() or all(value is None for value in values):
            continue
        if all(type(value) in (int, float, NoneType) for value in values):
            whole = not any(isinstance(value, float) for value in values)
            decimals = 0 if whole else 2 if name.endswith("_us") else _DECIMALS.get(name, 3)
            cells = ["-" if value is None else f"{value:.{decimals}f}" for value in values]
            errors = [row.get(spreads.get(name, "")) for row in rows]
            if name.startswith(("vs_", "scaling", "speedup")):
                cells = [
                    "~" * bool(value and Ratio(value, error).is_within_noise) + cell
                    for value, error, cell in zip(values, errors, cells, strict=True)
                ]
            width = max(map(len, [name, *cells]))
            columns[name.rjust(width)] = [
                f"{cell:>{width}} {plus_minus(error)}".rstrip()
                for cell, error in zip(cells, errors, strict=True)
            ]
        else:
            columns[name] = ["-" if value is None else value for value in values]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
