"""Reads the data-type enums of a C or C++ header, with the X-macros that fill them.

Nothing is compiled: a header is read alone, with every branch of its conditions but `#if 0`.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

from ...common.diagnostics import Diagnostic, Location, ToolError
from ..model.claims import Basis, Claim, Level, Mention, Reading, Role
from ..model.type_names import TypeNames
from . import wording
from .comments import read_comments

_MAX_EXPANDED_CHARACTERS = 1 << 18

_NOT_CODE = re.compile(
    r"""/\*.*?(?:\*/|\Z)|//(?:\\\n|[^\n])*|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
_TOKEN = re.compile(r"#[ \t]*(?P<directive>\w+)(?P<rest>(?:\\[ \t]*\n|[^\n])*)|\w+|[{}(),;]")
_DEFINE = re.compile(r"\s*(\w+)(?:\([^()]*\))?")
_MACRO_ITEM = re.compile(r"\b([A-Za-z_]\w*)\b(?:\s*\(([^()]*))?")
_TYPE_NAME = re.compile(
    r"\btypedef\s[\w:<>\s]{1,80}?\b(\w+)\s*;|\btypedef\s+struct\b[\w\s]{0,80}\{[^{}]{0,400}\}\s*(\w+)"
    r"|\busing\s+(\w+)\s*=|\bconst(?:expr)?\s[\w\s]{0,40}?\b(\w+_[RC]_\d\w+)\s*="
)
_VECTOR = re.compile(r"vec(tor)?(_\w*|\b)|\barray\b", re.IGNORECASE)
_COMMENT = re.compile(r"/\*.*?(?:\*/|$)|//.*")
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


class Header:
    def __init__(self, text: str, start: Location, names: TypeNames):
        self._code = _NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)
        self._text = text
        self._line_ends = [match.start() for match in re.finditer("\n", text)]
        self._start, self._names = start, names
        self._macros: dict[str, tuple[int, int]] = {}
        self._enums: list[_Enum] = []
        self._expanded_characters = 0

    def read(self) -> Reading:
        reading = self.enums()
        typedefs = Reading(() if reading.claims else tuple(self._typedefs()))
        return reading + typedefs + self._documented()

    def enums(self) -> Reading:
        self._scan()
        claims: list[Claim] = []
        gaps = []
        for enum in self._enums:
            title = " ".join(dict.fromkeys(enum.names))
            prefix = _shared_prefix(enum) if _TYPE_ENUM.search(title) else ""
            found = [(m, mention) for m in enum.members for mention in self._mentions(m, prefix)]
            mapped = sum(mention.mapped for _, mention in found)
            mostly_types = mapped > 1 and 2 * mapped > len(found) and not _OTHER_ENUM.search(title)
            named = _TYPE_ENUM.search(title) and not re.search("index", title, re.IGNORECASE)
            if not mostly_types and not (named and (mapped or enum.unread)):
                continue
            role = Role.COMPUTE if re.search("comput|accum", title, re.IGNORECASE) else Role.DATA
            context = f"enum {title}".strip()
            levels = [self._level(member) for member, _ in found]
            # A packed or deprecated form that is not supported leaves the type itself listed.
            listed = {m.type for (_, m), level in zip(found, levels, strict=True) if not level}
            claims += [
                Claim(mention, level or Level.LISTED, member.basis, role, context, not enum.unread)
                for (member, mention), level in zip(found, levels, strict=True)
                if not level or mention.type not in listed
            ]
            gaps += [
                Diagnostic(f"{what} adds members from another file", self._place(at))
                for what, at in enum.unread
            ]
        return Reading(tuple(claims), tuple(gaps))

    def _documented(self) -> Reading:
        """What the tables in its comments say."""
        if not re.search(r"<table|<TABLE|-:? ?\|", self._text):
            return Reading()
        parts, done = [], 0
        for match in _NOT_CODE.finditer(self._text):
            if match[0].startswith("/"):
                parts += [re.sub(r"[^\n]", " ", self._text[done : match.start()]), match[0]]
                done = match.end()
        return read_comments("".join(parts), self._place, self._names)

    def _typedefs(self) -> Iterator[Claim]:
        """A library's own names for types, such as `libReal` and `libInt8`.

        An integer must state its width: `lib_int` is for sizes and indices. The standard's own
        names, which some headers repeat, say nothing of the library. `float4_t` may be four floats.
        """
        for match in _TYPE_NAME.finditer(self._code):
            name = match[match.lastindex or 0]
            line = self._code[max(match.start() - 200, 0) : match.start()].rpartition("\n")[2]
            if re.fullmatch(r"u?int\d+_t", name) or "deprecated" in line.lower():
                continue
            statement = self._code[match.start() : match.end() + 200].partition(";")[0]
            if _VECTOR.search(statement) or _names_lanes(name, match[0]):
                continue
            for each in self._names.resolve(name) or ():
                if "float" in each or re.search(r"\d", name):
                    mention = Mention(each, name, self._place(match.start(match.lastindex or 0)))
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
        # Another branch may define a member's name as a macro.
        is_name = word not in self._macros or self._names.resolve(word) is not None
        if item[2] is None and is_name:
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

    def _level(self, member: _Member) -> Level | None:
        """What a comment after the line's last member takes back."""
        line = self._text[member.offset : member.offset + 400].partition("\n")[0]
        comment = _COMMENT.search(line)
        if not comment or re.search(r",\s*\w", line[: comment.start()]):
            return None
        return wording.caveat(comment[0])

    def _mentions(self, member: _Member, prefix: str) -> list[Mention]:
        first, place = member.spellings[0], self._place(member.offset)
        for name in member.spellings:
            if self._names.resolve(name) is not None:
                return self._names.mentions(name, place)
        if (types := self._names.resolve(first.removeprefix(prefix))) is not None:
            return [Mention(each, first, place) for each in types]
        return self._names.mentions(first, place)

    def _place(self, offset: int) -> Location:
        return Location(self._start.file, self._start.line + bisect_left(self._line_ends, offset))


def _names_lanes(name: str, declaration: str) -> bool:
    """A 4-bit or 8-bit float is not a structure of `float` members."""
    members = declaration.partition("{")[2]
    return bool(re.search(r"float_?[468](?!\d)", name, re.I) and re.search(r"\bfloat\s", members))


def _shared_prefix(enum: _Enum) -> str:
    """The words with which all members begin, which name a library that we may not know."""
    names = {member.spellings[0] for member in enum.members}
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    shared = "".join(letters[0] for letters in alike) if len(names) > 1 else ""
    # `lib_f32` and `lib_f16` share the `f` by chance.
    return shared[: shared.rfind("_") + 1] if "_" in shared else re.sub("[A-Z][a-z]+$", "", shared)


def _entry(item: re.Match[str]) -> _Member:
    arguments = (item[2] or item[1]).replace("\\", " ").split(",")
    return _Member(tuple(argument.strip() for argument in arguments), item.start(), Basis.MACRO)
