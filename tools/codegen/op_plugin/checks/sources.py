"""Finds the kernels that C++ sources define, without compiling them."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ....common.diagnostics import Diagnostics, Location, ToolError
from ....common.text import decode
from ... import cpp
from ..placement import is_generated_source
from ..plan.adapters import Launcher
from ..plan.operators import Operator
from ..plan.project import Plan

_SUFFIXES = (".cpp", ".cc", ".cxx", ".cu", ".h", ".hpp", ".inc")
_TOKEN = re.compile(
    rf"""//[^\n]*|/\*.*?(?:\*/|\Z)|R"(?P<end>\w*)\(.*?(?:\)(?P=end)"|\Z)|{cpp.LITERAL}
      | \#[ \t]*(?P<directive>\w*)(?:\\\r?\n|[^\n])*
      | (?P<code>\w+|::|->|\S)""",
    re.VERBOSE | re.DOTALL,
)
_QUALIFIERS = re.compile(r"\w*\s*::|\bconst\b|[&\s]")

Types = tuple[str, ...]
Definitions = dict[tuple[str, str], set[Types]]


def find_definitions(folders: Iterable[Path]) -> Definitions:
    """The parameter types of each function defined, by innermost namespace and name."""
    found: Definitions = {}
    for folder in folders:
        if not folder.is_dir():
            raise ToolError(
                "not a folder; --sources takes the kernels' folder", Location(str(folder))
            )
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
            for namespace, name, types in _functions(_read(path)):
                found.setdefault((namespace, name), set()).add(types)
    return found


def check_kernels(plan: Plan, definitions: Definitions, diagnostics: Diagnostics) -> None:
    """Reports each kernel that generated code calls, and that no adapter or source defines."""
    generated = {(a.operator.signature.name, a.operator.signature.types) for a in plan.adapters}
    overloads: dict[tuple[str, str, int], dict[Types, Operator]] = {}
    calls = [(operator, *kernel) for operator in plan.operators for kernel in operator.kernels()]
    calls += [
        (adapter.operator, "acl_op", adapter.operator.signature.name)
        for adapter in plan.adapters
        if isinstance(adapter, Launcher) and (adapter.integral_identity or adapter.compatibility)
    ]
    for operator, namespace, name in calls:
        types = operator.signature.types
        if namespace != "op_api" or (name, types) not in generated:
            group = overloads.setdefault((namespace, name, len(types)), {})
            group.setdefault(tuple(map(_loose, types)), operator)
    for (namespace, name, count), group in overloads.items():
        namesakes = definitions.get((namespace, name), set())
        defined = {types for types in namesakes if len(types) == count}
        missing = [operator for types, operator in group.items() if types not in defined]
        # A definition that matches no overload may spell its types through an alias.
        if len(missing) <= len(defined - group.keys()):
            continue
        if namesakes:
            hint = "; only other overloads are, so check its parameters"
        else:
            unclaimed = {n for space, n in definitions if space == namespace} - {
                n for space, n, _ in overloads if space == namespace
            }
            hint = "; define it, or remove the key that asks for it"
            if close := difflib.get_close_matches(name, unclaimed, 1, cutoff=0.85):
                hint = f"; is '{close[0]}' meant to be it?"
        for operator in missing:
            diagnostics.error(
                f"{namespace}::{name} is declared for '{operator.name}' but never defined{hint}",
                operator.location,
            )


def _read(path: Path) -> str:
    data = path.read_bytes()
    try:
        return decode(data, str(path)).text
    except ToolError:
        # Comments come in any encoding, and only ASCII matters here.
        return data.decode("latin-1")


def _loose(type_: str) -> str:
    """A type without what may be spelled in several ways: namespaces, const and references."""
    return _QUALIFIERS.sub("", type_)


@dataclass
class _Position:
    """The open namespaces, how deep inside other braces, and the declaration so far."""

    namespaces: tuple[str, ...] = ("",)
    depth: int = 0
    words: tuple[str, ...] = ()


def _functions(text: str) -> Iterator[tuple[str, str, Types]]:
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
                    yield function
            now, heads = _Position(now.namespaces, 1), []
        elif word in ("}", ";"):
            now, heads = _Position(now.namespaces[: -1 if word == "}" else None] or ("",)), []
        elif word:
            now.words = (*now.words[-2000:], word)


def _function(words: tuple[str, ...], namespace: str) -> tuple[str, str, Types] | None:
    """Reads the last `name(parameters)` of the words before a body."""
    if ")" not in words:
        return None
    parameters: list[list[str]] = [[]]
    depth = 0
    for index in reversed(range(len(words) - words[::-1].index(")") - 1)):
        word = words[index]
        if word == "(" and not depth:
            break
        depth += (word in (")", ">")) - (word in ("(", "<"))
        if word == "," and not depth:
            parameters.append([])
        else:
            parameters[-1].insert(0, word)
    else:
        return None
    if index >= 3 and words[index - 2] == "::":
        namespace = words[index - 3]
    types = tuple(_type(part) for part in reversed(parameters) if part not in ([], ["void"]))
    return namespace, words[index - 1], types


def _type(parameter: list[str]) -> str:
    is_named = parameter[-1].isidentifier() and parameter[-2:-1] not in ([], ["::"], ["const"])
    return _loose(" ".join(parameter[:-1] if is_named else parameter).replace(" ::", "::"))
