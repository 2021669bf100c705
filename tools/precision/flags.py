"""The flags of each command."""

import argparse
from pathlib import Path

from ..common.command import Parser
from ..common.github_flags import add_github_flags
from .model.version import Ref


def add_fetch(command: Parser) -> None:
    _add_scope(command, "default: a new temporary folder, whose name is printed")
    _add_config(command)


def add_check(command: Parser) -> None:
    command.add_argument(
        "folder",
        nargs="?",
        type=Path,
        help="a library's checkout (default: this folder), or a folder that `fetch` wrote",
    )
    command.add_argument("--library", metavar="TAG", help="the library; in a folder, only this one")
    command.add_argument("--source", metavar="FILE", help="its page, header or own YAML file")
    _add_report(command)
    _add_config(command)


def add_audit(command: Parser) -> None:
    _add_scope(command, "default: keep nothing")
    _add_report(command)
    _add_config(command)


def add_matrix(command: Parser) -> None:
    command.add_argument(
        "tables",
        nargs="*",
        metavar="TABLE",
        help="a YAML file, a checkout or a fetched folder; two, or one and --previous, to compare",
    )
    _add_versions(command)
    command.add_format("markdown")
    _add_config(command)


def _add_config(command: Parser) -> None:
    command.add_argument("--config", metavar="FILE", help="more libraries, places and aliases")


def _add_versions(command: Parser) -> None:
    command.add_argument(
        "--previous", type=_ref, metavar="A", help="the earlier version, branch or commit"
    )
    command.add_argument("--current", type=_ref, metavar="B", help="the later one")
    command.add_argument(
        "--version", "--ref", type=_ref, metavar="V", help="one ROCm version, branch or commit"
    )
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
    command.add_argument("--force", action="store_true", help="replace edited files in that folder")


def _add_report(command: Parser) -> None:
    command.add_argument("--yaml", metavar="FILE", help="the table (default: the fetched one)")
    command.add_argument("--exceptions", metavar="FILE", help="accepted differences")
    command.add_argument(
        "--patch", action="store_true", help="print a diff that adds the safe findings to the table"
    )
    command.add_format("markdown")


def _ref(text: str) -> Ref:
    try:
        return Ref.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
