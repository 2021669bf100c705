"""Chooses the libraries in scope, and downloads their sources."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from ...common.diagnostics import Diagnostic, UnavailableError, UsageError, did_you_mean, nearest
from ...common.github_results import AccessError
from ...common.output import progress
from ..model.catalog import Catalog, Library, Place
from ..model.support_table import SupportTable
from ..model.version import Ref
from ..requests import Origin, Scope
from .checkouts import Checkouts
from .layout import Layout, assemble, table_places
from .manifest import changed_libraries, read_manifest
from .release import ROCM, Release
from .snapshot import Download, LibraryFiles, Snapshot, Status
from .stand_ins import stand_in
from .writing import mark_unfinished


@contextmanager
def releases(origin: Origin, catalog: Catalog) -> Iterator[Callable[[Ref], Release]]:
    # GitHub Enterprise Server has its API below its pages. Any other server is a mirror.
    host, enterprise, _ = origin.github.api_url.partition("/api/v3")
    web_url = host if enterprise else "https://github.com"
    with ExitStack() as stack:
        local = origin.checkouts
        store = Checkouts(local) if local else stack.enter_context(origin.github.connect())
        yield lambda ref: Release(ref, store, web_url, catalog)


def download(scope: Scope, catalog: Catalog) -> tuple[Snapshot, SupportTable]:
    *previous, current = scope.origin.refs()
    # A meta file may name a library that we do not know, but a tag in the wrong case is a slip.
    slips = [tag for tag in scope.tags if tag.lower() in nearest(tag, catalog.libraries)]
    _require_known(slips, list(catalog.libraries))
    with releases(scope.origin, catalog) as release:
        if scope.output_dir:
            mark_unfinished(scope.output_dir, f"ROCm {current}; run `fetch` again")
        layout, earlier = Layout(release(current)), next(map(release, previous), None)
        manifests: list[Download] = []
        if earlier is None:
            files = _named(layout, scope.tags)
        # Manifests pin the releases' tags, which branches and a docs build do not follow.
        elif scope.sha_filter or layout.meta or not (earlier.ref.version and current.version):
            files = _by_content(layout, earlier)
        else:
            manifests = [_manifest(earlier), _manifest(layout.release)]
            files = _by_manifest(layout, earlier, manifests)
        versions = str(current), str(earlier.ref) if earlier else None
        is_assembled, copy = bool(layout.meta), layout.built_copy()
    snapshot = Snapshot(*versions, layout.file, files, tuple(manifests), is_assembled, copy)
    return snapshot, layout.central or assemble(files, catalog.names)[0]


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


def _require_known(tags: Sequence[str], known: Sequence[str]) -> None:
    unknown = (tag for tag in dict.fromkeys(tags) if tag not in known)
    if errors := [Diagnostic(f"unknown library '{t}'{did_you_mean(t, known)}") for t in unknown]:
        raise UsageError(errors)


def _named(layout: Layout, tags: Sequence[str]) -> tuple[LibraryFiles, ...]:
    known = layout.release.catalog.libraries | layout.libraries
    tags = list(layout.libraries if tags == ["all"] else dict.fromkeys(tags))
    _require_known(tags, list(known))
    return fetch_each([known[tag] for tag in tags], layout.all_files)


def _manifest(release: Release) -> Download:
    paths = "default.xml", f"tools/rocm-build/rocm-{release.ref.version}.xml"
    return release.require([Place(ROCM, path) for path in paths], "the manifest")


def _by_manifest(
    layout: Layout, previous: Release, files: Sequence[Download]
) -> tuple[LibraryFiles, ...]:
    before, after = previous.ref, layout.release.ref
    pairs = zip((before.version, after.version), files, strict=True)
    manifests = {version: read_manifest(file.as_text()) for version, file in pairs}
    libraries = list(layout.libraries.values())
    # A file of another ref cannot show that nothing changed.
    if not (stand_in(before, files[:1], None) or stand_in(after, (files[1], layout.file), None)):
        changed = changed_libraries(libraries, manifests)
        libraries = [each for each in libraries if each in changed or not each.sources]
    return fetch_each(libraries, layout.all_files)


def _by_content(layout: Layout, previous: Release) -> tuple[LibraryFiles, ...]:
    """Unchanged sources are kept too, so that `check` can still report an old discrepancy."""
    table = previous.find(table_places(previous.catalog))
    # A release from before the table existed shows no change in it.
    earlier = Layout(previous, table or (layout.file if previous.ref.version else None))

    def fetch(library: Library) -> LibraryFiles:
        old, new = earlier.all_files(library), layout.all_files(library)
        if (
            _content(earlier, old) != _content(layout, new)
            # A file of another ref cannot show that nothing changed.
            or stand_in(previous.ref, (old.own, old.source, table), earlier.meta)
            or stand_in(layout.release.ref, (new.own, new.source, layout.file), layout.meta)
        ):
            return new
        if not (new.own or new.source):
            return replace(new, in_scope=bool(layout.meta or not library.sources))
        reason = f"unchanged since ROCm {previous.ref}"
        return replace(new, status=Status.UNCHANGED, in_scope=False, reason=reason)

    return fetch_each(list(layout.libraries.values()), fetch)


def _content(layout: Layout, files: LibraryFiles) -> object:
    kept = (files.source, files.own, *files.data.values(), *files.related)
    levels = layout.central.levels(files.tag) if layout.central else {}
    return [each.content for each in kept if each], levels
