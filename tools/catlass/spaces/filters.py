"""Name filters: a comma list of substrings and globs, with `!` or `-` before an exclusion."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

_WILDCARD = re.compile(r"\[.*\]|[*?]")
_NO_DIGITS = str.maketrans("", "", "0123456789")


@dataclass(frozen=True)
class Term:
    text: str
    matches: Callable[[str], object]

    @staticmethod
    def parse(text: str) -> "Term":
        if text.casefold() == "all":
            text = "*"
        if _WILDCARD.search(text):
            return Term(text, re.compile(fnmatch.translate(f"*{text}*")).match)
        return Term(text, lambda name: text in name)

    def may_match(self, outline: str) -> bool:
        """Whether some name with these letters could match, whatever its digits."""
        return all(part.translate(_NO_DIGITS) in outline for part in _WILDCARD.split(self.text))


@dataclass(frozen=True)
class NameFilter:
    wanted: tuple[Term, ...] = ()
    excluded: tuple[Term, ...] = ()

    @staticmethod
    def parse(text: str) -> "NameFilter":
        words = dict.fromkeys(re.findall(r"[^,;\s]+", text))
        return NameFilter(
            tuple(Term.parse(word) for word in words if word[0] not in "!-"),
            tuple(Term.parse(word[1:]) for word in words if word[0] in "!-" and word[1:]),
        )

    def keeps(self, name: str) -> bool:
        if self.wanted and not any(term.matches(name) for term in self.wanted):
            return False
        return not any(term.matches(name) for term in self.excluded)

    def may_keep_like(self, names: Iterable[str]) -> bool:
        """Whether it could keep a name that differs from one of these only in its digits."""
        outlines = (name.translate(_NO_DIGITS) for name in names)
        return not self.wanted or any(t.may_match(o) for o in outlines for t in self.wanted)
