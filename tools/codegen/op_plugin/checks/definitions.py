"""Finds the functions that C++ sources define, without compiling them."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ....common import cpp
from ....common.diagnostics import Location, ToolError
from ....common.text import read_code
from ..placement import is_generated_source

_SUFFIXES = (".cpp", ".cc", ".cxx", ".cu", ".h", ".hpp", ".inc")
_TOKEN = re.compile(
    rf"""//[^\n]*|/\*.*?(?:\*/|\Z)|R"(?P<end>\w*)\(.*?(?:\)(?P=end)"|\Z)|{cpp.LITERAL}
      | \#[ \t]*(?P<directive>\w*)(?:\\\r?\n|[^\n])*
      | (?P<code>\w+|::|->|\S)""",
    re.VERBOSE | re.DOTALL,
)
_SPECIFIERS = ("static", "inline", "extern", "constexpr")
_BUILT_IN = ("int", "long", "short", "char", "float", "double", "bool", "const")
_LONGEST_HEAD = 2000

Words = tuple[str, ...]


@dataclass(frozen=True)
class Definition:
    """Types are as written, with a space between words."""

    returns: str
    parameters: tuple[str, ...]
    location: Location = field(compare=False)


Definitions = dict[tuple[str, str], dict[Definition, None]]


def find_definitions(folders: Iterable[Path]) -> Definitions:
    """Each function defined, by innermost namespace and name."""
    found: Definitions = {}
    for folder in folders:
        if not folder.is_dir():
            message = "not a folder; --sources takes the kernels' folder"
            raise ToolError(message, Location(str(folder)))
        paths = [
            path
            for parent, _, names in os.walk(folder)
            for name in names
            if name.endswith(_SUFFIXES) and not is_generated_source(name)
            if (path := Path(parent, name)).is_file()
        ]
        if not paths:
            raise ToolError("no C++ source is in this folder or below it", Location(str(folder)))
        for path in paths:
            for namespace, name, definition in _functions(read_code(path), str(path)):
                found.setdefault((namespace, name), {}).setdefault(definition)
    return found


@dataclass
class _Position:
    """The open namespaces, how deep inside other braces, and the declaration so far."""

    namespaces: tuple[str, ...] = ("",)
    depth: int = 0
    words: tuple[str, ...] = ()


def _functions(text: str, file: str) -> Iterator[tuple[str, str, Definition]]:
    line, counted, head_start = 1, 0, 0
    now = _Position()
    branches: list[_Position] = []
    # Heads that wait for one body, shared between the branches of an #if.
    heads: list[tuple[str, ...]] = []
    for token in _TOKEN.finditer(text):
        word, directive = token["code"], token["directive"]
        if directive in ("if", "ifdef", "ifndef"):
            branches.append(replace(now))
        elif directive in ("else", "elif") and branches:
            heads.append(now.words)
            now = replace(branches[-1])
        elif directive == "endif" and branches:
            branches.pop()
        elif word and now.depth:
            now.depth += (word == "{") - (word == "}")
        elif word == "{" and ("namespace" in now.words or now.words[-1:] == ("extern",)):
            name = now.namespaces[-1] if now.words[-1] == "extern" else now.words[-1]
            now, heads = _Position((*now.namespaces, name)), []
        elif word == "{":
            for head in (*heads, now.words):
                if function := _function(head, now.namespaces[-1]):
                    namespace, name, returns, types = function
                    line, counted = line + text.count("\n", counted, head_start), head_start
                    yield namespace, name, Definition(returns, types, Location(file, line))
            now, heads = _Position(now.namespaces, 1), []
        elif word in ("}", ";"):
            now, heads = _Position(now.namespaces[: -1 if word == "}" else None] or ("",)), []
        elif word:
            head_start = head_start if now.words else token.start()
            now.words = (*now.words[-_LONGEST_HEAD:], word)


def _function(words: Words, namespace: str) -> tuple[str, str, str, Words] | None:
    """Reads the last `name(parameters)` of the words before a body, and the type before that."""
    if ")" not in words:
        return None
    parameters: list[list[str]] = [[]]
    depth = 0
    for index in reversed(range(len(words) - words[::-1].index(")") - 1)):
        word = words[index]
        if word == "(" and not depth:
            break
        depth += (word in (")", ">", "}")) - (word in ("(", "<", "{"))
        if word == "," and not depth:
            parameters.append([])
        else:
            parameters[-1].insert(0, word)
    else:
        return None
    start = index - 1
    if index >= 3 and words[index - 2] == "::":
        namespace, start = words[index - 3], index - 3
    returns = " ".join(word for word in words[: max(start, 0)] if word not in _SPECIFIERS)
    types = tuple(_type(part) for part in reversed(parameters) if part not in ([], ["void"]))
    return namespace, words[index - 1], returns, types


def _type(parameter: list[str]) -> str:
    if "=" in parameter[1:]:
        parameter = parameter[: parameter.index("=", 1)]
    is_named = parameter[-1].isidentifier() and parameter[-1] not in _BUILT_IN
    is_named = is_named and parameter[-2:-1] not in ([], ["::"], ["const"])
    return " ".join(parameter[:-1] if is_named else parameter)
