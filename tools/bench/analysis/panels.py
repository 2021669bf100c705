"""What every plot is made of. `plot` draws the points, and `speedups` prints their rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...common.results import Value

# Matplotlib's properties of a line or a bar.
Look = Mapping[str, Any]

COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
DASHES = ("-", "--", "-.", ":")
MARKERS = "os^DvPX*<>ph"


@dataclass(frozen=True)
class Point:
    x: Value
    y: float
    spread: float | None = None
    note: str = ""
    row: Mapping[str, Any] = field(default_factory=dict)
    is_measured: bool = True


@dataclass(frozen=True)
class Panel:
    """Without an `x_label` the points are bars, and those with one `x` stand together.

    `level` is the `y` of a dashed line. `legend` is Matplotlib's place for one inside the axes.
    """

    title: str
    x_label: str
    y_label: str
    lines: Mapping[str, list[Point]]
    looks: Mapping[str, Look] = field(default_factory=dict)
    level: float | None = None
    is_logarithmic: bool = False
    is_from_zero: bool = True
    ticks: Mapping[Value, str] = field(default_factory=dict)
    legend: str = ""
    inches: float = 4.6

    @property
    def points(self) -> list[Point]:
        return [point for line in self.lines.values() for point in line]

    @property
    def size(self) -> int:
        """Its lines, or its groups of bars."""
        return len(self.lines if self.x_label else {point.x for point in self.points})


def usual_look(rank: int) -> Look:
    """Colours and markers repeat at different periods, so the first 336 lines all differ."""
    rounds, color = divmod(rank, len(COLORS))
    dashes = DASHES[(rounds + rank // (len(COLORS) * len(MARKERS))) % len(DASHES)]
    return {"color": COLORS[color], "linestyle": dashes, "marker": MARKERS[rank % len(MARKERS)]}
