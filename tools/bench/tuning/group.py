"""Calls that differ only in the sizes that vary, and the search for their kernels."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...common.cases import Operation, Span
from ...common.grouping import grouped
from ...common.results import Value
from ...common.selection import Pick
from ..trace import ANYTHING, Call, weight_of
from .clocks import CannotRepeat, Clock, Timing
from .regions import Box, Point, Probe, octaves, regions

# A size with so many values, where all else is equal, varies.
_MANY_VALUES = 3
# Lengths are probed up to here at least. From a quarter of it on, the choice hardly changes, so
# the last range goes on much further.
_LONG, _FURTHER = 2048, 16
# A kernel wins by being this much faster than the default, twice. Others are as good within `_TIE`.
_WIN, _TIE = 1.03, 1.02
_FINALISTS = 3
_SLOW_US = 10e3
_CACHE_TILE = re.compile(r"(?<=_)[0-9]+(x[0-9]+)+")


@dataclass
class Group:
    """`calls` has the heaviest first, and `axes` are the sizes that vary."""

    calls: list[Call]
    axes: tuple[str, ...]
    operation: Operation
    clock: Clock
    probes: dict[Point, Probe] = field(default_factory=dict)
    wrong: dict[str, str] = field(default_factory=dict)
    unrepeatable: dict[Point, str] = field(default_factory=dict)
    # How each kernel's time compared with the best, wherever it was timed.
    _ratios: dict[str, dict[Point, float]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def lengths(self) -> list[str]:
        return [name for name in self.axes if name in self.operation.lengths]

    @cached_property
    def weight(self) -> float:
        return weight_of(self.calls)

    def point_of(self, call: Call) -> Point:
        return tuple(int(call.case[axis]) for axis in self.axes)

    def nearest(self, point: Point, among: Sequence[Probe] = ()) -> Probe:
        return min(among or self.probes.values(), key=lambda probe: octaves(probe.point, point))

    def estimate_us(self, point: Point) -> float:
        probe = self.nearest(point)
        return probe.best_us * max(math.prod(point) / max(math.prod(probe.point), 1), 1)

    def ladder(self, ratio: int) -> Iterator[Point]:
        """Lengths from 1 to well beyond the recorded ones: each alone, and equal ones together."""
        base = dict(zip(self.axes, self.point_of(self.calls[0]), strict=True))
        together = {
            tuple(n for n in self.lengths if base[n] == base[name]) for name in self.lengths
        }
        for names in sorted(together | {(name,) for name in self.lengths}):
            top = max(_LONG, *(4 * int(call.case[names[0]]) for call in self.calls))
            for power in range(int(math.log(top, ratio) + 1e-9) + 1):
                yield tuple((base | dict.fromkeys(names, ratio**power)).values())

    def probe(self, point: Point, climbs: int = 1, also: Sequence[str] = ()) -> Probe | None:
        """Each climb tries the cache tiles around the best so far. `also` are always finalists."""
        call = settled(self.calls[0]).at(dict(zip(self.axes, point, strict=True)))
        near = sorted(self.probes.values(), key=lambda probe: octaves(probe.point, point))[:2]
        kept = [*also, *(min(probe.good, key=probe.us.__getitem__) for probe in near)]
        sizes = [int(call.case[name]) for name in self.operation.tiled]
        names = [*kept, *self._hopeful(point), *(_around(kept[0], sizes) if kept else ())]
        known_wrong = len(self.wrong)
        is_slow = bool(near) and self.estimate_us(point) > _SLOW_US
        try:
            for climb in range(climbs):
                first = self._time(call, point, names, 2 if is_slow else 3)
                ranked = sorted(first.us, key=first.us.__getitem__)
                fresh = [name for name in _around(ranked[0], sizes) if name not in names]
                if not fresh or climb == climbs - 1:
                    break
                names = [*kept, *ranked[:_FINALISTS], *fresh]
            # In a process of its own, whose memory lies elsewhere.
            second = self._time(call, point, [*kept, *ranked[:_FINALISTS]], 4 if is_slow else 9)
        except CannotRepeat as error:
            self.unrepeatable[point] = str(error)
            return None
        if len(self.wrong) > known_wrong:  # It may have put better ones out of the running.
            return self.probe(point, climbs, also)
        self.probes[point] = Probe(point, second.default, second.us, _good(first, second))
        return self.probes[point]

    def _hopeful(self, point: Point) -> Iterator[str]:
        """The further from where a kernel was slow, the slower it may have been there."""
        for name in self.clock.kernels:
            if ratios := self._ratios[name]:
                near = min(ratios, key=lambda other: octaves(other, point))
                if ratios[near] <= 1.15 * 1.32 ** octaves(near, point):
                    yield name
            # Portable code may take minutes, and then wins only where there is nothing else.
            elif "_portable" not in name or any(
                "_portable" in p.default for p in self.probes.values()
            ):
                yield name

    def _time(self, call: Call, point: Point, names: Sequence[str], samples: int) -> Timing:
        wanted = [name for name in dict.fromkeys(names) if name not in self.wrong]
        timing = self.clock.time(call, wanted, samples)
        self.wrong |= timing.wrong
        if timing.wrong:
            self._ratios.clear()  # They may be against a kernel that was quick by being wrong.
            self.probes = {
                at: Probe(at, probe.default, probe.us, probe.good.difference(timing.wrong))
                for at, probe in self.probes.items()
                if probe.good - timing.wrong.keys()
            }
        timing.samples = {n: each for n, each in timing.samples.items() if n not in self.wrong}
        if not (times := timing.us):
            raise CannotRepeat("no kernel gave the right result")
        for name, us in times.items():
            self._ratios[name][point] = us / min(times.values())
        return timing

    def regions(self) -> list[tuple[Box, str, Sequence[Probe]]]:
        if not self.probes:
            return []
        box = []
        for axis, sizes in zip(self.axes, zip(*self.probes, strict=True), strict=True):
            is_length, top = axis in self.lengths, max(sizes)
            first = min(sizes) // 2 if len(set(sizes)) > 1 else min(sizes) * 3 // 4
            last = top * (_FURTHER if is_length and top >= _LONG // 4 else 2)
            box.append((min(max(first, 1), *sizes), last if len(set(sizes)) > 1 else top * 4 // 3))
        return list(regions(list(self.probes.values()), tuple(box)))

    def case_of(self, box: Box) -> dict[str, Value | Span]:
        spans = {axis: a if a == b else (a, b) for axis, (a, b) in zip(self.axes, box, strict=True)}
        return {**settled(self.calls[0]).case, **spans}

    def picks(self) -> Iterator[Pick]:
        for box, kernel, _ in self.regions():
            operation, machine = self.calls[0].operation, self.clock.machine
            yield Pick(operation, self.case_of(box), kernel, machine=machine)


def settled(call: Call) -> Call:
    """An operand with one row has both layouts. It belongs with those that have several."""
    texts = {name: value for name, value in call.case.items() if isinstance(value, str)}
    return call.at({name: text.replace(ANYTHING, "row") for name, text in texts.items()})


def groups_of(calls: Sequence[Call], operation: Operation, clock: Clock) -> Iterator[Group]:
    """Of the calls of one operation and back end."""
    kinds = operation.kinds.items()
    sizes = [name for name, kind in kinds if kind == "size" and name not in operation.fixed]

    def alike(among: Sequence[Call], but_for: Sequence[str]) -> Iterable[list[Call]]:
        def rest(call: Call) -> object:
            fields = settled(call).case.items()
            return frozenset((name, None if name in but_for else value) for name, value in fields)

        return grouped(among, rest).values()

    for kin in alike(calls, sizes):
        counts = {n: len({call.case[n] for call in kin}) for n in kin[0].case if n in sizes}
        axes = tuple(n for n in counts if n in operation.lengths or counts[n] >= _MANY_VALUES)
        yield from (Group(own, axes, operation, clock) for own in alike(kin, axes))


def _around(kernel: str, sizes: Sequence[int]) -> Iterator[str]:
    """With one side of a CPU kernel's cache tile changed, where that cuts the sizes otherwise.

    The library refuses those that break a rule.
    """
    if not kernel.startswith("cpu_") or not (tile := _CACHE_TILE.search(kernel)):
        return
    sides = list(map(int, tile[0].split("x")))
    for index, (side, size) in enumerate(zip(sides, sizes, strict=False)):
        smaller = side // 2
        while smaller >= size > 0:
            smaller //= 2
        for other in filter(None, (smaller, 2 * side * (side < size))):
            changed = "x".join(map(str, [*sides[:index], other, *sides[index + 1 :]]))
            yield kernel[: tile.start()] + changed + kernel[tile.end() :]


def _good(first: Timing, second: Timing) -> frozenset[str]:
    earlier, us = first.us, second.us

    def gain(name: str) -> float:
        """Over the default, in the timing that says less for it."""
        both = [each for each in (earlier, us) if name in each]
        return min(each.get(second.default, math.inf) / each[name] for each in both)

    winners = [name for name in us if gain(name) >= _WIN and second.sure_gain(name) >= _TIE]
    if not winners:
        return frozenset(name for name in us if gain(name) >= 1 / _TIE)
    return frozenset(name for name in winners if us[name] <= _TIE * min(us[n] for n in winners))
