"""Generates C++ declarations, dispatchers and adapters from a YAML list of operator schemas."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from ..common.command import Parser, note, reported, run
from ..common.diagnostics import Diagnostic, Diagnostics, Location, ToolError
from ..common.output import Format, print_rows
from . import flags
from .dlpack import command as dlpack
from .files import Generated, write_generated
from .new import NewRequest, new_project
from .op_plugin import generate, reports
from .op_plugin.checks.lint import finding_row, lint
from .op_plugin.failed_stage import spoil_outputs
from .op_plugin.placement import ADAPTERS, DERIVATIVES_FILE, DISPATCHERS, OPERATORS_FILE
from .requests import Describe, Diff, Dlpack, Generate, Lint, NoFlags

Generator = Callable[[Any, Diagnostics], Generated]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = Parser(prog="kernelworks codegen", description=__doc__)
    _add_generate(parser)
    _add_reports(parser)
    summary = "write a dispatcher over DLPack tensors, with a Python module"
    command = parser.add_command("dlpack", partial(_write, dlpack.generate), summary, Dlpack)
    flags.add_output(command, "--output-dir")
    summary = "print the folder of the headers that dlpack's output includes"
    parser.add_command("include-dir", lambda _: print(dlpack.include_dir()), summary, NoFlags)
    summary = "write a Bazel project with one working kernel, to make your own"
    parser.add_command("new", new_project, summary, NewRequest)
    _add_stages(parser)
    run(parser, arguments)


def _write(generator: Generator, request: Generate | Dlpack) -> None:
    with reported() as diagnostics:
        generated, output = generator(request, diagnostics), request.output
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


def _stage(name: str, generator: Generator, output: str, request: Generate) -> None:
    try:
        _write(generator, request)
    except Exception:
        with suppress(ToolError, OSError):
            if request.output.writes and (paths := spoil_outputs(name, output, request)):
                message = (
                    f"{name} failed, so {len(paths)} file(s) of its last run now stop the build"
                )
                note(str(Diagnostic(message, Location(str(request.output.output_dir)), "note")))
        raise


def _print(rows: list[reports.Row], lines: Iterable[object], output_format: Format) -> None:
    if output_format is Format.JSON:
        print_rows(rows, Format.JSON)
    else:
        sys.stdout.writelines(f"{line}\n" for line in lines)


def _lint(request: Lint) -> int:
    summary = lint(request, diagnostics := Diagnostics())
    _print(list(map(finding_row, diagnostics.found)), diagnostics.found, request.format)
    note(summary)
    return 1 if diagnostics.has_errors else 0


def _list(request: Describe) -> None:
    with reported() as diagnostics:
        rows = reports.list_operators(request, diagnostics)
    print_rows(rows, request.format)


def _explain(request: Describe) -> None:
    with reported() as diagnostics:
        rows, text = reports.explain(request, diagnostics)
    _print(rows, [text], request.format)


def _diff(request: Diff) -> None:
    with reported() as diagnostics:
        rows = reports.diff(request, diagnostics)
    _print(rows, reports.diff_lines(rows), request.format)
    count = len({row["operator"] for row in rows})
    note(f"{request.old} to {request.new}: {count} operators differ")


def _add_generate(parser: Parser) -> None:
    summary = "write every file for one PyTorch version"
    command = parser.add_command("generate", partial(_write, generate.generate), summary, Generate)
    flags.add_inputs(command, derivatives=True)
    flags.add_version(command, "--torch-version")
    flags.add_output(command, "--output-dir")
    summary = "treat the output folder as an op-plugin checkout, and place files as it does"
    command.add_argument("--op-plugin-tree", action="store_true", help=summary)
    flags.add_cpp_options(command)
    summary = "with --extension: also register torch.ops.NAMESPACE, with Meta kernels"
    command.add_argument("--register", metavar="NAMESPACE", type=flags.namespace, help=summary)


def _add_reports(parser: Parser) -> None:
    add = parser.add_command
    linting = add("lint", _lint, "report every problem, for every listed version", Lint)
    flags.add_inputs(linting, derivatives=True)
    summary = "PyTorch's native_functions.yaml, to compare with the newest version checked"
    linting.add_argument("--native-functions", metavar="FILE", help=summary)
    explain = add("explain", _explain, "show an operator's signature and routing", Describe)
    summary = "name.overload, or a name for all overloads"
    explain.add_argument("operator", metavar="OP", help=summary)
    listing = add("list", _list, "list the operators of one version", Describe)
    for command in (explain, listing):
        flags.add_inputs(command, derivatives=False)
    diff = add("diff", _diff, "show what changes between two versions", Diff)
    diff.add_argument("--ops", metavar="FILE", required=True, help="the operator list")
    for command in (linting, explain, listing, diff):
        flags.add_target(command)


def _add_stages(parser: Parser) -> None:
    def stage(name: str, function: Generator, output: str, summary: str, *aliases: str) -> Parser:
        handler = partial(_stage, name, function, output)
        command = parser.add_command(name, handler, summary, Generate, aliases=aliases)
        flags.add_output(command, "-o", "--output_dir")
        return command

    def add_file(command: Parser, *names: str, dest: str, what: str) -> None:
        command.add_argument(*names, dest=dest, metavar="FILE", required=True, help=what)

    summary = "stage 1: filter the operator list"
    command = stage("gen_op_plugin_functions", generate.filter_stage, OPERATORS_FILE, summary)
    flags.add_target(command)
    flags.add_version(command, "-v", "--version")
    add_file(command, "-s", "--source_yaml", dest="ops", what="the operator list")

    summary = "stage 2: filter the derivatives"
    command = stage("gen_derivatives", generate.derivatives_stage, DERIVATIVES_FILE, summary)
    flags.add_version(command, "-v", "--version")
    add_file(command, "-s", "--source_yaml", dest="derivatives", what="derivatives.yaml")

    summary = "stage 3: write the headers and dispatchers"
    alias = "gen_backend_stubs"
    command = stage("gen_op_backend", generate.dispatch_stage, DISPATCHERS, summary, alias)
    add_file(command, "-s", "--source_yaml", dest="filtered", what="the output of stage 1")
    add = command.add_argument
    add("--deprecate_yaml", dest="deprecated", metavar="FILE", help="deprecated.yaml")
    add(
        "--dry_run", type=flags.truth, default=False, metavar="BOOL", help="--dry-run, with a value"
    )
    for flag in ("--version", "--to_cpu", "--impl_path"):
        add(flag, metavar="TEXT", help="ignored")
    flags.add_version(command, "--torch-version")
    flags.add_cpp_options(command)

    summary = "stage 4: write the gen_opapi adapters"
    command = stage("gen_struct_opapi", generate.adapter_stage, ADAPTERS, summary)
    add_file(command, "-n", "--native_yaml", dest="filtered", what="the output of stage 1")
    add_file(command, "--struct_yaml", dest="ops", what="the operator list")
    flags.add_version(command, "--torch-version")
    flags.add_cpp_options(command)
