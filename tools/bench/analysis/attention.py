"""Attention against sparsity: a panel in which every line has a look and a label of its own."""

import colorsys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ...common.results import OURS
from .curves import Baseline, Curve
from .estimates import cost_ratio
from .panels import DASHES, MARKERS, Look, Panel, Point

_USUAL_SIDES = (128, 256, 512, 1024)
_COLORS = ("#d62728", "#ff7f0e", "#2ca02c", "#1f77b4", "#666666", "#9467bd", "#17becf", "#8c564b")
# Okabe and Ito's palette, without its yellow, which is faint on white.
_SAFE_COLORS = ("#d55e00", "#56b4e9", "#000000", "#0072b2", "#009e73", "#cc79a7", "#e69f00")
_IDEAL = "ideal, 1 / (1 - sparsity)"


@dataclass(frozen=True)
class Style:
    title: str | None = None
    ideal: bool = True
    colorblind: bool = False


def attention_panel(curves: Sequence[Curve], baseline: Baseline | None, style: Style) -> Panel:
    """Speedup against sparsity; latency, if there is no baseline."""
    labels, shared = _labels(curves)
    lines = {
        label: [_point(curve, sparsity) for sparsity in curve.times]
        for label, curve in zip(labels, curves, strict=True)
    }
    looks = dict(zip(labels, _looks(curves, style.colorblind), strict=True))
    last = max(max(curve.times) for curve in curves)
    if baseline and style.ideal:
        shares = (last * step / 200 for step in range(201))
        lines[_IDEAL] = [Point(share, 1 / (1 - share), is_measured=False) for share in shares]
        looks[_IDEAL] = {"color": "black", "alpha": 0.15, "linewidth": 5, "zorder": 1}
    usual = f"Block-sparse attention: {'speedup' if baseline else 'latency'} vs sparsity"
    speedup = baseline and f"speedup ({baseline.name} latency at sparsity 0 / latency)"
    return Panel(
        f"{usual if style.title is None else style.title}\n{shared}".strip(),
        "sparsity (share of the blocks dropped)",
        speedup or "latency (µs)",
        lines,
        looks,
        level=1 if baseline else None,
        ticks={tenth / 10: f"{tenth / 10:g}" for tenth in range(round(10 * last) + 1)},
        legend="upper left" if baseline else "best",
        inches=7,
    )


def _point(curve: Curve, sparsity: float) -> Point:
    problem, time = curve.problem, curve.times[sparsity]
    speedup = cost_ratio(curve.dense, time) if curve.dense else None
    achieved = curve.results[sparsity].details.get("achieved_sparsity")
    is_share = isinstance(achieved, int | float) and 0 <= achieved <= 1
    sizes = ("block_q", "block_kv", "b", "h", "s_q", "s_kv", "d")
    row = {name: getattr(problem, name) for name in sizes} | {
        "sparsity": sparsity,
        "speedup": speedup and speedup.value,
        "latency_us": time.value,
        "baseline_us": curve.dense and curve.dense.value,
        "achieved_sparsity": achieved if is_share else None,
        "peer": None if curve.implementation == OURS else curve.implementation,
        "settings": " ".join(f"{name}={value}" for name, value in problem.settings),
        "file": curve.file,
        "run": curve.run,
        "speedup_spread": speedup and speedup.spread,
        "latency_spread": time.spread,
    }
    return Point(sparsity, (speedup or time).value, (speedup or time).spread, row=row)


def _traits(curve: Curve) -> dict[str, str]:
    """Whatever, besides B, N, S, D and the block shape, can tell two lines apart."""
    problem = curve.problem
    settings = [("s_kv", str(problem.s_kv))] * (problem.s_kv != problem.s_q) + [*problem.settings]
    traits = {name: f"{name}={value}" for name, value in settings}
    return traits | {"implementation": curve.implementation, "file": curve.file}


def _labels(curves: Sequence[Curve]) -> tuple[list[str], str]:
    """The legend's entries, and the shape that all lines share, if there is one."""
    traits = list(map(_traits, curves))
    names = dict.fromkeys(name for own in traits for name in own)
    telling = [name for name in names if len({own.get(name) for own in traits}) > 1]
    is_shared = len({curve.problem.bnsd for curve in curves}) == 1
    labels = [
        ", ".join([*curve.problem.names[is_shared:], *filter(None, map(own.get, telling))])
        for curve, own in zip(curves, traits, strict=True)
    ]
    for marks in ([f"frame={c.frame}" for c in curves], [f"run {c.run}" for c in curves]):
        pairs = list(zip(labels, marks, strict=True))
        variants = Counter(label for label, _ in set(pairs))
        labels = [f"{label}, {mark}" if variants[label] > 1 else label for label, mark in pairs]
    shared = [curves[0].problem.names[0], None if "s_kv" in telling else traits[0].get("s_kv")]
    return labels, ", ".join(filter(None, shared)) if is_shared else ""


def _looks(curves: Sequence[Curve], colorblind: bool) -> Iterable[Look]:
    """Colour shows the KV block, dashes the query block, and the marker everything else."""
    colors = _ranks(curve.problem.block_kv for curve in curves)
    dashes = _ranks(curve.problem.block_q for curve in curves)
    variants = [(c.problem[2:6], tuple(_traits(c).values()), c.run) for c in curves]
    by_length = sorted(dict.fromkeys(variants), key=lambda variant: variant[0])
    for curve, variant in zip(curves, variants, strict=True):
        rank = colors[curve.problem.block_kv]
        color = _color(rank, _SAFE_COLORS if colorblind else _COLORS)
        # Markers with nothing else to show repeat the colour, for those who cannot see it.
        marker = rank if colorblind and len(by_length) == 1 else by_length.index(variant)
        yield {
            "color": color,
            "linestyle": _dashes(dashes[curve.problem.block_q]),
            "marker": MARKERS[marker] if marker < len(MARKERS) else f"${marker + 1}$",
            "markersize": 5 if marker < len(MARKERS) else 10,
            "markerfacecolor": color if curve.implementation == OURS else "white",
        }


def _ranks(sides: Iterable[int]) -> dict[int, int]:
    """The usual sides always look the same; others take the places after them."""
    others = sorted(set(sides) - set(_USUAL_SIDES))
    return {side: rank for rank, side in enumerate([*_USUAL_SIDES, *others])}


def _color(rank: int, palette: Sequence[str]) -> Any:
    golden_ratio = 0.618034
    made_up = colorsys.hsv_to_rgb(rank * golden_ratio % 1, 0.8, 0.45 + 0.2 * (rank % 3))
    return palette[rank] if rank < len(palette) else made_up


def _dashes(rank: int) -> Any:
    dots = rank - len(DASHES)
    return DASHES[rank] if dots < 0 else (0, (10, 2, *(1, 1.5) * (dots and dots + 1)))
