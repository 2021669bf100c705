"""Draws the plots. No display, font or setting of the user's affects them."""

import contextlib
import copy
import io
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...common.diagnostics import ToolError, printable
from ...common.results import OURS, Result, Run, describe
from ...common.seal import has_seal, is_sealed, sealed
from ..analysis.curves import Curve
from ..analysis.estimates import estimate
from ..analysis.notation import number, plus_minus
from ..analysis.units import MEMORY
from .styles import SERIES_COLORS, labels_of, styles_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DEFAULT_DPI = 120
MAX_LINES = 200
# Four bytes each.
MAX_PIXELS = 400_000_000
_VECTOR_FORMATS = ("svg", "pdf", "eps", "ps")
# Each format, with the metadata to drop so that the same input gives the same bytes.
_MAKER = "Matplotlib"
# Options of `savefig`: no date, and the maker's name where it is not written anyway.
FORMATS: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    **{name: {"pil_kwargs": {"comment": _MAKER}} for name in ("jpg", "jpeg")},
    **{name: {"pil_kwargs": {"software": _MAKER}} for name in ("tif", "tiff")},
    "webp": {"pil_kwargs": {"xmp": _MAKER.encode()}},
    **{name: {} for name in ("eps", "ps")},
}
_LINES_INSIDE = 20


