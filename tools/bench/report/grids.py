"""Tables in which every time and ratio carries its spread, for a page or for a terminal."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ...common.grouping import grouped
from ...common.output import format_table
from ..analysis.entries import IMPLEMENTATION, NAME, Entry, Measure, varying
from ..analysis.estimates import Estimate, Ratio
from ..analysis.findings import WIDE_SPREAD
from ..analysis.limits import amount
from ..analysis.notation import factor, number, plus_minus, quantity
from ..analysis.tables import QUALITY, Row, spread_key

_SIDE_BY_SIDE = 4
# Their cells are long, so they come last.
_WIDE_COLUMNS = ("kernel", "reason")


class Cell(NamedTuple):
    """`kind` is its style: text, name, number, or for a ratio faster, slower or noise."""

    text: str = ""
    kind: str = "text"
    spread: float | None = None
    note: str = ""

    @property
    def plus_minus(self) -> str:
        return plus_minus(self.spread)

    @property
    def is_wide(self) -> bool:
        return (self.spread or 0) > WIDE_SPREAD


# Columns by heading.
Grid = dict[str, list[Cell]]


def of_rows(rows: Sequence[Row], hidden: Collection[str]) -> Grid:
    """What `--format json` prints, rounded. A spread joins its number, and ~ marks noise."""
    fractional = {key for row in rows for key, value in row.items() if isinstance(value, float)}

    def cell(row: Row, key: str) -> Cell:
        value, spread = row[key], row.get(spread_key(key))
        if key not in fractional or not isinstance(value, int | float):
            return _plain(value)._replace(spread=spread)
        decimals = 2 if key.endswith("_us") else 1 if key == "gflops" else 3
        is_noise = (
            key.startswith(("vs_", "scaling", "speedup")) and Ratio(value, spread).is_within_noise
        )
        return Cell(f"{'~' * is_noise}{value:.{decimals}f}", "number", spread)

    def is_shown(key: str) -> bool:
        return key not in hidden and not key.endswith("_spread")

    return columns([{key: cell(row, key) for key in filter(is_shown, row)} for row in rows])


def of_entries(entries: Sequence[Entry]) -> Grid:
    """A few rivals on the same cases stand side by side. Otherwise each entry has a row."""
    names = varying(entries)
    rival = next((name for name in (IMPLEMENTATION, NAME) if name in names), "")
    fields = [name for name in names if name != rival]
    rivals = dict.fromkeys(entry.fields.get(rival, "") for entry in entries)
    rows = list(grouped(entries, lambda entry: tuple(map(entry.fields.get, fields))).values())
    repeats = any(len({entry.fields.get(rival) for entry in row}) < len(row) for row in rows)
    if not fields or len(rivals) > _SIDE_BY_SIDE or len(rows) == len(entries) or repeats:
        fields, rival, rows = names, "", [[entry] for entry in entries]

    def cells(row: Sequence[Entry]) -> dict[str, Cell]:
        headings = {n: n if n.strip("<>") in fields else n.strip("<>") for n in fields}
        found = {heading: _plain(row[0].fields.get(n)) for n, heading in headings.items()}
        for entry in row:
            who = f"{entry.fields[rival]}: " if rival else ""
            found |= {who + name: cell for name, cell in _figures(entry, not rival).items()}
        return {"kernel": _plain(row[0].result.kernel)} | found

    return columns(list(map(cells, rows)))


def _figures(entry: Entry, with_rivals_times: bool) -> dict[str, Cell]:
    own, details = entry.estimate, entry.result.details
    found = {name.replace("_", " "): _plain(details.get(name)) for name in QUALITY}
    samples = f"{'mean of ' * own.is_mean}{own.count:,} samples" if own.count > 1 else ""
    found["time" if own.unit is None else "value"] = measured(own)._replace(note=samples)
    if own.unit is None and (rate := entry.measured(Measure.THROUGHPUT)):
        found[str(rate.unit)] = Cell(number(rate.value), "number", rate.spread)
    if share := amount(details.get("share_of_limit")):
        found["share of peak"] = Cell(
            f"{share:.0%}", "number", note=str(details.get("limit") or "")
        )
    for name, rival in entry.rivals.items():
        note = f"{quantity(rival)} {plus_minus(rival.spread)}".strip() * with_rivals_times
        found[f"vs {name}"] = _speedup(entry.speedups[name])._replace(note=note)
    return found


def _plain(value: object) -> Cell:
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if isinstance(value, int | float):
        return Cell(f"{value:.4g}" if isinstance(value, float) else str(value), "number")
    return Cell("" if value is None else str(value), "name" if len(str(value)) > 30 else "text")


def measured(found: Estimate | None) -> Cell:
    return Cell(quantity(found), "number", found.spread) if found else Cell()


def _speedup(ratio: Ratio) -> Cell:
    level = ratio.is_within_noise or ratio.value == 1
    kind = "noise" if level else "faster" if ratio.value > 1 else "slower"
    # With no spread, a difference of a few percent earns no colour.
    if ratio.spread is None and 1 / (1 + WIDE_SPREAD) <= ratio.value <= 1 + WIDE_SPREAD:
        kind = "number"
    return Cell(factor(ratio), kind, ratio.spread)


def columns(rows: Sequence[Mapping[str, Cell]]) -> Grid:
    """None is empty. A note that a whole one shares joins its heading, but for a rival's time."""
    tidy, empty = {}, Cell()
    names = dict.fromkeys(name for row in rows for name in row)
    for name in sorted(names, key=_WIDE_COLUMNS.__contains__):
        cells = [row.get(name, empty) for row in rows]
        notes = {cell.note for cell in cells if cell.text not in ("", "-")}
        if len(notes) == 1 and all(notes) and not name.startswith("vs "):
            tidy[f"{name} ({notes.pop()})"] = [cell._replace(note="") for cell in cells]
        elif notes:
            tidy[name] = cells
    return tidy


def as_text(grid: Grid) -> str:
    """Figures are lined up by their ends, and their spreads by their starts."""
    lined_up = {}
    for name, cells in grid.items():
        is_text = all(cell.kind in ("text", "name") for cell in cells)
        width = 0 if is_text else max(len(name), *(len(cell.text) for cell in cells))
        texts = (f"{(cell.text or '-').rjust(width)} {cell.plus_minus}".rstrip() for cell in cells)
        lined_up[name.rjust(width)] = list(texts)
    rows = zip(*lined_up.values(), strict=True)
    return format_table([dict(zip(lined_up, row, strict=True)) for row in rows])
