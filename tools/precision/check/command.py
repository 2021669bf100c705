"""From a request to a settled audit."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...common.diagnostics import Location, ToolError, UsageError, did_you_mean
from ...common.output import progress
from ...common.text import TextFile, read_text
from ..fetch.snapshot import RECORD, Snapshot, is_fetched_folder, read_snapshot
from ..fetch.stand_ins import stand_ins
from ..model.catalog import Catalog
from ..model.support_table import read_support_table
from ..requests import CheckRequest
from .audit import Audit, audit_assembled, check_file, check_library
from .checkout import OWN_YAML, find_own_files, gather, short_path, tags_of
from .compare import not_checked
from .exceptions import apply_exceptions, read_exceptions


def check(request: CheckRequest, catalog: Catalog) -> Audit:
    folder, tag = request.folder, request.library
    if request.source:
        if folder or not (tag and request.yaml):
            raise UsageError("name a folder, or else give --library, --source and --yaml")
        audit = _start_with_file(request.yaml, catalog)
        others = catalog.libraries if audit.table.is_central else ()
        _require_tag(tag, [*audit.table.libraries, *others])
        check_file(audit, tag, request.source, catalog)
        return _settled(audit, request, catalog)
    if not is_fetched_folder(folder or Path()):
        return _check_checkout(request, catalog)
    snapshot = read_snapshot(folder or Path())
    return check_snapshot(_only(snapshot, tag) if tag else snapshot, request, catalog)


def check_snapshot(snapshot: Snapshot, request: CheckRequest, catalog: Catalog) -> Audit:
    audit = _compare_snapshot(snapshot, request.yaml, catalog)
    checked = {outcome.library for outcome in audit.outcomes}
    for tag, reason in stand_ins(snapshot).items():
        if tag in checked:
            audit.outcomes.append(not_checked(tag, reason))
            audit.unchanged.discard(tag)
    return _settled(audit, request, catalog)


def _compare_snapshot(snapshot: Snapshot, yaml: str | None, catalog: Catalog) -> Audit:
    libraries = snapshot.libraries
    if yaml:
        audit = _start_with_file(yaml, catalog)
        if snapshot.is_assembled and not audit.table.is_central:
            # One library's YAML file, as it is being edited, against its fetched sources.
            libraries = _only(snapshot, *audit.table.libraries).libraries
        else:
            # Beside a central table, a library's own file is one more source.
            libraries = tuple(replace(f, own=None, source=f.source or f.own) for f in libraries)
    elif snapshot.is_assembled:
        return audit_assembled(libraries, catalog, snapshot.version, snapshot.copy)
    else:
        audit = _start(snapshot.table.as_text(), catalog, snapshot.table.path, snapshot.table.url)
    audit.version = snapshot.version
    for library in progress(libraries, "checking"):
        check_library(audit, library, catalog)
    return audit


def _check_checkout(request: CheckRequest, catalog: Catalog) -> Audit:
    folder, named = request.folder or Path(), request.yaml
    if named == "-":
        raise UsageError("a checkout's --yaml must be a file")
    if not (own_files := [Path(named)] if named else find_own_files(folder)):
        if request.folder is None:
            advice = "name a folder, or give --library, --source and --yaml"
            raise UsageError(f"no {OWN_YAML} here; {advice}")
        problem = f"no {RECORD} or {OWN_YAML} here; name a checkout, or a folder that `fetch` wrote"
        raise ToolError(problem, Location(str(folder)))
    libraries = tags_of(own_files, catalog.names)
    if tag := request.library:
        _require_tag(tag, libraries)
        libraries = {tag: libraries[tag]}
    root = request.folder if named else None
    audit = audit_assembled([gather(tag, own, root) for tag, own in libraries.items()], catalog)
    return _settled(audit, request, catalog)


def _start(source: TextFile, catalog: Catalog, patch_path: str, url: str = "") -> Audit:
    """For a table that is one file."""
    audit = Audit(read_support_table(source, catalog.names), patch_paths={source.name: patch_path})
    audit.add_document(source, url)
    return audit


def _start_with_file(path: str, catalog: Catalog) -> Audit:
    return _start(read_text(path), catalog, short_path(Path(path)).lstrip("/"))


def _only(snapshot: Snapshot, tag: str) -> Snapshot:
    fetched = {library.tag: library for library in snapshot.libraries}
    _require_tag(tag, fetched)
    return replace(snapshot, libraries=(replace(fetched[tag], in_scope=True),))


def _require_tag(tag: str, known: Iterable[str]) -> None:
    if tag not in (tags := dict.fromkeys(known)):
        raise UsageError(f"no library '{tag}' here{did_you_mean(tag, tags)}")


def _settled(audit: Audit, request: CheckRequest, catalog: Catalog) -> Audit:
    if request.exceptions:
        tags = {*catalog.libraries, *audit.table.libraries, *(o.library for o in audit.outcomes)}
        exceptions = read_exceptions(read_text(request.exceptions), sorted(tags), catalog.names)
        audit.outcomes, audit.stale = apply_exceptions(audit.outcomes, exceptions)
    audit.outcomes = [o for o in audit.outcomes if o.library not in audit.unchanged or o.is_finding]
    return audit
