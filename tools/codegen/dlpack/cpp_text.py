"""How an operator is spelt in C++."""

from dataclasses import dataclass

from .. import cpp
from ..schema.model import Base, ListOf, OptionalOf, Type
from .model import Layout, Operand, Operator, is_fixed, is_tensor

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
        return f"std::array<int64_t, {type_.size}>" if type_.size else "std::vector<int64_t>"
    return _TYPES[type_]


def _read_only(type_: Type) -> str:
    small = type_ in (Base.INT, Base.FLOAT, Base.BOOL)
    return type_name(type_) if small else f"const {type_name(type_)}&"


def _dtype(name: str) -> str:
    return f"::kw::ops::DType::k{name.capitalize()}"


@dataclass(frozen=True)
class CppOperator:
    """The parts of one dispatcher. The last four fields name its locals."""

    operator: Operator
    caller: str
    launch: str
    shapes: str
    axes: str

    @classmethod
    def of(cls, operator: Operator) -> "CppOperator":
        values = (*operator.schema.arguments, *operator.schema.returns)
        scope = cpp.Scope(value.name for value in values)
        return cls(operator, *map(scope.fresh, ("caller", "launch", "shapes", "axes")))

    @property
    def parameters(self) -> list[str]:
        """Tensors go by value, since the dispatcher adds axes to its views."""
        return [f"::kw::ops::Caller& {self.caller}"] + [
            f"{(type_name if is_tensor(item) else _read_only)(item.type)} {item.name}"
            for item in self.operator.schema.arguments
        ]

    @property
    def kernel_parameters(self) -> list[str]:
        arguments = [(item.type, item.name) for item in self.operator.schema.arguments]
        results = [
            (OptionalOf(Base.TENSOR) if item.when else item.value.type, item.name)
            for item in self.operator.results
        ]
        values = [f"{_read_only(type_)} {name}" for type_, name in arguments + results]
        return [f"const ::kw::ops::Launch& {self.launch}", *values]

    @property
    def kernel_arguments(self) -> str:
        values = (*self.operator.schema.arguments, *self.operator.schema.returns)
        return ", ".join([self.launch, *(value.name for value in values)])

    @property
    def axis_values(self) -> list[str]:
        return [self._axis(axis) for axis in self.operator.axes]

    def _axis(self, axis: str) -> str:
        if axis.isdigit():
            return f'::kw::ops::FixedAxis("one size", {axis}, "the schema")'
        if is_fixed(axis, self.operator.schema):
            return f'::kw::ops::FixedAxis("{axis}", {axis}, "this call")'
        return f'{{"{axis}"}}'

    def layout(self, layout: Layout) -> str:
        axes = ", ".join(f"&{self.axes}[{self.operator.axes.index(axis)}]" for axis in layout.axes)
        fields = [cpp.string_literal(str(layout)), str(layout.stacked).lower(), f"{{{axes}}}"]
        if layout.optional:
            fields.append(str(layout.axes.index(layout.optional)))
        return f"{{{', '.join(fields)}}}"

    def view(self, operand: Operand) -> str:
        return f"*{operand.name}" if operand.is_optional else operand.name

    def checks(self, operand: Operand) -> list[str]:
        subject, first = f'"{operand.name}", {self.view(operand)}', self.operator.inputs[0].name
        device = f'::kw::ops::CheckSameDevice({subject}, "{first}", {first}.device)'
        if like := operand.like:
            dtype = f'::kw::ops::CheckSameDType({subject}, "{like}", {like}.dtype)'
        else:
            allowed = ", ".join(map(_dtype, operand.dtypes))
            dtype = f"::kw::ops::CheckDType({subject}, {{{allowed}}})"
        shape = f"{self.shapes}.Match({subject}, {self.layout(operand.layout)})"
        return [dtype, shape] if operand.name == first else [device, dtype, shape]

    def result_dtype(self, result: Operand) -> str:
        return f"{result.like}.dtype" if result.like else _dtype(result.dtypes[0])

    def new_result(self, result: Operand) -> str:
        dtype, layout = self.result_dtype(result), self.layout(result.layout)
        return f"{self.shapes}.NewResult({self.caller}, {dtype}, {layout})"
