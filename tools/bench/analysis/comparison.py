"""Pairs the cases of two runs, and decides which became slower."""

import enum
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...common.results import Result, Run, Status, Value, describe
from .rank_test import probability_of_larger

# With fewer, a single disturbed sample can hide any slowdown from the rank test.
MIN_SAMPLES = 5


class Verdict(enum.Enum):
    SLOWER = "slower"
    BROKEN = "broken"
    SAME = "same"
    FASTER = "faster"
    NOISY = "noisy"
    ADDED = "added"
    REMOVED = "removed"
    FIXED = "fixed"
    UNTIMED = "untimed"


@dataclass(frozen=True)
class Criteria:
    threshold: float
    alpha: float


@dataclass(frozen=True)
class Comparison:
    result: Result
    kernel: str
    verdict: Verdict
    old_us: float | None = None
    new_us: float | None = None
    p_value: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.new_us / self.old_us if self.old_us and self.new_us else None

    @property
    def is_regression(self) -> bool:
        """A peer that slows down says something about the machine, not about our change."""
        return self.result.is_ours and self.verdict in (Verdict.SLOWER, Verdict.BROKEN)

    def row(self) -> dict[str, object]:
        return {
            "operation": self.result.operation,
            "case": describe(self.result.case),
            "implementation": self.result.implementation,
            "old_us": self.old_us,
            "new_us": self.new_us,
            "ratio": self.ratio,
            "p_value": self.p_value,
            "verdict": self.verdict.value,
            "regression": self.is_regression,
            "kernel": self.kernel or None,
        }


_Kernels = dict[str, list[Result]]


def compare_runs(old: Run, new: Run, criteria: Criteria) -> list[Comparison]:
    """Results that repeat a case within a run are repetitions of it."""
    ignored = _one_sided_settings(old.results, new.results)
    before, after = _by_case(old.results, ignored), _by_case(new.results, ignored)
    return [
        _judge(was, now, criteria)
        for key in {**before, **after}
        for was, now in _pairs(before.get(key, {}), after.get(key, {}))
    ]


def summary(ours: Sequence[Comparison], criteria: Criteria) -> list[str]:
    ratios = [comparison.ratio for comparison in ours if comparison.ratio]
    verdicts = Counter(comparison.verdict for comparison in ours)
    lines = []
    if untested := sum(bool(c.ratio) and c.p_value is None for c in ours):
        lines.append(
            f"note: {untested} of {len(ratios)} cases have too few repetitions for the rank test "
            f"(at least {MIN_SAMPLES} a side); judged by the {criteria.threshold * 100:g}% "
            "threshold alone"
        )
    if verdicts[Verdict.NOISY]:
        lines.append(
            "warning: noisy cases passed the threshold but not the rank test; take more samples"
        )
    if removed := verdicts[Verdict.REMOVED]:
        lines.append(f"warning: {removed} cases are missing from the new file")
    counts = sorted((verdict.value, count) for verdict, count in verdicts.items())
    total = ", ".join(f"{count} {name}" for name, count in counts)
    if ratios:
        total += f"; geometric mean of new / old: {statistics.geometric_mean(ratios):.3f}"
    return [*lines, total]


def _settings(result: Result) -> dict[str, Value]:
    return {**result.case, **({"backend": result.backend} if result.backend else {})}


def _key(result: Result, ignored: set[tuple[str, str]]) -> object:
    kept = (
        item for item in _settings(result).items() if (result.operation, item[0]) not in ignored
    )
    return result.operation, result.implementation, frozenset(kept)


def _one_sided_settings(old: Sequence[Result], new: Sequence[Result]) -> set[tuple[str, str]]:
    """What only one file's format records, unless that file needs it to tell its cases apart."""
    names = [{(r.operation, name) for r in side for name in _settings(r)} for side in (old, new)]
    shared_operations = {r.operation for r in old} & {r.operation for r in new}
    ignored: set[tuple[str, str]] = set()

    def count(without: set[tuple[str, str]]) -> list[int]:
        return [len({_key(result, without) for result in side}) for side in (old, new)]

    for name in sorted(names[0] ^ names[1])[:16]:
        if name[0] in shared_operations and count({*ignored, name}) == count(ignored):
            ignored.add(name)
    return ignored


def _by_case(results: Sequence[Result], ignored: set[tuple[str, str]]) -> dict[object, _Kernels]:
    cases: dict[object, _Kernels] = defaultdict(lambda: defaultdict(list))
    for result in results:
        cases[_key(result, ignored)][result.kernel].append(result)
    return cases


def _pairs(old: _Kernels, new: _Kernels) -> Iterator[tuple[list[Result], list[Result]]]:
    # The library may choose another kernel for a case; it is still the same case.
    if len(old) == len(new) == 1:
        yield next(iter(old.values())), next(iter(new.values()))
    else:
        yield from ((old.get(name, []), new.get(name, [])) for name in {**old, **new})


def _judge(old: Sequence[Result], new: Sequence[Result], criteria: Criteria) -> Comparison:
    before, after = (
        [sample for r in side if r.status is Status.PASSED for sample in r.samples_us]
        for side in (old, new)
    )
    old_us, new_us = (statistics.median(side) if side else None for side in (before, after))
    kernel = " -> ".join(dict.fromkeys(r.kernel for r in (*old[:1], *new[:1]) if r.kernel))
    p_value = None
    if any(result.is_wrong for result in new) or (new and before and not after):
        verdict = Verdict.BROKEN
    elif not old or not new:
        verdict = Verdict.ADDED if new else Verdict.REMOVED
    elif old_us is None or new_us is None:
        verdict = Verdict.FIXED if after else Verdict.UNTIMED
    else:
        slower = new_us > old_us
        if _testable(len(before), len(after), criteria.alpha):
            low, high = (before, after) if slower else (after, before)
            p_value = probability_of_larger(low, high)
        if max(new_us / old_us, old_us / new_us) <= 1 + criteria.threshold:
            verdict = Verdict.SAME
        elif p_value is not None and p_value >= criteria.alpha:
            verdict = Verdict.NOISY
        else:
            verdict = Verdict.SLOWER if slower else Verdict.FASTER
    return Comparison((new or old)[0], kernel, verdict, old_us, new_us, p_value)


def _testable(old: int, new: int, alpha: float) -> bool:
    """A test that could not reach `alpha`, whatever the times, would pass every slowdown."""
    return min(old, new) >= MIN_SAMPLES and math.comb(old + new, min(old, new, 60)) > 1 / alpha
