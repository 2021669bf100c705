"""What each command is asked to do. `cli.py` fills a field from the flag of its name."""

from dataclasses import dataclass
from pathlib import Path

from ..common.diagnostics import UsageError
from ..common.github_flags import GitHubSettings
from ..common.output import Format
from .model.version import Ref


@dataclass(frozen=True)
class Origin:
    """Which states of ROCm to read, and from where."""

    previous: Ref | None
    current: Ref | None
    version: Ref | None
    checkouts: Path | None
    github: GitHubSettings

    def refs(self) -> list[Ref]:
        """One, or the earlier and the later."""
        if bool(self.previous) == bool(self.version):
            raise UsageError("give either --previous with --current, or --version")
        if bool(self.previous) != bool(self.current):
            raise UsageError("--previous and --current go together")
        return [ref for ref in (self.version, self.previous, self.current) if ref]


@dataclass(frozen=True)
class Scope:
    origin: Origin
    config: str | None
    libs: str | None
    sha_filter: bool
    output_dir: Path | None
    force: bool

    @property
    def tags(self) -> list[str]:
        return [tag.strip() for tag in (self.libs or "").split(",") if tag.strip()]

    def __post_init__(self) -> None:
        self.origin.refs()
        if self.origin.version and self.sha_filter:
            raise UsageError("--sha-filter compares two versions; give --previous and --current")
        if self.origin.version and not self.tags:
            raise UsageError("--version needs --libs, with tags or 'all'")
        if self.origin.previous and self.libs is not None:
            raise UsageError("--libs goes with --version; --previous chooses the libraries itself")


@dataclass(frozen=True)
class CheckRequest:
    yaml: str | None
    exceptions: str | None
    config: str | None
    patch: bool
    format: Format
    folder: Path | None = None
    library: str | None = None
    source: str | None = None

    def __post_init__(self) -> None:
        if self.patch and self.format is not Format.TABLE:
            raise UsageError("--patch prints a diff; leave out --format")
        if (self.source, self.yaml, self.exceptions, self.config).count("-") > 1:
            raise UsageError("only one file can come from standard input")


@dataclass(frozen=True)
class AuditRequest:
    scope: Scope
    check: CheckRequest


@dataclass(frozen=True)
class MatrixRequest:
    tables: tuple[str, ...]
    origin: Origin
    config: str | None
    format: Format
