"""What a command hands to cli.py, which prints it."""

from collections.abc import Sequence
from dataclasses import dataclass

from .analysis.tables import Row


@dataclass(frozen=True)
class Outcome:
    """`rows` are exact, for `--format json`. `text` is for people."""

    rows: Sequence[Row] | None = None
    text: str = ""
    notes: Sequence[str] = ()
    failed: bool = False
    # Raised once the rest is shown: what stopped a sweep that had finished some cases.
    interruption: BaseException | None = None
