"""`kernelworks precision`. Docutils and httpx are imported only where they are needed."""

import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ..common.command import Parser, note, reported, run
from ..common.diagnostics import Diagnostic
from ..common.output import Format, print_rows
from . import requests
from .check import report
from .check.audit import Audit
from .check.command import check, check_snapshot
from .check.patch import make_patch
from .fetch.command import download
from .fetch.snapshot import Status
from .fetch.stand_ins import stand_ins
from .fetch.writing import write_snapshot
from .markdown import render
from .matrix import changes, grid, tables_of
from .model.catalog import Catalog, load_catalog

_EXIT_STATUS = "Exit status: 0 clean, 1 findings or bad input, 2 bad usage, 3 incomplete."


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    words = list(sys.argv[1:] if arguments is None else arguments)
    # The replaced script has no subcommands.
    if words and words[0].startswith("-") and words[0] not in ("-h", "--help"):
        words.insert(0, "fetch")
    parser = Parser(
        prog="kernelworks precision",
        description="Audits ROCm's precision table against what each library says itself.",
        epilog=_EXIT_STATUS,
    )
    add = parser.add_command
    summary = "download the table and the sources"
    add("fetch", _fetch, summary, requests.Scope)
    summary = "compare a checkout, a fetched folder or one source with the table, offline"
    add_flag = add(
        "check", _check, summary, requests.CheckRequest, epilog=_EXIT_STATUS
    ).add_argument
    folder = "a library's checkout (default: this folder), or a folder that `fetch` wrote"
    add_flag("folder", nargs="?", type=Path, help=folder)
    add_flag("--library", metavar="TAG", help="the library; in a folder, only this one")
    add_flag("--source", metavar="FILE", help="its page, header or own YAML file")
    add("audit", _audit, "fetch, then check", requests.AuditRequest, epilog=_EXIT_STATUS)
    summary = "show the table, or what changed between two versions"
    add("matrix", _matrix, summary, requests.MatrixRequest)
    for command in parser.commands.values():
        command.add_argument("--config", metavar="FILE", help="more libraries, places and aliases")
    run(parser, words)


def _fetch(scope: requests.Scope) -> int:
    snapshot, table = download(scope, load_catalog(scope.config))
    folder = scope.output_dir or Path(tempfile.mkdtemp(prefix="precision-"))
    write_snapshot(folder, snapshot, table, [scope.config], scope.force)
    others = dict.fromkeys(stand_ins(snapshot).values())
    for reason in others:
        note(str(Diagnostic(reason)))
    for library in snapshot.libraries:
        message = f"{library.tag}: {library.reason}"
        if library.status is Status.FAILED:
            note(str(Diagnostic(message)))
        elif library.status is Status.NOT_FOUND:
            note(str(Diagnostic(message, severity="warning")))
    counts = Counter(library.status for library in snapshot.libraries)
    parts = [f"{counts[s]} {s.replace('_', ' ')}" for s in Status if s in counts]
    note(f"ROCm {snapshot.version}: {', '.join(parts) or 'no library changed'}")
    print(folder)
    return 3 if others or Status.FAILED in counts else 0


def _check(request: requests.CheckRequest) -> int:
    catalog = load_catalog(request.config)
    return _report(check(request, catalog), request, catalog)


def _audit(request: requests.AuditRequest) -> int:
    scope, wanted, catalog = request.scope, request.check, load_catalog(request.scope.config)
    snapshot, table = download(scope, catalog)
    if scope.output_dir:
        inputs = [wanted.yaml, wanted.exceptions, wanted.config]
        write_snapshot(scope.output_dir, snapshot, table, inputs, scope.force)
    return _report(check_snapshot(snapshot, wanted, catalog), wanted, catalog)


def _matrix(request: requests.MatrixRequest) -> int:
    catalog = load_catalog(request.config)
    first, *later = sides = tables_of(request, catalog)
    unread = {tag: reason for side in sides for tag, reason in side.unread.items()}
    problems = sorted({reason for side in sides for reason in side.stand_ins if reason})
    problems += [f"{tag} is left out: {reason}" for tag, reason in unread.items()]
    for problem in problems:
        note(str(Diagnostic(problem)))
    if not later:
        rows = grid(first.table, catalog.names)
    elif not (rows := changes(first.table, later[0].table, catalog.names, unread)):
        note("nothing changed" + " in the others" * bool(unread))
    if request.format is Format.MARKDOWN:
        sys.stdout.write(render("table.md", rows=rows))
    else:
        print_rows(rows, request.format)
    return 3 if problems else 0


def _report(audit: Audit, request: requests.CheckRequest, catalog: Catalog) -> int:
    warnings = audit.warnings
    if request.patch:
        diff, left = make_patch(audit.table, audit.outcomes, catalog.names, audit.patch_paths)
        warnings = warnings + left
        sys.stdout.buffer.write(diff)
    elif request.format is Format.JSON:
        print_rows(report.json_rows(audit), request.format)
    elif request.format is Format.MARKDOWN:
        sys.stdout.write(report.markdown_report(audit))
    else:
        sys.stdout.write(report.terminal_report(audit))
    with reported() as diagnostics:
        diagnostics.extend(warnings)
    # These decide the exit status, so no --verbosity hides them.
    for stale in audit.stale:
        note(str(stale))
    if request.patch or request.format is not Format.TABLE:
        note(report.summary(audit))
    return audit.exit_status
