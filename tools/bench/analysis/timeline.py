"""A panel for each case, over the runs of a history."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from ...common.results import Run
from .comparison import Comparison
from .notation import value_axis
from .panels import COLORS, Look, Panel, Point

_THRESHOLD: Look = {"color": COLORS[5], "linestyle": ":", "linewidth": 1}


def timeline(comparison: Comparison, runs: Sequence[Run], threshold: float) -> Panel:
    course, old, last = comparison.course, comparison.old, [*comparison.course.values()][-1]
    scale, y_label = value_axis(last)
    points = [Point(place, found.value / scale, found.spread) for place, found in course.items()]
    lines: dict[str, tuple[list[Point], Look]] = {}
    lines["each run"] = points, {"color": COLORS[0], "marker": "o"}
    if onset := comparison.onset:
        slower = [Point(p.x, p.y, is_measured=False) for p in points if int(p.x) >= onset.place]
        lines[str(onset)] = slower, {"color": COLORS[5], "marker": "o"}
    level = old.value / scale if old and comparison.ratio else None
    if level and last.more_is_better is not None:
        limit = level * (1 + threshold) ** (-1 if last.more_is_better else 1)
        ends = [Point(place, limit, is_measured=False) for place in (0, len(runs) - 1)]
        lines[f"{threshold * 100:g}% past the best level"] = ends, _THRESHOLD
    # Runs of one commit differ only in their files.
    names = [run.commit for run in runs]
    names = names if len(set(names)) > 1 else [run.name for run in runs]
    return Panel(
        comparison.name,
        "runs, oldest first",
        y_label,
        {name: line for name, (line, _) in lines.items()},
        {name: look for name, (_, look) in lines.items()},
        level=level,
        is_from_zero=False,
        ticks={place: _short(name) for place, name in enumerate(names)},
        inches=2.8,
    )


def _short(name: str) -> str:
    """A hash is known by its start, and a file by its end. A sweep's files all have one name."""
    path = PurePath(name)
    file = path.parent.name if path.stem == "results" else path.stem
    return name[:7] if re.match("[0-9a-f]{7}", name) else file[-8:]
