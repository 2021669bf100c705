"""Chooses the libraries in scope, and downloads their sources."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...common.diagnostics import Diagnostics, UnavailableError, UsageError, did_you_mean
from ...common.github_results import AccessError
from ...common.output import progress
from ..model.catalog import Catalog, Library, Place
from ..model.claims import Level
from .layout import Layout, table_places
from .manifest import changed_libraries, read_manifest
from .release import ROCM, Release
from .snapshot import LibraryFiles, Snapshot, Status
from .stand_ins import library_stand_in, stand_in


def fetch_each(
    libraries: Sequence[Library], fetch: Callable[[Library], LibraryFiles]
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


def require_known(tags: Sequence[str], known: Sequence[str]) -> None:
    unknown = Diagnostics()
    for tag in tags:
        if tag not in known:
            unknown.error(f"unknown library '{tag}'{did_you_mean(tag, known)}")
    if unknown.has_errors:
        raise UsageError(unknown.found)


class Fetcher:
    """One method for each way of choosing libraries."""

    def __init__(self, catalog: Catalog, current: Release):
        self._catalog, self._current = catalog, current
        self.layout = Layout.of(current, catalog)

    def explicit(self, tags: Sequence[str]) -> Snapshot:
        listed = self.layout.libraries
        known = {**self._catalog.libraries, **listed}
        tags = list(listed) if tags == ["all"] else list(dict.fromkeys(tags))
        require_known(tags, list(known))
        return self._snapshot(fetch_each([known[tag] for tag in tags], self.layout.all_files))

    def by_manifest(self, previous: Release) -> Snapshot:
        """Manifests pin the releases' tags, which branches and a docs build do not follow."""
        before, after = previous.ref.version, self._current.ref.version
        if self.layout.meta or not (before and after):
            return self.by_content(previous)
        downloads = [
            release.require(
                [Place(ROCM, "default.xml"), Place(ROCM, f"tools/rocm-build/{version.tag}.xml")],
                "the manifest",
            )
            for release, version in ((previous, before), (self._current, after))
        ]
        manifests = {
            version: read_manifest(download.as_text())
            for version, download in zip((before, after), downloads, strict=True)
        }
        libraries = list(self.layout.libraries.values())
        # A file of another ref cannot show that nothing changed.
        if not (
            stand_in(previous.ref, downloads[:1], None)
            or stand_in(self._current.ref, (downloads[1], self.layout.file), None)
        ):
            changed = changed_libraries(libraries, manifests)
            libraries = [each for each in libraries if each in changed or not each.sources]
        snapshot = self._snapshot(fetch_each(libraries, self.layout.all_files), previous)
        return replace(snapshot, manifests=tuple(downloads))

    def by_content(self, previous: Release) -> Snapshot:
        """Unchanged sources are kept too, so that `check` can still report an old discrepancy."""
        # A release from before the table existed shows no change in it.
        found = previous.find(table_places(self._catalog))
        if not (found or previous.ref.version):
            previous.require(table_places(self._catalog), "the precision table")
        earlier = Layout(previous, self._catalog, found or self.layout.file)

        def fetch(library: Library) -> LibraryFiles:
            old, new = earlier.all_files(library), self.layout.all_files(library)
            same_entry = _levels(earlier, library.tag) == _levels(self.layout, library.tag)
            if _shas(old) != _shas(new) or not same_entry:
                return new
            # A file of another ref cannot show that nothing changed.
            if stand_in(previous.ref, (old.own, old.source, found), earlier.meta) or (
                library_stand_in(self._current.ref, self.layout.file, new, self.layout.meta)
            ):
                return new
            if not (new.own or new.source):
                return replace(new, in_scope=bool(self.layout.meta or not library.sources))
            reason = f"unchanged since ROCm {previous.ref}"
            return replace(new, status=Status.UNCHANGED, in_scope=False, reason=reason)

        return self._snapshot(fetch_each(list(self.layout.libraries.values()), fetch), previous)

    def _snapshot(
        self, files: tuple[LibraryFiles, ...], previous: Release | None = None
    ) -> Snapshot:
        return Snapshot(
            str(self._current.ref),
            str(previous.ref) if previous else None,
            self.layout.file,
            files,
            is_assembled=bool(self.layout.meta),
            copy=self.layout.built_copy(),
        )


def _shas(files: LibraryFiles) -> list[str]:
    kept = (files.source, files.own, *files.data.values(), *files.related)
    return [each.sha for each in kept if each]


def _levels(layout: Layout, tag: str) -> dict[str, Level]:
    entries = layout.central.entries(tag) if layout.central else {}
    return {name: entry.level for name, entry in entries.items()}
