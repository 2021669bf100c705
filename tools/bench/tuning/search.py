"""Spends a budget of time on probes, the most useful first."""

import math
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .group import Group
from .regions import Point, holds, midpoints, octaves

# The share of the budget by which each stage ends.
_RECORDED, _LADDER, _BETWEEN = 0.4, 0.65, 0.85
# So many recorded sizes come before all else, whatever they take.
_HEAVIEST = 32
# One call at a size that was not recorded may take this share of the budget.
_DEAREST = 1 / 1000
# Recorded sizes as near as this to a probe need none of their own.
_NEAR_OCTAVES = 0.3
_MOST_HELD_OUT = 24


@dataclass(frozen=True)
class HeldOut:
    """The time of the selected kernel at a size that had no say in selecting it."""

    over_best: float
    over_default: float


class Search:
    """Iterating runs one probe at each step. `groups` has the heaviest first."""

    def __init__(self, groups: Sequence[Group], seconds: float):
        self._groups = groups
        self._seconds, self._start = seconds, time.monotonic()
        self.held_out: list[HeldOut] = []

    @property
    def spent(self) -> float:
        return (time.monotonic() - self._start) / self._seconds

    def __iter__(self) -> Iterator[None]:
        # Every group's heaviest call may have the whole budget. The first is always probed.
        for index, group in enumerate(self._groups):
            if index == 0 or self.spent < 1:
                group.probe(group.point_of(group.calls[0]), climbs=3)
                yield
        self._groups = [group for group in self._groups if group.probes and group.axes]
        for stage, end in (
            (self._recorded(), _RECORDED),
            (self._ladders(), _LADDER),
            (self._between(), _BETWEEN),
        ):
            for done, (group, point, climbs) in enumerate(stage):
                if self.spent >= (1 if end == _RECORDED and done < _HEAVIEST else end):
                    break
                group.probe(point, climbs)
                yield
        yield from self._hold_out()

    def _is_new(self, group: Group, point: Point) -> bool:
        return bool(group.probes) and point not in group.probes.keys() | group.unrepeatable.keys()

    def _is_affordable(self, group: Group, point: Point) -> bool:
        most_us = _DEAREST * self._seconds * 1e6
        return self._is_new(group, point) and group.estimate_us(point) <= most_us

    def _recorded(self) -> Iterator[tuple[Group, Point, int]]:
        calls = ((group, call) for group in self._groups for call in group.calls)
        for group, call in sorted(calls, key=lambda pair: -pair[1].weight):
            point = group.point_of(call)
            is_new = self._is_new(group, point)
            if is_new and octaves(group.nearest(point).point, point) > _NEAR_OCTAVES:
                yield group, point, 2

    def _ladders(self) -> Iterator[tuple[Group, Point, int]]:
        """Long steps first. Within them the cheapest, so that each has a near neighbour."""
        for ratio in (4, 2):
            rungs = [(group, point) for group in self._groups for point in group.ladder(ratio)]
            while rungs := [rung for rung in rungs if self._is_affordable(*rung)]:
                group, point = min(rungs, key=lambda rung: rung[0].estimate_us(rung[1]))
                yield group, point, 1

    def _between(self) -> Iterator[tuple[Group, Point, int]]:
        while gaps := [
            (gap * math.sqrt(group.weight), group, point)
            for group in self._groups
            for gap, point in midpoints(list(group.probes.values()))
            if self._is_affordable(group, point)
        ]:
            _, group, point = max(gaps, key=lambda each: each[0])
            yield group, point, 1

    def _hold_out(self) -> Iterator[None]:
        """Each size is a probe afterwards, and so mends what it found."""
        chance = random.Random(0)
        for _ in range(10 * _MOST_HELD_OUT):
            groups = [group for group in self._groups if group.probes]
            if self.spent >= 1 or len(self.held_out) == _MOST_HELD_OUT or not groups:
                return
            (group,) = chance.choices(groups, [math.sqrt(each.weight) for each in groups])
            logs = (
                [math.log(max(size, 1)) for size in each]
                for each in zip(*group.probes, strict=True)
            )
            point = tuple(round(math.exp(chance.uniform(min(each), max(each)))) for each in logs)
            if not self._is_affordable(group, point):
                continue
            kernel = next(name for box, name, _ in group.regions() if holds(box, point))
            if (probe := group.probe(point, also=[kernel])) and probe.default in probe.us:
                # Where the kernel refuses, the library passes over its row.
                us = probe.us.get(kernel, probe.us[probe.default])
                self.held_out.append(HeldOut(us / probe.best_us, us / probe.us[probe.default]))
            yield
