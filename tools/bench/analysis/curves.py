"""Groups attention results into lines over sparsity, and finds each line's dense baseline."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...common.diagnostics import Diagnostics, Location, ToolError
from ...common.grouping import grouped
from ...common.results import DENSE, OURS, REFERENCE, Result, Run
from .baselines import DENSE_IMPLEMENTATIONS
from .estimates import Estimate, estimate, of_samples

AGGREGATES: dict[str, Callable[[list[float]], float]] = {"median": statistics.median, "min": min}
# Each source, with its name on the plot's axis.
BASELINE_SOURCES = {REFERENCE: "dense reference", "self": "own", "sdpa": "PyTorch SDPA"}


@dataclass(frozen=True)
class Baseline:
    """A source, `reference`, `self` or `sdpa`, and times that replace it, by B, N, S, D."""

    source: str = REFERENCE
    # The key () stands for every shape.
    times_us: Mapping[tuple[int, ...], float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "dense" if self.times_us else BASELINE_SOURCES[self.source]

    @property
    def advice(self) -> str:
        what = {REFERENCE: "a reference latency", "self": "a latency of its own"}
        return (
            f"it needs {what.get(self.source, 'a time of ' + self.source)} at sparsity 0 "
            "(above 0, a reference is timed with a mask); use --latency for the times themselves, "
            "or give the dense time with --baseline [B,N,S,D=]MICROSECONDS"
        )


class Problem(NamedTuple):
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

    @property
    def names(self) -> tuple[str, str]:
        shape = ",".join(map(str, self.bnsd))
        return f"BNSD=({shape})", f"block_shape=({self.block_q},{self.block_kv})"


@dataclass(frozen=True)
class Curve:
    """`times` and `results` go by sparsity."""

    problem: Problem
    implementation: str
    file: str
    run: int
    results: Mapping[float, Result]
    times: Mapping[float, Estimate]
    dense: Estimate | None

    @property
    def frame(self) -> str:
        frames = dict.fromkeys(str(r.case.get("frame", "-")) for r in self.results.values())
        return " ".join(text for text in frames if text != "-") or "-"


def curves_of(
    runs: Sequence[Run],
    baseline: Baseline | None,
    diagnostics: Diagnostics,
    aggregate: str | None = None,
) -> list[Curve]:
    """Lines of speedups; without a baseline, of latencies. What is left out gets a warning."""
    lines = [
        Curve(problem, name, run.name, number, own, _times(own), _dense(part, name, baseline))
        for run in runs
        for problem, number, part in _parts(_of_fastest_kernels(_attention(run, diagnostics)))
        for name, same in grouped(part, lambda result: result.implementation).items()
        if name not in DENSE_IMPLEMENTATIONS
        for own in [{float(result.case["sparsity"]): result for result in same}]
    ]
    if not (curves := [curve for curve in lines if curve.times and (curve.dense or not baseline)]):
        cause = "no row is of attention with a sparsity column"
        cause = "no row has a usable time" if lines else cause
        if baseline and any(curve.times for curve in lines):
            cause = f"no line has a dense baseline: {baseline.advice}"
        place = Location(runs[0].name) if len(runs) == 1 else None
        raise ToolError([*diagnostics.found, *ToolError(cause, place).diagnostics])
    for curve in lines:
        if curve.implementation == OURS and not (curve.times and (curve.dense or not baseline)):
            cause = baseline.advice if baseline and curve.times else "no row has a time"
            place = next(iter(curve.results.values())).location
            diagnostics.warning(f"skipped {', '.join(curve.problem.names)}: {cause}", place)
    if baseline:
        _check_given_times(baseline, curves, diagnostics)
    if aggregate:
        curves = _aggregated(curves, AGGREGATES[aggregate])
    return sorted(curves, key=lambda curve: (curve.problem, curve.implementation != OURS))


def _attention(run: Run, diagnostics: Diagnostics) -> Iterable[Result]:
    for result in (r for r in run.results if r.operation == "attention" and not r.tool):
        if result.case["sparsity"] != 1:
            yield result
        else:
            message = "left out: sparsity 1 keeps no block, so it is a placeholder"
            advice = "if this is a dense run, give its time with --baseline"
            diagnostics.warning(f"{message}; {advice}", result.location)


def _of_fastest_kernels(results: Iterable[Result]) -> list[Result]:
    """Several kernels on one case are no repeated runs of it."""
    keyed = [((r.implementation, frozenset(r.settings.items())), r) for r in results]
    slowest_first = sorted(keyed, key=lambda pair: -(pair[1].median_us or math.inf))
    fastest = {case: result.kernel for case, result in slowest_first}
    return [result for case, result in keyed if result.kernel == fastest[case]]


def _problem(result: Result) -> Problem:
    settings = dict(result.settings)
    kv, q, s_q, h, b, d, s_kv = (int(settings.pop(name)) for name in Problem._fields[:-1])
    usual = {"kv_heads": h, "causal": False}
    texts = (
        (name, str(value))
        for name, value in settings.items()
        if name not in ("sparsity", "frame") and value != usual.get(name)
    )
    return Problem(kv, q, s_q, h, b, d, s_kv, tuple(sorted(texts)))


def with_run_numbers(run: Run) -> Run:
    """Where a log of attention repeats a problem, each case says which run it is of."""
    parts = list(_parts(run.results))
    numbered = [replace(r, case={**r.case, "run": n}) for _, n, part in parts for r in part]
    return replace(run, results=numbered) if any(n > 1 for _, n, _ in parts) else run


def _parts(results: Iterable[Result]) -> Iterator[tuple[Problem, int, list[Result]]]:
    """Splits each problem's results into numbered runs, in none of which a point comes twice."""
    for problem, own in grouped(results, _problem).items():
        runs: list[dict[object, Result]] = []
        for table in grouped(own, lambda result: result.table).values():
            parts = _split_table(table)
            # A sweep may go on under a second header.
            if runs and runs[-1].keys().isdisjoint(parts[0]):
                runs[-1] |= parts.pop(0)
            runs += parts
        yield from ((problem, number, list(run.values())) for number, run in enumerate(runs, 1))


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


