"""The dispatcher's checks and its results' shapes in Python, for tensors that have no memory.

In the text, `_checks` is the bridge's object of that kind, and `_sizes` holds each axis's size.
"""

from collections.abc import Iterable, Iterator

from ...common.operators.model import DTypes, Extent, Layout, Mark, Operand, Operator, is_fixed


def shape_function(operator: Operator) -> Iterator[str]:
    """The lines of its body."""
    fixed = (f"{axis!r}: {axis}" for axis in operator.axes if is_fixed(axis, operator.schema))
    yield f"_sizes = {{{', '.join(fixed)}}}"
    for item in operator.inputs:
        yield f"if {item.name} is not None:"
        yield f"    _checks.take({item.name!r}, {item.name}, {_dtypes(item.dtypes)})"
        shapes = item.shapes
        word = _chosen(shapes.chooser, shapes.layouts) if shapes.chooser else "''"
        if item.packed:
            word = f"None if {item.name}.ndim == {len(item.packed.words)} else {word}"
        yield f"    _layout = {word}"
        for key, layout in zip([*shapes.layouts, None], item.layouts, strict=False):
            yield f"    if _layout == {key!r}:"
            yield from (f"        {line}" for line in _matching(item.name, layout))
    yield "return ["
    yield from (f"    ({_result(item)}, {_dtypes(item.dtypes)}[0])," for item in operator.results)
    yield "]"


def _chosen(chooser: str, words: Iterable[str]) -> str:
    return f"_checks.chosen({chooser!r}, {chooser}, {list(words)})"


def _dtypes(dtypes: DTypes) -> str:
    if dtypes.chooser:
        return f"[_checks.dtypes[{_chosen(dtypes.chooser, dtypes.names)}]]"
    like = [f"{dtypes.like}.dtype"] if dtypes.like else []
    return f"[{', '.join(like + [f'_checks.dtypes[{name!r}]' for name in dtypes.names])}]"


def _matching(tensor: str, layout: Layout) -> Iterator[str]:
    marks, count = [extent.mark for extent in layout.extents], len(layout.extents)
    yield f"_given = [*{tensor}.shape]"
    if Mark.OPTIONAL in marks:
        yield f"if {tensor}.ndim == {count - 1}: _given.insert({marks.index(Mark.OPTIONAL)}, None)"
    if set(marks) == {Mark.OR_ONE}:
        yield f"_given[:0] = [1] * ({count} - {tensor}.ndim)"
    yield f"_given = _checks.named_axes({str(layout)!r}, _given, {count}, {layout.stacked})"
    for index, extent in enumerate(layout.extents):
        given, factor = f"_given[{index}]", _factor(extent)
        solving = {Mark.PLUS: f" - {extent.number}", Mark.TIMES: f" // {factor} if {factor} else 0"}
        yield f"_sizes.setdefault({extent.axis!r}, {given}{solving.get(extent.mark, '')})"
        shared = f"{given} == 1 or " if extent.mark is Mark.OR_ONE else ""
        yield f"_checks.fits({shared}{given} == {_size(extent)})"


def _result(item: Operand) -> str:
    """An optional axis that the caller left out is None in it."""
    shapes = {
        word: f"[{', '.join(['*_checks.stack'] * layout.stacked + [*map(_size, layout.extents)])}]"
        for word, layout in item.shapes.layouts.items()
    }
    shape = shapes.get("")
    if chooser := item.shapes.chooser:
        table = ", ".join(f"{word!r}: {sizes}" for word, sizes in shapes.items())
        shape = f"{{{table}}}[{_chosen(chooser, shapes)}]"
    return f"{shape} if {item.when} else [0]" if item.when else str(shape)


def _factor(extent: Extent) -> str:
    return extent.number if extent.number.isdigit() else f"_sizes[{extent.number!r}]"


def _size(extent: Extent) -> str:
    axis = f"_sizes[{extent.axis!r}]"
    return {
        Mark.PLUS: f"{axis} + {extent.number}",
        Mark.TIMES: f"{axis} * {_factor(extent)}",
        Mark.PER: f"_checks.divided({str(extent)!r}, {axis}, {extent.number})",
    }.get(extent.mark, axis)
