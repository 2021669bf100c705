"""The one check of `format_version`, for every format of our own, in YAML or JSON."""

import re
from typing import Any

from .diagnostics import Location, ToolError
from .yaml_input import Mapping, Node, Scalar, describe

FORMAT_VERSION = 1


def check_format_version(
    document: Mapping | dict[str, Any], place: Location, *, required: bool = False
) -> None:
    """Raises unless the version of the document at `place` is known, or may be left out."""
    values = document.values if isinstance(document, Mapping) else document
    if required and "format_version" not in values:
        raise ToolError(f"'format_version' is missing; this release writes {FORMAT_VERSION}", place)
    found = values.get("format_version", FORMAT_VERSION)
    text, shown = str(found), repr(found)[:60]
    if isinstance(found, Node):
        place, shown = found.location, describe(found)
        text = found.text if isinstance(found, Scalar) else ""
    if not (number := re.fullmatch(r"0*([1-9][0-9]{0,8})(\.0)?", text)):
        raise ToolError(f"expected format_version {FORMAT_VERSION}, found {shown}", place)
    if int(number[1]) > FORMAT_VERSION:
        message = f"format_version {number[1]} is newer than {FORMAT_VERSION}; upgrade Kernelworks"
        raise ToolError(message, place)
