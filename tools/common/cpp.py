"""The little that the generator must know of C++ itself."""

import re
from collections.abc import Iterable, Mapping

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class compl concept const consteval constexpr constinit const_cast continue co_await
    co_return co_yield decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires return
    short signed sizeof static static_assert static_cast struct switch template this thread_local
    throw true try typedef typeid typename union unsigned using virtual void volatile wchar_t while
    xor xor_eq
"""
RESERVED = frozenset([*_KEYWORDS.split(), "int64_t", "errno", "NULL", "EOF", "NAN", "INFINITY"])

# The lookbehind keeps a digit separator, as in 1'000, from opening a character literal.
LITERAL = r"""(?:"(?:[^"\\\n]|\\.)*"|(?<![0-9])'(?:[^'\\\n]|\\.)*')"""
_WORD = re.compile(rf"{LITERAL}|(?:\.|->|::)\s*\w+|\w+")
_FREE_NAME = re.compile(rf"{LITERAL}|(?:\.|->)\s*\w+|[0-9][\w.']*|((?:\w+\s*::\s*)*\w+)")
_DELIMITER = re.compile(rf"""{LITERAL}|/\*.*?\*/|//|[][(){{}}";]""", re.DOTALL)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_NEEDS_ESCAPE = re.compile(r"""["\\]|(?<=\?)\?|[^ -~]""")
_SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "?": "\\?", "\n": "\\n", "\t": "\\t"}


def string_literal(text: str) -> str:
    """`text` as an ASCII literal of its UTF-8 bytes, free of trigraphs."""

    def escape(match: re.Match[str]) -> str:
        return _SHORT_ESCAPES.get(match[0]) or "".join(f"\\{b:03o}" for b in match[0].encode())

    return f'"{_NEEDS_ESCAPE.sub(escape, text)}"'


def rename_variables(expression: str, names: Mapping[str, str]) -> str:
    """Replaces variables, but not members, qualified names or text in literals."""
    return _WORD.sub(lambda word: names.get(word[0], word[0]), expression) if names else expression


def free_names(expression: str) -> list[str]:
    """The names, qualified or not, that `expression` needs from around it."""
    return ["".join(name.split()) for name in _FREE_NAME.findall(expression) if name]


def expression_fault(expression: str) -> tuple[str, int] | None:
    """Why `expression` would break the statement around it, and at which offset."""
    opened: list[re.Match[str]] = []
    for mark in _DELIMITER.finditer(expression):
        if mark[0] in _CLOSING:
            opened.append(mark)
        elif mark[0] in _CLOSING.values():
            if not opened or _CLOSING[opened.pop()[0]] != mark[0]:
                return f"this '{mark[0]}' closes nothing; check the brackets", mark.start()
        elif mark[0] == '"':
            return "this string has no closing quote", mark.start()
        elif mark[0] == "//" and "\n" not in expression[mark.end() :]:
            return "a '//' comment would hide the end of the statement; use '/* */'", mark.start()
        elif mark[0] == ";" and not opened and expression[mark.end() :].strip():
            return "expected one expression; give each its own name in new_params", mark.start()
    return (f"this '{opened[-1][0]}' is never closed", opened[-1].start()) if opened else None


class Scope:
    """Hands out names for locals that hide no parameter and no other local."""

    def __init__(self, taken: Iterable[str]):
        self._taken = set(taken)

    def fresh(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name
