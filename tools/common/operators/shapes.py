"""Reads the shape language: `(..., m?, k)`, and a shape for each value of a string argument."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..diagnostics import did_you_mean
from ..fields import IDENTIFIER, Reader
from ..schema.model import Base, ListOf, Schema
from ..yaml_input import Mapping, Node, Snippet
from .model import MAX_RANK, Extent, Layout, Mark, Operand, Shapes, is_fixed

_NAME, _NUMBER = IDENTIFIER.pattern, "0|[1-9][0-9]{0,17}"
_EXTENTS = {
    Mark.EXACT: rf"({_NAME}|{_NUMBER})()",
    Mark.OPTIONAL: rf"({_NAME})\?()",
    Mark.OR_ONE: rf"({_NAME})\|1()",
    Mark.PLUS: rf"({_NAME})\+([1-9][0-9]{{0,5}})",
    Mark.TIMES: rf"({_NAME})\*([1-9][0-9]{{0,5}}|{_NAME})",
    Mark.PER: rf"({_NAME})/([1-9][0-9]{{0,8}}|{_NAME}(?:\[(?:0|[1-9][0-9]?)\])?)",
}
_CONDITION = re.compile(rf"({_NAME}) *= *(\w+)", re.ASCII)


@dataclass(frozen=True)
class ShapeReader:
    """Reads one tensor's shapes. They may refer only to the arguments before it, in `inputs`."""

    reader: Reader
    schema: Schema
    inputs: Sequence[Operand]
    is_result: bool

    def shapes(self, node: Node | None) -> Shapes | None:
        if not isinstance(node, Mapping) or not node.values:
            layout = self.layout(node)
            return Shapes({"": layout}) if layout else None
        layouts, chooser = {}, None
        for key, value in node.values.items():
            found = _CONDITION.fullmatch(key)
            if not found or not is_string(found[1], self.schema) or chooser not in (None, found[1]):
                message = f"expected a value of one str argument, as in layout=bsnd, not '{key}'"
                self.reader.error(message, value)
                return None
            if not (layout := self.layout(value)):
                return None
            chooser, layouts[found[2]] = found[1], layout
        if len({(item.stacked, *sorted(item.words)) for item in layouts.values()}) > 1:
            self.reader.error("these shapes must have the same axes, in any order", node)
            return None
        return Shapes(layouts, chooser)

    def layout(self, node: Node | None) -> Layout | None:
        if not (shape := self.reader.snippet(node, "axes, as in (m, n)")):
            return None
        if not (shape.text.startswith("(") and shape.text.endswith(")")):
            self.reader.error("expected axes in parentheses, as in (m, n)", shape)
            return None
        inner = replace(shape, text=shape.text[1:-1].rstrip().removesuffix(","), start=1)
        words = inner.split() if inner.text else []
        stacked = bool(words) and words[0].text == "..."
        if stacked and self.is_result and not any(i.shapes.usual.stacked for i in self.inputs):
            self.reader.error("no argument has '...', so a result cannot; remove it", words[0])
        layout = Layout(stacked, ())
        for word in words[stacked:]:
            if not (extent := self._extent(word, layout)):
                return None
            layout = Layout(stacked, (*layout.extents, extent))
        return layout

    def _extent(self, word: Snippet, before: Layout) -> Extent | None:
        fault = None
        text = re.sub(r"^([0-9]+)\*(\w+)$", r"\2*\1", re.sub(r" *\* *", "*", word.text))
        for mark, pattern in _EXTENTS.items():
            if found := re.fullmatch(pattern, text):
                extent = Extent(found[1], mark, found[2])
                if mark is Mark.TIMES and not self._is_set(extent.number, before):
                    extent = Extent(extent.number, mark, extent.axis)
                if not (fault := self._fault(extent, before)):
                    return extent
        unknown = (
            f"expected an axis name or a size, found '{word.text}'; only the first may be '...'"
        )
        self.reader.error(fault or unknown, word)
        return None

    def _is_set(self, axis: str, before: Layout) -> bool:
        required = (item.shapes.usual for item in self.inputs if not item.is_optional)
        layouts = (*required, *([] if self.is_result else [before]))
        marks = Mark.EXACT, Mark.PLUS, Mark.TIMES
        return is_fixed(axis, self.schema) or any(axis in item.axes(*marks) for item in layouts)

    def _fault(self, extent: Extent, before: Layout) -> str | None:
        if len(before.extents) == MAX_RANK:
            return f"a tensor may have {MAX_RANK} axes at most"
        axis, mark, fixed = extent.axis, extent.mark, is_fixed(extent.axis, self.schema)
        layouts = [*(layout for item in self.inputs for layout in item.layouts), before]
        optional = any(axis in item.axes(Mark.OPTIONAL) for item in layouts)
        if self.is_result and (mark is Mark.OPTIONAL or (optional and mark is not Mark.EXACT)):
            return f"a result lacks this axis whenever its argument does; write '{axis}'"
        if self.is_result and mark is Mark.OR_ONE:
            return f"a result has one shape; write '{axis}' or 1"
        if self.is_result or mark is Mark.OR_ONE:
            known = [a for i in self.inputs if not i.is_optional for a in i.shapes.usual.axes()]
            if not fixed and axis not in known:
                return f"no required argument sets '{axis}'{did_you_mean(axis, known)}"
        if mark is Mark.TIMES and not self._is_set(extent.number, before):
            return f"an earlier axis or an int argument must set '{axis}' or '{extent.number}'"
        if mark is Mark.PER:
            return self._divisor_fault(extent.number)
        if self.is_result:
            return None
        if mark is Mark.OPTIONAL and (others := before.axes(Mark.OPTIONAL)):
            return f"'{others[0]}' is already optional, and only one axis of a tensor can be"
        shared = fixed or any(axis in item.axes() for item in layouts)
        if shared and (mark is Mark.OPTIONAL or optional):
            return f"'{axis}' is optional, so only one argument may have it, and only once"
        return None

    def _divisor_fault(self, divisor: str) -> str | None:
        if not self.is_result:
            return "only a result's axis can be divided"
        name, _, index = divisor.removesuffix("]").partition("[")
        if not index and is_fixed(name, self.schema):
            return None
        kind = argument.type if (argument := self.schema.argument(name)) else None
        integers = kind.size if isinstance(kind, ListOf) and kind.element is Base.INT else None
        if index and int(index) < (integers or 0):
            return None
        return f"'{divisor}' is not a number, an int argument, or an item of an int[N] argument"


def is_string(name: str, schema: Schema) -> bool:
    argument = schema.argument(name)
    return argument is not None and argument.type is Base.STR
