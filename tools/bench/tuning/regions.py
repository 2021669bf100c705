"""Cuts a space of sizes into boxes that one kernel each can serve. It times nothing."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...common.cases import Span

Point = tuple[int, ...]
Box = tuple[Span, ...]

# Probes that disagree are brought this close, as a ratio of their sizes.
_CLOSE_ENOUGH = 1.15


@dataclass(frozen=True)
class Probe:
    """`us` is from the last timing. Any of the `good` kernels may be selected for this point."""

    point: Point
    default: str
    us: Mapping[str, float]
    good: frozenset[str]

    @property
    def best_us(self) -> float:
        return min(self.us.values())


def octaves(one: Point, other: Point) -> float:
    ratios = (max(a, 1) / max(b, 1) for a, b in zip(one, other, strict=True))
    return sum(abs(math.log2(ratio)) for ratio in ratios)


def holds(box: Box, point: Point) -> bool:
    return all(first <= size <= last for (first, last), size in zip(box, point, strict=True))


def regions(probes: Sequence[Probe], box: Box) -> Iterator[tuple[Box, str, Sequence[Probe]]]:
    """Each box, with its kernel and its probes.

    What lies between two probes goes to the larger, since a kernel for more rows suffers less on
    fewer than the other way round.
    """
    if common := frozenset.intersection(*(probe.good for probe in probes)):

        def loss(name: str) -> tuple[int, float, str]:
            not_default = sum(probe.default != name for probe in probes)
            return not_default, sum(probe.us[name] / probe.best_us for probe in probes), name

        yield box, min(common, key=loss), probes
        return

    def sides(axis: int, size: int) -> tuple[list[Probe], list[Probe]]:
        below = [probe for probe in probes if probe.point[axis] <= size]
        return below, [probe for probe in probes if probe.point[axis] > size]

    def served(cut: tuple[int, int]) -> int:
        counts = (Counter(name for probe in side for name in probe.good) for side in sides(*cut))
        return sum(max(each.values()) for each in counts)

    sizes = [sorted({probe.point[axis] for probe in probes})[:-1] for axis in range(len(box))]
    axis, size = max(((axis, size) for axis in range(len(box)) for size in sizes[axis]), key=served)
    spans = (box[axis][0], size), (size + 1, box[axis][1])
    for side, span in zip(sides(axis, size), spans, strict=True):
        yield from regions(side, (*box[:axis], span, *box[axis + 1 :]))


def midpoints(probes: Sequence[Probe]) -> Iterator[tuple[float, Point]]:
    """Points between neighbours that share no good kernel, each with the octaves between those."""
    for index, one in enumerate(probes):
        for other in probes[:index]:
            gap = octaves(one.point, other.point)
            if one.good & other.good or gap <= math.log2(_CLOSE_ENOUGH):
                continue
            middle = tuple(
                round(math.sqrt(a * b)) for a, b in zip(one.point, other.point, strict=True)
            )
            rest = (probe for probe in probes if probe not in (one, other))
            if all(octaves(probe.point, middle) >= gap / 2 for probe in rest):
                yield gap, middle
