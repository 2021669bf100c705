"""What the generator requires of a selection's rows, beyond what any reader does."""

import functools
import re
from dataclasses import replace

from ...common.cases import TEXT, spelt
from ...common.diagnostics import Diagnostics
from ...common.results import Result
from ...common.selection import MOST_THREADS, Row, read_rows
from ...common.text import TextFile
from ..backends import BACKENDS
from ..catalog import Catalog
from ..model import Kernel

_NAME = re.compile("[A-Za-z][A-Za-z0-9_]*")


def why_no_row(result: Result) -> str | None:
    """Why a selection file could not state this result."""
    if result.median_us and not result.kernel:
        who = result.implementation
        return f"the result names no kernel; if {who} is not your own, give --peer {who}"
    for name in (result.operation, *result.case):
        if not _NAME.fullmatch(name):
            return f"'{name}' is no name for an operation or a field"
    for name, value in result.case.items():
        if not TEXT.fullmatch(spelt(value)):
            return f"'{name}' may hold only letters, digits and _:.,()+-"
        if name == "threads" and not (type(value) is int and 0 <= value <= MOST_THREADS):
            return f"'{name}' must be a whole number from 0 to {MOST_THREADS}"
    return None


def read_selection(
    source: TextFile, catalog: Catalog, diagnostics: Diagnostics
) -> list[tuple[Row, Kernel]]:
    """A row whose kernel could not serve it is an error."""
    parse_name, choices = functools.cache(catalog.parse_name), []
    for row in read_rows(source, catalog.operations, diagnostics):
        if (kernel := parse_name(row.kernel)) is None:
            message = f"'{row.kernel}' is not a kernel name; `list` shows their form"
            diagnostics.error(message, row.location)
        elif misfit := _misfit(kernel, row, catalog):
            diagnostics.error(misfit, row.location)
        else:
            choices.append((replace(row, kernel=kernel.name), kernel))
    return choices


def _misfit(kernel: Kernel, row: Row, catalog: Catalog) -> str | None:
    family = catalog.family_of(kernel)
    for rule in family.broken_rules(kernel):
        return f"this kernel breaks rule '{rule.id}' ({rule.statement})"
    if row.operation not in (family.operation, *family.also_serves):
        return f"this kernel is for {family.operation}, and the row for {row.operation}"
    given = str(row.case.get(catalog.operations[row.operation].input_dtype, "")).split(":")[0]
    if given and family.input_dtype and given != family.input_dtype(kernel):
        return f"this kernel takes {family.input_dtype(kernel)}, and the row has {given}"
    is_exact = not row.machine and all(isinstance(value, str) for value in row.case.values())
    if not (is_exact or BACKENDS[family.arch].takes_ranges):
        return f"a row for {family.arch} has exact sizes, and names no machine"
    return None
