"""An operator library: schemas, with the shapes and dtypes that their tensors must have."""

from dataclasses import dataclass

from ..schema.model import Base, OptionalOf, Schema, Value, base_of

DEVICES = ("cpu", "cuda")
DTYPES = (
    *("float16", "bfloat16", "float32", "float64", "bool"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)
MAX_RANK = 12


@dataclass(frozen=True)
class Layout:
    """`(..., m?, k)`. An axis is a name or a number; the `optional` one may be left out."""

    stacked: bool
    axes: tuple[str, ...]
    optional: str | None = None

    @property
    def words(self) -> tuple[str, ...]:
        axes = (f"{axis}?" if axis == self.optional else axis for axis in self.axes)
        return ("...", *axes) if self.stacked else tuple(axes)

    def __str__(self) -> str:
        return f"({', '.join(self.words)})"


@dataclass(frozen=True)
class Operand:
    """A tensor argument or result. It has one of `dtypes`, or that of the argument `like`."""

    value: Value
    layout: Layout
    dtypes: tuple[str, ...]
    like: str | None
    when: str | None

    @property
    def name(self) -> str:
        return self.value.name

    @property
    def is_optional(self) -> bool:
        return isinstance(self.value.type, OptionalOf) or self.when is not None


@dataclass(frozen=True)
class Operator:
    schema: Schema
    doc: str
    inputs: tuple[Operand, ...]
    results: tuple[Operand, ...]
    kernels: dict[str, str]
    backward: str | None
    deprecated: str | None

    @property
    def name(self) -> str:
        return self.schema.name

    @property
    def switch(self) -> str | None:
        """The argument that asks for the optional results, which are the last ones."""
        return self.results[-1].when

    @property
    def axes(self) -> list[str]:
        operands = (*self.inputs, *self.results)
        return list(dict.fromkeys(axis for item in operands for axis in item.layout.axes))


@dataclass(frozen=True)
class Library:
    namespace: str
    operators: tuple[Operator, ...]


def is_tensor(value: Value) -> bool:
    return base_of(value.type) is Base.TENSOR


def is_fixed(axis: str, schema: Schema) -> bool:
    """Whether an axis is a number or an `int` argument, and so is set by no tensor."""
    argument = schema.argument(axis)
    return axis.isdigit() or (argument is not None and argument.type is Base.INT)
