"""The page's tables, in which every time and ratio carries its spread."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ...common.grouping import grouped
from ..analysis.entries import IMPLEMENTATION, NAME, Entry, varying
from ..analysis.estimates import Estimate, Ratio
from ..analysis.findings import WIDE_SPREAD
from ..analysis.limits import amount
from ..analysis.notation import duration, factor, number, plus_minus, quantity
from ..analysis.tables import Row, peers_of, ratio_in

_SIDE_BY_SIDE = 4
_MEASURED = ("kernel", "median_us", "gflops", "scaling", "share_of_limit", "limit")


@dataclass(frozen=True)
class Cell:
    """`kind` is its style: text, number, or for a ratio faster, slower or noise."""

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


def of_our_rows(rows: Sequence[Row], hidden: Collection[str]) -> Grid:
    peers = peers_of(rows)
    measured = {*_MEASURED, *(f"vs_{peer}" for peer in peers), *(f"{peer}_us" for peer in peers)}
    names = dict.fromkeys(name for row in rows for name in row if name not in (*hidden, *measured))
    settings = [name for name in names if not name.endswith("_spread")]

    def cells(row: Row) -> dict[str, Cell]:
        time, rate, spread = row["median_us"], row["gflops"], row["median_spread"]
        found = {name.replace("_", " "): _plain(row.get(name)) for name in settings}
        found["time"] = Cell(duration(time), "number", spread) if time else Cell()
        found["GFLOP/s"] = Cell(number(rate), "number", spread) if rate else Cell()
        found["share of peak"] = _share(row)
        for peer in peers:
            own = f"{duration(row[f'{peer}_us'] or 1)} {plus_minus(row[f'{peer}_spread'])}"
            found[f"vs {peer}"] = _ratio(ratio_in(row, f"vs_{peer}"), own)
        scaling = ratio_in(row, "scaling") if row.get("threads") != 1 else None
        found["vs one thread"] = _ratio(scaling)
        return found | {"kernel": Cell(row["kernel"] or "", "name")}

    return columns(list(map(cells, rows)))


def of_entries(entries: Sequence[Entry], baseline: str | None) -> Grid:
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
            measure = "time" if entry.estimate.unit is None else "value"
            found[who + measure] = _measured(entry.estimate)
            found[who + "throughput"] = _rate(entry)
            found[who + "share of peak"] = _share(entry.result.details)
            found[f"{who}vs {baseline}"] = _ratio(entry.speedup)
        return found

    return columns(list(map(cells, rows)))


def _plain(value: object) -> Cell:
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if isinstance(value, int | float):
        return Cell(f"{value:.4g}" if isinstance(value, float) else str(value), "number")
    return Cell("" if value is None else str(value), "name" if len(str(value)) > 30 else "text")


def _measured(found: Estimate) -> Cell:
    samples = f"{found.count:,} samples" if found.count > 1 else ""
    note = f"mean of {samples}" if found.is_mean and samples else samples
    return Cell(quantity(found), "number", found.spread, note)


def _rate(entry: Entry) -> Cell:
    if entry.estimate.unit is not None or not (rate := entry.throughput):
        return Cell()
    return Cell(f"{number(rate[0])} {rate[1]}", "number", entry.estimate.spread)


def _share(details: Mapping[str, object]) -> Cell:
    share = amount(details.get("share_of_limit"))
    return Cell(f"{share:.0%}", "number", note=str(details.get("limit") or "")) if share else Cell()


def _ratio(ratio: Ratio | None, note: str = "") -> Cell:
    if ratio is None:
        return Cell()
    level = ratio.is_within_noise or ratio.value == 1
    kind = "noise" if level else "faster" if ratio.value > 1 else "slower"
    # With no spread, a difference of a few percent earns no colour.
    if ratio.spread is None and 1 / (1 + WIDE_SPREAD) <= ratio.value <= 1 + WIDE_SPREAD:
        kind = "number"
    return Cell(factor(ratio), kind, ratio.spread, note.strip())


def columns(rows: Sequence[Mapping[str, Cell]]) -> Grid:
    """A note that a whole column shares moves into its heading, but for a peer's time."""
    tidy = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = [row.get(name, Cell()) for row in rows]
        notes = {cell.note for cell in cells if cell.text not in ("", "-")}
        if len(notes) == 1 and all(notes) and not name.startswith("vs "):
            tidy[f"{name} ({notes.pop()})"] = [replace(cell, note="") for cell in cells]
        elif notes:
            tidy[name] = cells
    return tidy
