"""The two ways in which ROCm keeps its table: one central file, or one for each library."""

import posixpath
from collections.abc import Iterable
from dataclasses import replace

from ...common.diagnostics import ToolError
from ..model.catalog import Catalog, Library, Place
from ..model.support_table import (
    META_NAME,
    SupportTable,
    read_meta,
    read_own_table,
    read_support_table,
)
from ..model.type_names import TypeNames
from ..readers.source import may_name_types, read_source, split_at_docs, template_paths
from .checkouts import Checkouts
from .discovery import related_paths
from .release import Release
from .snapshot import Download, LibraryFiles, Status

MAX_DATA_FILES = 10

_NO_SOURCE = "it has no known source; name one with --config"


def table_places(catalog: Catalog) -> list[Place]:
    """A meta file goes first, since a table beside it is only what a docs build left."""
    folders = (posixpath.dirname(place.path) for place in catalog.table)
    pairs = zip(catalog.table, (posixpath.join(f, META_NAME) for f in folders), strict=True)
    return [each for place, meta in pairs for each in (replace(place, path=meta), place)]


def assemble(
    libraries: Iterable[LibraryFiles], names: TypeNames
) -> tuple[SupportTable, dict[str, str]]:
    """The table that the libraries' own files make, and why some of them could not be read."""
    entries, problems = {}, {}
    for library in libraries:
        try:
            if library.own:
                entries[library.tag] = read_own_table(library.own.as_text(), names, library.tag)
        except ToolError as error:
            problems[library.tag] = "; ".join(each.without_severity for each in error.diagnostics)
    return SupportTable(entries, is_central=False), problems


class Layout:
    """One release's table. It has a `meta` file, or else a `central` one."""

    def __init__(self, release: Release, file: Download | None = None):
        self.release, self._catalog = release, release.catalog
        self.file = file or release.require(table_places(release.catalog), "the precision table")
        text = self.file.as_text()
        self.meta = read_meta(text)
        self.central = None if self.meta else read_support_table(text, release.catalog.names)

    @property
    def libraries(self) -> dict[str, Library]:
        """Those of the meta file; or the known ones, and any more that the central table has."""
        known = self._catalog.libraries
        if not self.meta:
            listed = self.central.libraries if self.central else ()
            return known | {tag: Library(tag, tag) for tag in listed if tag not in known}
        return {tag: known.get(tag, Library(tag, tag)) for tag in sorted(self.meta)}

    def built_copy(self) -> Download | None:
        if not self.meta:
            return None
        folder = posixpath.dirname(self.file.path)
        place = Place(self.file.repository, posixpath.join(folder, "precision-support.yaml"))
        return None if place.path == self.file.path else self.release.read(place, self.file.ref)

    def own_file(self, tag: str) -> LibraryFiles:
        """The YAML file of a library that the meta file names."""
        assert self.meta
        if own := self.release.own_file(self.meta[tag]):
            return LibraryFiles(tag, Status.FETCHED, own=own)
        reason = self.release.not_found([self.meta[tag].own])
        return LibraryFiles(tag, Status.NOT_FOUND, reason=reason)

    def main_files(self, library: Library) -> LibraryFiles:
        """A library's page, and the YAML files that go with it."""
        tag, release = library.tag, self.release
        if self.meta and tag in self.meta:
            files = self.own_file(tag)
            if not (own := files.own):
                return files
            places = filter(None, (self.meta[tag].page, *library.sources))
            pages = (release.read(p, own.ref) for p in places if p.repository == own.repository)
            if not (page := next(filter(None, pages), None)):
                return replace(files, reason="the page that its doc_link names was not found")
            return replace(files, source=page, data=self._data_files(tag, page))
        if not (library.sources and (page := release.find(library.sources))):
            reason = release.not_found(library.sources) if library.sources else _NO_SOURCE
            return LibraryFiles(tag, Status.NOT_FOUND, reason=reason)
        data = self._data_files(tag, page)
        own = next(iter(data.values()), None) if self.meta else None
        return LibraryFiles(tag, Status.FETCHED, source=page, data=data, own=own)

    def all_files(self, library: Library) -> LibraryFiles:
        files = self.main_files(library)
        if not (own := files.own):
            return files
        docs, _ = split_at_docs(own.path)
        paths = related_paths(
            lambda folder: self.release.store.folder(own.repository, folder, own.ref),
            posixpath.dirname(docs or own.path),
            library.tag,
            only_likely=not isinstance(self.release.store, Checkouts),
        )
        others = (path for path in paths if not files.source or path != files.source.path)
        found = (self.release.read(Place(own.repository, path), own.ref) for path in others)
        return replace(files, related=tuple(f for f in found if f and may_name_types(f.content)))

    def _data_files(self, tag: str, page: Download) -> dict[str, Download]:
        """The page's `datatemplate:yaml` files. `check` reports those that are left out here."""
        try:
            text = page.as_text()
            if "datatemplate" not in text.raw.lower():
                return {}
            _, templates = read_source(text, tag, self._catalog.names)
        except ToolError:
            return {}
        docs, page_in_docs = split_at_docs(page.path)
        files = {}
        for template in templates[:MAX_DATA_FILES] if docs else ():
            paths = template_paths(template, page_in_docs)
            places = (Place(page.repository, f"{docs}/{path}") for path in paths)
            if found := next(filter(None, (self.release.read(p, page.ref) for p in places)), None):
                files[template.text] = found
        return files
