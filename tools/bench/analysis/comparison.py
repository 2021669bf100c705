"""Pairs the cases of two runs, and decides which became slower."""

import bisect
import enum
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...common.diagnostics import ToolError
from ...common.grouping import grouped
from ...common.results import OURS, Result, Run, Value
from .estimates import MIN_SAMPLES, Estimate, Ratio, cost_ratio, estimate, like_with_like, quartiles
from .rank_test import probability_of_larger


class Verdict(enum.Enum):
    """From the worst news to the best."""

    BROKEN = "broken"
    SLOWER = "slower"
    # The scatter, or a lack of digits, neither confirms a slowdown nor rules one out.
    UNJUDGED = "not judged"
    REMOVED = "removed"
    NOISY = "noisy"
    SAME = "same"
    FASTER = "faster"
    FIXED = "fixed"
    ADDED = "added"
    UNTIMED = "untimed"


class Evidence(enum.Enum):
    """What told a change from noise."""

    SAMPLES = "samples"
    STATED_NOISE = "stated noise"
    # For too few samples to rank. Our own formats go by the threshold, as they always have.
    RANGES = "ranges"
    FEW_SAMPLES = "few samples"
    NONE = "none"
    RUNS = "runs"
    FEW_RUNS = "few runs"


class Allowance(enum.Enum):
    """What the gate did not judge, and is told to pass."""

    REMOVED = "removed"
    NOISY = "noisy"
    OTHER_MACHINE = "other-machine"


_PASSED_BY = {Verdict.REMOVED: Allowance.REMOVED, Verdict.UNJUDGED: Allowance.NOISY}


@dataclass(frozen=True)
class Criteria:
    threshold: float = 0.1
    alpha: float = 0.05
    allow: tuple[Allowance, ...] = ()


@dataclass(frozen=True)
class Onset:
    """The first run of a slowdown."""

    place: int
    commit: str
    is_drift: bool

    def __str__(self) -> str:
        short = re.sub("(?<=^[0-9a-f]{12})[0-9a-f]{28}", "", self.commit)
        return f"{'drift since' if self.is_drift else 'step at'} {short}"


@dataclass(frozen=True, slots=True)
class Comparison:
    result: Result
    kernel: str
    verdict: Verdict
    # A peer that slows down says something about the machine, not about our change.
    counts: bool
    old: Estimate | None = None
    new: Estimate | None = None
    ratio: Ratio | None = None
    p_value: float | None = None
    evidence: Evidence | None = None
    # With a history: the case in each run that timed it, by the run's place.
    course: Mapping[int, Estimate] = field(default_factory=dict)
    onset: Onset | None = None

    @property
    def is_regression(self) -> bool:
        return self.counts and self.verdict in (Verdict.SLOWER, Verdict.BROKEN)

    def fails(self, criteria: Criteria) -> bool:
        """Only a case that was judged passes, or one that the old file did not time."""
        if allowance := _PASSED_BY.get(self.verdict):
            return self.counts and allowance not in criteria.allow
        return self.is_regression

    @property
    def is_within_noise(self) -> bool:
        unchanged = self.verdict is Verdict.SAME and self.ratio and self.ratio.is_within_noise
        return bool(unchanged) or self.verdict in (Verdict.NOISY, Verdict.UNJUDGED)

    @property
    def name(self) -> str:
        result = self.result
        who = result.implementation if result.implementation != OURS else ""
        operation = "" if result.tool else result.operation
        case = f"{operation} {result.case_name}".strip()
        return ", ".join(filter(None, (case, who, self.kernel)))

    def row(self) -> dict[str, object]:
        old, new = self.old, self.new
        unit = side.unit if (side := new or old) else None
        return {
            "operation": self.result.operation,
            "case": self.result.case_name,
            "implementation": self.result.implementation or None,
            "old_us": old.value if old and unit is None else None,
            "new_us": new.value if new and unit is None else None,
            "ratio": self.ratio and self.ratio.value,
            "p_value": self.p_value,
            "verdict": "noisy" if self.verdict is Verdict.UNJUDGED else self.verdict.value,
            "regression": self.is_regression,
            "kernel": self.kernel or None,
            "backend": self.result.backend or None,
            "old": old and old.value,
            "new": new and new.value,
            "unit": "us" if unit is None else unit or None,
            "old_spread": old and old.spread,
            "new_spread": new and new.spread,
            "ratio_spread": self.ratio and self.ratio.spread,
            "evidence": self.evidence and self.evidence.value,
            "reason": self.result.reason or None,
            "runs": len(self.course) or None,
            "began": self.onset and self.onset.commit,
            "change": self.onset and ("drift" if self.onset.is_drift else "step"),
        }


