"""What a report's numbers come to, in sentences."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ...common.grouping import grouped
from ...common.results import Result, describe
from .baselines import DENSE_IMPLEMENTATIONS
from .entries import IMPLEMENTATION, KERNEL, NAME, Entry, fastest_kernels, label_of, varying
from .estimates import Ratio, cost_ratio
from .limits import amount
from .notation import count, factor, number, plus_minus, quantity
from .tables import Row, peers_of, ratio_in

_MOST_SENTENCES = 6
WIDE_SPREAD = 0.1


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


def of_our_rows(rows: Sequence[Row], results: Sequence[Result]) -> list[str]:
    """Each case counts by its fastest kernel, and each thread count apart."""
    timed = (pair for pair in zip(rows, results, strict=True) if pair[0]["median_us"])
    cases = grouped(timed, lambda pair: (pair[1].backend, describe(pair[1].case)))
    rows = [min(same, key=lambda pair: pair[0]["median_us"])[0] for same in cases.values()]
    if not rows:
        return ["No case has a time."]
    threads = list(dict.fromkeys(row.get("threads") for row in rows))
    most_sparse = max(amount(row.get("sparsity")) for row in rows)
    ratios = defaultdict(list)
    for peer in peers_of(rows):
        for row in rows:
            setting = [f"on {row.get('threads')} thread(s)"] if len(threads) > 1 else []
            if most_sparse and peer in DENSE_IMPLEMENTATIONS:
                if row.get("sparsity") not in (0, most_sparse):
                    continue
                setting.append(f"at sparsity {row['sparsity']:g}")
            if ratio := ratio_in(row, f"vs_{peer}"):
                ratios[" ".join(["Ours", *setting]), peer].append(ratio)
    found = [_standing(who, peer, each) for (who, peer), each in ratios.items()]
    found += of_shares(row.get("share_of_limit") for row in rows)
    return found or [f"{count(len(rows), 'case')} timed, with nothing to compare them to."]


def of_shares(values: Iterable[Any]) -> list[str]:
    if not (shares := list(filter(amount, values))):
        return []
    reach = " to ".join(dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares))))
    return [f"Throughput is {reach} of the machine's peak."]


def of_excess(shares: Iterable[Any]) -> list[str]:
    if not (above := sum(round(share, 2) > 1 for share in filter(amount, shares))):
        return []
    cause = "the data fit in a cache, or the peak is too low"
    return [f"{count(above, 'measurement')} passed 100% of the peak: {cause}."]


def of_entries(entries: Sequence[Entry], baseline: str | None) -> list[str]:
    names = [name for name in varying(entries) if name in (NAME, IMPLEMENTATION)]
    speedups = defaultdict(list)
    for entry in fastest_kernels([entry for entry in entries if entry.speedup]):
        assert entry.speedup
        speedups[label_of(entry, names) or "The rest"].append(entry.speedup)
    if speedups:
        mean = statistics.geometric_mean
        ranked = sorted(speedups.items(), key=lambda pair: -mean(r.value for r in pair[1]))
        shown = ranked if len(ranked) <= _MOST_SENTENCES else [*ranked[:3], *ranked[-3:]]
        return [_standing(who, str(baseline), ratios) for who, ratios in shown]
    ranked_by = [name for name in (IMPLEMENTATION, KERNEL) if name in varying(entries)]
    can_rank = ranked_by and entries[0].estimate.more_is_better is not None
    if can_rank and (winners := _winners(entries, ranked_by[0])):
        return [winners]
    low, high = (pick(entries, key=lambda entry: entry.estimate.value) for pick in (min, max))
    if low is high:
        return [f"All are {quantity(low.estimate)}." if entries[1:] else f"{_named(low, entries)}."]
    return [f"From {_named(low, entries)} to {_named(high, entries)}."]


def _named(entry: Entry, entries: Sequence[Entry]) -> str:
    text = f"{quantity(entry.estimate)} {plus_minus(entry.estimate.spread)}".strip()
    if entry.result.operations and (rate := entry.throughput):
        text += f", {number(rate[0])} {rate[1]}"
    label = label_of(entry, varying(entries))
    return f"{text} ({label})" if label else text


def _winners(entries: Sequence[Entry], field: str) -> str:
    rivals = grouped(entries, lambda entry: (entry.result.operation, entry.result.label))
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
