"""Finds the files of one ROCm release, across repositories, tags and branches."""

from collections.abc import Sequence
from urllib.parse import quote

from ..common.diagnostics import Diagnostics, UnavailableError
from ..common.github import GitHub
from .catalog import Place, likeliest_first
from .checkouts import Checkouts
from .snapshot import Download
from .version import Version

ROCM = "ROCm/ROCm"


class Release:
    def __init__(
        self, version: Version, store: GitHub | Checkouts, web_url: str, warnings: Diagnostics
    ):
        self.version = version
        self._store, self._web_url, self._warnings = store, web_url, warnings
        self._has_ref: dict[tuple[str, str], bool] = {}

    def find(self, places: Sequence[Place]) -> Download | None:
        """The first place that has the file at the tag; else at a branch, where there is no tag.

        A branch moves on after a release, so a file that only it has is not of that release.
        """
        ordered = likeliest_first(places, self.version)
        for place in ordered:
            if found := self.read(place, self.version.tag):
                return found
        for place in ordered:
            if self._exists(place.repository, self.version.tag):
                continue
            for branch in self._branches(place.repository):
                if found := self.read(place, branch):
                    self._warnings.warning(
                        f"{place.repository} has no tag {self.version.tag}; "
                        f"read from the branch {branch}, which can move"
                    )
                    return found
        if isinstance(self._store, Checkouts):
            self._store.require(ordered[0].repository)
        return None

    def require(self, places: Sequence[Place], what: str) -> Download:
        if found := self.find(places):
            return found
        raise UnavailableError(f"{what} was {self.not_found(places)}; check the version")

    def read(self, place: Place, ref: str) -> Download | None:
        if not (file := self._store.file(place.repository, place.path, ref)):
            return None
        self._has_ref[place.repository, ref] = True
        url = f"{self._web_url}/{quote(f'{place.repository}/blob/{ref}/{place.path}')}"
        return Download(place.repository, place.path, ref, file.sha, url, file.content)

    def not_found(self, places: Sequence[Place]) -> str:
        tried = (f"{p.repository}/{p.path}" for p in likeliest_first(places, self.version))
        return f"not found in ROCm {self.version} (looked for {', '.join(tried)})"

    def _exists(self, repository: str, ref: str) -> bool:
        if (repository, ref) not in self._has_ref:
            self._has_ref[repository, ref] = self._store.has_ref(repository, ref)
        return self._has_ref[repository, ref]

    def _branches(self, repository: str) -> list[str]:
        branches = [f"release/rocm-rel-{self.version.series}"]
        if repository == ROCM:
            return [f"docs/{self.version}", *branches, f"roc-{self.version.series}.x"]
        return branches
