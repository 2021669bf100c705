"""An operator library: schemas, with the shapes and dtypes that their tensors must have."""

import enum
from dataclasses import dataclass

from ...common.native import devices
from ..schema.model import Base, OptionalOf, Schema, Value, base_of

DEVICES = {name: device for name, device in devices().items() if device.has_library}
DTYPES = (
    *("float16", "bfloat16", "float32", "float64", "bool"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)
MAX_RANK = 12


class Mark(enum.Enum):
    """What follows an axis in a shape."""

    EXACT = ""
    OPTIONAL = "?"
    OR_ONE = "|1"
    PLUS = "+"
    PER = "/"


class Contiguous(enum.Enum):
    ROWS = "rows"
    ALL = "all"


class Autocast(enum.Enum):
    ALWAYS = "always"
    MIXED = "mixed"


@dataclass(frozen=True)
class Extent:
    """`m?`, `n+16` or `n/block[0]`. An axis is a name or a number."""

    axis: str
    mark: Mark = Mark.EXACT
    number: str = ""

    def __str__(self) -> str:
        return f"{self.axis}{self.mark.value}{self.number}"


@dataclass(frozen=True)
class Layout:
    """`(..., m?, k)`"""

    stacked: bool
    extents: tuple[Extent, ...]

    @property
    def words(self) -> tuple[str, ...]:
        return ("...",) * self.stacked + tuple(map(str, self.extents))

    def axes(self, *marks: Mark) -> list[str]:
        """All of them, or those with one of `marks`."""
        return [item.axis for item in self.extents if not marks or item.mark in marks]

    def __str__(self) -> str:
        return f"({', '.join(self.words)})"


@dataclass(frozen=True)
class Shapes:
    """One layout, or one for each value of the string argument `chooser`."""

    layouts: dict[str, Layout]
    chooser: str | None = None

    @property
    def usual(self) -> Layout:
        return next(iter(self.layouts.values()))


@dataclass(frozen=True)
class DTypes:
    """One of `names`, or the dtype of the tensor `like`. `chooser`, a string, picks a name."""

    names: tuple[str, ...] = ()
    like: str | None = None
    chooser: str | None = None


@dataclass(frozen=True)
class Operand:
    """A tensor argument or result. `packed` is a second, opaque form, told apart by its rank."""

    value: Value
    shapes: Shapes
    dtypes: DTypes
    when: str | None = None
    contiguous: Contiguous | None = None
    packed: Layout | None = None
    aligned: bool = False

    @property
    def name(self) -> str:
        return self.value.name

    @property
    def is_optional(self) -> bool:
        return isinstance(self.value.type, OptionalOf) or self.when is not None

    @property
    def layouts(self) -> list[Layout]:
        return [*self.shapes.layouts.values(), *([self.packed] if self.packed else [])]


@dataclass(frozen=True)
class Backward:
    """A Python `function` or another `operator`. With neither, the results are constants."""

    function: str | None = None
    operator: str | None = None
    saves: tuple[str, ...] = ()
    without: tuple[str, ...] = ()


@dataclass(frozen=True)
class Operator:
    schema: Schema
    doc: str
    inputs: tuple[Operand, ...]
    results: tuple[Operand, ...]
    kernels: dict[str, str]
    backward: Backward | None
    autocast: Autocast | None
    deprecated: str | None
    takes_struct: bool

    @property
    def name(self) -> str:
        return self.schema.name

    @property
    def switch(self) -> str | None:
        """The argument that asks for the optional results, which are the last ones."""
        return self.results[-1].when

    @property
    def axes(self) -> list[str]:
        layouts = (layout for item in (*self.inputs, *self.results) for layout in item.layouts)
        return list(dict.fromkeys(axis for layout in layouts for axis in layout.axes()))

    def input(self, name: str) -> Operand | None:
        return next((item for item in self.inputs if item.name == name), None)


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
