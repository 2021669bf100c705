"""What each command is asked to do, and the flags that say it."""

from dataclasses import dataclass
from pathlib import Path

from ..common.command import flag, format_flag
from ..common.diagnostics import UsageError
from ..common.github_flags import GitHubSettings
from ..common.output import Format
from .model.version import Ref

_TABLES = "a YAML file, a checkout or a fetched folder; two, or one and --previous, to compare"


@dataclass(frozen=True)
class Origin:
    """Which states of ROCm to read, and from where."""

    github: GitHubSettings
    previous: Ref | None = flag("the earlier version, branch or commit", "A", type=Ref.parse)
    current: Ref | None = flag("the later one", "B", type=Ref.parse)
    version: Ref | None = flag(
        "one version, branch or commit", "V", "--version --ref", type=Ref.parse
    )
    checkouts: Path | None = flag("read the git clones in DIR, not GitHub", "DIR")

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
    libs: str | None = flag("with --version: the libraries, or 'all'", "TAG,...")
    sha_filter: bool = flag("with --previous: only libraries whose source or YAML entry changed")
    output_dir: Path | None = flag(
        "the files' folder (default: fetch prints a new temporary one; audit keeps nothing)", "DIR"
    )
    force: bool = flag("replace edited files in that folder")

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
    config: str | None
    yaml: str | None = flag("the table (default: the fetched one)", "FILE")
    exceptions: str | None = flag("accepted differences", "FILE")
    patch: bool = flag("print a diff that adds the safe findings to the table")
    format: Format = format_flag("markdown")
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
    origin: Origin
    config: str | None
    tables: tuple[str, ...] = flag(_TABLES, "TABLE", "tables", nargs="*")
    format: Format = format_flag("markdown")
