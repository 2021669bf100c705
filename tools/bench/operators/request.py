"""The flags of `op`."""

import ast
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...common.command import FORCE, flag, format_flag, positive_int
from ...common.native import devices
from ...common.output import Format
from ..sweeps.flags import thread_counts

# A name and its values.
Listing = tuple[str, tuple[object, ...]]


def combinations(listings: Sequence[Listing]) -> list[dict[str, object]]:
    every = itertools.product(*([(name, value) for value in values] for name, values in listings))
    return list(map(dict, every))


def _listing(text: str) -> Listing:
    name, _, values = text.partition("=")
    if not name.isidentifier() or not values:
        raise ValueError(f"expected a name and values, as in tile=4,16, not '{text}'")
    return name, tuple(dict.fromkeys(map(_value, values.split(","))))


def _value(text: str) -> object:
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text.lower(), text))
    except (SyntaxError, ValueError):
        return text
    return value if isinstance(value, int | float | None) else text


_TARGET = "a function, or a module with one for each entry"
_OPERATOR = "the entry, if the function has another name; or the only ones of a module to take"
_SWEEP = "a keyword to call the function with, once for each value"
_CASE = "a size or another field, in place of the values that the entry's cases have"
_KERNELS = "of a module with families: all (default), auto for its own choice, or parts of names"
_DEVICE = "default: cpu; a test also takes a GPU that PyTorch sees, or else an emulator"


@dataclass(frozen=True)
class OperatorRequest:
    target: str = flag(_TARGET, "MODULE[.FUNCTION]", "target")
    ops: tuple[str, ...] = flag("the operator list", "FILE", required=True)
    operator: tuple[str, ...] = flag(_OPERATOR, "NAME")
    test: bool = flag("try many more cases and the gradients, and time nothing")
    sweep: tuple[Listing, ...] = flag(_SWEEP, "NAME=VALUE,...", type=_listing)
    case: tuple[Listing, ...] = flag(_CASE, "NAME=VALUE,...", type=_listing)
    trace: tuple[str, ...] = flag("time the cases in a file from KERNELWORKS_TRACE", "FILE")
    kernels: str = flag(_KERNELS, default="all")
    device: str | None = flag(_DEVICE, choices=list(devices()))
    threads: Sequence[int] = flag("default: 1", "N,...", type=thread_counts, default="1")
    repetitions: int = flag("samples (default: 9)", "N", type=positive_int, default=9)
    json: Path | None = flag("write the results, with every sample", "FILE")
    force: bool = flag(FORCE)
    format: Format = format_flag()
