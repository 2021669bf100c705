"""The page's tables, in which every time and ratio carries its spread."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ..analysis.estimates import Estimate, Ratio
from ..analysis.findings import WIDE_SPREAD
from ..analysis.notation import duration, factor, number, plus_minus, quantity
from ..analysis.series import IMPLEMENTATION, NAME, Entry, varying
from ..analysis.tables import Row

_SIDE_BY_SIDE = 4
_MEASURED = ("kernel", "status", "median_us", "gflops", "scaling", "share_of_limit", "limit")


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
    names = dict.fromkeys(name for row in rows for name in row if name not in hidden)
    peers = [name[3:] for name in names if name.startswith("vs_") and f"{name}_spread" in names]
    measured = {*_MEASURED, *(f"vs_{peer}" for peer in peers), *(f"{peer}_us" for peer in peers)}
    grid: Grid = {}
    for name in names:
        if name not in measured and not name.endswith("_spread"):
            grid[name.replace("_", " ")] = [_plain(row.get(name)) for row in rows]
    if "status" in names:
        grid["status"] = [Cell(row["status"]) for row in rows]
    grid["time"] = [
        Cell(duration(row["median_us"]), "number", row["median_spread"])
        if row["median_us"]
        else Cell()
        for row in rows
    ]
    grid["GFLOP/s"] = [
        Cell(number(row["gflops"]), "number", row["median_spread"]) if row["gflops"] else Cell()
        for row in rows
    ]
    grid["share of peak"] = [_share(row.get("share_of_limit"), row.get("limit")) for row in rows]
    for peer in peers:
        grid[f"vs {peer}"] = [
            _ratio(
                Ratio(row[f"vs_{peer}"], row[f"vs_{peer}_spread"]),
                f"{duration(row[f'{peer}_us'])} {plus_minus(row[f'{peer}_spread'])}",
            )
            if row[f"vs_{peer}"]
            else Cell()
            for row in rows
        ]
    grid["vs one thread"] = [
        _ratio(Ratio(row["scaling"], row["scaling_spread"]))
        if row.get("scaling") and row.get("threads") != 1
        else Cell()
        for row in rows
    ]
    grid["kernel"] = [Cell(row["kernel"] or "", "name") for row in rows]
    return _tidied(grid)


def of_entries(entries: Sequence[Entry], baseline: str | None) -> Grid:
    """A few rivals on the same cases stand side by side. Otherwise each entry has a row."""
    names = varying(entries)
    rival = next((name for name in (IMPLEMENTATION, NAME) if name in names), "")
    rivals = list(dict.fromkeys(entry.fields.get(rival, "") for entry in entries))

    def rows_by(fields: Sequence[str]) -> dict[object, dict[object, Entry]]:
        found: dict[object, dict[object, Entry]] = defaultdict(dict)
        for index, entry in enumerate(entries):
            key: object = tuple(map(entry.fields.get, fields))
            column = "" if rival in fields else entry.fields.get(rival, "")
            found[index if column in found[key] else key][column] = entry
        return found

    fields = [name for name in names if name != rival]
    rows = rows_by(fields)
    if not fields or len(rivals) > _SIDE_BY_SIDE or len(rows) == len(entries):
        fields, rivals, rows = names, [""], rows_by(names)
    firsts = [next(iter(row.values())) for row in rows.values()]
    grid: Grid = {}
    for name in fields:
        heading = name if name.strip("<>") in fields else name.strip("<>")
        grid[heading] = [_plain(entry.fields.get(name)) for entry in firsts]
    for who in rivals:
        column = [row.get(who) for row in rows.values()]
        measure = "time" if entries[0].estimate.unit is None else "value"
        prefix = f"{who}: " if who else ""
        grid[prefix + measure] = [_measured(e.estimate) if e else Cell() for e in column]
        grid[prefix + "throughput"] = [_rate(entry) for entry in column]
        grid[prefix + "share of peak"] = [
            _share(e.result.details.get("share_of_limit"), e.result.details.get("limit"))
            if e
            else Cell()
            for e in column
        ]
        grid[f"{prefix}vs {baseline}"] = [
            _ratio(e.speedup) if e and e.speedup else Cell() for e in column
        ]
    return _tidied(grid)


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


def _rate(entry: Entry | None) -> Cell:
    if not entry or entry.estimate.unit is not None or not (rate := entry.throughput):
        return Cell()
    return Cell(f"{number(rate[0])} {rate[1]}", "number", entry.estimate.spread)


def _share(share: object, limit: object) -> Cell:
    if not (isinstance(share, int | float) and 0 < share < 1e6):
        return Cell()
    return Cell(f"{share:.0%}", "number", note=str(limit or ""))


def _ratio(ratio: Ratio, note: str = "") -> Cell:
    level = ratio.is_within_noise or ratio.value == 1
    kind = "noise" if level else "faster" if ratio.value > 1 else "slower"
    # With no spread, a difference of a few percent earns no colour.
    if ratio.spread is None and 1 / (1 + WIDE_SPREAD) <= ratio.value <= 1 + WIDE_SPREAD:
        kind = "number"
    return Cell(factor(ratio), kind, ratio.spread, note.strip())


def _tidied(grid: Grid) -> Grid:
    """A note that a whole column shares moves into its heading, but for a peer's time."""
    tidy = {}
    for name, cells in grid.items():
        notes = {cell.note for cell in cells if cell.text not in ("", "-")}
        if len(notes) == 1 and all(notes) and not name.startswith("vs "):
            tidy[f"{name} ({notes.pop()})"] = [replace(cell, note="") for cell in cells]
        elif notes:
            tidy[name] = cells
    return tidy
