"""What a report's numbers come to, in sentences."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ...common.grouping import grouped
from .baselines import DENSE_IMPLEMENTATIONS
from .entries import (
    IMPLEMENTATION,
    KERNEL,
    NAME,
    ONE_THREAD,
    Entry,
    Measure,
    fastest_kernels,
    label_of,
    varying,
)
from .estimates import Ratio, cost_ratio
from .limits import amount
from .notation import count, factor, plus_minus, quantity

_MOST_SENTENCES = 6
WIDE_SPREAD = 0.1


def of_entries(entries: Sequence[Entry]) -> list[str]:
    if not entries:
        return ["No case has a time."]
    rivals = dict.fromkeys(rival for entry in entries for rival in entry.rivals)
    found = [
        line
        for rival in sorted(rivals, key=ONE_THREAD.__eq__)
        for line in _standings(entries, rival)
    ]
    found = found or [_winners(entries) or _extremes(entries)]
    if shares := [x for e in entries if (x := amount(e.result.details.get("share_of_limit")))]:
        reach = " to ".join(dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares))))
        found.append(f"Throughput is {reach} of the machine's peak.")
    return found


def _standings(entries: Sequence[Entry], rival: str) -> list[str]:
    """Each case counts by its fastest kernel, and each thread count apart."""
    changing = varying(entries)
    names = [name for name in changing if name in (NAME, IMPLEMENTATION)]
    apart = ["threads"] if "threads" in changing else []
    unnamed = "The rest" if any(entry.is_baseline for entry in entries) else "Ours"
    entries = fastest_kernels([entry for entry in entries if rival in entry.rivals])
    most_sparse = max(amount(entry.fields.get("sparsity")) for entry in entries)
    if most_sparse and rival in DENSE_IMPLEMENTATIONS:
        apart.append("sparsity")
        entries = [entry for entry in entries if entry.fields.get("sparsity") in (0, most_sparse)]
    speedups = defaultdict(list)
    for entry in entries:
        words = label_of(entry, names) or unnamed, label_of(entry, apart)
        speedups[" at ".join(filter(None, words))].append(entry.speedups[rival])
    order = list(speedups)
    if names:
        order.sort(key=lambda who: -statistics.geometric_mean(r.value for r in speedups[who]))
        order = order if len(order) <= _MOST_SENTENCES else [*order[:3], *order[-3:]]
    return [_standing(who, rival, speedups[who]) for who in order]


def _standing(who: str, other: str, ratios: Sequence[Ratio]) -> str:
    """How `who` fares, from its speedups over `other`."""
    if len(ratios) == 1:
        doubt = ", which is within the noise" * ratios[0].is_within_noise
        return f"{who} is {_speed(ratios[0])} {other}{doubt}."
    spread = None
    if len(spreads := [r.spread for r in ratios if r.spread is not None]) == len(ratios):
        # Independent errors partly cancel in a mean. That of a shared baseline does not.
        shared = other in DENSE_IMPLEMENTATIONS
        spread = (sum(spreads) if shared else math.hypot(*spreads)) / len(spreads)
    mean = Ratio(statistics.geometric_mean(ratio.value for ratio in ratios), spread)
    tally = Counter(map(_outcome, ratios))
    outcomes = ("faster", "slower", "within noise", "equal")
    counts = ", ".join(f"{name} in {tally[name]:,}" for name in outcomes if tally[name])
    cases = count(len(ratios), "case")
    return f"{who} is {_speed(mean)} {other} (geometric mean of {cases}): {counts}."


def _speed(ratio: Ratio) -> str:
    return " ".join(filter(None, (factor(ratio), plus_minus(ratio.spread), "as fast as")))


def _outcome(ratio: Ratio) -> str:
    if ratio.is_within_noise:
        return "within noise"
    return "equal" if ratio.value == 1 else "faster" if ratio.value > 1 else "slower"


def _extremes(entries: Sequence[Entry]) -> str:
    low, high = (pick(entries, key=lambda entry: entry.estimate.value) for pick in (min, max))
    if low is high:
        return f"All are {quantity(low.estimate)}." if entries[1:] else f"{_named(low, entries)}."
    return f"From {_named(low, entries)} to {_named(high, entries)}."


def _named(entry: Entry, entries: Sequence[Entry]) -> str:
    text = f"{quantity(entry.estimate)} {plus_minus(entry.estimate.spread)}".strip()
    if entry.result.operations and (rate := entry.measured(Measure.THROUGHPUT)):
        text += f", {quantity(rate)}"
    label = label_of(entry, varying(entries))
    return f"{text} ({label})" if label else text


def _winners(entries: Sequence[Entry]) -> str:
    field = next((name for name in (IMPLEMENTATION, KERNEL) if name in varying(entries)), None)
    if not field or entries[0].estimate.more_is_better is None:
        return ""
    rivals = grouped(entries, lambda entry: (entry.result.operation, entry.result.case_name))
    wins: Counter[str] = Counter()
    contests = [sorted(each, key=lambda e: e.cost) for each in rivals.values() if len(each) > 1]
    for first, *rest in contests:
        second = next((e for e in rest if e.fields[field] != first.fields[field]), None)
        lead = cost_ratio(second.estimate, first.estimate) if second else None
        tie = lead is not None and (lead.value == 1 or lead.is_within_noise)
        wins["" if tie else str(first.fields[field])] += 1
    ties = wins.pop("", 0)
    parts = [f"{who} in {times:,}" for who, times in wins.most_common(3)]
    parts += [f"others in {sum(n for _, n in wins.most_common()[3:]):,}"] * (len(wins) > 3)
    parts += [f"a tie in {ties:,}"] * bool(ties)
    return f"The best in {count(len(contests), 'case')}: {', '.join(parts)}." if contests else ""


def of_excess(shares: Iterable[Any]) -> list[str]:
    if not (above := sum(round(share, 2) > 1 for share in filter(amount, shares))):
        return []
    cause = "the data fit in a cache, or the peak is too low"
    return [f"{count(above, 'measurement')} passed 100% of the peak: {cause}."]


def of_noise(spreads: Sequence[float | None]) -> list[str]:
    """Why the numbers may mislead."""
    found, total = [], count(len(spreads), "measurement")
    if unknown := spreads.count(None):
        found.append(
            f"{unknown:,} of {total} come without repetitions or a stated noise, "
            "so a small difference in them may be chance."
        )
    if wide := sum(spread > WIDE_SPREAD for spread in spreads if spread):
        found.append(f"{wide:,} of {total} have a spread above {WIDE_SPREAD:.0%}.")
    return found
