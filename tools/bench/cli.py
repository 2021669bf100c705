"""The flags of `kernelworks bench`."""

from collections.abc import Sequence
from typing import NoReturn

from ..common.command import Parser, run
from . import sweep, sweep_plan


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    parser = Parser(prog="kernelworks bench", description="Runs kernel benchmarks.")
    sweep_plan.add_flags(parser.add_command("sweep", sweep.sweep, "time the kernels"))
    run(parser, arguments)
