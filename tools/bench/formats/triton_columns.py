"""Tells the axes of a perf_report table from its measurements, and both from the other columns."""

import re
from collections.abc import Mapping, Sequence

from ...common.csv_table import parameter, to_number
from ...common.diagnostics import Diagnostics, Location, UsageError, did_you_mean
from ..analysis.units import meaning

Columns = Mapping[str, Sequence[str]]

_LABELLED = re.compile(r"(.+?) \(((?:[^()]|\([^()]*\))*)\)")
_FAILURE = re.compile(
    r"(?<![a-z])(oom|err|nan|n/a)(?![a-z])|out.?of.?|error|fail|crash|timeout|timed out|skip"
    r"|(un|not.)supported",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"(.+?)[-_ ](min|max|cv|std|stdd?ev|var|err|error|iqr|[pq](?!50)\d\d?)", re.IGNORECASE
)
_BOOKKEEPING = re.compile(
    r"date(.?time)?|time.?stamp|run.?(counter|id|number)|commit|host(name)?", re.IGNORECASE
)
# How scripts name a size or a setting, and nobody names an implementation.
_PARAMETER = re.compile(
    r"^[a-z]\d?$|^[a-z]_|_[a-z]$|size|len(gth)?(\b|_)|dim|batch|head|seq|ctx|block|rows|cols"
    r"|^num|tokens|warps|stages|groups|threads|experts|top.?k|hidden|causal|sparsity|dropout",
    re.IGNORECASE,
)


def is_failure(cell: str) -> bool:
    """A word that scripts write in place of a measurement."""
    return bool(_FAILURE.search(cell))


def name_and_unit(heading: str, headings: Sequence[str]) -> tuple[str, str | None]:
    """`Torch (native)` is only a name. A y label is a known unit, or ends the last two headings."""
    if parts := _LABELLED.fullmatch(heading):
        shared = len(headings) > 1 and all(h.endswith(f" ({parts[2]})") for h in headings[-2:])
        if shared or not parts[2] or meaning(parts[2]) != (None, None):
            return parts[1], parts[2]
    # One implementation may then have several columns, so the unit stays in the name.
    stem, _, suffix = heading.rpartition("-")
    return heading, suffix if stem and len(suffix) > 1 and any(meaning(suffix)) else None


def split_columns(
    columns: Columns, named_axes: Sequence[str], place: Location, diagnostics: Diagnostics
) -> tuple[list[str], list[str]]:
    """The axes and the measurements."""
    for name in named_axes:
        if name not in columns:
            raise UsageError(f"--axes: no column '{name}'{did_you_mean(name, columns)}", place)
    names = [name for name in columns if name in named_axes or not _is_aside(name, columns)]
    while len(names) > 2 and names[-1] not in named_axes and _is_remark(names[-1], columns):
        names.pop()
    if others := [name for name in columns if name not in names]:
        diagnostics.warning(f"left out, as no measurement: {', '.join(others)}", place)
    axes = [name for name in names if name in named_axes] or _axes(names, columns, place)
    return axes, [name for name in names if name not in axes]


def _is_aside(heading: str, columns: Columns) -> bool:
    """A fact of the run, or a statistic of another column's samples."""
    if _BOOKKEEPING.fullmatch(heading):
        return heading != next(iter(columns))
    if not (found := _STATISTIC.fullmatch(_bare(heading))) or _PARAMETER.search(found[1]):
        return False
    others = (name for name in map(_bare, columns) if not _STATISTIC.fullmatch(name))
    return any(found[1] in (name, re.sub("[-_ ][^-_ ]*$", "", name)) for name in others)


def _bare(heading: str) -> str:
    return parts[1] if (parts := _LABELLED.fullmatch(heading)) else heading


def _is_remark(name: str, columns: Columns) -> bool:
    cells = list(filter(None, columns[name]))
    is_text = all(to_number(cell) is None for cell in cells) and not all(map(is_failure, cells))
    return is_text and name_and_unit(name, ())[1] is None


def _axes(names: Sequence[str], columns: Columns, place: Location) -> list[str]:
    units = {name: name_and_unit(name, names[1:])[1] for name in names[1:]}
    if lines := [name for name, unit in units.items() if unit is not None]:
        # Columns may have been moved, so that a line comes first.
        if len(lines) < len(units) and names[0].endswith(f" ({units[lines[0]]})"):
            lines.append(names[0])
        if len(lines) == len(units) or _LABELLED.fullmatch(lines[0]):
            return [name for name in names if name not in lines]
    # Fractions come first, and whole numbers later, if the columns were moved.
    if _is_axis(names[0], [], columns) is False and not _PARAMETER.search(names[0]):
        for name in names[1:]:
            if _is_axis(name, [], columns):
                problem = f"cannot tell whether '{names[0]}' or '{name}' is the axis"
                raise UsageError(f"{problem}; name the axes, as in --axes {name}", place)
    axes = list(names[:1])
    for name in names[1:-1]:
        is_axis = name not in lines and _is_axis(name, axes, columns)
        if is_axis is None:
            raise UsageError(
                f"cannot tell whether '{name}' is an axis or a measurement; name the axes, as in "
                f"--axes {','.join(axes)} or --axes {','.join([*axes, name])}",
                place,
            )
        if not is_axis:
            break
        axes.append(name)
    return axes


def _is_axis(name: str, axes: Sequence[str], columns: Columns) -> bool | None:
    """Of the column after `axes`. None if the table does not decide it."""
    cells = columns[name]
    words = [cell for cell in cells if to_number(cell) is None]
    if words and all(not word or is_failure(word) for word in words):
        return False
    values = list(map(parameter, cells))
    if len(words) == len(cells) or any(cells == columns[a] for a in axes):
        return True
    # In a grid, the axes so far repeat, and this one takes few values. A measurement takes many.
    cases = list(zip(*(columns[axis] for axis in axes), strict=True))
    splits_cases = len(set(zip(cases, values, strict=False))) > len(set(cases))
    is_grid = splits_cases and len(set(values)) <= len(cells) / 2
    if is_grid or all(isinstance(value, int) for value in values):
        return True if _PARAMETER.search(name) else None
    return False
