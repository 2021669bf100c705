"""The usual panels of one of our own operations, whose cases need no axis."""

from collections.abc import Sequence

from ...common.diagnostics import Diagnostics, ToolError
from ...common.grouping import grouped
from ...common.results import OURS, Run, describe
from .entries import FILE, IMPLEMENTATION, Entry, View, entries_of, fastest_kernels
from .limits import amount
from .notation import operation_name
from .panels import Panel, Point
from .units import MEMORY


def case_panels(runs: Sequence[Run], operation: str) -> list[Panel]:
    """Bars of each implementation's fastest kernel: GFLOP/s, or times if no case has a count."""
    entries = entries_of(runs, View(), Diagnostics())
    entries = fastest_kernels([entry for entry in entries if entry.result.operation == operation])
    if not entries:
        raise ToolError("no row has a time")
    if all(amount(entry.result.details.get("perplexity")) for entry in entries):
        return _prefill_panels(entries)
    counted = [entry for entry in entries if entry.result.operations]
    who = [IMPLEMENTATION, FILE][: len(runs)]
    ours_first = sorted(counted or entries, key=lambda entry: entry.result.implementation != OURS)
    rivals = grouped(ours_first, lambda entry: ", ".join(str(entry.fields[key]) for key in who))
    title = f"{operation_name(operation)} {'throughput' if counted else 'latency'} by case"
    y_label = "GFLOP/s at the median time" if counted else "median time (µs)"
    return [Panel(title, "", y_label, {name: list(map(_bar, own)) for name, own in rivals.items()})]


def _bar(entry: Entry) -> Point:
    result, time = entry.result, entry.estimate
    share = amount(result.details.get("share_of_limit"))
    limit = "memory speed" if result.details.get("limit") == MEMORY else "peak"
    value = result.operations / time.value / 1e3 or time.value
    return Point(result.case_name, value, time.spread, f"{share:.0%} of {limit}" if share else "")


def _prefill_panels(entries: Sequence[Entry]) -> list[Panel]:
    """What a model's sparse prefill saves, and what it costs."""
    times: dict[str, list[Point]] = {}
    perplexities: dict[str, list[Point]] = {}
    for entry in sorted(entries, key=lambda e: amount(e.result.details.get("achieved_sparsity"))):
        case, details, time = dict(entry.result.case), entry.result.details, entry.estimate
        x, note = amount(details.get("achieved_sparsity")), str(case.pop("top_p", "dense"))
        times.setdefault(describe(case), []).append(Point(x, time.value / 1e6, time.spread, note))
        perplexity = Point(x, details["perplexity"], note=note)
        perplexities.setdefault(describe(case), []).append(perplexity)
    x_label = "sparsity (share of the causal blocks dropped)"
    return [
        Panel("Sparse prefill, labelled with top_p", x_label, "time to the first token (s)", times),
        Panel("", x_label, "perplexity", perplexities, is_from_zero=False),
    ]
