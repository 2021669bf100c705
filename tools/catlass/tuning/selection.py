"""Chooses few kernels from benchmark results."""

import functools
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from ...common import cutlass_csv
from ...common import results as stored
from ...common.diagnostics import Diagnostics
from ...common.results import DENSE, Result, Value, describe, first_few, with_peers
from ...common.selection import Pick
from ...common.text import TextFile, read_text
from ...common.tuner_csv import REFUSED_OR_FAILED, read_tuner_csv
from ..catalog import Catalog
from .cover import smallest_cover
from .selection_file import why_no_row

# An operation, its fields and a task.
_Contest = tuple[str, frozenset[tuple[str, Value]], str]


def read_timings(
    paths: Sequence[str], peers: Collection[str], diagnostics: Diagnostics
) -> list[Result]:
    """The results that are no peer's, from CSVs and result JSON. Raises every file's errors."""
    found: list[Result] = []
    for path in paths:
        with (own := Diagnostics()).collecting():
            found += _read(read_text(path), own)
        diagnostics.extend(first_few(own.found))
    diagnostics.raise_errors()
    ours = [result for result in with_peers([found], peers)[0] if result.is_ours]
    candidates = (result for result in ours if result.implementation != DENSE)
    for result in {(r.operation, *r.case.items(), not r.kernel): r for r in candidates}.values():
        if fault := why_no_row(result):
            diagnostics.error(f"{describe(result.case)}: {fault}", result.location)
    diagnostics.raise_errors()
    return ours


def _read(source: TextFile, diagnostics: Diagnostics) -> Iterable[Result]:
    if stored.looks_like_json(source):
        return stored.read_json(source, diagnostics).results
    if cutlass_csv.recognises(source):
        return map(cutlass_csv.as_candidate, cutlass_csv.read(source, diagnostics).results)
    return read_tuner_csv(source, diagnostics)


def select(
    rows: Sequence[Result], margin: float, catalog: Catalog, diagnostics: Diagnostics
) -> list[Pick]:
    """For each case a kernel within `margin` of its best, using the fewest kernels overall."""
    timings = _median_timings(rows, catalog, diagnostics)
    if not timings:
        diagnostics.error("no kernel ran successfully: every row is a failure, or a peer's")
    diagnostics.raise_errors()
    covers: dict[str, int] = defaultdict(int)
    regret: dict[str, float] = defaultdict(float)
    for bit, (_, durations) in enumerate(timings):
        best = min(durations.values())
        for name, duration in durations.items():
            if duration <= best * (1 + margin) * (1 + 1e-12):
                covers[name] |= 1 << bit
                regret[name] += duration / best - 1
    names = sorted(covers, key=lambda name: (regret[name], name))
    indices, proven = smallest_cover([covers[name] for name in names])
    if not proven:
        diagnostics.warning("every shape is within the margin, but fewer kernels might also do")
    chosen = [names[index] for index in indices]

    picks = []
    for first, durations in timings:
        name = min((name for name in chosen if name in durations), key=durations.__getitem__)
        best = min(durations.values())
        picks.append(Pick(first.operation, first.case, name, durations[name], best))
    return picks


def _median_timings(
    rows: Sequence[Result], catalog: Catalog, diagnostics: Diagnostics
) -> list[tuple[Result, dict[str, float]]]:
    """Kernels compete only on one case and one task: a GELU kernel is no faster matmul."""

    @functools.cache
    def name_and_task(written: str) -> tuple[str, str]:
        kernel = catalog.parse_name(written)
        return (kernel.name, catalog.family_of(kernel).task(kernel)) if kernel else (written, "")

    def use(row: Result) -> tuple[object, ...]:
        """A selected kernel also gets the calls that differ only in threads or a recorded field."""
        known = catalog.operations.get(row.operation)
        ignored = ("threads", *(known.recorded if known else ()))
        deciding = frozenset(item for item in row.case.items() if item[0] not in ignored)
        return name_and_task(row.kernel)[0], row.operation, deciding

    failures = {use(row): row for row in rows if row.is_wrong or row.reason == REFUSED_OR_FAILED}
    contests: dict[_Contest, list[Result]] = defaultdict(list)
    for row in rows:
        if row.implementation != DENSE:
            task = name_and_task(row.kernel)[1]
            contests[row.operation, frozenset(row.case.items()), task].append(row)

    def order(key: _Contest) -> tuple[object, ...]:
        values = [(isinstance(value, str), value) for value in contests[key][0].case.values()]
        return key[0], values, key[2]

    timings = []
    for entrants in map(contests.__getitem__, sorted(contests, key=order)):
        first, any_failed = entrants[0], False
        samples: dict[str, list[float]] = defaultdict(list)
        for row in entrants:
            if failures and (failure := failures.get(use(row))):
                any_failed = True
                if row.median_us or row.is_wrong:
                    case, why = describe(failure.case), failure.reason or failure.status
                    message = f"{row.kernel} is not chosen for {case}, where it had a bad run"
                    diagnostics.warning(f"{message} ({why})", failure.location)
            elif row.median_us:
                samples[name_and_task(row.kernel)[0]] += row.samples_us
        problem = f"no kernel succeeded on {describe(first.case)}"
        among = f", among those that compete with {first.kernel}" if first.kernel else ""
        if samples:
            timings.append((first, {name: statistics.median(t) for name, t in samples.items()}))
        elif any_failed:
            remedy = "time a kernel that does, or remove these rows"
            diagnostics.error(f"{problem} in every run{among}; {remedy}", first.location)
        else:
            diagnostics.warning(f"{problem}{among}: none supports it", first.location)
    if foreign := next((r for r in rows if r.kernel and not name_and_task(r.kernel)[1]), None):
        diagnostics.warning(
            f"'{foreign.kernel}' is not a name of this generator's; "
            "such kernels can be selected but not generated",
            foreign.location,
        )
    return timings
