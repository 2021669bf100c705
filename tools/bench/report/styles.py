"""Gives every line of a plot a look and a label that no other line has."""

import colorsys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ...common.results import OURS
from ..analysis.curves import Curve

_USUAL_SIDES = (128, 256, 512, 1024)
_COLORS = ("#d62728", "#ff7f0e", "#2ca02c", "#1f77b4", "#666666", "#9467bd", "#17becf", "#8c564b")
# Okabe and Ito's palette, without its yellow, which is faint on white.
SAFE_COLORS = ("#d55e00", "#56b4e9", "#000000", "#0072b2", "#009e73", "#cc79a7", "#e69f00")
SERIES_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^DvPX*<>ph"


@dataclass(frozen=True)
class Style:
    color: str
    dashes: Any
    marker: str
    hollow: bool


def styles_of(curves: Sequence[Curve], colorblind: bool) -> list[Style]:
    """Colour shows the KV block, dashes the query block, and the marker everything else."""
    colors = _ranks(curve.problem.block_kv for curve in curves)
    dashes = _ranks(curve.problem.block_q for curve in curves)
    variants = [_variant(curve) for curve in curves]
    by_length = sorted(dict.fromkeys(variants), key=lambda variant: variant[0])
    markers = {variant: rank for rank, variant in enumerate(by_length)}
    styles = []
    for curve, variant in zip(curves, variants, strict=True):
        color = colors[curve.problem.block_kv]
        # Markers with nothing else to show repeat the colour, for those who cannot see it.
        marker = color if colorblind and len(markers) == 1 else markers[variant]
        styles.append(
            Style(
                _color(color, SAFE_COLORS if colorblind else _COLORS),
                _dashes(dashes[curve.problem.block_q]),
                _MARKERS[marker] if marker < len(_MARKERS) else f"${marker + 1}$",
                curve.implementation != OURS,
            )
        )
    return styles


def series_style(rank: int) -> Style:
    """Colours and markers repeat at different periods, so the first 336 lines all differ."""
    rounds, color = divmod(rank, len(SERIES_COLORS))
    dashes = _DASHES[(rounds + rank // (len(SERIES_COLORS) * len(_MARKERS))) % len(_DASHES)]
    return Style(SERIES_COLORS[color], dashes, _MARKERS[rank % len(_MARKERS)], hollow=False)


def labels_of(curves: Sequence[Curve]) -> tuple[list[str], str]:
    """The legend's entries, and the shape that all lines share, if there is one."""
    shapes = ["BNSD=({},{},{},{})".format(*curve.problem.bnsd) for curve in curves]
    shared = shapes[0] if len(set(shapes)) == 1 else ""
    traits = [curve.traits() for curve in curves]
    for curve, own in zip(curves, traits, strict=True):
        if curve.problem.s_kv == curve.problem.s_q:
            del own["s_kv"]
    names = dict.fromkeys(name for own in traits for name in own)
    telling = [name for name in names if len({own.get(name) for own in traits}) > 1]
    labels = []
    for curve, shape, own in zip(curves, shapes, traits, strict=True):
        words = [] if shared else [shape]
        words.append(f"block_shape=({curve.problem.block_q},{curve.problem.block_kv})")
        words += [
            own[name] if name in ("implementation", "file") else f"{name}={own[name]}"
            for name in telling
            if name in own
        ]
        labels.append(", ".join(words))
    frames = defaultdict(set)
    for curve, label in zip(curves, labels, strict=True):
        frames[label].add(curve.frame)
    labels = [
        f"{label}, frame={curve.frame}" if len(frames[label]) > 1 else label
        for curve, label in zip(curves, labels, strict=True)
    ]
    counts = Counter(labels)
    if shared and "s_kv" in names and "s_kv" not in telling:
        shared += f", s_kv={traits[0]['s_kv']}"
    return [
        f"{label}, run {curve.run}" if counts[label] > 1 else label
        for curve, label in zip(curves, labels, strict=True)
    ], shared


def _variant(curve: Curve) -> tuple[Any, ...]:
    problem = curve.problem
    return (problem.s_q, problem.h, problem.b, problem.d), tuple(curve.traits().items()), curve.run


def _ranks(sides: Iterable[int]) -> dict[int, int]:
    """The usual sides always look the same; others take the places after them."""
    others = sorted(set(sides) - set(_USUAL_SIDES))
    return {side: rank for rank, side in enumerate([*_USUAL_SIDES, *others])}


def _color(rank: int, palette: Sequence[str]) -> str:
    if rank < len(palette):
        return palette[rank]
    golden_ratio = 0.618034
    channels = colorsys.hsv_to_rgb(rank * golden_ratio % 1, 0.8, 0.45 + 0.2 * (rank % 3))
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def _dashes(rank: int) -> Any:
    if rank < len(_DASHES):
        return _DASHES[rank]
    dots = rank - len(_DASHES)
    return 0, (10, 2, *(1, 1.5) * (dots and dots + 1))
