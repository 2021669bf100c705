"""Generators, benchmarks and audits for teams that ship kernel libraries."""

import importlib
import sys
from collections.abc import Sequence

from . import __version__
from .common.interrupts import exit_on_interrupt

TOOLS = {
    "bench": "run, plot and compare benchmarks",
    "catlass": "turn tile search spaces into kernel libraries",
    "codegen": "turn operator schemas into C++ dispatch",
    "precision": "audit ROCm's precision table",
    "wheels": "publish and pick prebuilt wheels",
}


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    # Imports take long enough for a Ctrl-C to land in them.
    with exit_on_interrupt():
        if words and words[0] in TOOLS:
            importlib.import_module(f".{words[0]}.cli", __package__).main(words[1:])
        _without_a_tool(words)


def _without_a_tool(words: Sequence[str]) -> None:
    """Help, the version, or a mistake."""
    from .common.command import Parser, run

    parser = Parser(prog="kernelworks", description=__doc__)
    parser.add_argument("--version", action="version", version=f"kernelworks {__version__}")
    tools = parser.add_subparsers(metavar="TOOL", required=True)
    for name, summary in TOOLS.items():
        tools.add_parser(name, help=summary)
    parser.set_defaults(handler=lambda _: parser.error("the tool's name must come first"))
    run(parser, words)
