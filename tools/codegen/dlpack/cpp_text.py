"""How an operator is spelt in C++."""

from ...common import cpp
from ...common.operators import model
from ...common.operators.calls import in_cpp
from ...common.operators.model import DTYPES, STACK, Extent, Layout, Mark, Operand, Operator
from ...common.schema.model import Base, ListOf, OptionalOf, Type

_TENSOR = "::kw::ops::Tensor"
_TYPES = {
    Base.TENSOR: _TENSOR,
    Base.INT: "int64_t",
    Base.FLOAT: "double",
    Base.BOOL: "bool",
    Base.STR: "std::string",
}


def type_name(type_: Type) -> str:
    if isinstance(type_, OptionalOf):
        return f"std::optional<{type_name(type_.element)}>"
    if isinstance(type_, ListOf):
        item = type_name(type_.element)
        return f"std::array<{item}, {type_.size}>" if type_.size else f"std::vector<{item}>"
    return _TYPES[type_]


def _read_only(type_: Type) -> str:
    small = type_ in (Base.INT, Base.FLOAT, Base.BOOL)
    return type_name(type_) if small else f"const {type_name(type_)}&"


def _dtype(name: str) -> str:
    return f"::kw::ops::DType::k{name.title().replace('_', '').replace('Fn', '')}"


def _choice(kind: str, argument: str, values: dict[str, str]) -> str:
    rows = ",".join(f'\n      {{"{word}", {value}}}' for word, value in values.items())
    return f'::kw::ops::Choose<::kw::ops::{kind}>("{argument}", {argument}, {{{rows}}})'


