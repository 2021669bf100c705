"""The parts of a page that can state support, each with what introduces it."""

from dataclasses import dataclass, field

from ...common.diagnostics import Diagnostic, Location


@dataclass(frozen=True)
class Context:
    """`headings` are the titles of the enclosing sections and tabs, innermost first.

    `outer_leads` are those of the lists that the block is nested in, in the same order.
    """

    headings: tuple[str, ...] = ()
    lead: str = ""
    caption: str = ""
    outer_leads: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """What announces the block: its lead, or else its section."""
        return self.lead or next(iter(self.headings), "")

    @property
    def nearest_first(self) -> tuple[str, ...]:
        return (self.caption, self.lead, *self.headings)


@dataclass(frozen=True)
class Cell:
    text: str
    location: Location


@dataclass(frozen=True)
class Table:
    """A merged cell is repeated in every row and column that it covers."""

    head: tuple[tuple[Cell, ...], ...]
    body: tuple[tuple[Cell, ...], ...]
    context: Context


@dataclass(frozen=True)
class Items:
    items: tuple[Cell, ...]
    context: Context


@dataclass(frozen=True)
class Paragraph:
    """`text` keeps its line ends, and has its literals between single backquotes."""

    text: str
    location: Location
    context: Context


@dataclass
class Page:
    tables: list[Table] = field(default_factory=list)
    lists: list[Items] = field(default_factory=list)
    paragraphs: list[Paragraph] = field(default_factory=list)
    code: list[Cell] = field(default_factory=list)
    templates: list[Cell] = field(default_factory=list)
    gaps: list[Diagnostic] = field(default_factory=list)
