"""What each command is asked to do. `cli.py` fills a field from the flag of its name."""

from dataclasses import dataclass
from pathlib import Path

from ..common.diagnostics import UsageError
from ..common.github_flags import GitHubSettings
from ..common.output import Format


@dataclass(frozen=True)
class Sources:
    assets: tuple[str, ...]
    repo: str | None
    github: GitHubSettings


@dataclass(frozen=True)
class ReadmeRequest:
    sources: Sources
    readme: str | None
    update: bool
    example: bool
    check: bool

    def __post_init__(self) -> None:
        if self.readme == "-" and (self.update or "-" in self.sources.assets):
            raise UsageError("--readme - goes with neither --update nor --assets -")


@dataclass(frozen=True)
class ParseRequest:
    names: tuple[str, ...]
    format: Format


@dataclass(frozen=True)
class StatedFacts:
    """As they were typed. `accelerator` is the name of one that has no version."""

    python: str | None
    python_version: str | None
    platform: str | None
    glibc: str | None
    torch: str | None
    cuda: str | None
    rocm: str | None
    cann: str | None
    accelerator: str | None
    gpu: tuple[str, ...]
    cxx11abi: str | None
    variant: tuple[str, ...]


@dataclass(frozen=True)
class PickRequest:
    requirement: str | None
    sources: Sources
    tag: str | None
    wheels: Path | None
    stated: StatedFacts
    format: Format


@dataclass(frozen=True)
class IndexRequest:
    sources: Sources
    output: Path
    wheels: Path | None
    copy_all: bool
    redirects: bool
    not_renamed: bool
    prune: bool
    force: bool
    check: bool
    format: Format

    def __post_init__(self) -> None:
        if self.copy_all and (self.redirects or not self.wheels):
            raise UsageError("--copy-all needs --wheels, and does not go with --redirects")


@dataclass(frozen=True)
class MissingRequest:
    matrix: str
    sources: Sources
    all: bool
    exit_zero: bool
    format: Format

    def __post_init__(self) -> None:
        if self.matrix == "-" and "-" in self.sources.assets:
            raise UsageError("only one file can come from standard input")


@dataclass(frozen=True)
class NotesRequest:
    sources: Sources
    tag: str | None
    history: bool
    output: str | None
    force: bool
    check: bool

    def __post_init__(self) -> None:
        if self.output == "-" or (self.check and not self.output):
            raise UsageError("--output must name a file, and --check needs --output")
