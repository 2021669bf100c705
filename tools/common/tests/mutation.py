"""Seeded damage to a good input, to show that a parser gives a result or a located error."""

import random
import re

from ..diagnostics import Diagnostics, ToolError
from ..text import TextFile

_ODD_WORDS = [
    *"\"'`()[]{}<>|,:;.*&!?#%=-/\\\t\n\r\xa0\x1b\u2028昇😀²",
    *["", '""', "[]", "{}", "~", "null", "true", "nan", "inf", "0", "-1", "1e999", "9" * 30],
]


def mutants(text, count=300, seed=0):
    """`count` copies of `text`, each with one to three slips of a word or a line."""
    chance = random.Random(seed)
    for _ in range(count):
        damaged = text
        for _ in range(chance.randint(1, 3)):
            damaged = _slip(damaged, chance)
        yield damaged


def _slip(text, chance):
    by_line = chance.random() < 0.3
    parts = text.splitlines(True) if by_line else re.findall(r"[\w.]+|\s+|.", text)
    if not parts:
        return text
    at, other = chance.randrange(len(parts)), chance.choice(parts)
    odd = chance.choice(_ODD_WORDS)
    if chance.random() < 0.05:
        return "".join(parts[:at])
    parts[at] = chance.choice(["", other, other + parts[at], odd, odd + parts[at]])
    return "".join(parts)


def check_mutants(read, text, count=300, seed=0, name="damaged"):
    """Calls `read(source, diagnostics)` on each mutant. Every problem must have a place."""
    good = Diagnostics()
    read(TextFile(name, text), good)
    assert not good.has_errors, good.found
    for damaged in mutants(text, count, seed):
        diagnostics = Diagnostics()
        try:
            read(TextFile(name, damaged), diagnostics)
        except ToolError as error:
            assert error.diagnostics, damaged  # noqa: PT017
            diagnostics.extend(error.diagnostics)
        except Exception as error:
            raise AssertionError(f"{error!r} on this input:\n{damaged}") from error
        for problem in diagnostics.found:
            assert problem.location, f"'{problem}' has no place, on this input:\n{damaged}"
