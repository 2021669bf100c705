"""The flags of each command."""

import argparse
from pathlib import Path

from ..common.command import Parser
from ..common.github_flags import add_github_flags
from .model.version import Ref


def add_fetch(command: Parser, folder: str = "a new temporary one, whose name is printed") -> None:
    _add_versions(command)
    add = command.add_argument
    add("--libs", metavar="TAG,...", help="with --version: the libraries, or 'all'")
    changed = "with --previous: only libraries whose source or YAML entry changed"
    add("--sha-filter", action="store_true", help=changed)
    add("--output-dir", type=Path, metavar="DIR", help=f"the files' folder (default: {folder})")
    add("--force", action="store_true", help="replace edited files in that folder")


def add_check(command: Parser) -> None:
    add = command.add_argument
    folder = "a library's checkout (default: this folder), or a folder that `fetch` wrote"
    add("folder", nargs="?", type=Path, help=folder)
    add("--library", metavar="TAG", help="the library; in a folder, only this one")
    add("--source", metavar="FILE", help="its page, header or own YAML file")
    _add_report(command)


def add_audit(command: Parser) -> None:
    add_fetch(command, "keep nothing")
    _add_report(command)


def add_matrix(command: Parser) -> None:
    tables = "a YAML file, a checkout or a fetched folder; two, or one and --previous, to compare"
    command.add_argument("tables", nargs="*", metavar="TABLE", help=tables)
    _add_versions(command)
    command.add_format("markdown")


def _add_versions(command: Parser) -> None:
    add = command.add_argument
    add("--previous", type=_ref, metavar="A", help="the earlier version, branch or commit")
    add("--current", type=_ref, metavar="B", help="the later one")
    add("--version", "--ref", type=_ref, metavar="V", help="one ROCm version, branch or commit")
    add("--checkouts", type=Path, metavar="DIR", help="read the git clones in DIR, not GitHub")
    add_github_flags(command, "-t")


def _add_report(command: Parser) -> None:
    add = command.add_argument
    add("--yaml", metavar="FILE", help="the table (default: the fetched one)")
    add("--exceptions", metavar="FILE", help="accepted differences")
    add(
        "--patch", action="store_true", help="print a diff that adds the safe findings to the table"
    )
    command.add_format("markdown")


def _ref(text: str) -> Ref:
    try:
        return Ref.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
