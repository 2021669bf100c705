"""Generates C++ declarations, dispatchers and adapters from a YAML list of operator schemas."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from ..common.command import Parser, note, reported, run
from ..common.diagnostics import Diagnostic, Diagnostics, Location, ToolError
from ..common.output import Format, print_rows
from . import requests
from .dlpack import command as dlpack
from .files import Generated, write_generated
from .new import NewRequest, new_project
from .op_plugin import generate, reports
from .op_plugin.checks.lint import finding_row, lint
from .op_plugin.failed_stage import spoil_outputs
from .op_plugin.placement import ADAPTERS, DERIVATIVES_FILE, DISPATCHERS, OPERATORS_FILE

Generator = Callable[[Any, Diagnostics], Generated]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = Parser(prog="kernelworks codegen", description=__doc__)
    add = parser.add_command
    summary = "write every file for one PyTorch version"
    add("generate", partial(_write, generate.generate), summary, requests.Generate)
    add("lint", _lint, "report every problem, for every listed version", requests.Lint)
    summary = "show an operator's signature and routing"
    add("explain", partial(_report, reports.explain), summary, requests.Explain)
    summary = "list the operators of one version"
    add("list", partial(_report, reports.list_operators), summary, requests.Listing)
    summary = "show what changes between two versions"
    add("diff", partial(_report, reports.diff), summary, requests.Diff)
    summary = "write a dispatcher over DLPack tensors, with a Python module"
    add("dlpack", partial(_write, dlpack.generate), summary, requests.Dlpack)
    summary = "print the folder of the headers that dlpack's output includes"
    add("include-dir", lambda _: print(dlpack.include_dir()), summary, requests.NoFlags)
    summary = "write a Bazel project with one working kernel, to make your own"
    add("new", new_project, summary, NewRequest)

    name, summary = "gen_op_plugin_functions", "stage 1: filter the operator list"
    stage = partial(_stage, name, generate.filter_stage, OPERATORS_FILE)
    add(name, stage, summary, requests.FilterStage)
    name, summary = "gen_derivatives", "stage 2: filter the derivatives"
    stage = partial(_stage, name, generate.derivatives_stage, DERIVATIVES_FILE)
    add(name, stage, summary, requests.DerivativesStage)
    name, summary = "gen_op_backend", "stage 3: write the headers and dispatchers"
    stage = partial(_stage, name, generate.dispatch_stage, DISPATCHERS)
    add(name, stage, summary, requests.DispatchStage, aliases=["gen_backend_stubs"])
    name, summary = "gen_struct_opapi", "stage 4: write the gen_opapi adapters"
    stage = partial(_stage, name, generate.adapter_stage, ADAPTERS)
    add(name, stage, summary, requests.AdapterStage)
    run(parser, arguments)


def _write(generator: Generator, request: requests.Stage | requests.Dlpack) -> None:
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


def _stage(name: str, generator: Generator, output: str, request: requests.Stage) -> None:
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


def _report(make: Callable[[Any, Diagnostics], reports.Answer], request: requests.Report) -> None:
    with reported() as diagnostics:
        answer = make(request, diagnostics)
    _print(answer, request.format)


def _lint(request: requests.Lint) -> int:
    summary = lint(request, diagnostics := Diagnostics())
    found = diagnostics.found
    _print(reports.Answer(list(map(finding_row, found)), found, summary), request.format)
    return 1 if diagnostics.has_errors else 0


def _print(answer: reports.Answer, output_format: Format) -> None:
    if output_format is Format.JSON:
        print_rows(answer.rows, Format.JSON)
    else:
        sys.stdout.writelines(f"{line}\n" for line in answer.lines)
    if answer.summary:
        note(answer.summary)