@contextlib.contextmanager
def settings() -> Iterator[None]:
    import matplotlib.style

    ours = {"svg.hashsalt": "kernelworks", "text.parse_math": False}
    with matplotlib.style.context(["default", ours]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def error_range(value: float, spread: float | None) -> tuple[float, float]:
    """A spread is a factor either way, so the range stays above 0."""
    return value / (1 + (spread or 0)), value * (1 + (spread or 0))


def picture(figure: "Figure", image_format: str, dpi: float = DEFAULT_DPI) -> bytes:
    width, height = (round(side * dpi) for side in figure.get_size_inches())
    if width * height > MAX_PIXELS and image_format not in _VECTOR_FORMATS:
        raise ToolError(
            f"a picture of {width}x{height} is past the limit of {MAX_PIXELS:,} pixels; "
            "lower --dpi, or write SVG"
        )
    buffer = io.BytesIO()
    with settings():
        figure.savefig(buffer, format=image_format, dpi=dpi, **copy.deepcopy(FORMATS[image_format]))
    data = buffer.getvalue()
    # People edit this one format, and their editors keep the maker's name.
    return sealed(data.decode(), "<!-- {} -->").encode() if image_format == "svg" else data


def is_plot(path: Path) -> bool:
    """Whether a program drew it, be it this one or the plotter that it replaces."""
    return is_sealed(path) if has_seal(path) else _MAKER.encode() in path.read_bytes()


def attention_figure(
    curves: Sequence[Curve],
    *,
    title: str | None = None,
    baseline: str = "dense reference",
    ideal: bool = True,
    colorblind: bool = False,
) -> "Figure":
    """Speedup against sparsity; latency, if the curves have no baseline."""
    from matplotlib.figure import Figure

    check_size(len(curves), "lines")
    speedups = curves[0].baseline_us is not None
    labels, shared = labels_of(curves)
    if title is None:
        title = f"Block-sparse attention: {'speedup' if speedups else 'latency'} vs sparsity"
    with settings():
        crowded = len(curves) > _LINES_INSIDE
        size = (17, max(7, 0.2 * len(curves) + 1)) if crowded else (12, 7)
        figure = Figure(figsize=size, layout="constrained")
        axes = figure.add_subplot()
        for curve, style, label in zip(curves, styles_of(curves, colorblind), labels, strict=True):
            axes.plot(
                [point.sparsity for point in curve.points],
                [point.speedup or point.latency_us for point in curve.points],
                label=printable(label),
                color=style.color,
                linestyle=style.dashes,
                linewidth=1.5,
                marker=style.marker,
                markersize=5 if len(style.marker) == 1 else 10,
                markerfacecolor="white" if style.hollow else style.color,
            )
            bars = [
                (point.sparsity, *error_range(point.speedup or point.latency_us, spread))
                for point in curve.points
                if (spread := point.speedup_spread if speedups else point.latency_spread)
            ]
            if bars:
                axes.vlines(*zip(*bars, strict=True), color=style.color, alpha=0.35, linewidth=4)
        if speedups:
            axes.axhline(1, color="black", linestyle="--", linewidth=0.7, alpha=0.6)
        if speedups and ideal:
            last = max(curve.points[-1].sparsity for curve in curves)
            shares = [last * step / 200 for step in range(201)]
            limits = [1 / (1 - share) for share in shares]
            label = "ideal, 1 / (1 - sparsity)"
            axes.plot(shares, limits, color="black", alpha=0.15, lw=5, zorder=1, label=label)
        axes.set_ylim(bottom=0)
        axes.set_title(printable("\n".join(filter(None, (title, shared)))))
        axes.set_xlabel("sparsity (share of the blocks dropped)")
        axes.set_ylabel(
            f"speedup ({baseline} latency at sparsity 0 / latency)" if speedups else "latency (µs)"
        )
        axes.grid(alpha=0.3)
        axes.legend(
            loc="upper left" if speedups or crowded else "best",
            bbox_to_anchor=(1, 1) if crowded else None,
            handlelength=5.5,
            fontsize=9,
        )
    return figure


def name_of(operation: str) -> str:
    return "GEMM" if operation == "gemm" else operation.replace("_", " ").capitalize()


def cases_figure(runs: Sequence[Run], operation: str, title: str | None = None) -> "Figure":
    """Bars of each implementation's fastest kernel: GFLOP/s, or times if no case has a count."""
    from matplotlib.figure import Figure

    timed = [
        (run.name, result, time)
        for run in runs
        for result in run.results
        if result.operation == operation and (time := result.median_us)
    ]
    if not timed:
        raise ToolError("no row has a time")
    if all(_is_number(result.details.get("perplexity")) for _, result, _ in timed):
        return _sparsity_figure([result for _, result, _ in timed], title)
    rates = any(result.operations for _, result, _ in timed)
    fastest: dict[str, dict[str, tuple[float, Result]]] = defaultdict(dict)
    for file, result, time in timed:
        if result.operations or not rates:
            name = printable(result.implementation + (f", {file}" if len(runs) > 1 else ""))
            rivals = fastest[printable(describe(result.case))]
            if name not in rivals or time < rivals[name][0]:
                rivals[name] = time, result
    if title is None:
        title = f"{name_of(operation)} {'throughput' if rates else 'latency'} by case"
    check_size(len(fastest), "shapes")
    found = dict.fromkeys(name for rivals in fastest.values() for name in rivals)
    names = sorted(found, key=lambda name: not name.startswith(OURS))
    with settings():
        height = 1.6 + len(fastest) * (0.12 + 0.19 * len(names))
        figure = Figure(figsize=(12, height), layout="constrained")
        axes = figure.add_subplot()
        thickness = 0.8 / len(names)
        for index, name in enumerate(names):
            bars = [
                (row + (index + 0.5) * thickness - 0.4, r.operations / t / 1e3 if rates else t, r)
                for row, rivals in enumerate(fastest.values())
                if name in rivals
                for t, r in [rivals[name]]
            ]
            places, values, _ = zip(*bars, strict=True)
            color = SERIES_COLORS[index % len(SERIES_COLORS)]
            axes.barh(places, values, thickness, label=name, color=color)
            for place, value, result in bars:
                _label_bar(axes, place, value, result)
        axes.set_yticks(range(len(fastest)), list(fastest))
        axes.set_ylim(len(fastest) - 0.4, -0.6)
        axes.margins(x=0.36)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_xlabel("GFLOP/s at the median time" if rates else "median time (µs)")
        axes.set_title(printable(title))
        axes.grid(axis="x", alpha=0.3)
        axes.set_axisbelow(True)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _label_bar(axes: "Axes", place: float, value: float, result: Result) -> None:
    spread = found.spread if (found := estimate([result])) else None
    low, high = error_range(value, spread)
    text = f"{number(value)} {plus_minus(spread)}".strip()
    if _is_number(share := result.details.get("share_of_limit")):
        of_memory = result.details.get("limit") == MEMORY
        text += f", {share:.0%} of {'memory speed' if of_memory else 'peak'}"
    axes.hlines(place, low, high, color="black", linewidth=1.2)
    axes.annotate(text, (high, place), (5, 0), textcoords="offset points", va="center", size=8)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _sparsity_figure(results: Sequence[Result], title: str | None) -> "Figure":
    """What a model's sparse prefill saves, and what it costs."""
    from matplotlib.figure import Figure

    lines = defaultdict(list)
    for result in results:
        if _is_number(sparsity := result.details.get("achieved_sparsity")):
            setting = describe({k: v for k, v in result.case.items() if k != "top_p"})
            values = (result.median_us or 0) / 1e6, result.details["perplexity"]
            lines[setting].append((sparsity, values, str(result.case.get("top_p", "dense"))))
    check_size(len(lines), "lines")
    with settings():
        figure = Figure(figsize=(12, 5), layout="constrained")
        figure.suptitle(printable(title or "Sparse prefill, labelled with top_p"))
        for side, axes in enumerate(figure.subplots(1, 2)):
            for setting, points in lines.items():
                places = [(sparsity, values[side]) for sparsity, values, _ in sorted(points)]
                axes.plot(*zip(*places, strict=True), marker="o", label=printable(setting))
                for place, (_, _, label) in zip(places, sorted(points), strict=True):
                    axes.annotate(printable(label), place, (4, 6), textcoords="offset points")
            axes.set_xlabel("sparsity (share of the causal blocks dropped)")
            axes.set_ylabel("perplexity" if side else "time to the first token (s)")
            axes.grid(alpha=0.3)
        figure.axes[0].set_ylim(bottom=0)
        figure.axes[0].legend(fontsize=8)
    return figure


def check_size(count: int, what: str, remedy: str = "") -> None:
    if count > MAX_LINES:
        raise ToolError(
            f"{count} {what} are too many for one plot; the limit is {MAX_LINES}{remedy}"
        )
