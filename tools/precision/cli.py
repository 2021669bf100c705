"""`kernelworks precision`. Each command imports docutils and httpx only if it needs them."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from ..common.command import Parser, note, reported, run
from ..common.diagnostics import Diagnostic
from ..common.output import Format, print_rows
from . import flags, requests

if TYPE_CHECKING:
    from .check.audit import Audit
    from .model.catalog import Catalog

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
    flags.add_fetch(add("fetch", _fetch, summary, requests.FetchRequest))
    summary = "compare a checkout, a fetched folder or one source with the table, offline"
    flags.add_check(add("check", _check, summary, requests.CheckRequest, epilog=_EXIT_STATUS))
    summary = "fetch, then check"
    flags.add_audit(add("audit", _audit, summary, requests.AuditRequest, epilog=_EXIT_STATUS))
    summary = "show the table, or what changed between two versions"
    flags.add_matrix(add("matrix", _matrix, summary, requests.MatrixRequest))
    run(parser, words)


def _fetch(request: requests.FetchRequest) -> int:
    import tempfile

    from .fetch.command import download
    from .fetch.snapshot import Status
    from .fetch.stand_ins import stand_ins
    from .fetch.writing import write_snapshot

    snapshot, table = download(request.scope, _catalog(request.config))
    folder = request.scope.output_dir or Path(tempfile.mkdtemp(prefix="precision-"))
    write_snapshot(folder, snapshot, table, [request.config], request.scope.force)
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
    from .check.command import check

    catalog = _catalog(request.reporting.config)
    return _report(check(request, catalog), request.reporting, catalog)


def _audit(request: requests.AuditRequest) -> int:
    from .check.command import check_snapshot
    from .fetch.command import download
    from .fetch.writing import write_snapshot

    scope, reporting = request.scope, request.reporting
    catalog = _catalog(reporting.config)
    snapshot, table = download(scope, catalog)
    if scope.output_dir:
        inputs = [reporting.yaml, reporting.exceptions, reporting.config]
        write_snapshot(scope.output_dir, snapshot, table, inputs, scope.force)
    return _report(check_snapshot(snapshot, reporting, catalog), reporting, catalog)


def _matrix(request: requests.MatrixRequest) -> int:
    from .markdown import render
    from .matrix.command import matrix

    result = matrix(request, _catalog(request.config))
    for reason in result.stand_ins:
        note(str(Diagnostic(reason)))
    for tag, reason in result.unread.items():
        note(str(Diagnostic(f"{tag} is left out: {reason}")))
    if result.is_comparison and not result.rows:
        note("nothing changed" + " in the others" * bool(result.unread))
    if request.format is Format.MARKDOWN:
        sys.stdout.write(render("table.md.j2", rows=result.rows))
    else:
        print_rows(result.rows, request.format)
    return 3 if result.unread or result.stand_ins else 0


def _catalog(config: str | None) -> "Catalog":
    from .model.catalog import load_catalog

    return load_catalog(config)


def _report(audit: "Audit", reporting: requests.Reporting, catalog: "Catalog") -> int:
    from .check import report

    warnings = audit.warnings
    if reporting.patch:
        from .check.patch import make_patch

        diff, left = make_patch(audit.table, audit.outcomes, catalog.names, audit.patch_paths)
        warnings = warnings + left
        sys.stdout.buffer.write(diff)
    elif reporting.format is Format.JSON:
        print_rows(report.json_rows(audit), reporting.format)
    elif reporting.format is Format.MARKDOWN:
        sys.stdout.write(report.markdown_report(audit))
    else:
        sys.stdout.write(report.terminal_report(audit))
    with reported() as diagnostics:
        diagnostics.extend(warnings)
    # These decide the exit status, so no --verbosity hides them.
    for stale in audit.stale:
        note(str(stale))
    if reporting.patch or reporting.format is not Format.TABLE:
        note(report.summary(audit))
    return audit.exit_status
