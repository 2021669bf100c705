"""What each command is asked to do, and the flags that say it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..common.command import Parser, flag, format_flag, positive_int
from ..common.diagnostics import UsageError
from ..common.output import Format
from . import flags
from .op_plugin.releases import SUPPORTED, Release, Target, choose_target, release_named

MAX_SHARDS = 4096

_LIST = "the operator list: op_plugin_functions.yaml"
_FILTERED = "the output of stage 1"
_RELEASE = f"{SUPPORTED} (default: that of the checkout around the list, else master)"
_SHARDS = "source files of each kind (default: as the release has, 32 on master)"
_REGISTER = "with --extension: also register torch.ops.NAMESPACE, with Meta kernels"
_NATIVE = "PyTorch's native_functions.yaml, to compare with the newest version checked"
_SOURCES = "report kernels that no C++ file below DIR defines as declared; may be repeated"
_VERSION = "such as 2.7.1 (default: $PYTORCH_VERSION)"

_version_flag = partial(flag, _VERSION, "V", type=flags.tag, variable="PYTORCH_VERSION")


@dataclass(frozen=True)
class Inputs:
    """A command gives a flag to each of the files that it reads."""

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


@dataclass(frozen=True)
class ForTarget(Inputs):
    extension: bool = flag("for an out-of-tree operator package; also ACLNN_EXTENSION_SWITCH=TRUE")
    release: Release | None = flag(_RELEASE, "R", "--op-plugin-release", type=release_named)

    def target(self) -> Target:
        # The list's place tells op-plugin's release. A filtered list may lie anywhere.
        in_checkout = (self.ops,) if self.ops else (self.filtered, self.deprecated)
        return choose_target(self.release, self.extension, in_checkout)


@dataclass(frozen=True)
class Output:
    output_dir: Path = flag("made if missing", "DIR", "-o --output-dir --output_dir")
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


@dataclass(frozen=True, kw_only=True)
class Stage(Inputs):
    output: Output
    tag: str = _version_flag("-v --version")
    op_plugin_tree: bool = False


@dataclass(frozen=True)
class CppStage(Stage, ForTarget):
    tag: str = _version_flag("--torch-version")
    shards: int | None = flag(_SHARDS, "N", type=partial(positive_int, most=MAX_SHARDS))
    unsharded: bool = flag("one source file of each kind, as op-plugin has up to release 26.1")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shards and self.unsharded:
            raise UsageError("give --shards or --unsharded, not both")

    def shard_count(self, release: Release) -> int | None:
        """None is the layout with one source file of each kind."""
        return None if self.unsharded else self.shards or release.shards


@dataclass(frozen=True)
class Generate(CppStage):
    ops: str = flag(_LIST, "FILE")
    deprecated: str | None = flag("deprecated.yaml", "FILE")
    derivatives: str | None = flag("derivatives.yaml", "FILE")
    op_plugin_tree: bool = flag("place the files as an op-plugin checkout in that folder has them")
    register: str | None = flag(_REGISTER, "NAMESPACE", type=flags.namespace)


@dataclass(frozen=True)
class FilterStage(Stage, ForTarget):
    ops: str = flag(_LIST, "FILE", "-s --source_yaml")


@dataclass(frozen=True)
class DerivativesStage(Stage):
    derivatives: str = flag("derivatives.yaml", "FILE", "-s --source_yaml")


@dataclass(frozen=True)
class DispatchStage(CppStage):
    filtered: str = flag(_FILTERED, "FILE", "-s --source_yaml")
    deprecated: str | None = flag("deprecated.yaml", "FILE", "--deprecate_yaml")
    ignored: str | None = flag("ignored", "TEXT", "--version --to_cpu --impl_path")

    @staticmethod
    def add_flags(command: Parser) -> None:
        summary = "--dry-run, with a value"
        command.add_argument("--dry_run", type=flags.truth, metavar="BOOL", help=summary)


@dataclass(frozen=True)
class AdapterStage(CppStage):
    filtered: str = flag(_FILTERED, "FILE", "-n --native_yaml")
    ops: str = flag(_LIST, "FILE", "--struct_yaml")


@dataclass(frozen=True)
class Report(ForTarget):
    ops: str = flag(_LIST, "FILE")
    format: Format = format_flag()


@dataclass(frozen=True)
class Listing(Report):
    deprecated: str | None = flag("deprecated.yaml", "FILE")
    tag: str | None = flag("default: the newest", "V", "--torch-version", type=flags.tag)


@dataclass(frozen=True)
class Explain(Listing):
    operator: str = flag("name.overload, or a name for all overloads", "OP", "operator")


@dataclass(frozen=True)
class Lint(Listing):
    tag: str | None = flag("check this version only", "V", "--torch-version", type=flags.tag)
    derivatives: str | None = flag("derivatives.yaml", "FILE")
    native_functions: str | None = flag(_NATIVE, "FILE")
    sources: tuple[Path, ...] = flag(_SOURCES, "DIR")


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
