"""Located messages, and the errors that decide a command's exit status."""

import re
import sys
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from absl import logging

# What web pages, word processors and input methods put in place of a space.
ODD_SPACE = "[\xa0\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]"


@dataclass(frozen=True, order=True, slots=True)
class Location:
    """A place in a file. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


@dataclass(frozen=True, slots=True)
class Diagnostic:
    message: str
    location: Location | None = None
    severity: Literal["error", "warning", "note"] = "error"

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return printable(f"{place}{self.severity}: {self.message}")

    @property
    def without_severity(self) -> str:
        return f"{self.location}: {self.message}"


class ToolError(Exception):
    """Bad input or a failed check. Printed without a traceback."""

    exit_status = 1

    def __init__(self, problem: str | Iterable[Diagnostic], location: Location | None = None):
        self.diagnostics = (
            (Diagnostic(problem, location),) if isinstance(problem, str) else tuple(problem)
        )
        super().__init__("\n".join(map(str, self.diagnostics)))


class UsageError(ToolError):
    """The flags make no sense."""

    exit_status = 2


class UnavailableError(ToolError):
    """A service or a toolchain could not be reached."""

    exit_status = 3


def check_limit(count: int, limit: int, what: str, place: Location) -> None:
    if count > limit:
        raise ToolError(f"more than the limit of {limit:,} {what}", place)


class Diagnostics:
    """Collects problems, so that one run reports all of them. Repeats are kept once."""

    def __init__(self) -> None:
        self._found: dict[Diagnostic, None] = {}

    def error(self, message: str, location: Location | None = None) -> None:
        self._found[Diagnostic(message, location)] = None

    def warning(self, message: str, location: Location | None = None) -> None:
        self._found[Diagnostic(message, location, "warning")] = None

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        self._found.update(dict.fromkeys(diagnostics))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Keeps what a step raises, so that the steps after it can report too."""
        try:
            yield
        except ToolError as error:
            self.extend(error.diagnostics)

    @contextmanager
    def catching(self, place: Location | None, prefix: str = "") -> Iterator[None]:
        """Reports the ValueError with which a step refuses a value, and goes on."""
        try:
            yield
        except ValueError as error:
            self.error(f"{prefix}{error}", place)

    @property
    def found(self) -> list[Diagnostic]:
        """Everything collected, in file and line order."""
        return sorted(self._found, key=lambda item: item.location or Location(""))

    @property
    def has_errors(self) -> bool:
        return any(item.severity == "error" for item in self._found)

    def raise_errors(self) -> None:
        """Raises everything collected, warnings included, if any of it is an error."""
        if self.has_errors:
            raise ToolError(self.found)

    def flush(self) -> None:
        """Raises as `raise_errors` does; otherwise prints the warnings and forgets them."""
        self.raise_errors()
        if logging.level_warning():
            for item in self.found:
                print(item, file=sys.stderr)
        self._found.clear()


# Thousands of mistakes, each compared with thousands of names, would take hours.
_SHORT_LIST, _MAX_COMPARISONS = 100, 1_000_000
_comparisons = 0


def renew_suggestions() -> None:
    global _comparisons
    _comparisons = 0


def nearest(word: str, choices: Iterable[str], count: int = 1, cutoff: float = 0.6) -> list[str]:
    """The choices that look most like `word`, ignoring case; none if nothing is near."""
    import difflib

    global _comparisons
    known = choices if isinstance(choices, Collection) else list(choices)
    if len(known) > _SHORT_LIST:
        if _comparisons >= _MAX_COMPARISONS:
            return []
        _comparisons += len(known)
    spellings = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(word.casefold()[:300], spellings, count, cutoff)
    return [spellings[match] for match in close]


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: a near choice, else a short list of them."""
    known = choices if isinstance(choices, Collection) else list(choices)
    if hint := odd_space_hint(word):
        return hint
    if close := nearest(word, known):
        return f"; did you mean '{close[0]}'?"
    return f"; expected one of: {', '.join(known)}" if 0 < len(known) <= 16 else ""


def odd_space_hint(text: str) -> str:
    """The end of a message about `text`, if that holds a space that only looks like one."""
    found = re.search(ODD_SPACE, text)
    return f"; replace its {character_name(found[0])} with a plain space" if found else ""


def character_name(character: str) -> str:
    return f"{unicodedata.name(character).lower()} (U+{ord(character):04X})"


def printable(text: str) -> str:
    """Spells out control characters, so that a user's text cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
