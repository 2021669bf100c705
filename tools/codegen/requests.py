"""What each command is asked to do. A field takes the flag of its name."""

from dataclasses import dataclass
from pathlib import Path

from ..common.diagnostics import UsageError
from ..common.output import Format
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
    check: bool
    dry_run: bool
    force: bool
    quiet: bool
    outputs_list: str | None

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
class Lint:
    tag: str | None
    inputs: Inputs
    target: TargetChoice
    sources: tuple[Path, ...]
    format: Format


@dataclass(frozen=True)
class Describe:
    """`list`, or `explain` of one operator."""

    tag: str | None
    inputs: Inputs
    target: TargetChoice
    format: Format
    operator: str = ""


@dataclass(frozen=True)
class Diff:
    old: str
    new: str
    inputs: Inputs
    target: TargetChoice
    format: Format


@dataclass(frozen=True)
class Dlpack:
    ops: tuple[str, ...]
    name: str
    output: Output
