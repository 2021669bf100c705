"""The one check of `format_version`, for every format of our own, in YAML or JSON."""

import re
from typing import Any

from .diagnostics import Location, ToolError
from .yaml_input import Mapping, Scalar, describe

FORMAT_VERSION = 1


def check_format_version(
    document: Mapping | dict[str, Any],
    place: Location,
    *,
    required: bool = False,
    newest: int = FORMAT_VERSION,
) -> int:
    """The version of the document at `place`, 1 if it states none. Raises unless it is known."""
    values = document.values if isinstance(document, Mapping) else document
    if "format_version" not in values:
        if required:
            raise ToolError(f"'format_version' is missing; this release writes {newest}", place)
        return 1
    found = values["format_version"]
    if isinstance(document, Mapping):
        place, shown = found.location, describe(found)
        text = found.text if isinstance(found, Scalar) else ""
    else:
        text, shown = str(found), repr(found)[:60]
    number = re.fullmatch(r"0*([1-9][0-9]{0,8})(\.0)?", text)
    if not number:
        raise ToolError(f"expected format_version {newest}, found {shown}", place)
    if (version := int(number[1])) > newest:
        message = f"format_version {version} is newer than {newest}; upgrade Kernelworks"
        raise ToolError(message, place)
    return version
