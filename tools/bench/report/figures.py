"""Turns a figure into a file. No display, font or setting of the user's affects it."""

import contextlib
import copy
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...common.diagnostics import ToolError
from ...common.seal import has_seal, is_sealed, sealed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_DPI = 120
# Four bytes each.
MAX_PIXELS = 400_000_000
_VECTOR_FORMATS = ("svg", "pdf", "eps", "ps")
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


@contextlib.contextmanager
def settings() -> Iterator[None]:
    import matplotlib.style

    ours = {"svg.hashsalt": "kernelworks", "text.parse_math": False}
    with matplotlib.style.context(["default", ours]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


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
