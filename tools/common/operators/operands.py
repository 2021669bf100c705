"""Reads an entry's `tensors`: the shape and dtype of each tensor argument and result."""

from ..arithmetic import Expression, read_expression
from ..diagnostics import did_you_mean
from ..fields import Reader
from ..schema.model import Base, Schema, Value
from ..yaml_input import Mapping, Node, Scalar, Sequence
from .gradients import read_function
from .model import DTYPES, Contiguous, DTypes, Function, Layout, Mark, Operand, Shapes, is_tensor
from .shapes import ShapeReader, is_string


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
        shape = reader.required(fields, "shape", "axes, as in (m, n)")
        # Inside { }, YAML ends the shape at its first comma, and takes the other axes for keys.
        cut = isinstance(shape, Scalar) and shape.text.startswith("(") and ")" not in shape.text
        if shape and cut and any(key.endswith(")") for key in fields.values):
            reader.error('inside { }, YAML splits a shape at its commas; quote it: "(m, n)"', shape)
            return None
        keys = ("when", "aligned") if is_result else ("contiguous", "packed", "values")
        fields.reject_unknown_keys(("shape", "dtype", *keys), reader.diagnostics)
        shape_reader = ShapeReader(reader, self._schema, self.inputs, is_result)
        shapes = shape_reader.shapes(shape)
        dtypes = self._dtypes(fields, is_result)
        if is_result:
            when = self._when(fields)
            aligned = reader.flag(fields.values.get("aligned"))
            return Operand(value, shapes, dtypes, when, aligned=aligned) if shapes else None
        contiguous = reader.member(fields.values.get("contiguous"), "value", Contiguous)
        packed = shape_reader.layout(fields.values.get("packed"))
        if shapes and packed and not _can_stand_in(packed, shapes, self.inputs):
            message = "a packed shape has the plain one's axes, another rank, and no '...', ? or |1"
            reader.error(message, fields.values["packed"])
        if not shapes:
            return None
        values = self._values(fields.values.get("values"))
        return Operand(value, shapes, dtypes, None, contiguous, packed, values=values)

    def _values(self, node: Node | None) -> tuple[Expression, Expression] | Function | None:
        if not isinstance(node, Sequence):
            return read_function(self._reader, node)
        if len(node.items) != 2:
            self._reader.error("expected [least, beyond], or module.function", node)
            return None
        least, beyond = (read_expression(self._reader, item) for item in node.items)
        return (least, beyond) if least and beyond else None

    def _dtypes(self, fields: Mapping, is_result: bool) -> DTypes:
        reader = self._reader
        what = "a dtype, or an earlier tensor's name"
        node, chooser = reader.required(fields, "dtype", what), None
        sources = [item.name for item in self.inputs if not item.is_optional]
        if isinstance(node, Mapping) and len(node.values) == 1 and is_result:
            ((chooser, node),), sources = node.values.items(), []
            if not is_string(chooser, self._schema):
                reader.error(f"'{chooser}' is not a str argument", node)
        listed = isinstance(node, Sequence) and (chooser or not is_result)
        items = node.items if listed and isinstance(node, Sequence) and node.items else [node]
        words = [word for item in items if (word := reader.snippet(item, what))]
        like = words.pop(0).text if words and words[0].text in sources else None
        for word in words:
            if word.text not in DTYPES:
                hint = did_you_mean(word.text, [*DTYPES, *sources])
                reader.error(f"'{word.text}' is no dtype, nor an earlier tensor{hint}", word)
        return DTypes(tuple(dict.fromkeys(word.text for word in words)), like, chooser)

    def _when(self, fields: Mapping) -> str | None:
        when = self._reader.snippet(fields.values.get("when"), "a bool argument")
        previous = self.results[-1].when if self.results else None
        if previous and (not when or when.text != previous):
            self._reader.error(f"the results after an optional one need 'when: {previous}'", fields)
        if not when:
            return None
        flags = [a.name for a in self._schema.arguments if a.type is Base.BOOL and a.keyword_only]
        if when.text not in flags:
            hint = did_you_mean(when.text, flags)
            self._reader.error(f"'{when.text}' is not a keyword-only bool argument{hint}", when)
        elif not self.results:
            self._reader.error("the first result is always returned; remove 'when'", when)
        return when.text


def _can_stand_in(packed: Layout, shapes: Shapes, earlier: list[Operand]) -> bool:
    """It may leave out an axis that an earlier tensor sets, which the kernel must then check."""
    plain = shapes.usual
    known = {axis for item in earlier if not item.is_optional for axis in item.shapes.usual.axes()}
    if any(item.stacked or item.axes(Mark.OPTIONAL, Mark.OR_ONE) for item in (packed, plain)):
        return False
    known.update(packed.axes())
    return len(packed.extents) != len(plain.extents) and known.issuperset(plain.axes())
