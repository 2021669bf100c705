"""From a request to the cells that `missing` prints."""

from collections import Counter

from ...common.command import note
from ...common.diagnostics import Diagnostics
from ...common.output import Format, print_rows
from ...common.text import read_text
from ..requests import MissingRequest
from ..sources.load import load_assets
from .coverage import Status, compare
from .matrix import AXES, read_matrix

ACTIONS_MATRIX_LIMIT = 256


def run(request: MissingRequest, diagnostics: Diagnostics) -> int:
    matrix = read_matrix(read_text(request.matrix), diagnostics)
    results = compare(matrix, load_assets(request.sources, diagnostics), diagnostics)
    diagnostics.flush()
    rows: list[dict[str, str | None]] = []
    for cell, status in results.items():
        if request.all or status is Status.MISSING:
            rows.append(dict(cell))
        if request.all:
            rows[-1]["status"] = status.value
    if request.format is Format.TABLE:
        used = set().union(*rows)
        columns = [name for name in (*AXES, "status") if name in used]
        rows = [{name: row.get(name) for name in columns} for row in rows]
    elif len(rows) > ACTIONS_MATRIX_LIMIT and not request.all:
        note(f"warning: GitHub Actions takes at most {ACTIONS_MATRIX_LIMIT} jobs in one matrix")
    print_rows(rows, request.format)
    counts = Counter(results.values())
    note(", ".join(f"{counts[status]} {status.value}" for status in Status))
    return int(counts[Status.MISSING] > 0 and not request.exit_zero)
