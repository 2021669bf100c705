"""What each command is asked to do. A field takes the flag of its name."""

from dataclasses import dataclass
from pathlib import Path

from ..common.command import flag, format_flag
from ..common.diagnostics import UsageError
from ..common.output import Format
from . import flags
from .op_plugin.releases import Release, TargetChoice


@dataclass(frozen=True)
class Inputs:
    ops: str | None = None
    filtered: str | None = None
    deprecated: str | None = None
    derivatives: str | None = None
    native_functions: str | None = None

    def __post_init__(self) -> None:
        if self.paths.count("-") > 1:
            raise UsageError("only one input can be '-', standard input")

    @property
    def paths(self) -> tuple[str | None, ...]:
        return self.ops, self.filtered, self.deprecated, self.derivatives, self.native_functions

    @property
    def in_checkout(self) -> tuple[str | None, ...]:
        """The files whose place tells op-plugin's release. A filtered list may lie anywhere."""
        return (self.ops,) if self.ops else (self.filtered, self.deprecated)


@dataclass(frozen=True)
class Output:
    output_dir: Path
    check: bool = flag("write nothing; exit 1 if a file is out of date")
    dry_run: bool = flag("write nothing; print the paths")
    force: bool = flag("replace files that a person changed")
    quiet: bool = flag("leave out the summary line")
    outputs_list: str | None = flag("list the outputs for CMake, in FILE or on '-'", "FILE")

    def __post_init__(self) -> None:
        if self.check and self.dry_run:
            raise UsageError("give --check or --dry-run, not both")

    @property
    def writes(self) -> bool:
        return not (self.check or self.dry_run)


@dataclass(frozen=True)
class Generate:
    """`generate`, or one of its stages. `register` is a namespace of `torch.ops`."""

    tag: str
    inputs: Inputs
    target: TargetChoice
    output: Output
    shards: int | None = None
    unsharded: bool = False
    op_plugin_tree: bool = False
    register: str | None = None

    def shard_count(self, release: Release) -> int | None:
        """None is the layout with one source file of each kind."""
        return None if self.unsharded else self.shards or release.shards


@dataclass(frozen=True)
class Report:
    inputs: Inputs
    target: TargetChoice
    format: Format = format_flag()


@dataclass(frozen=True)
class Lint(Report):
    tag: str | None = flag("check this version only", "V", "--torch-version", type=flags.tag)
    sources: tuple[Path, ...] = flag(
        "report kernels that no C++ file below DIR defines as declared; may be repeated", "DIR"
    )


@dataclass(frozen=True)
class Describe(Report):
    """`list`, or `explain` of one operator."""

    tag: str | None = flag(
        "such as 2.7.1 (default: newest)", "V", "--torch-version", type=flags.tag
    )
    operator: str = ""


@dataclass(frozen=True)
class Diff(Report):
    old: str = flag("the old version", "V", "--from", type=flags.tag)
    new: str = flag("the new version", "V", "--to", type=flags.tag)


@dataclass(frozen=True)
class Dlpack:
    output: Output
    ops: tuple[str, ...] = flag("the lists, of one namespace", "FILE", nargs="+", required=True)
    name: str = flag("the module's name, and its files' stem", type=flags.module_name)


@dataclass(frozen=True)
class NoFlags:
    pass
