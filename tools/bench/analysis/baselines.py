"""Gives each attention shape one dense baseline, however many block shapes it was timed beside."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...common.diagnostics import Diagnostics
from ...common.results import DENSE, REFERENCE, Result, Run

DENSE_IMPLEMENTATIONS = (DENSE, REFERENCE, "sdpa", "openvino", "read_once")
# What a dense implementation ignores.
PATTERN = ("sparsity", "frame", "top_p")
BLOCK = ("block_q", "block_kv")
_DRIFT = 1.1


def is_dense(result: Result) -> bool:
    return not result.tool and result.implementation in DENSE_IMPLEMENTATIONS


def is_log(run: Run) -> bool:
    """Only the rows of a text have a line."""
    return any(result.location and result.location.line for result in run.results)


def pooled(run: Run) -> Run:
    """Each timing of a dense case gets the samples of them all."""
    results = list(run.results)
    for places in _timings(results):
        samples = tuple(sample for index in places for sample in results[index].samples_us)
        for index in places:
            results[index] = replace(results[index], samples_us=samples)
    return replace(run, results=results)


def warn_of_drift(results: Sequence[Result], diagnostics: Diagnostics) -> list[str]:
    """Where a dense case's timings disagree, the machine's speed changed. Returns the warnings."""
    found = []
    for places in _timings(results):
        times = sorted(results[index].median_us or 0 for index in places)
        if times[-1] > _DRIFT * times[0]:
            first = results[places[0]]
            shape = ",".join(str(first.case.get(name)) for name in ("b", "h", "s_q", "d"))
            problem = (
                f"{first.implementation} at BNSD=({shape}) was timed {len(times)} times, from "
                f"{times[0] / 1e3:.4g} to {times[-1] / 1e3:.4g} ms, so the machine was unsteady"
            )
            diagnostics.warning(problem, first.location)
            found.append(problem)
    return found


def _timings(results: Sequence[Result]) -> list[list[int]]:
    """The places of each dense case that one run timed beside several block shapes."""
    groups = defaultdict(list)
    # A block shape that comes again starts another run, which keeps its own baseline.
    seen: Counter[object] = Counter()
    for index, result in enumerate(results):
        case = result.case
        if is_dense(result) and "block_q" in case and not case.get("sparsity") and result.median_us:
            shape = frozenset(item for item in case.items() if item[0] not in PATTERN + BLOCK)
            key = result.operation, result.implementation, result.backend, result.table, shape
            seen[block := (key, *map(case.get, BLOCK))] += 1
            groups[key, seen[block]].append(index)
    return [places for places in groups.values() if len(places) > 1]
