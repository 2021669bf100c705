"""From a request to a settled audit."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...common.diagnostics import Location, ToolError, UsageError, did_you_mean
from ...common.text import read_text
from ..fetch.own_files import OWN_YAML, find_own_files
from ..fetch.snapshot import RECORD, Snapshot, is_fetched_folder, read_snapshot
from ..fetch.stand_ins import stand_ins
from ..model.catalog import Catalog
from ..model.support_table import read_support_table
from ..requests import CheckRequest, Reporting
from .audit import Audit, audit_assembled, check_file, check_libraries, start_audit
from .checkout import gather, short_path, tags_of
from .compare import not_checked
from .exceptions import read_exceptions


def check(request: CheckRequest, catalog: Catalog) -> Audit:
    folder, tag, reporting = request.folder, request.library, request.reporting
    if reporting.source:
        if folder or not (tag and reporting.yaml):
            raise UsageError("name a folder, or else give --library, --source and --yaml")
        audit = _start_with_file(reporting.yaml, catalog)
        _require_tag(
            tag, [*audit.table.libraries, *(catalog.libraries if audit.table.is_central else ())]
        )
        check_file(audit, tag, reporting.source, catalog)
        return _settled(audit, reporting, catalog)
    if not is_fetched_folder(folder or Path()):
        return _check_checkout(request, catalog)
    snapshot = read_snapshot(folder or Path())
    if tag:
        fetched = {library.tag: library for library in snapshot.libraries}
        _require_tag(tag, fetched)
        snapshot = replace(snapshot, libraries=(replace(fetched[tag], in_scope=True),))
    return check_snapshot(snapshot, reporting, catalog)


def check_snapshot(snapshot: Snapshot, reporting: Reporting, catalog: Catalog) -> Audit:
    audit = _compare_snapshot(snapshot, reporting.yaml, catalog)
    checked = {outcome.library for outcome in audit.outcomes}
    for tag, reason in stand_ins(snapshot).items():
        if tag in checked:
            audit.outcomes.append(not_checked(tag, reason))
            audit.unchanged.discard(tag)
    return _settled(audit, reporting, catalog)


def _compare_snapshot(snapshot: Snapshot, yaml: str | None, catalog: Catalog) -> Audit:
    libraries = snapshot.libraries
    if yaml:
        audit = replace(_start_with_file(yaml, catalog), version=snapshot.version)
        if snapshot.is_assembled and not audit.table.is_central:
            # One library's YAML file, as it is being edited, against its fetched sources.
            (tag,) = audit.table.libraries
            fetched = {library.tag: library for library in libraries}
            _require_tag(tag, fetched)
            libraries = (replace(fetched[tag], in_scope=True),)
        else:
            # Beside a central table, a library's own file is one more source.
            libraries = tuple(
                replace(each, own=None, source=each.source or each.own) for each in libraries
            )
    elif snapshot.is_assembled:
        return audit_assembled(libraries, catalog, snapshot.version, snapshot.copy)
    else:
        table = read_support_table(snapshot.table.as_text(), catalog.names)
        audit = start_audit(table, snapshot.table.path, snapshot.table.url, snapshot.version)
    check_libraries(audit, libraries, catalog)
    return audit


def _check_checkout(request: CheckRequest, catalog: Catalog) -> Audit:
    folder, named = request.folder or Path(), request.reporting.yaml
    if named == "-":
        raise UsageError("a checkout's --yaml must be a file")
    if not (own_files := [Path(named)] if named else find_own_files(folder)):
        if request.folder is None:
            raise UsageError(
                f"no {OWN_YAML} here; name a folder, or give --library, --source and --yaml"
            )
        problem = f"no {RECORD} or {OWN_YAML} here; name a checkout, or a folder that `fetch` wrote"
        raise ToolError(problem, Location(str(folder)))
    libraries = tags_of(own_files, catalog.names)
    if tag := request.library:
        _require_tag(tag, libraries)
        libraries = {tag: libraries[tag]}
    root = request.folder if named else None
    audit = audit_assembled([gather(tag, own, root) for tag, own in libraries.items()], catalog)
    return _settled(audit, request.reporting, catalog)


def _start_with_file(path: str, catalog: Catalog) -> Audit:
    table = read_support_table(read_text(path), catalog.names)
    return start_audit(table, short_path(Path(path)).lstrip("/"))


def _require_tag(tag: str, known: Iterable[str]) -> None:
    if tag not in (tags := dict.fromkeys(known)):
        raise UsageError(f"no library '{tag}' here{did_you_mean(tag, tags)}")


def _settled(audit: Audit, reporting: Reporting, catalog: Catalog) -> Audit:
    exceptions = []
    if reporting.exceptions:
        tags = sorted(
            {*catalog.libraries, *audit.table.libraries, *(o.library for o in audit.outcomes)}
        )
        exceptions = read_exceptions(read_text(reporting.exceptions), tags, catalog.names)
    audit.settle(exceptions)
    return audit
