"""Generators, benchmarks and audits for teams that ship kernel libraries."""

import importlib
import re
import sys
from collections.abc import Sequence

from . import __version__
from .common.interrupts import exit_on_interrupt

TOOLS = {
    "bench": "run, plot and compare benchmarks",
    "catlass": "turn tile search spaces into kernel libraries",
    "codegen": "turn operator schemas into C++ dispatch",
    "precision": "audit ROCm's precision table",
    "tune": "find the fastest kernels for a program's calls",
    "wheels": "publish and pick prebuilt wheels",
}
PACKAGES = {name: name for name in TOOLS} | {"tune": "bench.tuning"}


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    # Imports take long enough for a Ctrl-C to land in them.
    with exit_on_interrupt():
        if words and words[0] in TOOLS:
            importlib.import_module(f".{PACKAGES[words[0]]}.cli", __package__).main(words[1:])
        _without_a_tool(words)


def _without_a_tool(words: Sequence[str]) -> None:
    """The installed library and benchmarks, help, the version, or a mistake."""
    from .common.command import Parser, run
    from .installed import ConfigRequest, config, run_benchmark

    parser = Parser(prog="kernelworks", description=__doc__)
    if words and re.fullmatch(r"\w+_bench", words[0]):
        parser.set_defaults(handler=lambda _: run_benchmark(words[0], words[1:]))
        run(parser, ())
    parser.add_argument("--version", action="version", version=f"kernelworks {__version__}")
    benchmark = {"kernel_bench": "time one of our operations; NAME_bench times that one"}
    for name, summary in (TOOLS | benchmark).items():
        parser.add_command(name, lambda _: parser.error("the name must come first"), summary)
    parser.add_command("config", config, "print how to build against the C library", ConfigRequest)
    run(parser, words)
