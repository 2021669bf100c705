"""Chooses the reader for a source, and joins what the parts of a page say."""

import posixpath
import re
from dataclasses import replace
from pathlib import PurePath

from ...common.diagnostics import Location, ToolError
from ...common.text import TextFile
from ..model.catalog import is_plain_path
from ..model.claims import Basis, Claim, Level, Reading
from ..model.support_table import read_support_table
from ..model.type_names import TypeNames
from .blocks import Cell, Page
from .header import Header
from .lists import read_list
from .prose import excludes_the_rest, read_paragraph
from .tables import read_table

MAX_SOURCE_BYTES = 32 << 20
MAX_PAGE_CHARACTERS = 2 << 20
# Docutils spends its time by the paragraph and the cell, and these are what part them.
MAX_PAGE_PARTS = 60_000

_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".c", ".cc", ".cpp")
_YAML_SUFFIXES = (".yaml", ".yml")


def template_paths(template: Cell, page_in_docs: str) -> list[str]:
    """Where in the docs folder a `datatemplate:yaml` file may be; nowhere if it lies outside."""
    folders = [""] if template.text.startswith("/") else [posixpath.dirname(page_in_docs), ""]
    joined = (posixpath.join(folder, template.text.removeprefix("/")) for folder in folders)
    paths = dict.fromkeys(map(posixpath.normpath, joined))
    return [path for path in paths if is_plain_path(path) and path.endswith(_YAML_SUFFIXES)]


def read_source(source: TextFile, tag: str, names: TypeNames) -> tuple[Reading, list[Cell]]:
    """What a source says itself, and the YAML files that it leaves the rest to."""
    place, suffix = Location(source.name), _suffix(source)
    if len(source.raw) > MAX_SOURCE_BYTES:
        raise ToolError(f"larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB", place)
    if suffix in _YAML_SUFFIXES:
        return read_library_yaml(source, tag, names), []
    if suffix in _HEADER_SUFFIXES:
        return Header(source.text, Location(source.name, 1), names).read(), []
    if len(source.raw) > MAX_PAGE_CHARACTERS:
        raise ToolError(f"a page may have {MAX_PAGE_CHARACTERS >> 20} MiB at most", place)
    if sum(map(source.text.count, "\n,|")) > MAX_PAGE_PARTS:
        limit = f"{MAX_PAGE_PARTS:,} line ends, commas and bars"
        raise ToolError(f"a page may have {limit} at most", place)
    from .flatten import Flattener

    page = Flattener(source).page
    return _read_page(page, names), page.templates


def read_library_yaml(source: TextFile, tag: str, names: TypeNames) -> Reading:
    table = read_support_table(source, names, tag)
    if tag not in table.libraries:
        found = ", ".join(table.libraries)
        raise ToolError(f"this file describes {found}, not {tag}", Location(source.name))
    return Reading(tuple(table.entries(tag).values()))


def is_header(name: str) -> bool:
    return name.lower().removesuffix(".in").endswith(_HEADER_SUFFIXES)


def may_name_types(content: bytes) -> bool:
    """A quick look, which spares most of a library's pages the slow parser."""
    words = rb"b?fp?(loat)?_?(4|6|8|16|32|64)|u?int(8|16|32|64)|half|double|precision|data.?type"
    words += rb"|_[rc]_\d"
    return bool(re.search(words, content.replace(b"\0", b"").lower()))


def split_at_docs(path: str) -> tuple[str, str]:
    """The nearest folder named `docs` above a page, if any, and the page's path inside it."""
    head, docs, rest = f"/{path}".rpartition("/docs/")
    return (f"{head}/docs"[1:] if docs else ""), rest


def _suffix(source: TextFile) -> str:
    """Its own, if that is known; else the one that its content suggests."""
    suffix = PurePath(source.name.lower().removesuffix(".in")).suffix
    if suffix in (".rst", *_YAML_SUFFIXES, *_HEADER_SUFFIXES):
        return suffix
    if re.search(r"^(data_types|library_groups):", source.text, re.MULTILINE):
        return ".yaml"
    code = r"^(# *(include|define|ifn?def|pragma)\b|typedef |enum [^\n.]*\n?\{)"
    return ".h" if re.search(code, source.text, re.MULTILINE) else ".rst"


def _read_page(page: Page, names: TypeNames) -> Reading:
    readings = [read_table(table, names) for table in page.tables]
    readings += [Header(code.text, code.location, names).enums() for code in page.code]
    claims = [claim for reading in readings for claim in reading.claims]
    prose = [claim for block in page.lists for claim in read_list(block, names)]
    prose += [claim for block in page.paragraphs for claim in read_paragraph(block, names)]
    if combined := {claim.mention.type for claim in claims if claim.basis is Basis.COMBINATION}:
        # Next to combinations, a list of the same types only explains their abbreviations.
        prose = [c for c in prose if c.level is not Level.LISTED or c.mention.type not in combined]
    claims += prose
    gaps = [*page.gaps, *(gap for reading in readings for gap in reading.gaps)]
    return Reading((*claims, *_partial_by_exclusion(claims)), tuple(gaps))


def _partial_by_exclusion(claims: list[Claim]) -> list[Claim]:
    """After "only these are fully supported", every other listed type is partial."""
    if not any(map(excludes_the_rest, claims)):
        return []
    stated = {claim.mention.type for claim in claims if claim.basis is Basis.STATED_LEVEL}
    rest: dict[str, Claim] = {}
    # A type's description shows its limits better than its line in an enum does.
    for claim in sorted(claims, key=lambda claim: claim.basis not in (Basis.LIST, Basis.PROSE)):
        if claim.level is Level.LISTED and claim.mention.type not in stated:
            rest.setdefault(claim.mention.type, claim)
    return [replace(c, level=Level.PARTIAL, basis=Basis.STATED_LEVEL) for c in rest.values()]
