"""The flags of `op`."""

import argparse
import ast
from dataclasses import dataclass
from pathlib import Path

from ...common.command import Parser, positive_int
from ...common.native import devices
from ...common.output import Format
from ..sweeps.flags import thread_counts


@dataclass(frozen=True)
class Listing:
    """A name with its values."""

    name: str
    values: tuple[object, ...]


@dataclass(frozen=True)
class OperatorRequest:
    target: str
    ops: tuple[str, ...]
    operator: tuple[str, ...]
    test: bool
    sweep: tuple[Listing, ...]
    case: tuple[Listing, ...]
    trace: tuple[str, ...]
    kernels: str
    device: str | None
    threads: tuple[int, ...]
    repetitions: int
    json: Path | None
    force: bool
    format: Format


def add_flags(command: Parser) -> None:
    add = command.add_argument
    add(
        "target",
        metavar="MODULE[.FUNCTION]",
        help="a function, or a module with one for each entry",
    )
    add("--ops", metavar="FILE", action="append", required=True, help="the operator list")
    summary = "the entry, if the function has another name; or the only ones of a module to take"
    add("--operator", metavar="NAME", action="append", default=[], help=summary)
    add(
        "--test",
        action="store_true",
        help="try many more cases and the gradients, and time nothing",
    )
    for flag, summary in (
        ("--sweep", "a keyword to call the function with, once for each value"),
        ("--case", "a size or another field, in place of the values that the entry's cases have"),
    ):
        add(
            flag, metavar="NAME=VALUE,...", type=_listing, action="append", default=[], help=summary
        )
    summary = "time the cases in this file, which KERNELWORKS_TRACE wrote"
    add("--trace", metavar="FILE", action="append", default=[], help=summary)
    summary = "of a module with families: all, auto for its own choice, or parts of names"
    add("--kernels", default="all", help=f"{summary} (default: all)")
    summary = "default: cpu; a test also takes a GPU that PyTorch sees, or else the emulator"
    add("--device", choices=list(devices()), help=summary)
    add("--threads", type=thread_counts, default="1", metavar="N,...", help="default: 1")
    add("--repetitions", type=positive_int, default=9, metavar="N", help="samples (default: 9)")
    add("--json", type=Path, metavar="FILE", help="write the results, with every sample")
    command.add_force()
    command.add_format()


def _listing(text: str) -> Listing:
    name, _, values = text.partition("=")
    if not name.isidentifier() or not values:
        raise argparse.ArgumentTypeError(
            f"expected a name and values, as in tile=4,16, not '{text}'"
        )
    return Listing(name, tuple(dict.fromkeys(map(_value, values.split(",")))))


def _value(text: str) -> object:
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text.lower(), text))
    except (SyntaxError, ValueError):
        return text
    return value if isinstance(value, int | float | None) else text
