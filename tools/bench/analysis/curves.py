"""Groups attention results into lines over sparsity, and finds each line's dense baseline."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...common.diagnostics import Diagnostics, Location, ToolError
from ...common.results import DENSE, OURS, REFERENCE, Result, Run, Value
from .baselines import DENSE_IMPLEMENTATIONS
from .estimates import cost_ratio, estimate, of_samples

AGGREGATES: dict[str, Callable[[list[float]], float]] = {"median": statistics.median, "min": min}
# Each source, with its name on the plot's axis.
BASELINE_SOURCES = {REFERENCE: "dense reference", "self": "own", "sdpa": "PyTorch SDPA"}
_SIZES = ("block_kv", "block_q", "s_q", "h", "b", "d", "s_kv")


@dataclass(frozen=True)
class Baseline:
    """A source, `reference`, `self` or `sdpa`, and times that replace it, by B, N, S, D."""

    source: str = REFERENCE
    # The key () stands for every shape.
    times_us: Mapping[tuple[int, ...], float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "dense" if self.times_us else BASELINE_SOURCES[self.source]


@dataclass(frozen=True, order=True)
class Problem:
    """What the points of a line share. The fields are in the legend's order."""

    block_kv: int
    block_q: int
    s_q: int
    h: int
    b: int
    d: int
    s_kv: int
    settings: tuple[tuple[str, str], ...]

    @property
    def bnsd(self) -> tuple[int, ...]:
        return self.b, self.h, self.s_q, self.d


@dataclass(frozen=True)
class Point:
    sparsity: float
    latency_us: float
    speedup: float | None = None
    achieved_sparsity: float | None = None
    latency_spread: float | None = None
    speedup_spread: float | None = None


@dataclass(frozen=True)
class Curve:
    problem: Problem
    implementation: str
    file: str
    run: int
    frame: str
    points: tuple[Point, ...]
    baseline_us: float | None = None

    def traits(self) -> dict[str, str]:
        """Whatever, besides B, N, S, D and the block shape, can tell two lines apart."""
        traits = {"s_kv": str(self.problem.s_kv), **dict(self.problem.settings)}
        return traits | {"implementation": self.implementation, "file": self.file}


def curves_of(
    runs: Sequence[Run],
    baseline: Baseline | None,
    diagnostics: Diagnostics,
    aggregate: str | None = None,
) -> list[Curve]:
    """Lines of speedups; without a baseline, of latencies. What is left out gets a warning."""
    lines = [
        (_curve(problem, name, run.name, number, part, baseline), part, name)
        for run in runs
        for problem, results in _by_problem(run.results, diagnostics).items()
        for number, part in enumerate(_repetitions(results), 1)
        for name in dict.fromkeys(result.implementation for result in part)
        if name not in DENSE_IMPLEMENTATIONS
    ]
    if not any(curve.points for curve, _, _ in lines):
        cause = "has a usable time" if lines else "is of attention with a sparsity column"
        _refuse(f"no row {cause}", runs, diagnostics)
    if baseline and not any(curve.points and curve.baseline_us for curve, _, _ in lines):
        _refuse(f"no line has a dense baseline: {_missing(baseline)}", runs, diagnostics)
    curves = []
    for curve, part, name in lines:
        if curve.points and (curve.baseline_us or not baseline):
            curves.append(curve)
        elif name == OURS:
            cause = _missing(baseline) if baseline and curve.points else "no row has a time"
            diagnostics.warning(f"skipped {_name(curve.problem)}: {cause}", part[0].location)
    if baseline:
        _check_given_times(baseline, curves, diagnostics)
    if aggregate:
        curves = _aggregated(curves, aggregate)
    return sorted(curves, key=lambda curve: (curve.problem, curve.implementation != OURS))


def _check_given_times(
    baseline: Baseline, curves: Sequence[Curve], diagnostics: Diagnostics
) -> None:
    """A dense time is that of one problem, whatever its block shape and pattern."""
    served: dict[tuple[int, ...], set[object]] = {shape: set() for shape in baseline.times_us}
    for problem in (curve.problem for curve in curves):
        settings = tuple(item for item in problem.settings if item[0] not in ("pattern", "top_p"))
        shape = problem.bnsd if problem.bnsd in served else ()
        served.get(shape, set()).add((problem.bnsd, problem.s_kv, settings))
    for shape, problems in served.items():
        if shape and not problems:
            diagnostics.error(f"--baseline: no line has BNSD={shape}")
        elif len(problems) > 1:
            diagnostics.error(
                f"--baseline: one dense time cannot serve {len(problems)} shapes; give each "
                "its own as B,N,S,D=MICROSECONDS, or split the file if they share those four"
            )


def rows_of_curves(curves: Iterable[Curve]) -> list[dict[str, Any]]:
    """One object for each point."""
    order = ("block_q", "block_kv", "b", "h", "s_q", "s_kv", "d")
    return [
        {
            **{name: getattr(curve.problem, name) for name in order},
            "sparsity": point.sparsity,
            "speedup": point.speedup,
            "latency_us": point.latency_us,
            "baseline_us": curve.baseline_us,
            "achieved_sparsity": point.achieved_sparsity,
            "peer": None if curve.implementation == OURS else curve.implementation,
            "settings": " ".join(f"{name}={value}" for name, value in curve.problem.settings),
            "file": curve.file,
            "run": curve.run,
            "speedup_spread": point.speedup_spread,
            "latency_spread": point.latency_spread,
        }
        for curve in curves
        for point in curve.points
    ]


def _refuse(message: str, runs: Sequence[Run], diagnostics: Diagnostics) -> None:
    place = Location(runs[0].name) if len(runs) == 1 else None
    raise ToolError([*diagnostics.found, *ToolError(message, place).diagnostics])


