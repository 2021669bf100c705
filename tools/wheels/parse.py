"""The `parse` command: what a wheel's name says."""

import re
from typing import Any
from urllib.parse import unquote

from ..common.diagnostics import Diagnostics, Location, ToolError, check_limit
from ..common.output import print_rows
from ..common.text import read_text, readable_name
from .model.facts import Needs, Source
from .model.label import read_label
from .model.names import parse_name
from .requests import ParseRequest

MAX_NAMES = 200_000


def run(request: ParseRequest, diagnostics: Diagnostics) -> None:
    names: list[tuple[str, Location | None]] = []
    for argument in request.names:
        if argument != "-":
            names.append((readable_name(argument), None))
            continue
        source = read_text("-")
        check_limit(source.raw.count("\n"), MAX_NAMES, "lines", Location(source.name))
        lines = enumerate(map(str.strip, source.text.split("\n")), 1)
        names += [(line, Location(source.name, number)) for number, line in lines if line]
    if not names:
        raise ToolError("standard input holds no names")
    print_rows([_describe(name, place, diagnostics) for name, place in names], request.format)


def _describe(argument: str, place: Location | None, diagnostics: Diagnostics) -> dict[str, Any]:
    path = re.split("[?#]", argument)[0] if "://" in argument else argument
    name = unquote(re.split(r"[/\\]", path)[-1])
    wheel, label = None, Needs()
    with diagnostics.catching(place, f"'{name}': "):
        wheel = parse_name(name)
        label = wheel.label
        for other in (wheel.build_tag, wheel.variant or ""):
            label = label.adding(read_label(other), Source.NAME)
    return {
        "name": name,
        "valid": wheel is not None,
        "distribution": wheel and wheel.distribution,
        "version": wheel and str(wheel.version),
        "local": wheel and wheel.local,
        "python_tag": wheel and wheel.python_tag,
        "abi_tag": wheel and wheel.abi_tag,
        "platform_tags": wheel and wheel.platform_tags,
        "python_label": wheel and ", ".join(wheel.python_labels),
        "accelerator": label.runtime and label.runtime.accelerator.value,
        "accelerator_version": label.runtime and label.runtime.version,
        "torch": label.torch,
        "cxx11abi": label.cxx11abi,
        "gpus": label.gpus or None,
        "variant": wheel and wheel.variant,
    }
