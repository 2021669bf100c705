"""What a command hands to cli.py, which prints it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .analysis.tables import Row


@dataclass(frozen=True)
class Table:
    """`rows` are exact, for JSON. `for_reading` makes the rounded ones, for people."""

    rows: Sequence[Row]
    for_reading: Callable[[], Sequence[Row]]
    above: Sequence[str] = ()
    below: Sequence[str] = ()


@dataclass(frozen=True)
class Outcome:
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    failed: bool = False
    # Printed in place of tables.
    text: str = ""
    # Raised once the rest is shown: what stopped a sweep that had finished some cases.
    interruption: BaseException | None = None
