"""Chooses the libraries in scope, and downloads their sources."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..common.diagnostics import ToolError, UnavailableError
from ..common.github import AccessError
from ..common.output import progress
from ..common.text import TextFile, decode
from .catalog import Catalog, Library, Place
from .manifest import changed_libraries, read_manifest
from .model import Level
from .readers.source import read_source, split_at_docs
from .release import ROCM, Release
from .snapshot import Download, LibraryFiles, Snapshot, Status
from .support_table import SupportTable, read_support_table

_MAX_DATA_FILES = 10


def as_text(download: Download) -> TextFile:
    return decode(download.content, f"{download.repository}/{download.path}")


def fetch_table(release: Release, catalog: Catalog) -> tuple[Download, SupportTable]:
    download = release.require(catalog.table, "the precision table")
    return download, read_support_table(as_text(download), catalog.names)


class Fetcher:
    """One method for each way of choosing libraries."""

    def __init__(self, catalog: Catalog, current: Release):
        self._catalog, self._current = catalog, current
        self._table_file, self.table = fetch_table(current, catalog)

    def explicit(self, libraries: Sequence[Library]) -> Snapshot:
        files = self._each(libraries, lambda library: self._library(library, self._current))
        return Snapshot(str(self._current.version), None, self._table_file, files)

    def by_manifest(self, previous: Release) -> Snapshot:
        releases = (previous, self._current)
        downloads = [
            release.require(
                [
                    Place(ROCM, "default.xml"),
                    Place(ROCM, f"tools/rocm-build/{release.version.tag}.xml"),
                ],
                "the manifest",
            )
            for release in releases
        ]
        manifests = {
            release.version: read_manifest(as_text(download))
            for release, download in zip(releases, downloads, strict=True)
        }
        libraries = list(self._catalog.libraries.values())
        if self._comparable(previous, *downloads):
            libraries = changed_libraries(libraries, manifests)
        snapshot = self.explicit(libraries)
        return replace(snapshot, previous=str(previous.version), manifests=tuple(downloads))

    def by_content(self, previous: Release) -> Snapshot:
        """Unchanged sources are kept too, so that `check` can still report an old discrepancy."""
        # A release from before the table existed shows no change in it.
        found = previous.find(self._catalog.table)
        old_table = read_support_table(as_text(found), self._catalog.names) if found else self.table

        def fetch(library: Library) -> LibraryFiles:
            old, new = (self._library(library, release) for release in (previous, self._current))
            same_entry = _levels(old_table, library.tag) == _levels(self.table, library.tag)
            if _shas(old) != _shas(new) or not same_entry:
                return new
            if not (old.source and new.source):
                return replace(new, in_scope=False)
            if not self._comparable(previous, old.source, new.source):
                return new
            reason = f"unchanged since ROCm {previous.version}"
            return replace(new, status=Status.UNCHANGED, in_scope=False, reason=reason)

        files = self._each(list(self._catalog.libraries.values()), fetch)
        return Snapshot(str(self._current.version), str(previous.version), self._table_file, files)

    def _comparable(self, previous: Release, old: Download, new: Download) -> bool:
        """A branch stands for a whole series, so it cannot show a change within that series."""
        before, after = previous.version, self._current.version
        return before.series != after.series or (old.ref, new.ref) == (before.tag, after.tag)

    def _each(
        self, libraries: Sequence[Library], fetch: Callable[[Library], LibraryFiles]
    ) -> tuple[LibraryFiles, ...]:
        """One library's failure leaves the others to be fetched, unless it would be theirs too."""
        files, outage = [], ""
        for library in progress(libraries, "fetching"):
            if outage:
                files.append(LibraryFiles(library.tag, Status.FAILED, reason=outage))
                continue
            try:
                files.append(fetch(library))
            except UnavailableError as error:
                reason = "; ".join(diagnostic.message for diagnostic in error.diagnostics)
                files.append(LibraryFiles(library.tag, Status.FAILED, reason=reason))
                if isinstance(error, AccessError):
                    outage = f"not requested after the failure of {library.tag}"
        return tuple(files)

    def _library(self, library: Library, release: Release) -> LibraryFiles:
        if not (source := release.find(library.sources)):
            reason = release.not_found(library.sources)
            return LibraryFiles(library.tag, Status.NOT_FOUND, reason=reason)
        data = self._data_files(library.tag, source, release)
        return LibraryFiles(library.tag, Status.FETCHED, source=source, data=data)

    def _data_files(self, tag: str, page: Download, release: Release) -> dict[str, Download]:
        """The page's `datatemplate:yaml` files. `check` reports those that are left out here."""
        try:
            text = as_text(page)
            if "datatemplate" not in text.raw.lower():
                return {}
            _, templates = read_source(text, tag, self._catalog.names)
        except ToolError:
            return {}
        docs, page_in_docs = split_at_docs(page.path)
        files = {}
        for template in templates[:_MAX_DATA_FILES] if docs else ():
            places = (Place(page.repository, f"{docs}/{p}") for p in template.paths(page_in_docs))
            if found := next(filter(None, (release.read(p, page.ref) for p in places)), None):
                files[template.argument] = found
        return files


def _shas(files: LibraryFiles) -> list[str]:
    return [each.sha for each in (files.source, *files.data.values()) if each]


def _levels(table: SupportTable, tag: str) -> dict[str, Level]:
    return {name: entry.level for name, entry in table.entries(tag).items()}
