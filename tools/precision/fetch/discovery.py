"""Finds a library's other pages and its public headers, in any tree that can be listed."""

import posixpath
import re
from collections.abc import Callable, Iterator

from ...common.diagnostics import Location, check_limit
from ..readers.source import is_header

MAX_FILES = 2000

# The files and folders in a folder, and whether each is a folder.
Lister = Callable[[str], dict[str, bool]]

_MAX_DEPTH = 3
_HEADER_FOLDERS = ("include", "library/include", "src/api/include")
_PRIVATE_FOLDER = re.compile(r"[._].*|details?|impl|doxygen|sphinx|data|images?|install\w*|tests?")
_LIKELY_PAGE = re.compile(
    r"type|precision|support|intro|what-is|overview|\bapi\b|function|operators|limitation"
)


def related_paths(list_folder: Lister, root: str, tag: str, only_likely: bool) -> list[str]:
    """`only_likely` goes by names, since each file and folder on GitHub costs a request."""
    word = tag.replace("-", "").lower()
    top = list_folder(root)

    def below(folder: str) -> Iterator[str]:
        if top.get(folder.partition("/")[0]):
            yield from _walk(list_folder, posixpath.join(root, folder), only_likely)

    def stem(path: str) -> str:
        return posixpath.basename(path).partition(".")[0].lower()

    pages = [path for path in below("docs") if path.endswith(".rst")]
    headers = [path for folder in _HEADER_FOLDERS for path in below(folder) if is_header(path)]
    # As RCCL's `src/nccl.h.in`, from which its public header is made.
    source_folder = posixpath.join(root, "src")
    made = list_folder(source_folder) if top.get("src") else {}
    headers += [f"{source_folder}/{name}" for name in sorted(made) if name.endswith(".h.in")]
    if only_likely:
        pages = [path for path in pages if _LIKELY_PAGE.search(stem(path))]
        likely = re.compile(rf"{re.escape(word)}|nccl|(.*[-_])?(data_?)?types?")
        headers = [path for path in headers if likely.fullmatch(stem(path))]
    check_limit(len(pages + headers), MAX_FILES, "pages and headers", Location(root or "."))
    return pages + headers


def _walk(list_folder: Lister, folder: str, shallow: bool, depth: int = 1) -> Iterator[str]:
    # Below `internal`, a library keeps one header for each function.
    is_last = depth == _MAX_DEPTH or (shallow and folder.endswith("/internal"))
    for name, is_folder in sorted(list_folder(folder).items()):
        path = f"{folder}/{name}"
        if not is_folder:
            yield path
        elif not (_PRIVATE_FOLDER.fullmatch(name) or is_last):
            yield from _walk(list_folder, path, shallow, depth + 1)
