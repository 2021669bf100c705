"""Reads an entry's `tensors`: the shape and dtype of each tensor argument and result."""

import re
from dataclasses import replace

from ...common.diagnostics import did_you_mean
from ...common.fields import IDENTIFIER, Reader
from ...common.snippet import Snippet
from ...common.yaml_input import Mapping, Node, Sequence
from ..schema.model import Base, Schema, Value
from .model import DTYPES, MAX_RANK, Layout, Operand, is_fixed, is_tensor

_AXIS = re.compile(rf"{IDENTIFIER.pattern}\??|0|[1-9][0-9]{{0,17}}")


class OperandReader:
    """Reads in the schema's order, since a tensor may refer only to arguments before it."""

    def __init__(self, reader: Reader, schema: Schema):
        self._reader = reader
        self._schema = schema
        self.inputs: list[Operand] = []
        self.results: list[Operand] = []

    def read(self, node: Mapping) -> bool:
        """Whether every tensor is described. It stops at the first that is not."""
        arguments = [item for item in self._schema.arguments if is_tensor(item)]
        values = (*arguments, *self._schema.returns)
        node.reject_unknown_keys(tuple(item.name for item in values), self._reader.diagnostics)
        for value in values:
            is_result = value not in arguments
            if value.name not in node.values:
                self._reader.error(f"'{value.name}' is missing; add its shape and dtype", node)
                return False
            if not (operand := self._operand(value, node.values[value.name], is_result)):
                return False
            (self.results if is_result else self.inputs).append(operand)
        return True

    def _operand(self, value: Value, node: Node, is_result: bool) -> Operand | None:
        reader = self._reader
        if not (fields := reader.mapping(node, "a mapping with 'shape' and 'dtype'")):
            return None
        keys = ("shape", "dtype", "when") if is_result else ("shape", "dtype")
        fields.reject_unknown_keys(keys, reader.diagnostics)
        shape = reader.required_snippet(fields, "shape", "axes, as in (m, n)")
        layout = self._layout(shape, is_result) if shape else None
        dtypes, like = self._dtypes(fields, is_result)
        when = self._when(fields) if is_result else None
        return Operand(value, layout, dtypes, like, when) if layout else None

    def _layout(self, shape: Snippet, is_result: bool) -> Layout | None:
        if not (shape.text.startswith("(") and shape.text.endswith(")")):
            self._reader.error("expected axes in parentheses, as in (m, n)", shape)
            return None
        inner = replace(shape, text=shape.text[1:-1].rstrip().removesuffix(","), start=1)
        words = inner.split() if inner.text else []
        stacked = bool(words) and words[0].text == "..."
        if stacked and is_result and not any(item.layout.stacked for item in self.inputs):
            self._reader.error("no argument has '...', so a result cannot; remove it", words[0])
        layout = Layout(stacked, ())
        for word in words[stacked:]:
            if fault := self._axis_fault(word.text, layout, is_result):
                self._reader.error(fault, word)
                return None
            axis = word.text.removesuffix("?")
            optional = axis if axis != word.text else layout.optional
            layout = Layout(stacked, (*layout.axes, axis), optional)
        return layout

    def _axis_fault(self, word: str, before: Layout, is_result: bool) -> str | None:
        if not _AXIS.fullmatch(word):
            return f"expected an axis name or a size, found '{word}'; only the first may be '...'"
        if len(before.axes) == MAX_RANK:
            return f"a tensor may have {MAX_RANK} axes at most"
        axis, fixed = word.removesuffix("?"), is_fixed(word.removesuffix("?"), self._schema)
        if is_result:
            known = [a for item in self.inputs if not item.is_optional for a in item.layout.axes]
            if axis != word:
                return f"a result lacks this axis whenever its argument does; write '{axis}'"
            if not fixed and axis not in known:
                return f"no required argument sets '{axis}'{did_you_mean(axis, known)}"
            return None
        layouts = [*(item.layout for item in self.inputs), before]
        if axis != word and before.optional:
            return f"'{before.optional}' is already optional, and only one axis of a tensor can be"
        shared = fixed or any(axis in item.axes for item in layouts)
        if shared and (axis != word or any(axis == item.optional for item in layouts)):
            return f"'{axis}' is optional, so only one argument may have it, and only once"
        return None

    def _dtypes(self, fields: Mapping, is_result: bool) -> tuple[tuple[str, ...], str | None]:
        reader, node = self._reader, fields.values.get("dtype")
        sources = [item.name for item in self.inputs if not item.is_optional]
        if isinstance(node, Sequence) and node.items and not is_result:
            words, sources = [reader.snippet(item, "a dtype") for item in node.items], []
        else:
            words = [
                reader.required_snippet(fields, "dtype", "a dtype, or an earlier tensor's name")
            ]
        found = [word for word in words if word]
        if found and found[0].text in sources:
            return (), found[0].text
        for word in found:
            if word.text not in DTYPES:
                hint = did_you_mean(word.text, [*DTYPES, *sources])
                reader.error(f"'{word.text}' is no dtype, nor an earlier tensor{hint}", word)
        return tuple(dict.fromkeys(word.text for word in found)), None

    def _when(self, fields: Mapping) -> str | None:
        when = self._reader.snippet(fields.values.get("when"), "a bool argument")
        previous = self.results[-1].when if self.results else None
        if previous and (not when or when.text != previous):
            self._reader.error(f"the results after an optional one need 'when: {previous}'", fields)
        if not when:
            return None
        flags = [
            item.name
            for item in self._schema.arguments
            if item.type is Base.BOOL and item.keyword_only
        ]
        if when.text not in flags:
            hint = did_you_mean(when.text, flags)
            self._reader.error(f"'{when.text}' is not a keyword-only bool argument{hint}", when)
        elif not self.results:
            self._reader.error("the first result is always returned; remove 'when'", when)
        return when.text
