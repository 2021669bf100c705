"""Tells a file of the ref that was asked for from one that only stands in for it."""

import re
from collections.abc import Iterable

from ..model.support_table import Meta, read_meta
from ..model.version import DEFAULT_BRANCH, Ref
from .snapshot import Download, Snapshot


def stand_in(asked: Ref, files: Iterable[Download | None], meta: Meta | None) -> str:
    """What was read from another ref, or nothing. Such a file may be of any other release."""
    # A file that the user named has no ref.
    for file in (file for file in files if file and file.repository):
        if file.ref not in _refs(asked, file.repository, meta) and not (
            asked.is_commit and re.fullmatch("[0-9a-f]{40}", file.ref)
        ):
            wanted = str(asked) if asked.name or asked.version else "its default branch"
            return f"{file.repository} was read from {file.ref}, since it lacks {wanted}"
    return ""


def _refs(asked: Ref, repository: str, meta: Meta | None) -> set[str]:
    """A meta file says which refs ROCm's docs build takes for a release, and for `develop`."""
    libraries = [each for each in (meta or {}).values() if each.own.repository == repository]
    if version := asked.version:
        prefixes = {"docs/", *(each.tag_prefix for each in libraries)} if meta else set()
        return {asked.name, version.tag, *(f"{prefix}{version}" for prefix in prefixes)}
    if asked.name in ("", DEFAULT_BRANCH):
        return {DEFAULT_BRANCH, *(each.default_branch for each in libraries)}
    return {asked.name}


def stand_ins(snapshot: Snapshot) -> dict[str, str]:
    """By library, for those that have one. Its other files come from the ref of these."""
    asked = Ref.parse(snapshot.version)
    meta = read_meta(snapshot.table.as_text()) if snapshot.is_assembled else None
    found = {
        each.tag: stand_in(asked, (each.own, each.source, snapshot.table), meta)
        for each in snapshot.libraries
    }
    return {tag: reason for tag, reason in found.items() if reason}
