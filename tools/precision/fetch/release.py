"""Finds the files of one ROCm release, branch or commit, across its repositories."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote

from ...common.diagnostics import UnavailableError
from ..model.catalog import Catalog, Place, likeliest_first
from ..model.support_table import MetaLibrary
from ..model.version import DEFAULT_BRANCH, Ref, Version
from .checkouts import Checkouts
from .snapshot import Download

if TYPE_CHECKING:
    from ...common.github import GitHub

ROCM = "ROCm/ROCm"


class Release:
    """A `ref` that names nothing stands for each repository's default branch."""

    def __init__(self, ref: Ref, store: "GitHub | Checkouts", web_url: str, catalog: Catalog):
        self.ref, self.store, self.catalog, self._web_url = ref, store, catalog, web_url
        self._has_ref: dict[tuple[str, str], bool] = {}
        self._stand_in = cache(self._find_stand_in)
        self._commit = cache(store.commit)
        self.read = cache(self._read)

    def find(self, places: Sequence[Place]) -> Download | None:
        """The first place that has the file."""
        ordered = likeliest_first(places, self.ref.version)
        for place, ref in self._attempts(ordered):
            if found := self.read(place, ref):
                return found
        self._require_clone(ordered[0].repository)
        return None

    def require(self, places: Sequence[Place], what: str) -> Download:
        if found := self.find(places):
            return found
        if stale := self._stale_clone(places):
            raise UnavailableError(stale)
        raise UnavailableError(f"{what} was {self.not_found(places)}; check the version")

    def own_file(self, library: MetaLibrary) -> Download | None:
        """A library's YAML file, at the ref from which ROCm's docs build takes it."""
        place, version = library.own, self.ref.version
        self._require_clone(place.repository)
        if version is None:
            ref = self._stand_in(place.repository, library.default_branch or DEFAULT_BRANCH)
            return self.read(place, ref) if ref else None
        ref = f"{library.tag_prefix}{version}"
        if (found := self.read(place, ref)) or self._exists(place.repository, ref):
            return found
        return self.find([place])

    def not_found(self, places: Sequence[Place]) -> str:
        tried = (f"{p.repository}/{p.path}" for p in likeliest_first(places, self.ref.version))
        where = f"in ROCm {self.ref}" if self.ref.version or self.ref.name else "on its branch"
        return self._stale_clone(places) or f"not found {where} (looked for {', '.join(tried)})"

    def _read(self, place: Place, ref: str) -> Download | None:
        if (content := self.store.file(place.repository, place.path, ref)) is None:
            return None
        self._has_ref[place.repository, ref] = True
        address = quote(f"{place.repository}/blob/{ref}/{place.path}", errors="replace")
        return Download(place.repository, place.path, ref, f"{self._web_url}/{address}", content)

    def _attempts(self, places: Sequence[Place]) -> Iterator[tuple[Place, str]]:
        """Each place and ref to try."""
        if (version := self.ref.version) is None:
            # A repository that has the ref itself goes before one that needs a stand-in.
            yield from ((place, self.ref.name) for place in places if self.ref.name)
            for place in places:
                if ref := self._stand_in(place.repository, DEFAULT_BRANCH):
                    yield place, ref
            return
        for ref in filter(None, (self.ref.name, version.tag)):
            yield from ((place, ref) for place in places)
        # A branch moves on after a release, so a file that only it has is not of that release.
        for place in places:
            if not self._exists(place.repository, version.tag):
                yield from ((place, ref) for ref in self._branches(place.repository, version))

    def _find_stand_in(self, repository: str, branch: str) -> str | None:
        """The ref itself; or for a commit, the branch as it was then; or the branch as it is."""
        name = self.ref.name
        if name and self._exists(repository, name):
            return name
        if name and not self._home:
            return None
        asked = self._home and self.ref.is_commit and self._commit(self._home, name)
        if asked and (then := self._commit(repository, branch, asked[1])):
            return then[0]
        refs = (branch, "HEAD") if isinstance(self.store, Checkouts) else (branch,)
        return next((ref for ref in refs if self._exists(repository, ref)), None)

    @cached_property
    def _home(self) -> str | None:
        """The repository that the branch or commit belongs to."""
        firsts = [p for library in self.catalog.libraries.values() for p in library.sources[:1]]
        repositories = dict.fromkeys(place.repository for place in (*self.catalog.table, *firsts))
        return next((each for each in repositories if self._exists(each, self.ref.name)), None)

    def _exists(self, repository: str, ref: str) -> bool:
        if (repository, ref) not in self._has_ref:
            self._has_ref[repository, ref] = self.store.has_ref(repository, ref)
        return self._has_ref[repository, ref]

    def _branches(self, repository: str, version: Version) -> list[str]:
        branches = [f"release/rocm-rel-{version.series}"]
        if repository in (ROCM, *(place.repository for place in self.catalog.table)):
            return [f"docs/{version}", *branches, f"roc-{version.series}.x"]
        return branches

    def _require_clone(self, repository: str) -> None:
        if isinstance(self.store, Checkouts) and not self.store.git_dir(repository):
            raise UnavailableError(f"there is no clone of {repository} in {self.store.location}")

    def _stale_clone(self, places: Sequence[Place]) -> str:
        """A message if the file is absent because no clone has the ref at all."""
        if not isinstance(self.store, Checkouts):
            return ""
        version, name = self.ref.version, self.ref.name
        repositories = [place.repository for place in likeliest_first(places, version)]
        if version:
            refs = (name or version.tag, version.tag, f"docs/{version}")
            tried = {each: (*refs, *self._branches(each, version)) for each in repositories}
            has_it = any(self._exists(each, ref) for each in tried for ref in tried[each])
        else:
            has_it = not name or self._home is not None
        wanted = f"tag {version.tag}" if version else f"branch or commit {name}"
        clone = f"the clone of {repositories[0]} in {self.store.location}"
        return "" if has_it else f"{clone} has no {wanted}; run `git fetch --tags` in it"
