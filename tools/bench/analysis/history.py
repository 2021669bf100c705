"""Judges new runs against many earlier ones, by the noise between runs and not within them."""

import contextlib
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...common.diagnostics import Diagnostics, ToolError
from ...common.results import Result, Run, joined
from .changes import Change, Noise, Past, change_of, noises, onset
from .comparison import Comparison, Criteria, Evidence, Onset, Verdict, judge, pairs_of
from .entries import Measure, View, entries_of
from .estimates import Estimate, Ratio, estimate

# A rounded time can repeat exactly.
_LEAST_NOISE = 1e-4


def latest(history: Sequence[Run]) -> Run:
    """The last commit's runs. A case that was gone before them is not missed any more."""
    commit = history[-1].machine.get("commit")
    same = [run for run in history if commit and run.machine.get("commit") == commit]
    return joined(same or history[-1:])


def compare_history(
    history: Sequence[Run],
    new: Sequence[Run],
    criteria: Criteria,
    baseline: str | None,
    diagnostics: Diagnostics,
) -> list[Comparison]:
    """With a `baseline`, it judges each case's speedup over that peer in the same run."""
    runs, candidate = [*history, *new], joined(new)
    # For each new case, its results in every run that timed it, by the run's place.
    timings: dict[int, dict[int, list[Result]]] = {}
    for place, run in enumerate(runs):
        for own, now in pairs_of(run, candidate):
            if now and (timed := [result for result in own if result.is_timed]):
                timings.setdefault(id(now[0]), {})[place] = timed
    speedups = _speedups(history, new, baseline) if baseline else {}
    comparisons, alone = [], []
    for was, now in pairs_of(latest(history), candidate):
        found = timings.get(id(now[0]), {}) if now else {}
        past = [results for place, results in found.items() if place < len(history)]
        comparison = judge(past[-1] if 0 < len(past) < len(found) else was, now, criteria)
        course = {at: speedups[id(own[0])] for at, own in found.items() if id(own[0]) in speedups}
        if not (course and min(course) < len(history) <= max(course)):
            course = _own_times(found)
            alone += [comparison.result] if comparison.counts and comparison.ratio else []
        comparisons.append(replace(comparison, course=course))
    if baseline and alone:
        diagnostics.warning(
            f"{len(alone)} of the cases, such as {alone[0].case_name}, have no ratio to "
            f"'{baseline}' in old and new runs; they are judged by their own times"
        )
    pasts = [_past(comparison.course, history) for comparison in comparisons]
    # Each case of ours is a chance of a false alarm, alone and with the runs before it.
    chances = 2 * max(1, sum(bool(c.counts and c.ratio) for c in comparisons))
    return [
        _judged(c, past, noise, runs, criteria, chances) if c.ratio and past.costs else c
        for c, past, noise in zip(comparisons, pasts, noises(pasts), strict=True)
    ]


def _own_times(timings: Mapping[int, Sequence[Result]]) -> dict[int, Estimate]:
    """Those in the newest one's unit."""
    found = {place: time for place, results in timings.items() if (time := estimate(results))}
    units = {place: str(time.unit).casefold() for place, time in found.items()}
    return {place: time for place, time in found.items() if units[place] == units[max(units)]}


def _speedups(history: Sequence[Run], new: Sequence[Run], baseline: str) -> dict[int, Estimate]:
    """By the identity of each case's first result. An earlier run may lack the peer."""
    view = View(baseline=baseline)
    entries = [entry for run in new for entry in entries_of([run], view, Diagnostics())]
    for run in history:
        with contextlib.suppress(ToolError):
            entries += entries_of([run], view, Diagnostics())
    unit = f"\N{MULTIPLICATION SIGN} {baseline}"
    # A disturbance of both sides widens their spreads and not their ratio, so it gets none.
    return {
        id(entry.result): replace(speedup, spread=None, unit=unit)
        for entry in entries
        if (speedup := entry.measured(Measure.SPEEDUP))
    }


def _cost(found: Estimate) -> float:
    return math.log(found.value) * (-1 if found.more_is_better else 1)


def _past(course: Mapping[int, Estimate], history: Sequence[Run]) -> Past:
    runs = {place: history[place] for place in course if place < len(history)}
    # Two runs with uncommitted changes may be of different code.
    commits = [run.name if run.commit.endswith("-dirty") else run.commit for run in runs.values()]
    return Past([_cost(course[place]) for place in runs], commits)


def _judged(
    comparison: Comparison,
    past: Past,
    noise: Noise,
    runs: Sequence[Run],
    criteria: Criteria,
    chances: int,
) -> Comparison:
    places, points = list(comparison.course), list(comparison.course.values())
    # Runs cannot agree better than their own samples and digits allow.
    least = statistics.median(math.hypot(point.standard_error, point.rounding) for point in points)
    noise = Noise(max(noise.deviation, least, _LEAST_NOISE), noise.freedom)
    series, last = list(map(_cost, points)), points[-1]
    change = change_of(past, series[len(past.costs) :], noise)
    p_value = None if change.p_value is None else min(1, change.p_value * chances)
    is_real = p_value is None or p_value < criteria.alpha
    verdict, began = _verdict(change, is_real, criteria), None
    if verdict in (Verdict.SLOWER, Verdict.UNJUDGED) and is_real and change.size > 0:
        first, is_drift = onset(series, change, noise)
        began = Onset(places[first], runs[places[first]].commit, is_drift)

    def level(cost: float, spread: float | None) -> Estimate:
        value = math.exp(-cost if last.more_is_better else cost)
        return Estimate(value, spread, (), 1, last.unit, last.more_is_better)

    return replace(
        comparison,
        verdict=verdict,
        old=level(change.level, noise.deviation if noise.freedom else None),
        new=level(change.level + change.size, None),
        ratio=Ratio(math.exp(change.size), change.error if noise.freedom else None),
        p_value=p_value,
        evidence=Evidence.FEW_RUNS if p_value is None else Evidence.RUNS,
        onset=began,
    )


def _verdict(change: Change, is_real: bool, criteria: Criteria) -> Verdict:
    size, error, limit = change.size, change.error, math.log1p(criteria.threshold) + 1e-12
    if is_real and abs(size) > limit:
        return Verdict.SLOWER if size > 0 else Verdict.FASTER
    is_on_the_edge = is_real and change.p_value is not None and size + error > limit
    if is_on_the_edge or size > 2 * max(limit, error):
        return Verdict.UNJUDGED
    # A slowdown that hides in the noise today lasts, and shows once more runs share it.
    return Verdict.NOISY if max(abs(size), error) > limit else Verdict.SAME
