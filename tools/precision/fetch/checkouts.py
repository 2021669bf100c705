"""Reads files from local git clones, at any ref, without touching a work tree or the network."""

import os
import subprocess
from functools import cache
from pathlib import Path

from ...common.diagnostics import Location, UnavailableError, UsageError

# In a submodule, git would otherwise take a path from the folder in which the user stands.
_LIST = ("ls-tree", "--full-tree")


class Checkouts:
    """A folder with clones named `NAME`, `NAME.git` or `OWNER/NAME`."""

    def __init__(self, folder: Path):
        if not folder.is_dir():
            raise UsageError("--checkouts needs a folder of git clones", Location(str(folder)))
        self.location = folder
        self._resolve = cache(self._find_commit)

    def has_ref(self, repository: str, ref: str) -> bool:
        return self._resolve(repository, ref) is not None

    def file(self, repository: str, path: str, ref: str) -> bytes | None:
        commit = self._resolve(repository, ref)
        if not (commit and (entry := self._git(repository, *_LIST, commit, "--", path))):
            return None
        mode, _, sha = entry.partition(b"\t")[0].decode().split()
        if not mode.startswith("100"):
            kind = {"040000": "directory", "120000": "symbolic link"}.get(mode, "submodule")
            raise UnavailableError(f"{repository}/{path} at {commit[:12]} is a {kind}, not a file")
        return self._git(repository, "cat-file", "blob", sha)

    def folder(self, repository: str, path: str, ref: str) -> dict[str, bool]:
        if not (commit := self._resolve(repository, ref)):
            return {}
        listing = self._git(repository, *_LIST, "-z", commit, *([f"{path}/"] if path else []))
        entries = (line.partition("\t") for line in os.fsdecode(listing).split("\0"))
        return {
            name.rpartition("/")[2]: head.startswith("040")
            for head, _, name in entries
            if head.startswith(("040", "100"))
        }

    def commit(self, repository: str, ref: str, until: str = "") -> tuple[str, str] | None:
        if not (commit := self._resolve(repository, ref)):
            return None
        before = [f"--before={until}"] if until else []
        latest = ("rev-list", "-1", "--first-parent", "--format=%H %cI")
        words = self._git(repository, *latest, *before, commit).decode().split()
        return (words[-2], words[-1]) if words else None

    def first_commit(self, repository: str, *revisions: str) -> str | None:
        """That of the first revision that exists."""
        asked = "".join(f"{revision}^{{commit}}\n" for revision in revisions).encode()
        answers = self._git(repository, "cat-file", "--batch-check=%(objectname)", stdin=asked)
        return next((line for line in answers.decode().splitlines() if " " not in line), None)

    def git_dir(self, repository: str) -> Path | None:
        name = repository.partition("/")[2]
        for folder in (self.location / each for each in (repository, name, f"{name}.git")):
            if (folder / ".git").exists():
                return folder / ".git"
            if (folder / "HEAD").is_file():
                return folder
        return None

    def _find_commit(self, repository: str, ref: str) -> str | None:
        names = (f"refs/{kind}/{ref}" for kind in ("tags", "remotes/origin", "heads"))
        return self.first_commit(repository, *names, ref) if self.git_dir(repository) else None

    def _git(self, repository: str, *arguments: str, stdin: bytes = b"") -> bytes:
        # A caller's GIT_DIR must not redirect us, and a partial clone must not fetch.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        environment.update(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="", GIT_LITERAL_PATHSPECS="1")
        command = ["git", f"--git-dir={self.git_dir(repository)}", *arguments]
        try:
            done = subprocess.run(command, input=stdin, env=environment, capture_output=True)
        except OSError as error:
            raise UnavailableError(f"reading a clone needs git: {error.strerror}") from None
        if done.returncode:
            problem = " ".join(done.stderr.decode(errors="replace").split())
            raise UnavailableError(f"git cannot read the clone of {repository}: {problem}")
        return done.stdout