_Kernels = dict[str, list[Result]]


def compare_runs(old: Run, new: Run, criteria: Criteria) -> list[Comparison]:
    return [judge(was, now, criteria) for was, now in pairs_of(old, new)]


def pairs_of(old: Run, new: Run) -> Iterator[tuple[list[Result], list[Result]]]:
    """Each case's results in both. Those that repeat a case within a run are repetitions of it."""
    ignored = set() if old.tool or new.tool else _one_sided_settings(old.results, new.results)
    before, after = _by_case(old.results, ignored), _by_case(new.results, ignored)
    for key in {**before, **after}:
        was, now = before.get(key, {}), after.get(key, {})
        # Our library may choose another kernel for a case; it is still the same case.
        if len(was) == len(now) == 1 and not new.tool:
            yield next(iter(was.values())), next(iter(now.values()))
        else:
            yield from ((was.get(name, []), now.get(name, [])) for name in {**was, **now})


def mismatch(old: Run, new: Run) -> str:
    """Why two runs have no timed case in common."""
    for run in (old, new):
        if not any(result.is_ours and estimate([result]) for result in run.results):
            return f"{run.name} has none"
    if old.tool != new.tool:
        return "they are from {} and {}".format(*(run.tool or "Kernelworks" for run in (old, new)))

    def fields(result: Result) -> dict[str, Value]:
        who = {"operation": result.operation, "implementation": result.implementation}
        return {**who, **result.settings}

    first = next(result for result in old.results if result.is_ours and estimate([result]))
    was = fields(first)
    closest = max(new.results, key=lambda result: len(fields(result).items() & was.items()))
    now = fields(closest)
    changes = [
        f"{name} was {was.get(name, 'not given')} and is {now.get(name, 'not given')}"
        for name in {**was, **now}
        if was.get(name) != now.get(name)
    ]
    if not changes and first.label != closest.label:
        changes = [f"the name is '{closest.label}'"]
    if not changes:
        changes = [f"the kernel is '{closest.kernel}'" if estimate([closest]) else "it has no time"]
    return f"in the case nearest to '{first.case_name}', {', '.join(changes)}"


def _key(result: Result, ignored: set[tuple[str, str]]) -> object:
    if result.tool:
        return result.tool, result.implementation, result.key or result.label
    kept = (item for item in result.settings.items() if (result.operation, item[0]) not in ignored)
    return result.operation, result.implementation, frozenset(kept)


def _one_sided_settings(old: Sequence[Result], new: Sequence[Result]) -> set[tuple[str, str]]:
    """What only one file's format records, unless that file needs it to tell its cases apart."""
    names = [{(r.operation, name) for r in side for name in r.settings} for side in (old, new)]
    shared_operations = {r.operation for r in old} & {r.operation for r in new}
    ignored: set[tuple[str, str]] = set()

    def count(without: set[tuple[str, str]]) -> list[int]:
        return [len({_key(result, without) for result in side}) for side in (old, new)]

    for name in sorted(names[0] ^ names[1])[:16]:
        if name[0] in shared_operations and count({*ignored, name}) == count(ignored):
            ignored.add(name)
    return ignored


def _by_case(results: Sequence[Result], ignored: set[tuple[str, str]]) -> dict[object, _Kernels]:
    cases = grouped(results, lambda result: _key(result, ignored))
    return {key: grouped(same, lambda result: result.kernel) for key, same in cases.items()}


