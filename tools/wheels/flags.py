"""The flags of each command."""

import argparse
import re
from pathlib import Path

from ..common.command import Parser
from ..common.github_flags import add_github_flags
from .model.facts import VERSIONED, Accelerator


def add_readme(command: Parser) -> None:
    _add_sources(command)
    command.add_argument("--readme", metavar="FILE", help="the README (default: README.md)")
    command.add_argument("--update", action="store_true", help="rewrite it instead of printing")
    # BUILD.bazel gives this to our own target alone.
    command.add_argument("--example", action="store_true", help=argparse.SUPPRESS)
    _add_check(command)


def add_parse(command: Parser) -> None:
    command.add_argument(
        "names", nargs="+", metavar="NAME", help="a file name, path or address; - reads lines"
    )
    command.add_format()


def add_pick(command: Parser) -> None:
    command.add_argument(
        "requirement", nargs="?", help="such as flash-attn or 'flash-attn<2.8' (default: each one)"
    )
    _add_sources(command)
    command.add_argument("--tag", help="take the wheel from this release")
    command.add_argument(
        "--variant",
        metavar="WORD",
        action="append",
        help="the build so marked, such as avx2; or unmarked",
    )
    command.add_argument(
        "--wheels", metavar="FOLDER", type=Path, help="downloaded assets, whose metadata is read"
    )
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
    for kind in Accelerator:
        flag = f"--{kind.value}"
        if kind in VERSIONED:
            accelerators.add_argument(flag, metavar="VERSION", help=f"torch's {kind} version")
        else:
            accelerators.add_argument(
                flag,
                dest="accelerator",
                action="store_const",
                const=kind.value,
                help=f"take the {kind} build",
            )
    group.add_argument(
        "--gpu", metavar="ARCH", action="append", help="such as sm90, gfx942 or 910b"
    )
    group.add_argument(
        "--cxx11abi", type=str.lower, choices=("true", "false"), help="torch's C++ ABI"
    )


def add_index(command: Parser) -> None:
    _add_sources(command)
    command.add_argument("--output", metavar="FOLDER", type=Path, required=True, help="the site")
    command.add_argument(
        "--wheels",
        metavar="FOLDER",
        type=Path,
        help="downloaded assets; those renamed after their build are copied under a name pip takes",
    )
    command.add_argument(
        "--copy-all", action="store_true", help="serve every wheel of --wheels from the site"
    )
    command.add_argument(
        "--redirects",
        action="store_true",
        help="offer such names through a _redirects file, with no downloads or copies",
    )
    command.add_argument(
        "--not-renamed",
        action="store_true",
        help="state that each name's local label is in the wheel's metadata too",
    )
    command.add_argument(
        "--prune", action="store_true", help="remove the wheels that the assets no longer list"
    )
    command.add_argument("--force", action="store_true", help="replace others' files, and edits")
    _add_check(command)
    command.add_format()


def add_missing(command: Parser) -> None:
    command.add_argument("--matrix", metavar="FILE", required=True, help="the matrix, in YAML")
    _add_sources(command)
    command.add_argument("--all", action="store_true", help="list present and excluded cells too")
    command.add_argument("--exit-zero", action="store_true", help="exit 0 though some are missing")
    command.add_format()


def add_notes(command: Parser) -> None:
    _add_sources(command)
    command.add_argument("--tag", help="the release, if the assets come from several")
    command.add_argument("--history", action="store_true", help="print it as a History entry")
    command.add_argument("--output", metavar="FILE", help="put that entry into the file's History")
    command.add_argument("--force", action="store_true", help="though the old entry says more")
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
