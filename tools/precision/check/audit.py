"""Checks one local source, or everything that was fetched, against the precision table."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...common.diagnostics import Diagnostic, ToolError
from ...common.output import progress
from ...common.text import TextFile, read_text
from ..fetch.layout import assemble
from ..fetch.snapshot import Download, LibraryFiles, Status
from ..model.catalog import Catalog
from ..model.claims import Basis, Outcome, Reading, Verdict
from ..model.support_table import SupportTable
from ..model.type_names import TypeNames
from ..readers import source as sources
from ..readers.blocks import Cell
from ..readers.source import MAX_SOURCE_BYTES, read_library_yaml, read_source, template_paths
from .checkout import short_path
from .compare import compare, not_checked

_REFUSED = "is not read: it is not a YAML file inside the library's docs folder"
_MISSING = "is not in the library's docs folder"


@dataclass
class Audit:
    """`unchanged` names the libraries that are out of scope, and shown only for their findings.

    `unverified` names those of them whose source is missing, or could not be read in full.
    `patch_paths` gives the path that a diff uses for each of the table's files.
    `documents` has the lines of each file that a report can quote, and its address if any.
    """

    table: SupportTable
    version: str = ""
    outcomes: list[Outcome] = field(default_factory=list)
    documents: dict[str, tuple[list[str], str]] = field(default_factory=dict)
    unchanged: set[str] = field(default_factory=set)
    unverified: list[str] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    patch_paths: dict[str, str] = field(default_factory=dict)
    stale: list[Diagnostic] = field(default_factory=list)

    def add_document(self, source: TextFile, url: str = "") -> TextFile:
        self.documents[source.name] = source.text.split("\n"), url
        return source

    def open(self, file: Download) -> TextFile:
        return self.add_document(file.as_text(), file.url)

    @property
    def exit_status(self) -> int:
        if any(outcome.is_undecided for outcome in self.outcomes):
            return 3
        return int(bool(self.stale) or any(outcome.is_finding for outcome in self.outcomes))


def check_file(audit: Audit, tag: str, path: str, catalog: Catalog) -> None:
    source = audit.add_document(read_text(path, MAX_SOURCE_BYTES))
    names, is_rendered = catalog.names_for(tag), False
    table_files = {Path(name).resolve() for name in audit.patch_paths}
    docs, page_in_docs = sources.split_at_docs(
        Path(path).resolve().as_posix() if path != "-" else ""
    )
    reading, templates = read_source(source, tag, names)
    if path != "-" and Path(path).resolve() in table_files:
        reading = Reading()
    for template in templates:
        files = [(Path(docs) / each).resolve() for each in template_paths(template, page_in_docs)]
        if not files or (docs and not all(file.is_relative_to(docs) for file in files)):
            reading += _gap(template, _REFUSED)
        elif not docs:
            # A page copied out of its repository is checked for what it says itself.
            message = f"'{template.text}' is not read, since the page is not in a docs folder"
            audit.warnings.append(Diagnostic(message, template.location, "warning"))
        elif not (file := next(filter(Path.is_file, files), None)):
            reading += _gap(template, _MISSING)
        elif file not in table_files:
            data = replace(read_text(file, MAX_SOURCE_BYTES), name=short_path(file))
            reading += read_library_yaml(audit.add_document(data), tag, names)
        else:
            # A file is no evidence for itself.
            is_rendered = True
    silence = ""
    if is_rendered:
        silence = (
            "this page only shows the file given as --yaml; `kernelworks precision check "
            f"{short_path(Path(docs).parent)}` reads the headers and the other pages"
        )
    audit.outcomes += _explained(compare(tag, [reading], audit.table, names, is_rendered), silence)


def audit_assembled(
    libraries: Sequence[LibraryFiles],
    catalog: Catalog,
    version: str = "",
    copy: Download | None = None,
) -> Audit:
    """Each library against its own YAML file."""
    table, problems = assemble(libraries, catalog.names)
    audit = Audit(table, version)
    for library in progress(libraries, "checking"):
        if library.tag in problems:
            library = replace(library, status=Status.FAILED, reason=problems[library.tag])
        elif library.own:
            own = audit.open(library.own)
            audit.patch_paths[own.name] = library.own.path_among_clones.lstrip("/")
            if library.status is Status.FETCHED and library.reason:
                audit.outcomes.append(not_checked(library.tag, library.reason))
        elif library.source:
            reason = "it has no YAML file of its own, and the meta file does not name it"
            library = replace(library, status=Status.FAILED, reason=reason)
        check_library(audit, library, catalog, copy)
    return audit


def check_library(
    audit: Audit, library: LibraryFiles, catalog: Catalog, copy: Download | None = None
) -> None:
    tag, names = library.tag, catalog.names_for(library.tag)
    if library.status is Status.FAILED:
        outcomes = [not_checked(tag, library.reason)]
    else:
        try:
            main, is_rendered = _read_main(audit, library, names)
            others = list(_read_related(audit, library, names))
            others += _read_copy(audit, tag, copy, names) if copy else ()
            speaks = library.own and any(each.claims for each in (main, *others))
            is_rendered = is_rendered or bool(speaks)
            outcomes = compare(tag, [main, *others], audit.table, names, is_rendered)
        except ToolError as error:
            outcomes = [not_checked(tag, d.without_severity) for d in error.diagnostics]
    silence = library.reason or "no page or header states support that can be read"
    if source := library.source:
        silence = f"{source.url or source.name} states no support that can be read"
    audit.outcomes += _explained(outcomes, silence)
    if not library.in_scope:
        audit.unchanged.add(tag)
        if any(outcome.is_undecided for outcome in outcomes):
            audit.unverified.append(tag)


def _explained(outcomes: Sequence[Outcome], silence: str) -> Iterator[Outcome]:
    for each in outcomes:
        is_silent = each.verdict is Verdict.NO_EVIDENCE and not each.reason
        yield replace(each, reason=silence) if is_silent else each


def _read_main(audit: Audit, library: LibraryFiles, names: TypeNames) -> tuple[Reading, bool]:
    """What the library's page says, and whether it shows the YAML file that is being checked."""
    if not (page := library.source):
        return Reading(), False
    reading, templates = read_source(audit.open(page), library.tag, names)
    docs, page_in_docs = sources.split_at_docs(page.path)
    is_rendered = False
    for template in templates:
        allowed = [posixpath.join(docs, path) for path in template_paths(template, page_in_docs)]
        if library.own and library.own.path in allowed:
            is_rendered = True
        elif data := library.data.get(template.text):
            reading += read_library_yaml(audit.open(data), library.tag, names)
        elif library.own and not page.repository:
            reading += _gap(template, "is not read")
        else:
            reading += _gap(template, _MISSING if allowed else _REFUSED)
    return reading, is_rendered


def _read_related(audit: Audit, library: LibraryFiles, names: TypeNames) -> Iterator[Reading]:
    """These files are not about the table, so a gap counts only in one that names types."""
    for file in library.related:
        try:
            reading, _ = read_source(audit.open(file), library.tag, names)
        except ToolError as error:
            yield Reading(gaps=error.diagnostics)
            continue
        claims = reading.claims
        if not sources.is_header(file.path):
            # Its tables may be about one function each, and its unknown words about anything.
            claims = tuple(replace(c, is_exhaustive=False) for c in claims if c.mention.mapped)
        yield Reading(claims, reading.gaps if claims else ())


def _read_copy(audit: Audit, tag: str, copy: Download, names: TypeNames) -> Iterator[Reading]:
    try:
        claims = read_library_yaml(audit.open(copy), tag, names).claims
    except ToolError:
        return  # An old copy need not have every library.
    yield Reading(tuple(replace(c, basis=Basis.BUILT_COPY, is_exhaustive=False) for c in claims))


def _gap(template: Cell, problem: str) -> Reading:
    return Reading(gaps=(Diagnostic(f"'{template.text}' {problem}", template.location),))