def judge(old: Sequence[Result], new: Sequence[Result], criteria: Criteria) -> Comparison:
    before, after = estimate(old), estimate(new)
    kernel = " -> ".join(dict.fromkeys(r.kernel for r in (*old[:1], *new[:1]) if r.kernel))
    lapses = [result for result in new if not result.is_timed]
    result = next((result for result in lapses if result.is_wrong), (lapses or new or old)[0])
    # The new file alone cannot make a peer of what the old one called the team's own.
    counts = result.is_ours or any(each.is_peer is False for each in old)
    was_steady = all(each.is_timed for each in old)
    if result.may_be_a_skip and new and old and not before:
        verdict = Verdict.UNTIMED
    elif (new and result.is_wrong) or (lapses and before and (not after or was_steady)):
        verdict = Verdict.BROKEN
    elif not old:
        verdict = Verdict.ADDED
    elif before is None:
        verdict = Verdict.FIXED if after else Verdict.UNTIMED
    elif after is None:
        verdict = Verdict.REMOVED
    else:
        _check_units(before, after, result)
        before, after = like_with_like(before, after)
        evidence, p_value = _test(before, after, criteria.alpha)
        if result.tool and evidence is Evidence.FEW_SAMPLES and before.samples and after.samples:
            evidence = Evidence.RANGES if min(before.count, after.count) > 1 else evidence
        verdict = _verdict(before, after, evidence, p_value, criteria)
        test = cost_ratio(after, before), p_value, evidence
        return Comparison(result, kernel, verdict, counts, before, after, *test)
    return Comparison(result, kernel, verdict, counts, before, after)


def _check_units(old: Estimate, new: Estimate, result: Result) -> None:
    if old.unit != new.unit and str(old.unit).casefold() != str(new.unit).casefold():
        was, now = (
            "a time" if unit is None else f"in {unit}" if unit else "in no stated unit (see --unit)"
            for unit in (old.unit, new.unit)
        )
        raise ToolError(f"{result.implementation} was {was}, and is {now}", result.location)


def _test(old: Estimate, new: Estimate, alpha: float) -> tuple[Evidence, float | None]:
    if _testable(len(old.samples), len(new.samples), alpha):
        low, high = (old, new) if new.value > old.value else (new, old)
        return Evidence.SAMPLES, probability_of_larger(low.samples, high.samples)
    if any(not side.samples and side.spread is not None for side in (old, new)):
        return Evidence.STATED_NOISE, None
    some = old.spread is not None or new.spread is not None
    return Evidence.FEW_SAMPLES if some else Evidence.NONE, None


def _verdict(
    old: Estimate, new: Estimate, evidence: Evidence, p_value: float | None, criteria: Criteria
) -> Verdict:
    ratio, limit = cost_ratio(new, old), (1 + criteria.threshold) * (1 + 1e-12)
    is_noise = (
        (p_value is not None and p_value >= criteria.alpha)
        or (evidence is Evidence.STATED_NOISE and ratio.is_within_noise)
        or (evidence is Evidence.RANGES and ratio.is_within_noise and _overlap(old, new))
    )
    if ratio.value > limit and _most_pairs_are_slower(old, new, limit):
        return Verdict.UNJUDGED if is_noise else Verdict.SLOWER
    if _could_hide_a_slowdown(old, new, ratio, limit):
        return Verdict.UNJUDGED
    if 1 / limit <= ratio.value <= limit:
        return Verdict.SAME
    return Verdict.NOISY if is_noise or ratio.value > 1 else Verdict.FASTER


def _most_pairs_are_slower(old: Estimate, new: Estimate, limit: float) -> bool:
    """Of all pairs of an old and a new sample. This sways less than the medians of a few do."""
    low, high = (new.samples, old.samples) if new.more_is_better else (old.samples, new.samples)
    slower = sum(bisect.bisect_left(low, sample / limit) for sample in high)
    return 2 * slower >= len(low) * len(high) or old.is_mean or new.is_mean


def _could_hide_a_slowdown(old: Estimate, new: Estimate, ratio: Ratio, limit: float) -> bool:
    """Whether the ratio is less sure than the threshold is wide, or the slow samples got slower."""
    # A measurement does not differ from itself, however it scatters.
    scatter = () if old == new else (old.standard_error, new.standard_error)
    error = math.hypot(old.rounding, new.rounding, *scatter)
    if error > limit - 1 and ratio.value * (1 + 2 * error) > limit:
        return True
    if min(len(old.samples), len(new.samples)) < MIN_SAMPLES:
        return False
    # A median hides half of the samples. Twice the threshold on those puts the mean past it.
    was, now = (quartiles(side.samples)[0 if new.more_is_better else 2] for side in (old, new))
    return (was / now if new.more_is_better else now / was) > 2 * limit - 1


def _overlap(one: Estimate, other: Estimate) -> bool:
    return one.samples[0] <= other.samples[-1] and other.samples[0] <= one.samples[-1]


def _testable(old: int, new: int, alpha: float) -> bool:
    """A test that could not reach `alpha`, whatever the times, would pass every slowdown."""
    return min(old, new) >= MIN_SAMPLES and math.comb(old + new, min(old, new, 60)) > 1 / alpha
