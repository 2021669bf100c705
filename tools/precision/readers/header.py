"""Reads the data-type enums of a C or C++ header, with the X-macros that fill them.

Nothing is compiled: a header is read alone, with every branch of its conditions but `#if 0`.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...common.diagnostics import Diagnostic, Location, ToolError
from ..model import Basis, Claim, Level, Mention, Reading, Role
from ..type_names import TypeNames

_MAX_EXPANDED_CHARACTERS = 1 << 18

_NOT_CODE = re.compile(
    r"""/\*.*?(?:\*/|\Z)|//(?:\\\n|[^\n])*|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
_TOKEN = re.compile(r"#[ \t]*(?P<directive>\w+)(?P<rest>(?:\\[ \t]*\n|[^\n])*)|\w+|[{}(),;]")
_DEFINE = re.compile(r"\s*(\w+)(?:\([^()]*\))?")
_MACRO_ITEM = re.compile(r"\b([A-Za-z_]\w*+)(?:\s*\(([^()]*))?")
_TYPEDEF = re.compile(r"\btypedef\s[\w:<>\s]{1,80}?\b(?P<new>\w+)\s*;|\busing\s+(?P<alias>\w+)\s*=")
_TYPE_ENUM = re.compile(r"data_?type|precision|dtype", re.IGNORECASE)
_OTHER_ENUM = re.compile(r"index|indices|attr|status|option|param", re.IGNORECASE)


@dataclass(frozen=True)
class _Member:
    """`spellings` are an X-macro entry's arguments, of which any may be the type."""

    spellings: tuple[str, ...]
    offset: int
    basis: Basis


@dataclass
class _Enum:
    names: list[str] = field(default_factory=list)
    members: list[_Member] = field(default_factory=list)
    unread: list[tuple[str, int]] = field(default_factory=list)
    expanded: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class _Position:
    """Where the scan stands. `#else` returns to the position that `#if` had."""

    enum: _Enum | None = None
    part: str = ""
    depth: int = 0
    expects_member: bool = True
    disabled: bool = False


def read_enums(text: str, start: Location, names: TypeNames) -> Reading:
    return _Header(text, start, names).enums()


def read_header(text: str, start: Location, names: TypeNames) -> Reading:
    header = _Header(text, start, names)
    reading = header.enums()
    return reading if reading.claims else reading + Reading(tuple(header.typedefs()))


