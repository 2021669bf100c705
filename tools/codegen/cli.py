"""Generates C++ declarations, dispatchers and adapters from a YAML list of operator schemas."""

import argparse
import gc
import importlib
import keyword
import os
from collections.abc import Sequence
from pathlib import Path

from ..common.command import Handler, Parser, positive_int, run
from ..common.diagnostics import UsageError
from .dlpack.include import IncludeRequest, include_dir
from .op_plugin.inputs.versions import tag_of

MAX_SHARDS = 4096

_INPUT_FLAGS = ("ops", "filtered", "deprecated", "derivatives", "native_functions")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = Parser(prog="kernelworks codegen", description=__doc__)
    parser.set_defaults(deprecated=None, extension=False)
    _add_generate(parser)
    _add_lint(parser)
    _add_reports(parser)
    _add_dlpack(parser)
    _add_stages(parser)
    run(parser, arguments)


def _add_generate(parser: Parser) -> None:
    command = parser.add_command(
        "generate",
        _handler("op_plugin.generate", "generate"),
        "write every file for one PyTorch version",
    )
    _add_inputs(command, derivatives=True)
    _add_version(command, "--torch-version")
    _add_output(command, "--output-dir")
    command.add_argument(
        "--op-plugin-tree",
        action="store_true",
        help="treat the output folder as an op-plugin checkout, and place files as it does",
    )
    _add_cpp_options(command)


def _add_lint(parser: Parser) -> None:
    command = parser.add_command(
        "lint",
        _handler("op_plugin.checks.lint", "lint"),
        "report every problem, for every listed version",
    )
    _add_inputs(command, derivatives=True)
    _add_optional_version(command, "check this version only")
    command.add_argument(
        "--native-functions",
        metavar="FILE",
        help="PyTorch's native_functions.yaml, to compare with the newest version checked",
    )
    command.add_argument(
        "--sources",
        metavar="DIR",
        type=Path,
        action="append",
        help="report kernels that no C++ file below DIR defines; may be repeated",
    )
    command.add_format()


def _add_reports(parser: Parser) -> None:
    explain = parser.add_command(
        "explain",
        _handler("op_plugin.reports", "explain"),
        "show an operator's signature and routing",
    )
    explain.add_argument(
        "operator", metavar="OP", help="name.overload, or a name for all overloads"
    )
    listing = parser.add_command(
        "list", _handler("op_plugin.reports", "list_operators"), "list the operators of one version"
    )
    for command in (explain, listing):
        _add_inputs(command, derivatives=False)
        _add_optional_version(command, "such as 2.7.1 (default: the newest listed)")
    diff = parser.add_command(
        "diff", _handler("op_plugin.reports", "diff"), "show what changes between two versions"
    )
    diff.add_argument("--ops", metavar="FILE", required=True, help="the operator list")
    for flag, name in (("--from", "old"), ("--to", "new")):
        diff.add_argument(
            flag, dest=name, metavar="V", type=_tag, required=True, help=f"the {name} version"
        )
    for command in (explain, listing, diff):
        _add_extension(command)
        command.add_format()


def _add_dlpack(parser: Parser) -> None:
    summary = "write a dispatcher over DLPack tensors, with a Python module"
    command = parser.add_command("dlpack", _handler("dlpack.command", "generate"), summary)
    command.set_defaults(tag=None)
    command.add_argument("--ops", metavar="FILE", required=True, help="the operator list")
    command.add_argument(
        "--name", type=_module_name, required=True, help="the module's name, and its files' stem"
    )
    _add_output(command, "--output-dir")
    summary = "print the folder of the headers that dlpack's output includes"
    parser.add_command("include-dir", lambda _: print(include_dir()), summary, IncludeRequest)


