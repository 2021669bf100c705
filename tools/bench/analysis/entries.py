"""Any results as cases with named fields, each set against a baseline or against its peers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...common.csv_table import parameter
from ...common.diagnostics import Diagnostics, ToolError, UsageError, did_you_mean
from ...common.enums import TextEnum
from ...common.grouping import grouped
from ...common.results import DENSE, OURS, Result, Run, Value
from .baselines import BLOCK, PATTERN, is_dense
from .estimates import Estimate, Ratio, cost_ratio, estimate, like_with_like
from .units import meaning

# Who was measured. No parameter of a case is spelt like these.
FILE, NAME, IMPLEMENTATION, KERNEL = WHO = ("<file>", "<name>", "<implementation>", "<kernel>")
ONE_THREAD = "one thread"


class Measure(TextEnum):
    TIME = "time"
    THROUGHPUT = "throughput"
    SPEEDUP = "speedup"


@dataclass(frozen=True)
class View:
    """What the user asked to see. None leaves the choice to the data."""

    x: str | None = None
    y: Measure | None = None
    baseline: str | None = None
    where: tuple[tuple[str, str], ...] = ()
    counter: str | None = None


@dataclass(frozen=True)
class Entry:
    """A measured case, with its repetitions merged. `rivals` are what it is set against."""

    fields: Mapping[str, Value]
    result: Result
    estimate: Estimate
    rivals: Mapping[str, Estimate] = field(default_factory=dict)
    is_baseline: bool = False
    # The benchmark's own counter that the user named as the throughput.
    counter: str | None = None

    @property
    def cost(self) -> float:
        return -self.estimate.value if self.estimate.more_is_better else self.estimate.value

    @cached_property
    def speedups(self) -> dict[str, Ratio]:
        own = self.estimate
        return {name: cost_ratio(*like_with_like(each, own)) for name, each in self.rivals.items()}

    def measured(self, measure: Measure | None) -> Estimate | None:
        """No measure means the file's own. A speedup is over the first rival."""
        own = self.estimate
        if measure is Measure.SPEEDUP:
            ratio = next(iter(self.speedups.values()), None)
            return Estimate(ratio.value, ratio.spread, (), 1, "speedup", True) if ratio else None
        if own.unit is not None:
            is_wanted = measure is None or (measure is Measure.THROUGHPUT and own.more_is_better)
            return own if is_wanted else None
        if measure is Measure.THROUGHPUT:
            rate = self._rate()
            return rate and Estimate(rate[0], own.spread, (), 1, rate[1], True)
        return own

    def _rate(self) -> tuple[float, str] | None:
        counters, details = _counters(self.result), self.result.details
        if self.counter:
            return (counters[self.counter], self.counter) if self.counter in counters else None
        for work, per_unit, unit in (
            (self.result.operations, 1e3, "GFLOP/s"),
            (details.get("bytes"), 1e3, "GB/s"),
            (details.get("items"), 1, "M items/s"),
        ):
            if isinstance(work, int | float) and 0 < work < 1e60:
                return work / self.estimate.value / per_unit, unit
        # A file does not say how a counter was scaled, so it keeps its own name and value.
        return next(((value, name) for name, value in counters.items() if meaning(name)[1]), None)


def _counters(result: Result) -> Mapping[str, float]:
    return result.details.get("counters", {}) if result.tool else {}


def entries_of(runs: Sequence[Run], view: View, diagnostics: Diagnostics) -> list[Entry]:
    entries = [
        Entry(_fields(results[0], run), results[0], found, counter=view.counter)
        for run in runs
        for results in grouped(run.results, identity).values()
        if not (is_dense(results[0]) and results[0].case.get("sparsity"))
        if (found := estimate(results))
    ]
    known = dict.fromkeys(name for entry in entries for name in _counters(entry.result))
    if (counter := view.counter) and counter not in known:
        raise UsageError(f"--counter: no case has '{counter}'{did_you_mean(counter, known)}")
    if view.baseline and entries:
        entries = _with_speedups(entries, view.baseline, diagnostics)
    for name, text in view.where:
        name = field_named(entries, name, "--where")
        if not (kept := [e for e in entries if _equals(e.fields.get(name), text)]):
            hint = did_you_mean(text, {str(e.fields[name]): 0 for e in entries if name in e.fields})
            raise UsageError(f"--where: no case has {name.strip('<>')}={text}{hint}")
        entries = kept
    return entries


def identity(r: Result) -> object:
    return r.operation, r.implementation, r.kernel, r.backend, r.label, frozenset(r.case.items())


def _fields(result: Result, run: Run) -> dict[str, Value]:
    who = (run.name, result.operation, result.implementation, result.kernel)
    return {**dict(zip(WHO, who, strict=True)), **result.settings}


def field_named(entries: Sequence[Entry], name: str, flag: str) -> str:
    """A parameter, in any letter case if that is clear, or one of file, name and so on."""
    known = dict.fromkeys(key for entry in entries for key in entry.fields)
    similar = [key for key in known if key.casefold() == name.casefold()]
    for found in ([name] if name in known else [], similar, [f"<{name}>"]):
        if len(found) == 1 and found[0] in known:
            return found[0]
    hint = did_you_mean(name, [key for key in known if key not in WHO])
    raise UsageError(f"{flag}: no case has a parameter '{name}'{hint}")


def _equals(value: Value | None, text: str) -> bool:
    is_spelt_so = str(value).casefold() == text.casefold()
    return value is not None and (is_spelt_so or value == parameter(text))


