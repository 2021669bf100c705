"""Checks one local source, or everything that was fetched, against the precision table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..common.diagnostics import Diagnostic, Location, ToolError
from ..common.text import TextFile, decode, read_text
from .catalog import Catalog
from .compare import compare, not_checked
from .exceptions import Accepted, apply_exceptions
from .model import Outcome, Reading, Verdict
from .readers.source import (
    MAX_SOURCE_BYTES,
    Template,
    read_library_yaml,
    read_source,
    split_at_docs,
)
from .snapshot import Download, LibraryFiles, Snapshot, Status
from .support_table import SupportTable


@dataclass(frozen=True)
class Document:
    """A file that a report can quote, and link to if it has a `url`."""

    lines: list[str]
    url: str = ""


@dataclass
class Audit:
    """`unchanged` names the libraries that are out of scope, and shown only for their findings.

    `unverified` names those of them whose source is missing, or could not be read in full.
    """

    table: SupportTable
    version: str = ""
    outcomes: list[Outcome] = field(default_factory=list)
    documents: dict[str, Document] = field(default_factory=dict)
    unchanged: set[str] = field(default_factory=set)
    unverified: list[str] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    stale: list[Diagnostic] = field(default_factory=list)

    def add_document(self, source: TextFile, url: str = "") -> TextFile:
        self.documents[source.name] = Document(source.text.split("\n"), url)
        return source

    def settle(self, exceptions: Sequence[Accepted]) -> None:
        outcomes, self.stale = apply_exceptions(self.outcomes, exceptions)
        self.outcomes = [o for o in outcomes if o.library not in self.unchanged or o.is_finding]

    @property
    def exit_status(self) -> int:
        if any(outcome.is_undecided for outcome in self.outcomes):
            return 3
        return int(bool(self.stale) or any(outcome.is_finding for outcome in self.outcomes))


def audit_file(tag: str, path: str, table: SupportTable, catalog: Catalog) -> Audit:
    audit = Audit(table)
    audit.add_document(table.source)
    source = audit.add_document(read_text(path, MAX_SOURCE_BYTES))
    names = catalog.names_for(tag)
    docs, page_in_docs = split_at_docs(Path(path).resolve().as_posix() if path != "-" else "")
    reading, templates = read_source(source, tag, names)
    for template in templates:
        files = [(Path(docs) / each).resolve() for each in template.paths(page_in_docs)]
        if not files or (docs and not all(file.is_relative_to(docs) for file in files)):
            reading += _refused(template)
        elif not docs:
            # A page copied out of its repository is checked for what it says itself.
            message = f"'{template.argument}' is not read, since the page is not in a docs folder"
            audit.warnings.append(Diagnostic(message, template.location, "warning"))
        elif not (file := next(filter(Path.is_file, files), None)):
            reading += _missing(template)
        elif file != Path(table.source.name).resolve():  # A file is no evidence for itself.
            data = replace(read_text(file, MAX_SOURCE_BYTES), name=short_path(file))
            reading += read_library_yaml(audit.add_document(data), tag, names)
    audit.outcomes += compare(tag, reading, table, names)
    return audit


def audit_snapshot(
    snapshot: Snapshot, table: SupportTable, table_url: str, catalog: Catalog
) -> Audit:
    audit = Audit(table, snapshot.version)
    audit.add_document(table.source, table_url)

    def open_file(download: Download) -> TextFile:
        name = f"{download.repository}/{download.path}"
        return audit.add_document(decode(download.content, name), download.url)

    for library in snapshot.libraries:
        tag = library.tag
        if not library.in_scope:
            audit.unchanged.add(tag)
        try:
            outcomes = _check_library(library, table, catalog, open_file)
        except ToolError as error:
            outcomes = [not_checked(tag, f"{d.location}: {d.message}") for d in error.diagnostics]
        audit.outcomes += outcomes
        if not library.in_scope and any(outcome.is_undecided for outcome in outcomes):
            audit.unverified.append(tag)
    return audit


def short_path(path: Path) -> str:
    """Relative to the working folder, if it is inside."""
    path, here = path.resolve(), Path.cwd().resolve()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def _check_library(
    library: LibraryFiles,
    table: SupportTable,
    catalog: Catalog,
    open_file: Callable[[Download], TextFile],
) -> list[Outcome]:
    tag, names = library.tag, catalog.names_for(library.tag)
    if library.status is Status.FAILED:
        return [not_checked(tag, library.reason)]
    if not library.source:
        return [replace(o, reason=library.reason) for o in compare(tag, Reading(), table, names)]
    source = open_file(library.source)
    reading, templates = read_source(source, tag, names)
    for template in templates:
        if data := library.data.get(template.argument):
            reading += read_library_yaml(open_file(data), tag, names)
        else:
            allowed = template.paths(split_at_docs(library.source.path)[1])
            reading += _missing(template) if allowed else _refused(template)
    silent = f"{library.source.url} states no support that can be read"
    return [
        replace(outcome, reason=silent) if outcome.verdict is Verdict.NO_EVIDENCE else outcome
        for outcome in compare(tag, reading, table, names)
    ]


def _refused(template: Template) -> Reading:
    problem = "is not read: it is not a YAML file inside the library's docs folder"
    return _gap(f"'{template.argument}' {problem}", template.location)


def _missing(template: Template) -> Reading:
    return _gap(f"'{template.argument}' is not in the library's docs folder", template.location)


def _gap(message: str, location: Location) -> Reading:
    return Reading(gaps=(Diagnostic(message, location, "warning"),))
