"""Reads files from local git clones, at any ref, without touching a work tree or the network."""

import os
import subprocess
from functools import cache
from pathlib import Path

from ...common.diagnostics import Location, UnavailableError, UsageError
from ...common.github_results import RepositoryFile


class Clone:
    """One repository. `name` is for messages."""

    def __init__(self, git_dir: Path, name: str):
        self._git_dir, self._name = git_dir, name

    def commit(self, *revisions: str) -> str | None:
        """The commit of the first revision that exists."""
        asked = "".join(f"{revision}^{{commit}}\n" for revision in revisions)
        answers = self.git("cat-file", "--batch-check=%(objectname)", stdin=asked.encode())
        return next((line for line in answers.decode().splitlines() if " " not in line), None)

    def file(self, path: str, commit: str) -> RepositoryFile | None:
        if not (entry := self.git("ls-tree", commit, "--", path)):
            return None
        mode, _, sha = entry.partition(b"\t")[0].decode().split()
        if not mode.startswith("100"):
            kind = {"040000": "directory", "120000": "symbolic link"}.get(mode, "submodule")
            raise UnavailableError(f"{self._name}/{path} at {commit[:12]} is a {kind}, not a file")
        return RepositoryFile(self.git("cat-file", "blob", sha), sha)

    def folder(self, path: str, commit: str) -> dict[str, bool]:
        listing = self.git("ls-tree", "-z", commit, *(("--", f"{path}/") if path else ()))
        entries = (line.partition("\t") for line in os.fsdecode(listing).split("\0"))
        return {
            name.rpartition("/")[2]: head.startswith("040")
            for head, _, name in entries
            if head.startswith(("040", "100"))
        }

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        # A caller's GIT_DIR must not redirect us, and a partial clone must not fetch.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        environment.update(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="", GIT_LITERAL_PATHSPECS="1")
        command = ["git", f"--git-dir={self._git_dir}", *arguments]
        try:
            done = subprocess.run(command, input=stdin, env=environment, capture_output=True)
        except OSError as error:
            raise UnavailableError(f"reading a clone needs git: {error.strerror}") from None
        if done.returncode:
            problem = " ".join(done.stderr.decode(errors="replace").split())
            raise UnavailableError(f"git cannot read the clone of {self._name}: {problem}")
        return done.stdout


def enclosing_clone(path: Path) -> tuple[Clone, str]:
    """The repository whose work tree holds `path`, and the path inside it."""
    whole = path.resolve()
    for folder in whole.parents:
        if (folder / ".git").exists():
            return Clone(folder / ".git", folder.name), whole.relative_to(folder).as_posix()
    raise UsageError("is not in a git clone, so it has no earlier versions", Location(str(path)))


class Checkouts:
    """A folder with clones named `NAME`, `NAME.git` or `OWNER/NAME`."""

    def __init__(self, folder: Path):
        if not folder.is_dir():
            raise UsageError("--checkouts needs a folder of git clones", Location(str(folder)))
        self.location = folder
        self._resolve = cache(self._find_commit)

    def has_ref(self, repository: str, ref: str) -> bool:
        return self._resolve(repository, ref) is not None

    def file(self, repository: str, path: str, ref: str) -> RepositoryFile | None:
        found = self._resolve(repository, ref)
        return found[0].file(path, found[1]) if found else None

    def folder(self, repository: str, path: str, ref: str) -> dict[str, bool]:
        found = self._resolve(repository, ref)
        return found[0].folder(path, found[1]) if found else {}

    def commit(self, repository: str, ref: str, until: str = "") -> tuple[str, str] | None:
        if not (found := self._resolve(repository, ref)):
            return None
        before = [f"--before={until}"] if until else []
        latest = ("rev-list", "-1", "--first-parent", "--format=%H %cI")
        words = found[0].git(*latest, *before, found[1]).decode().split()
        return (words[-2], words[-1]) if words else None

    def _find_commit(self, repository: str, ref: str) -> tuple[Clone, str] | None:
        if not (clone := self.clone(repository)):
            return None
        names = (f"refs/{kind}/{ref}" for kind in ("tags", "remotes/origin", "heads"))
        commit = clone.commit(*names, ref)
        return (clone, commit) if commit else None

    def clone(self, repository: str) -> Clone | None:
        name = repository.partition("/")[2]
        for folder in (self.location / each for each in (repository, name, f"{name}.git")):
            if (folder / ".git").exists():
                return Clone(folder / ".git", repository)
            if (folder / "HEAD").is_file():
                return Clone(folder, repository)
        return None