class CppOperator:
    """The parts of one dispatcher."""

    def __init__(self, namespace: str, operator: Operator):
        self.namespace, self.operator = namespace, operator
        self._names = [item.name for item in (*operator.schema.arguments, *operator.schema.returns)]
        locals_ = map(cpp.Scope(self._names).fresh, ("caller", "launch", "shapes", "axes", "args"))
        self.caller, self.launch, self.shapes, self.axes, self.args = locals_

    @property
    def parameters(self) -> list[str]:
        """Tensors go by value, since the dispatcher adds axes to its views."""
        return [f"::kw::ops::Caller& {self.caller}"] + [
            f"{(type_name if model.is_tensor(item) else _read_only)(item.type)} {item.name}"
            for item in self.operator.schema.arguments
        ]

    @property
    def kernel_values(self) -> list[str]:
        arguments = [(item.type, item.name) for item in self.operator.schema.arguments]
        results = [
            (OptionalOf(Base.TENSOR) if item.when else item.value.type, item.name)
            for item in self.operator.results
        ]
        return [f"{_read_only(type_)} {name}" for type_, name in arguments + results]

    @property
    def kernel_parameters(self) -> list[str]:
        struct = [f"const {self.operator.name}_call&"]
        values = struct if self.operator.takes_struct else self.kernel_values
        return [f"const ::kw::ops::Launch& {self.launch}", *values]

    @property
    def kernel_arguments(self) -> str:
        names = ", ".join(self._names)
        if self.operator.takes_struct:
            names = f"::{self.namespace}::kernels::{self.operator.name}_call{{{names}}}"
        return f"{self.launch}, {names}"

    @property
    def axis_values(self) -> list[str]:
        return [self._axis(axis) for axis in self.operator.axes]

    def _axis(self, axis: str) -> str:
        if axis.isdigit():
            return f'::kw::ops::FixedAxis("one size", {axis}, "the schema")'
        if model.is_fixed(axis, self.operator.schema):
            return f'::kw::ops::FixedAxis("{axis}", {axis}, "this call")'
        return f'{{"{axis}"}}'

    def _extent(self, extent: Extent) -> str:
        fields = [f"&{self.axes}[{self.operator.axes.index(extent.axis)}]"]
        if extent.mark is not Mark.EXACT:
            fields.append(f"::kw::ops::Extent::k{extent.mark.name.title().replace('_', '')}")
        if extent.mark is Mark.TIMES and not extent.number.isdigit():
            fields += ["0", "nullptr", f"&{self.axes}[{self.operator.axes.index(extent.number)}]"]
        elif extent.number:
            fields += [extent.number, f'"{extent.number.partition("[")[0]}"']
        return f"{{{', '.join(fields)}}}"

    def _layout(self, layout: Layout, text: str = "") -> str:
        extents = ", ".join(map(self._extent, layout.extents))
        literal = cpp.string_literal(text or str(layout))
        return f"{{{literal}, {str(layout.stacked).lower()}, {{{extents}}}}}"

    def layout(self, operand: Operand) -> str:
        shapes = operand.shapes
        chosen = self._layout(shapes.usual)
        if shapes.chooser:
            layouts = {word: self._layout(layout) for word, layout in shapes.layouts.items()}
            chosen = _choice("Layout", shapes.chooser, layouts)
        if operand.packed:
            text = f"{shapes.usual}, or packed as {operand.packed}"
            return f"{chosen},\n      {self._layout(operand.packed, text)}"
        return chosen

    def view(self, operand: Operand) -> str:
        return f"*{operand.name}" if operand.is_optional else operand.name

    def checks(self, operand: Operand) -> list[str]:
        subject, first = f'"{operand.name}", {self.view(operand)}', self.operator.inputs[0].name
        device = f'::kw::ops::CheckSameDevice({subject}, "{first}", {first}.device)'
        allowed = f"{{{', '.join(map(_dtype, operand.dtypes.names))}}}"
        if like := operand.dtypes.like:
            dtype = f'::kw::ops::CheckSameDType({subject}, "{like}", {like}.dtype, {allowed})'
        else:
            dtype = f"::kw::ops::CheckDType({subject}, {allowed})"
        shape = f"{self.shapes}.Match({subject}, {self.layout(operand)})"
        return [dtype, shape] if operand.name == first else [device, dtype, shape]

    def size(self, name: str) -> str:
        if name == STACK and name not in self.operator.axes:
            return f"{self.shapes}.StackSize()"
        return f"{self.axes}[{self.operator.axes.index(name)}].size"

    @property
    def requirement(self) -> str:
        """The arguments of the check of `requires`."""
        requires = self.operator.requires
        assert requires
        sizes = self.operator.sizes
        names = {n: self.size(n) if n in sizes else n for n in sorted(requires.names)}
        values = "".join(f', ", {name} is ", {text}' for name, text in names.items())
        reason = cpp.string_literal(f"it needs {requires.text}")
        return f"{in_cpp(requires, names)}, {reason}{values}"

    def word_number(self, name: str) -> str:
        words = (f'{{"{word}", {n}}}' for n, word in enumerate(self.operator.choices[name]))
        return f'::kw::ops::Choose<int>("{name}", {name}, {{{", ".join(words)}}})'

    @property
    def filling(self) -> list[str]:
        """The statements that fill the struct of a call of its families."""
        operator, args = self.operator, self.args
        lines = [f"{args}.{size} = {self.size(size)}" for size in operator.sizes]
        for item in (*operator.inputs, *operator.results):
            view = f"{args}.{item.name}, {self.view(item)}"
            lines.append(f"if ({item.name}) " * item.is_optional + f"::kw::ops::SetView({view})")
        for value in operator.scalars:
            field = f"{args}.{value.name}"
            is_word = value.name in operator.choices
            given = f"decltype({field})({self.word_number(value.name)})" if is_word else value.name
            lines.append(f"{field} = {given}")
        known = f"{{{', '.join(map(_dtype, DTYPES))}}}"
        for index, item in enumerate(operator.open_dtypes.values()):
            number = f"::kw::ops::IndexOf(({self.view(item)}).dtype, {known})"
            number = f"{item.name} ? {number} : -1" if item.is_optional else number
            lines.append(f"{args}._dtypes[{index}] = {number}")
        return lines

    def result_dtype(self, result: Operand) -> str:
        dtypes = result.dtypes
        if dtypes.chooser:
            return _choice("DType", dtypes.chooser, {name: _dtype(name) for name in dtypes.names})
        return f"{dtypes.like}.dtype" if dtypes.like else _dtype(dtypes.names[0])

    def new_result(self, result: Operand) -> str:
        dtype, layout = self.result_dtype(result), self.layout(result)
        aligned = str(result.aligned).lower()
        return f"{self.shapes}.NewResult({self.caller}, {dtype}, {layout}, {aligned})"