def _baseline_field(entries: Sequence[Entry], baseline: str) -> tuple[str, str]:
    texts = ((k, v) for entry in entries for k, v in entry.fields.items() if isinstance(v, str))
    if names := dict.fromkeys(name for name, text in texts if _equals(text, baseline)):
        if len(names) > 1 and not names.keys() & WHO:
            options = " or ".join(f"{name}={baseline}" for name in names)
            raise UsageError(f"--baseline: '{baseline}' is ambiguous; write {options}")
        return next(name for name in (*WHO, *names) if name in names), baseline
    name, equals, text = baseline.partition("=")
    if equals:
        name = field_named(entries, name, "--baseline")
        if any(_equals(entry.fields.get(name), text) for entry in entries):
            return name, text
    known = {str(e.fields[key]): 0 for key in varying(entries) if key in WHO for e in entries}
    hint = did_you_mean(baseline, [name for name in known if name]) or "; try PARAMETER=VALUE"
    raise UsageError(f"--baseline: no measured case is named '{baseline}'{hint}")


def _with_speedups(
    entries: Sequence[Entry], baseline: str, diagnostics: Diagnostics
) -> list[Entry]:
    name, text = _baseline_field(entries, baseline)
    if any(entry.estimate.more_is_better is None for entry in entries):
        raise UsageError("--baseline needs to know whether more is better; give --unit or --better")
    found = [
        replace(entry, is_baseline=_equals(entry.fields.get(name), text))
        for entry in _set_against(entries, name, text, baseline)
    ]
    if not any(entry.rivals for entry in found):
        raise ToolError(f"--baseline: nothing else was measured on a case of '{baseline}'")
    if alone := [entry for entry in found if not (entry.rivals or entry.is_baseline)]:
        diagnostics.warning(
            f"'{baseline}' has no time for {len(alone)} of the cases, such as "
            f"{alone[0].result.case_name}; they have no speedup"
        )
    return found


def own_name(results: Sequence[Result]) -> str:
    """The implementation that is set against the others: ours, or else the team's first."""
    names = [r.implementation for r in results if r.is_ours and r.implementation != DENSE]
    return OURS if OURS in names or not names else names[0]


def ours_against_all(run: Run) -> list[Entry]:
    """Their rivals are the other implementations, and themselves on one thread."""
    own, entries = own_name(run.results), entries_of([run], View(), Diagnostics())
    for name in dict.fromkeys(r.implementation for r in run.results if r.implementation != own):
        entries = _set_against(entries, IMPLEMENTATION, name, name)
    ours = [entry for entry in entries if entry.result.implementation == own]
    return _set_against(ours, "threads", "1", ONE_THREAD)


def _set_against(entries: Sequence[Entry], name: str, text: str, rival: str) -> list[Entry]:
    """Gives each a `rival`: the entry that is like it, but whose field `name` is `text`."""
    # The library may choose another kernel for each case, but a profiler lists them all.
    by_kernel = name not in (NAME, IMPLEMENTATION, KERNEL) and has_several_kernels(entries)
    free = {name, *([] if by_kernel else [KERNEL]), *([IMPLEMENTATION] if name == KERNEL else [])}
    # A field that the rival lacks is passed over, unless to lack it is a value, as with `stack`.
    series = grouped(entries, lambda e: (e.fields[FILE], e.fields[NAME], e.fields[IMPLEMENTATION]))
    optional = {
        n for each in series.values() for e in each for n in e.fields.keys() ^ each[0].fields
    }

    def is_base(entry: Entry) -> bool:
        return _equals(entry.fields.get(name), text)

    def shared_fields(base: Entry) -> tuple[str, ...]:
        ignored = PATTERN + BLOCK if name == IMPLEMENTATION and is_dense(base.result) else ()
        return tuple(sorted({*base.fields, *optional} - free - set(ignored)))

    def key(entry: Entry, names: Iterable[str]) -> object:
        return tuple((each, entry.fields.get(each)) for each in names)

    bases = list(filter(is_base, entries))
    cases = grouped(bases, lambda base: key(base, shared_fields(base)))
    times = {case: _baseline_time(same) for case, same in cases.items()}
    closest_first = sorted(dict.fromkeys(map(shared_fields, bases)), key=len, reverse=True)
    found = []
    for entry in entries:
        base = next(filter(None, (times.get(key(entry, names)) for names in closest_first)), None)
        if base and base.unit == entry.estimate.unit and not is_base(entry):
            entry = replace(entry, rivals={**entry.rivals, rival: base})
        found.append(entry)
    return found


def has_several_kernels(entries: Sequence[Entry]) -> bool:
    return len(fastest_kernels(entries)) < len(entries)


def _baseline_time(entries: Sequence[Entry]) -> Estimate | None:
    """A dense one was timed beside each block shape, and all its samples count."""
    if is_dense(entries[0].result) and len(entries) > 1:
        return estimate([entry.result for entry in entries])
    return min(entries, key=lambda entry: entry.cost).estimate


def fastest_kernels(entries: Sequence[Entry]) -> list[Entry]:
    cases = grouped(entries, lambda entry: frozenset({**entry.fields, KERNEL: ""}.items()))
    return [min(kernels, key=lambda entry: entry.cost) for kernels in cases.values()]


def varying(entries: Sequence[Entry]) -> list[str]:
    names = dict.fromkeys(name for entry in entries for name in entry.fields)
    return [name for name in names if len({entry.fields.get(name) for entry in entries}) > 1]


def label_of(entry: Entry, names: Iterable[str]) -> str:
    present = [name for name in names if entry.fields.get(name, "") != ""]
    words = [str(entry.fields[name]) for name in present if name in WHO]
    case = {name: entry.fields[name] for name in present if name not in WHO}
    if all(name in case for name in "mnk"):
        words.append("x".join(str(case.pop(name)) for name in "mnk"))
    return " ".join(words + [f"{name}={value}" for name, value in case.items()])
