"""What each command is asked to do, and the flags that say it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..common.command import FORCE, flag, format_flag, positive_int
from ..common.output import Format
from .backends import ARCH_SPELLINGS

MAX_SHARDS = 1024


def _margin(text: str) -> float:
    scale, limit = (100, 1000) if text.endswith("%") else (1, 1)
    with suppress(ValueError):
        if 0 <= (value := float(text.removesuffix("%")) / scale) < limit:
            return value
    raise ValueError(f"expected a share such as 5% or 0.05, not '{text}'")


@dataclass(frozen=True)
class Declared:
    families: tuple[str, ...] = flag("families or operations of your own, in YAML", "FILE")
    ops: tuple[str, ...] = flag("an operator list whose entries have families", "FILE")


@dataclass(frozen=True)
class Scope(Declared):
    """Which kernels."""

    arch: str | None = flag("default: that of the files, or a2", choices=ARCH_SPELLINGS)
    other_arch: tuple[str, ...] = flag(
        "another architecture of the same library, which a file may be for instead",
        "ARCH",
        choices=ARCH_SPELLINGS,
    )
    kernels: str | None = flag(
        "comma list of substrings and globs; !TERM excludes; or all", "FILTER"
    )
    space: tuple[str, ...] = flag("search spaces, in YAML", "FILE")
    selection: tuple[str, ...] = flag("a file from `select`", "FILE")


@dataclass(frozen=True)
class Generate(Scope):
    workspace_dir: Path = flag("gets generated/", "DIR")
    catlass_dir: Path | None = flag("default: the checkout around the workspace", "DIR")
    shards: int | None = flag(
        "how many files share the kernels", "N", type=partial(positive_int, most=MAX_SHARDS)
    )
    check: bool = flag("write nothing; exit 1 if a file would change")
    quiet: bool = flag("print only problems")
    force: bool = flag(FORCE)


@dataclass(frozen=True)
class Show(Scope):
    format: Format = format_flag()


@dataclass(frozen=True)
class Explain(Show):
    name: str = flag("a kernel's", "NAME", "name")


@dataclass(frozen=True)
class Rank(Scope):
    m: int = flag("the rows of A", type=positive_int)
    n: int = flag("the columns of B", type=positive_int)
    k: int = flag("the side that they share", type=positive_int)
    cores: int | None = flag("default: those of a typical device", type=positive_int)
    groups: int = flag(
        "of equal size (default: 128)", "N", "--group_count", type=positive_int, default=128
    )
    top: int = flag("default: 20", "N", type=positive_int, default=20)
    format: Format = format_flag("names")


@dataclass(frozen=True)
class Saved:
    output: Path | None = flag("default: standard output", "FILE", "--output -o")
    force: bool = flag(FORCE)


@dataclass(frozen=True)
class Select(Saved, Declared):
    files: tuple[str, ...] = flag(
        "a tuner CSV, or a benchmark's --json file", "FILE", "files", nargs="+"
    )
    margin: float = flag("allowed loss on any shape (default: 5%%)", type=_margin, default=0.05)
    peer: tuple[str, ...] = flag(
        "an implementation that is not your own, and so is never chosen", "NAME"
    )
    format: Format = format_flag()


@dataclass(frozen=True)
class Convert(Saved):
    files: tuple[str, ...] = flag(
        "search_space_config.py, or a checkout", "PATH", "files", nargs="+"
    )


@dataclass(frozen=True)
class Check(Scope):
    catlass_dir: Path | None = flag("a CATLASS checkout (level 3)", "DIR")
    headers_dir: Path | None = flag("ascend-catlass-dsl's headers (level 2)", "DIR")
    compiler: str | None = flag("default: clang++, else c++", "PATH")
    jobs: int = flag("default: one a core", "N", type=positive_int, default=os.cpu_count() or 1)
