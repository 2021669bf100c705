"""The flags of `kernelworks precision`."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ..common.command import Handler, Parser, run
from ..common.github_flags import add_github_flags
from .version import Version

_EXIT_STATUS = "Exit status: 0 clean, 1 findings or bad input, 2 bad usage, 3 incomplete."


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    words = list(sys.argv[1:] if arguments is None else arguments)
    # The replaced script has no subcommands.
    if words and words[0].startswith("-") and words[0] not in ("-h", "--help"):
        words.insert(0, "fetch")
    run(_parser(), words)


def _parser() -> Parser:
    parser = Parser(
        prog="kernelworks precision",
        description="Audits ROCm's precision table against what each library says itself.",
        epilog=_EXIT_STATUS,
    )
    fetch = parser.add_command("fetch", _handler("fetch"), "download the table and the sources")
    _add_scope(fetch, "default: a new temporary folder, whose name is printed")

    check = parser.add_command(
        "check", _handler("check"), "compare sources with the table, offline", epilog=_EXIT_STATUS
    )
    check.add_argument("folder", nargs="?", type=Path, help="a folder that `fetch` wrote")
    check.add_argument("--library", metavar="TAG", help="the library; in a folder, only this one")
    check.add_argument("--source", metavar="FILE", help="its page, header or own YAML file")
    _add_report(check)

    audit = parser.add_command("audit", _handler("audit"), "fetch, then check", epilog=_EXIT_STATUS)
    _add_scope(audit, "default: keep nothing")
    _add_report(audit)

    matrix = parser.add_command(
        "matrix", _handler("matrix"), "show the table, or what changed between two versions"
    )
    matrix.add_argument(
        "tables", nargs="*", metavar="TABLE", help="a YAML file or fetched folder; two to compare"
    )
    _add_versions(matrix)
    matrix.add_format("markdown")

    for command in (fetch, check, audit, matrix):
        command.add_argument("--config", metavar="FILE", help="more libraries, places and aliases")
    return parser


def _add_versions(command: Parser) -> None:
    command.add_argument("--previous", type=_version, metavar="A", help="the earlier ROCm version")
    command.add_argument("--current", type=_version, metavar="B", help="the later ROCm version")
    command.add_argument("--version", type=_version, metavar="V", help="one ROCm version")
    command.add_argument(
        "--checkouts", type=Path, metavar="DIR", help="read the git clones in DIR, not GitHub"
    )
    add_github_flags(command, "-t")


def _add_scope(command: Parser, default_folder: str) -> None:
    _add_versions(command)
    command.add_argument(
        "--libs", metavar="TAG,...", help="with --version: the libraries, or 'all'"
    )
    command.add_argument(
        "--sha-filter",
        action="store_true",
        help="with --previous: only libraries whose source or YAML entry changed",
    )
    command.add_argument(
        "--output-dir", type=Path, metavar="DIR", help=f"where the files go ({default_folder})"
    )


def _add_report(command: Parser) -> None:
    command.add_argument("--yaml", metavar="FILE", help="the table (default: the fetched one)")
    command.add_argument("--exceptions", metavar="FILE", help="accepted differences")
    command.add_argument(
        "--patch", action="store_true", help="print a diff that adds the safe findings to the table"
    )
    command.add_format("markdown")


def _version(text: str) -> Version:
    try:
        return Version.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _handler(name: str) -> Handler:
    """Imports a command when it runs, so that `--help` does not wait for docutils and httpx."""

    def handle(options: argparse.Namespace) -> int:
        module = importlib.import_module(".commands", __package__)
        status: int = getattr(module, name)(options)
        return status

    return handle