def _missing(baseline: Baseline) -> str:
    what = {REFERENCE: "a reference latency", "self": "a latency of its own"}
    return (
        f"it needs {what.get(baseline.source, 'a time of ' + baseline.source)} at sparsity 0 "
        "(above 0, a reference is timed with a mask); use --latency for the times themselves, "
        "or give the dense time with --baseline [B,N,S,D=]MICROSECONDS"
    )


def _name(problem: Problem) -> str:
    shape = ",".join(map(str, problem.bnsd))
    return f"BNSD=({shape}), block_shape=({problem.block_q},{problem.block_kv})"


def _by_problem(results: Iterable[Result], diagnostics: Diagnostics) -> dict[Problem, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        if result.operation != "attention" or result.tool:
            continue
        case = result.case
        if case["sparsity"] == 1:
            diagnostics.warning(
                "left out: sparsity 1 keeps no block, so it is a placeholder; "
                "if this is a dense run, give its time with --baseline",
                result.location,
            )
            continue
        settings: dict[str, Value] = {"backend": result.backend} if result.backend else {}
        settings |= {k: v for k, v in case.items() if k not in (*_SIZES, "sparsity", "frame")}
        if settings.get("kv_heads") == case["h"]:
            del settings["kv_heads"]
        if settings.get("causal") is False:
            del settings["causal"]
        kv, q, s_q, h, b, d, s_kv = (int(case[name]) for name in _SIZES)
        texts = tuple(sorted((name, str(value)) for name, value in settings.items()))
        groups[Problem(kv, q, s_q, h, b, d, s_kv, texts)].append(result)
    return groups


def _repetitions(results: Sequence[Result]) -> list[list[Result]]:
    """Splits one problem's results into runs, in none of which a point comes twice."""
    tables = defaultdict(list)
    for result in results:
        tables[result.table].append(result)
    runs: list[dict[object, Result]] = []
    for table in tables.values():
        parts = _split_table(table)
        # A sweep may go on under a second header.
        if runs and runs[-1].keys().isdisjoint(parts[0]):
            runs[-1] |= parts.pop(0)
        runs += parts
    return [list(run.values()) for run in runs]


def _split_table(results: Sequence[Result]) -> list[dict[object, Result]]:
    """Reads 0, 0.5, 0, 0.5 as two runs, and 0, 0, 0.5, 0.5 as well."""
    parts: list[dict[object, Result]] = []
    next_part: dict[object, int] = {}
    first, previous = 0, None
    for result in results:
        sparsity = result.case["sparsity"]
        key = (result.implementation, sparsity)
        if next_part.get(key, 0) > first and sparsity != previous:
            first = len(parts)
        index = max(first, next_part.get(key, 0))
        if index == len(parts):
            parts.append({})
        parts[index][key] = result
        next_part[key], previous = index + 1, sparsity
    return parts


def _curve(
    problem: Problem,
    implementation: str,
    file: str,
    number: int,
    results: Sequence[Result],
    baseline: Baseline | None,
) -> Curve:
    dense = None
    if baseline:
        sources = {REFERENCE: (REFERENCE, DENSE), "self": (implementation,)}
        names = sources.get(baseline.source, (baseline.source,))
        times = (
            estimate([r]) for r in results if r.implementation in names and not r.case["sparsity"]
        )
        given = baseline.times_us.get(problem.bnsd) or baseline.times_us.get(())
        dense = of_samples([given]) if given else next(filter(None, times), None)
    own = [result for result in results if result.implementation == implementation]
    points = [
        Point(
            float(result.case["sparsity"]),
            time.value,
            ratio.value if ratio else None,
            _achieved(result),
            time.spread,
            ratio.spread if ratio else None,
        )
        for result in own
        if (time := estimate([result]))
        for ratio in [cost_ratio(dense, time) if dense else None]
    ]
    frames = dict.fromkeys(str(result.case.get("frame", "-")) for result in own)
    frame = " ".join(text for text in frames if text != "-") or "-"
    points.sort(key=lambda point: point.sparsity)
    dense_us = dense.value if dense else None
    return Curve(problem, implementation, file, number, frame, tuple(points), dense_us)


def _achieved(result: Result) -> float | None:
    value = result.details.get("achieved_sparsity")
    return float(value) if isinstance(value, int | float) and 0 <= value <= 1 else None


def _aggregated(curves: Sequence[Curve], how: str) -> list[Curve]:
    combine = AGGREGATES[how]
    groups = defaultdict(list)
    for curve in curves:
        groups[curve.problem, curve.implementation, curve.frame].append(curve)
    merged = []
    # Runs with different frames are different experiments, and stay apart.
    numbers: Counter[object] = Counter()
    for key, group in groups.items():
        numbers[key[:2]] += 1
        baselines = [curve.baseline_us for curve in group if curve.baseline_us]
        dense = combine(baselines) if baselines else None
        repeats = defaultdict(list)
        for point in (point for curve in group for point in curve.points):
            repeats[point.sparsity].append(point)
        points = []
        for _, same in sorted(repeats.items()):
            time = combine(times := [point.latency_us for point in same])
            point = replace(same[0], latency_us=time, speedup=dense and dense / time)
            if len(same) > 1:
                runs = of_samples(times)
                spread = cost_ratio(of_samples(baselines), runs).spread if baselines else None
                point = replace(point, latency_spread=runs.spread, speedup_spread=spread)
            points.append(point)
        merged.append(
            replace(
                group[0], file="", run=numbers[key[:2]], points=tuple(points), baseline_us=dense
            )
        )
    return merged