class _Header:
    def __init__(self, text: str, start: Location, names: TypeNames):
        self._code = _NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)
        self._line_ends = [match.start() for match in re.finditer("\n", text)]
        self._start, self._names = start, names
        self._macros: dict[str, tuple[int, int]] = {}
        self._enums: list[_Enum] = []
        self._expanded_characters = 0

    def enums(self) -> Reading:
        self._scan()
        claims: list[Claim] = []
        gaps = []
        for enum in self._enums:
            title = " ".join(dict.fromkeys(enum.names))
            found = [(m, mention) for m in enum.members for mention in self._mentions(m)]
            mapped = sum(mention.mapped for _, mention in found)
            mostly_types = mapped > 1 and 2 * mapped > len(found) and not _OTHER_ENUM.search(title)
            named = _TYPE_ENUM.search(title) and not re.search("index", title, re.IGNORECASE)
            if not mostly_types and not (named and (mapped or enum.unread)):
                continue
            role = Role.COMPUTE if re.search("comput|accum", title, re.IGNORECASE) else Role.DATA
            context = f"enum {title}".strip()
            claims += [Claim(mention, Level.LISTED, m.basis, role, context) for m, mention in found]
            gaps += [
                Diagnostic(f"{what} adds members from another file", self._place(at), "warning")
                for what, at in enum.unread
            ]
        return Reading(tuple(claims), tuple(gaps))

    def typedefs(self) -> Iterator[Claim]:
        """A library's own name for a floating-point type, such as `typedef float libReal`."""
        for match in _TYPEDEF.finditer(self._code):
            name = match["new"] or match["alias"]
            for each in self._names.resolve(name) or ():
                if "float" in each:
                    mention = Mention(each, name, self._place(match.start()))
                    yield Claim(mention, Level.LISTED, Basis.TYPEDEF)

    def _scan(self) -> None:
        position = _Position()
        conditions: list[_Position] = []
        for token in _TOKEN.finditer(self._code):
            directive = token["directive"] or ""
            if directive.startswith("if"):
                conditions.append(position)
            elif directive.startswith("el") and conditions:
                position = conditions[-1]
            elif directive == "endif" and conditions:
                position = replace(position, disabled=conditions.pop().disabled)
            elif not position.disabled:
                position = self._step(position, token)
            if directive in ("if", "elif") and token["rest"].strip() == "0":
                position = replace(position, disabled=True)

    def _step(self, at: _Position, token: re.Match[str]) -> _Position:
        word = token[0]
        if token["directive"]:
            if token["directive"] == "define" and (name := _DEFINE.match(token["rest"])):
                self._macros[name[1]] = token.start("rest") + name.end(), token.end()
            elif token["directive"] == "include" and at.enum and at.part == "body":
                at.enum.unread.append(("'#include'", token.start()))
            return at
        if word == "enum":
            self._enums.append(_Enum())
            return _Position(self._enums[-1], "head")
        if not at.enum or word == ";":
            return _Position() if at.enum else at
        if word in "()":
            return replace(at, depth=at.depth + (1 if word == "(" else -1))
        if at.depth:
            return at if at.depth > 0 else _Position()
        if word in "{}":
            return replace(at, part="body" if word == "{" and at.part == "head" else "tail")
        if word == ",":
            return replace(at, expects_member=True)
        if at.part != "body":
            at.enum.names += [] if word in ("class", "struct") else [word]
            return at
        return self._member(at, at.enum, token) if at.expects_member else at

    def _member(self, at: _Position, enum: _Enum, token: re.Match[str]) -> _Position:
        """A macro brings its own commas, so a member may follow it directly."""
        word = token[0]
        if not (item := _MACRO_ITEM.match(self._code, token.start())):
            return at
        if item[2] is None and word not in self._macros:
            enum.members.append(_Member((word,), token.start(), Basis.ENUM))
            return replace(at, expects_member=False)
        if item[2] and any(map(self._names.resolve, _entry(item).spellings)):
            enum.members.append(_entry(item))
        elif word in self._macros:
            self._expand(word, enum)
        else:
            enum.unread.append((f"the macro '{word}'", token.start()))
        return at

    def _expand(self, macro: str, enum: _Enum) -> None:
        pending = [macro]
        while pending:
            if (name := pending.pop()) in enum.expanded:
                continue
            enum.expanded.add(name)
            start, end = self._macros[name]
            self._expanded_characters += end - start
            if self._expanded_characters > _MAX_EXPANDED_CHARACTERS:
                raise ToolError("macros in enums expand past 256 KiB", self._place(start))
            for item in _MACRO_ITEM.finditer(self._code, start, end):
                entry = _entry(item)
                if item[1] in self._macros and not any(map(self._names.resolve, entry.spellings)):
                    pending.append(item[1])
                else:
                    enum.members.append(entry)

    def _mentions(self, member: _Member) -> list[Mention]:
        known = (name for name in member.spellings if self._names.resolve(name) is not None)
        return self._names.mentions(next(known, member.spellings[0]), self._place(member.offset))

    def _place(self, offset: int) -> Location:
        return Location(self._start.file, self._start.line + bisect_left(self._line_ends, offset))


def _entry(item: re.Match[str]) -> _Member:
    arguments = (item[2] or item[1]).replace("\\", " ").split(",")
    return _Member(tuple(argument.strip() for argument in arguments), item.start(), Basis.MACRO)
