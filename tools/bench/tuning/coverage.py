"""Which of a trace's calls a selection covers, by the library's rules of matching."""

from collections.abc import Callable, Mapping, Sequence

from ...common.cases import Operation, spelt
from ...common.grouping import grouped
from ...common.selection import Row
from ..trace import ANYTHING, Call


def rows_for(
    calls: Sequence[Call],
    rows: Sequence[Row],
    operations: Mapping[str, Operation],
    takes: Callable[[Call, str], bool],
) -> list[Row | None]:
    """The row of each call. `takes` says whether a kernel takes one."""
    by_operation = grouped(rows, lambda row: row.operation)

    def row_for(call: Call) -> Row | None:
        if not (call.case and (own := by_operation.get(call.operation))):
            return None
        operation = operations[call.operation]
        given = dict.fromkeys(call.open.split(), ANYTHING)
        given |= {name: spelt(value) for name, value in call.case.items()}
        deciding = [*operation.required, *operation.optional]
        threads = int(call.case.get("threads", 1))
        matching = (
            row
            for row in own
            if row.machine in ("", call.machine)
            and all(_allows(row.case.get(name, ""), given.get(name, "")) for name in deciding)
        )
        nearest = sorted(matching, key=lambda row: abs(row.threads - threads))
        return next((row for row in nearest if takes(call, row.kernel)), None)

    return list(map(row_for, calls))


def _allows(value: str | tuple[int, int], given: str) -> bool:
    if isinstance(value, tuple):
        return given == ANYTHING or (given.isdigit() and value[0] <= int(given) <= value[1])
    return value.startswith(given[:-1]) if given.endswith(ANYTHING) else value == given
