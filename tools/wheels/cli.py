"""The flags of `kernelworks wheels`."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ..common.command import Parser, run
from ..common.github_flags import add_github_flags
from . import commands
from .label import ACCELERATORS


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    parser = Parser(
        prog="kernelworks wheels",
        description="From a release's assets to README tables, an index, and the right wheel.",
    )
    for add in (_add_readme, _add_parse, _add_pick, _add_index, _add_missing, _add_notes):
        add(parser)
    run(parser, arguments)


def _add_readme(parser: Parser) -> None:
    command = parser.add_command(
        "readme", commands.readme, "merge wheels into the tables of a README's Packages section"
    )
    _add_sources(command)
    command.add_argument("--readme", metavar="FILE", help="the README (default: README.md)")
    command.add_argument("--update", action="store_true", help="rewrite it instead of printing")
    _add_check(command)


def _add_parse(parser: Parser) -> None:
    command = parser.add_command("parse", commands.parse, "show what wheels' names say")
    command.add_argument(
        "names", nargs="+", metavar="NAME", help="a file name, path or address; - reads lines"
    )
    command.add_format()


def _add_pick(parser: Parser) -> None:
    command = parser.add_command(
        "pick", commands.pick, "print the pip command for the wheel that suits an environment"
    )
    command.add_argument(
        "requirement", nargs="?", help="such as flash-attn or 'flash-attn<2.8' (default: each one)"
    )
    _add_sources(command)
    command.add_format()
    group = command.add_argument_group(
        "environment",
        "Each flag overrides what is probed. With --python-version, --platform and --torch,\n"
        "and no --python, nothing is probed.",
    )
    group.add_argument("--python", metavar="PATH", help="the Python to probe (default: python3)")
    group.add_argument("--python-version", metavar="X.Y", help="such as 3.12 or 3.13t")
    group.add_argument("--platform", metavar="TAG", help="such as linux_x86_64 or win_amd64")
    group.add_argument("--glibc", metavar="X.Y", help="such as 2.28")
    group.add_argument("--torch", metavar="VERSION", help="such as 2.9, 2.9.1+cu128 or none")
    accelerators = group.add_mutually_exclusive_group()
    for kind, name in ACCELERATORS.items():
        accelerators.add_argument(f"--{kind}", metavar="VERSION", help=f"torch's {name} version")
    group.add_argument(
        "--cxx11abi", type=str.lower, choices=("true", "false"), help="torch's C++ ABI"
    )


def _add_index(parser: Parser) -> None:
    command = parser.add_command(
        "index", commands.index, "write static pages from which pip and uv install"
    )
    _add_sources(command)
    command.add_argument("--output", metavar="FOLDER", type=Path, required=True, help="the site")
    command.add_argument(
        "--wheels",
        metavar="FOLDER",
        type=Path,
        help="downloaded assets; those renamed after their build are copied under a name pip takes",
    )
    command.add_argument(
        "--redirects",
        action="store_true",
        help="offer such names through a _redirects file, with no downloads or copies",
    )
    _add_check(command)
    command.add_format()


def _add_missing(parser: Parser) -> None:
    command = parser.add_command(
        "missing", commands.missing, "list the cells of a build matrix that have no wheel"
    )
    command.add_argument("--matrix", metavar="FILE", required=True, help="the matrix, in YAML")
    _add_sources(command)
    command.add_argument("--all", action="store_true", help="list present and excluded cells too")
    command.add_argument("--exit-zero", action="store_true", help="exit 0 though some are missing")
    command.add_format()


def _add_notes(parser: Parser) -> None:
    command = parser.add_command("notes", commands.notes, "summarize one release in Markdown")
    _add_sources(command)
    command.add_argument("--tag", help="the release, if the assets come from several")
    command.add_argument("--history", action="store_true", help="print it as a History entry")
    command.add_argument("--output", metavar="FILE", help="put that entry into the file's History")
    _add_check(command)


def _add_sources(command: Parser) -> None:
    command.add_argument(
        "--assets",
        metavar="FILE",
        nargs="+",
        action="extend",
        help="JSON from gh or GitHub's API; - is standard input (default: assets.json)",
    )
    command.add_argument(
        "--repo", metavar="OWNER/NAME", type=_repository, help="read its releases from GitHub"
    )
    add_github_flags(command)


def _add_check(command: Parser) -> None:
    command.add_argument(
        "--check", action="store_true", help="write nothing, and exit 1 if a file would change"
    )


def _repository(text: str) -> str:
    if not re.fullmatch(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"expected OWNER/NAME, not '{text}'")
    return text
