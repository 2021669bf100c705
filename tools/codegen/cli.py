"""Generates C++ declarations, dispatchers and adapters from a YAML list of operator schemas."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..common.command import Parser, note, run
from ..common.diagnostics import Diagnostic, Diagnostics, Location, ToolError
from ..common.output import Format, print_rows
from . import flags
from .dlpack.include import IncludeRequest, include_dir
from .files import Generated, write_generated
from .new import NewRequest, new_project
from .op_plugin import placement
from .op_plugin.failed_stage import spoil_outputs
from .requests import Describe, Diff, Dlpack, Generate, Lint, Output


def main(arguments: Sequence[str] | None = None) -> None:
    parser = Parser(prog="kernelworks codegen", description=__doc__)
    _add_generate(parser)
    _add_lint(parser)
    _add_reports(parser)
    _add_dlpack(parser)
    _add_new(parser)
    _add_stages(parser)
    run(parser, arguments)


# Each handler imports what it runs, so that --help answers at once.


def _generate(request: Generate, function: str = "generate") -> None:
    from .op_plugin import generate

    diagnostics = Diagnostics()
    _write(getattr(generate, function)(request, diagnostics), request.output, diagnostics)


def _stage(name: str, function: str, output: str, request: Generate) -> None:
    try:
        _generate(request, function)
    except Exception:
        with suppress(ToolError, OSError):
            if request.output.writes and (paths := spoil_outputs(name, output, request)):
                message = (
                    f"{name} failed, so {len(paths)} file(s) of its last run now stop the build"
                )
                note(str(Diagnostic(message, Location(str(request.output.output_dir)), "note")))
        raise


def _dlpack(request: Dlpack) -> None:
    from .dlpack.command import generate

    diagnostics = Diagnostics()
    _write(generate(request, diagnostics), request.output, diagnostics)


def _write(generated: Generated, output: Output, diagnostics: Diagnostics) -> None:
    diagnostics.flush()
    changes = write_generated(generated, output)
    if output.check:
        changes.raise_if_any()
    # Paths go out as bytes, so that each names its file whatever the locale.
    if output.outputs_list == "-":
        sys.stdout.buffer.write(os.fsencode(generated.outputs_list(output.output_dir)))
    elif output.dry_run:
        paths = sorted(map(os.fsencode, (*changes.written, *changes.unchanged)))
        sys.stdout.buffer.write(b"".join(path + b"\n" for path in paths))
    if not output.quiet:
        note(f"{generated.summary}; files: {changes}{' (dry run)' if output.dry_run else ''}")


def _lint(request: Lint) -> int:
    from .op_plugin.checks.lint import finding_row, lint

    summary = lint(request, diagnostics := Diagnostics())
    if request.format is Format.JSON:
        print_rows(list(map(finding_row, diagnostics.found)), Format.JSON)
    else:
        for finding in diagnostics.found:
            print(finding)
    note(summary)
    return 1 if diagnostics.has_errors else 0


def _list(request: Describe) -> None:
    from .op_plugin.reports import list_operators

    rows = list_operators(request, diagnostics := Diagnostics())
    diagnostics.flush()
    print_rows(rows, request.format)


def _explain(request: Describe) -> None:
    from .op_plugin.reports import explain

    rows, text = explain(request, diagnostics := Diagnostics())
    diagnostics.flush()
    if request.format is Format.JSON:
        print_rows(rows, Format.JSON)
    else:
        print(text)


def _diff(request: Diff) -> None:
    from .op_plugin.reports import diff, diff_lines

    rows = diff(request, diagnostics := Diagnostics())
    diagnostics.flush()
    if request.format is Format.JSON:
        print_rows(rows, Format.JSON)
    else:
        for line in diff_lines(rows):
            print(line)
    count = len({row["operator"] for row in rows})
    note(f"{request.old} to {request.new}: {count} operators differ")


def _add_generate(parser: Parser) -> None:
    command = parser.add_command(
        "generate", _generate, "write every file for one PyTorch version", Generate
    )
    flags.add_inputs(command, derivatives=True)
    flags.add_version(command, "--torch-version")
    flags.add_output(command, "--output-dir")
    command.add_argument(
        "--op-plugin-tree",
        action="store_true",
        help="treat the output folder as an op-plugin checkout, and place files as it does",
    )
    flags.add_cpp_options(command)
    command.add_argument(
        "--register",
        metavar="NAMESPACE",
        type=flags.namespace,
        help="with --extension: also register torch.ops.NAMESPACE, with Meta kernels",
    )


def _add_lint(parser: Parser) -> None:
    command = parser.add_command(
        "lint", _lint, "report every problem, for every listed version", Lint
    )
    flags.add_inputs(command, derivatives=True)
    flags.add_optional_version(command, "check this version only")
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
        help="report kernels that no C++ file below DIR defines as declared; may be repeated",
    )
    flags.add_target(command)
    command.add_format()


def _add_reports(parser: Parser) -> None:
    explain = parser.add_command(
        "explain", _explain, "show an operator's signature and routing", Describe
    )
    explain.add_argument(
        "operator", metavar="OP", help="name.overload, or a name for all overloads"
    )
    listing = parser.add_command("list", _list, "list the operators of one version", Describe)
    for command in (explain, listing):
        flags.add_inputs(command, derivatives=False)
        flags.add_optional_version(command, "such as 2.7.1 (default: the newest listed)")
    diff = parser.add_command("diff", _diff, "show what changes between two versions", Diff)
    diff.add_argument("--ops", metavar="FILE", required=True, help="the operator list")
    for flag, name in (("--from", "old"), ("--to", "new")):
        diff.add_argument(
            flag, dest=name, metavar="V", type=flags.tag, required=True, help=f"the {name} version"
        )
    for command in (explain, listing, diff):
        flags.add_target(command)
        command.add_format()


def _add_dlpack(parser: Parser) -> None:
    summary = "write a dispatcher over DLPack tensors, with a Python module"
    command = parser.add_command("dlpack", _dlpack, summary, Dlpack)
    summary = "the operator list, or several of one namespace"
    command.add_argument(
        "--ops", metavar="FILE", nargs="+", action="extend", required=True, help=summary
    )
    command.add_argument(
        "--name",
        type=flags.module_name,
        required=True,
        help="the module's name, and its files' stem",
    )
    flags.add_output(command, "--output-dir")
    summary = "print the folder of the headers that dlpack's output includes"
    parser.add_command("include-dir", lambda _: print(include_dir()), summary, IncludeRequest)


def _add_new(parser: Parser) -> None:
    summary = "write a Bazel project with one working kernel, to make your own"
    add = parser.add_command("new", new_project, summary, NewRequest).add_argument
    add("folder", type=Path, metavar="FOLDER", help="where to write it")
    add("--name", type=flags.module_name, help="the Python module (default: the folder's name)")
    summary = "the Kernelworks checkout for it to build with (default: this one)"
    add("--checkout", type=Path, metavar="DIR", help=summary)


def _add_stages(parser: Parser) -> None:
    def stage(name: str, function: str, output: str, summary: str, *aliases: str) -> Parser:
        handler = partial(_stage, name, function, output)
        command = parser.add_command(name, handler, summary, Generate, aliases=aliases)
        flags.add_output(command, "-o", "--output_dir")
        return command

    def add_file(command: Parser, *names: str, dest: str, what: str) -> None:
        command.add_argument(*names, dest=dest, metavar="FILE", required=True, help=what)

    summary = "stage 1: filter the operator list"
    command = stage("gen_op_plugin_functions", "filter_stage", placement.OPERATORS_FILE, summary)
    flags.add_target(command)
    flags.add_version(command, "-v", "--version")
    add_file(command, "-s", "--source_yaml", dest="ops", what="the operator list")

    summary = "stage 2: filter the derivatives"
    command = stage("gen_derivatives", "derivatives_stage", placement.DERIVATIVES_FILE, summary)
    flags.add_version(command, "-v", "--version")
    add_file(command, "-s", "--source_yaml", dest="derivatives", what="derivatives.yaml")

    summary = "stage 3: write the headers and dispatchers"
    command = stage(
        "gen_op_backend", "dispatch_stage", placement.DISPATCHERS, summary, "gen_backend_stubs"
    )
    add_file(command, "-s", "--source_yaml", dest="filtered", what="the output of stage 1")
    command.add_argument(
        "--deprecate_yaml", dest="deprecated", metavar="FILE", help="deprecated.yaml"
    )
    command.add_argument(
        "--dry_run", type=flags.truth, default=False, metavar="BOOL", help="--dry-run, with a value"
    )
    for flag in ("--version", "--to_cpu", "--impl_path"):
        command.add_argument(flag, metavar="TEXT", help="ignored")
    flags.add_version(command, "--torch-version")
    flags.add_cpp_options(command)

    summary = "stage 4: write the gen_opapi adapters"
    command = stage("gen_struct_opapi", "adapter_stage", placement.ADAPTERS, summary)
    add_file(command, "-n", "--native_yaml", dest="filtered", what="the output of stage 1")
    add_file(command, "--struct_yaml", dest="ops", what="the operator list")
    flags.add_version(command, "--torch-version")
    flags.add_cpp_options(command)
