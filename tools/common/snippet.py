"""Text from a YAML value, for a parser of its own whose errors point into the file."""

import re
from dataclasses import dataclass, field

from .diagnostics import Location
from .yaml_input import Scalar


@dataclass(frozen=True, slots=True)
class Snippet:
    """`text` begins `start` characters into `scalar`."""

    text: str
    scalar: Scalar = field(compare=False, repr=False)
    start: int = field(default=0, compare=False)

    @property
    def location(self) -> Location:
        return self.at(0)

    def at(self, offset: int) -> Location:
        """The place of a character, past any quotes, escapes and folded lines before it."""
        origin, lines = self.scalar.location, self.scalar.source.yaml_lines
        line, column = origin.line - 1, origin.column - 1
        found = line, column
        for character in re.sub(r"[ \t\n]", "", self.scalar.text[: self.start + offset + 1]):
            while line < len(lines) and (column := lines[line].find(character, column)) < 0:
                if self.scalar.style == '"' and "\\" in lines[line]:
                    # A numeric escape hides the character.
                    return origin
                line, column = line + 1, 0
            if line == len(lines):
                return origin
            found = line, column
            column += 1
        past_end = 0 < len(self.text) <= offset
        return Location(origin.file, found[0] + 1, found[1] + 1 + past_end)

    def split(self) -> list["Snippet"]:
        """The comma-separated parts, without the space around them."""
        parts, start = [], self.start
        for part in self.text.split(","):
            indent = len(part) - len(part.lstrip())
            parts.append(Snippet(part.strip(), self.scalar, start + indent))
            start += len(part) + 1
        return parts
