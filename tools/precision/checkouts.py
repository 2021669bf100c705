"""Reads files from local git clones, at any ref, without touching a work tree or the network."""

import os
import subprocess
from pathlib import Path

from ..common.diagnostics import Location, UnavailableError, UsageError
from ..common.github import RepositoryFile


class Checkouts:
    """A folder with clones named `NAME`, `NAME.git` or `OWNER/NAME`."""

    def __init__(self, folder: Path):
        if not folder.is_dir():
            raise UsageError("--checkouts needs a folder of git clones", Location(str(folder)))
        self._folder = folder

    def require(self, repository: str) -> None:
        if not self._git_dir(repository):
            raise UnavailableError(f"there is no clone of {repository} in {self._folder}")

    def has_ref(self, repository: str, ref: str) -> bool:
        return self._full_ref(repository, ref) is not None

    def file(self, repository: str, path: str, ref: str) -> RepositoryFile | None:
        full_ref = self._full_ref(repository, ref)
        if not full_ref or not (entry := self._git(repository, "ls-tree", full_ref, "--", path)):
            return None
        mode, _, sha = entry.partition(b"\t")[0].decode().split()
        if not mode.startswith("100"):
            kind = {"040000": "directory", "120000": "symbolic link"}.get(mode, "submodule")
            raise UnavailableError(f"{repository}/{path} at {ref} is a {kind}, not a file")
        return RepositoryFile(self._git(repository, "cat-file", "blob", sha), sha)

    def _full_ref(self, repository: str, ref: str) -> str | None:
        if not self._git_dir(repository):
            return None
        wanted = [f"refs/{kind}/{ref}" for kind in ("tags", "remotes/origin", "heads")]
        found = self._git(repository, "for-each-ref", "--format=%(refname)", *wanted).split()
        return next((name for name in wanted if name.encode() in found), None)

    def _git_dir(self, repository: str) -> Path | None:
        name = repository.partition("/")[2]
        for clone in (self._folder / each for each in (repository, name, f"{name}.git")):
            if (clone / ".git").exists():
                return clone / ".git"
            if (clone / "HEAD").is_file():
                return clone
        return None

    def _git(self, repository: str, *arguments: str) -> bytes:
        # A caller's GIT_DIR must not redirect us, and a partial clone must not fetch.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        environment.update(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="", GIT_LITERAL_PATHSPECS="1")
        command = ["git", f"--git-dir={self._git_dir(repository)}", *arguments]
        try:
            done = subprocess.run(command, env=environment, capture_output=True, check=False)
        except OSError as error:
            raise UnavailableError(f"--checkouts needs git: {error.strerror}") from None
        if done.returncode:
            problem = " ".join(done.stderr.decode(errors="replace").split())
            raise UnavailableError(f"git cannot read the clone of {repository}: {problem}")
        return done.stdout
