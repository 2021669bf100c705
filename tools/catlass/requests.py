"""What each command is asked to do. A field takes the flag of its name."""

from dataclasses import dataclass
from pathlib import Path

from ..common.output import Format
from .model import CheckOptions


@dataclass(frozen=True)
class Scope:
    """Which kernels. `kernels` is a name filter."""

    arch: str | None
    other_arch: tuple[str, ...]
    kernels: str | None
    space: tuple[str, ...]
    selection: tuple[str, ...]
    families: tuple[str, ...]
    ops: tuple[str, ...]


@dataclass(frozen=True)
class Generate:
    scope: Scope
    workspace_dir: Path
    catlass_dir: Path | None
    shards: int | None
    check: bool
    force: bool
    quiet: bool


@dataclass(frozen=True)
class Show:
    """`list`, `count`, or `explain` of one name."""

    scope: Scope
    format: Format
    name: str = ""


@dataclass(frozen=True)
class Rank:
    scope: Scope
    m: int
    n: int
    k: int
    cores: int | None
    group_count: int
    top: int
    format: Format


@dataclass(frozen=True)
class Select:
    files: tuple[str, ...]
    families: tuple[str, ...]
    ops: tuple[str, ...]
    margin: float
    peers: tuple[str, ...]
    output: Path | None
    force: bool
    format: Format


@dataclass(frozen=True)
class Check:
    scope: Scope
    options: CheckOptions


@dataclass(frozen=True)
class Convert:
    paths: tuple[str, ...]
    output: Path | None
    force: bool