def _add_stages(parser: Parser) -> None:
    def stage(name: str, function: str, summary: str, *aliases: str) -> Parser:
        command = parser.add_command(
            name, _handler("op_plugin.generate", function), summary, aliases=aliases
        )
        _add_output(command, "-o", "--output_dir")
        return command

    def add_file(command: Parser, *flags: str, dest: str, what: str) -> None:
        command.add_argument(*flags, dest=dest, metavar="FILE", required=True, help=what)

    command = stage("gen_op_plugin_functions", "filter_stage", "stage 1: filter the operator list")
    _add_version(command, "-v", "--version")
    add_file(command, "-s", "--source_yaml", dest="ops", what="the operator list")

    command = stage("gen_derivatives", "derivatives_stage", "stage 2: filter the derivatives")
    _add_version(command, "-v", "--version")
    add_file(command, "-s", "--source_yaml", dest="derivatives", what="derivatives.yaml")

    summary = "stage 3: write the headers and dispatchers"
    command = stage("gen_op_backend", "dispatch_stage", summary, "gen_backend_stubs")
    add_file(command, "-s", "--source_yaml", dest="filtered", what="the output of stage 1")
    command.add_argument(
        "--deprecate_yaml", dest="deprecated", metavar="FILE", help="deprecated.yaml"
    )
    command.add_argument(
        "--dry_run", type=_truth, default=False, metavar="BOOL", help="--dry-run, with a value"
    )
    for flag in ("--version", "--to_cpu", "--impl_path"):
        command.add_argument(flag, metavar="TEXT", help="ignored")
    _add_version(command, "--torch-version")
    _add_cpp_options(command)

    summary = "stage 4: write the gen_opapi adapters"
    command = stage("gen_struct_opapi", "adapter_stage", summary)
    add_file(command, "-n", "--native_yaml", dest="filtered", what="the output of stage 1")
    add_file(command, "--struct_yaml", dest="ops", what="the operator list")
    _add_version(command, "--torch-version")
    _add_cpp_options(command)


def _add_inputs(command: Parser, derivatives: bool) -> None:
    command.add_argument(
        "--ops", metavar="FILE", required=True, help="the operator list: op_plugin_functions.yaml"
    )
    command.add_argument("--deprecated", metavar="FILE", help="deprecated.yaml")
    if derivatives:
        command.add_argument("--derivatives", metavar="FILE", help="derivatives.yaml")


def _add_version(command: Parser, *flags: str) -> None:
    default = os.environ.get("PYTORCH_VERSION") or None
    command.add_argument(
        *flags,
        dest="tag",
        metavar="V",
        type=_tag,
        default=default,
        required=default is None,
        help="such as 2.7.1 (default: $PYTORCH_VERSION)",
    )


def _add_optional_version(command: Parser, what: str) -> None:
    command.add_argument("--torch-version", dest="tag", metavar="V", type=_tag, help=what)


def _add_output(command: Parser, *flags: str) -> None:
    command.add_argument(
        *flags, dest="output_dir", metavar="DIR", type=Path, required=True, help="made if missing"
    )
    mode = command.add_mutually_exclusive_group()
    mode.add_argument(
        "--check", action="store_true", help="write nothing; exit 1 if a file is out of date"
    )
    mode.add_argument("--dry-run", action="store_true", help="write nothing; print the paths")
    command.add_argument("--quiet", action="store_true", help="leave out the summary line")
    command.add_argument(
        "--outputs-list", metavar="FILE", help="list the outputs for CMake, in FILE or on '-'"
    )


def _add_cpp_options(command: Parser) -> None:
    layout = command.add_mutually_exclusive_group()
    layout.add_argument(
        "--shards",
        metavar="N",
        type=_shard_count,
        default="32",
        help="source files of each kind (default: 32)",
    )
    layout.add_argument(
        "--unsharded",
        action="store_true",
        help="one source file of each kind, as op-plugin has up to release 26.1",
    )
    _add_extension(command)


def _add_extension(command: Parser) -> None:
    command.add_argument(
        "--extension",
        action="store_true",
        help="for an out-of-tree operator package; also ACLNN_EXTENSION_SWITCH=TRUE",
    )


def _handler(module: str, function: str) -> Handler:
    """Imports a command only when it runs, so that --help answers at once."""

    def handle(options: argparse.Namespace) -> int | None:
        if sum(getattr(options, name, None) == "-" for name in _INPUT_FLAGS) > 1:
            raise UsageError("only one input can be '-', standard input")
        handler: Handler = getattr(importlib.import_module(f".{module}", __package__), function)
        # The model has no cycles and lives to the end, so collecting would only rescan it.
        gc.disable()
        try:
            return handler(options)
        finally:
            gc.enable()

    return handle


def _tag(version: str) -> str:
    if tag := tag_of(version):
        return tag
    raise argparse.ArgumentTypeError(f"expected a PyTorch version such as 2.7.1, not '{version}'")


def _module_name(text: str) -> str:
    if text.isascii() and text.isidentifier() and not keyword.iskeyword(text):
        return text
    raise argparse.ArgumentTypeError(f"'{text}' cannot be imported; use letters, digits and '_'")


def _shard_count(text: str) -> int:
    if (count := positive_int(text)) > MAX_SHARDS:
        raise argparse.ArgumentTypeError(f"{count} is above the limit of {MAX_SHARDS}")
    return count


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "1", "false", "0", ""):
        raise argparse.ArgumentTypeError(f"expected True or False, not '{text}'")
    return text.lower() in ("true", "1")