def _times(results: Mapping[float, Result]) -> dict[float, Estimate]:
    return {at: time for at in sorted(results) if (time := estimate([results[at]]))}


def _dense(run: Sequence[Result], own_name: str, baseline: Baseline | None) -> Estimate | None:
    if baseline is None:
        return None
    if given := baseline.times_us.get(_problem(run[0]).bnsd) or baseline.times_us.get(()):
        return of_samples([given])
    source = baseline.source
    names = {REFERENCE: (REFERENCE, DENSE), "self": (own_name,)}.get(source, (source,))
    times = (estimate([r]) for r in run if r.implementation in names and not r.case["sparsity"])
    return next(filter(None, times), None)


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


def _aggregated(curves: Sequence[Curve], combine: Callable[[list[float]], float]) -> list[Curve]:
    """Runs with different frames are different experiments, and stay apart."""

    def merged(runs: Sequence[Estimate]) -> Estimate:
        values = [run.value for run in runs]
        return replace(of_samples(values), value=combine(values)) if runs[1:] else runs[0]

    found = []
    numbers: Counter[object] = Counter()
    for key, runs in grouped(curves, lambda c: (c.problem, c.implementation, c.frame)).items():
        numbers[key[:2]] += 1
        results = {at: run.results[at] for run in reversed(runs) for at in run.times}
        times = {at: merged([r.times[at] for r in runs if at in r.times]) for at in sorted(results)}
        dense = merged([run.dense for run in runs if run.dense]) if runs[0].dense else None
        found.append(Curve(*key[:2], "", numbers[key[:2]], results, times, dense))
    return found
