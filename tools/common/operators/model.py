"""An operator library: schemas, with the shapes and dtypes that their tensors must have."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..arithmetic import Expression
from ..diagnostics import Location
from ..native import devices
from ..schema.model import Base, OptionalOf, Schema, Value, base_of

DEVICES = devices()


class DType(NamedTuple):
    """`short` is its word in kernels' names and in cases. The others are its C++ types."""

    short: str
    bytes: int
    on_cpu: str
    on_cuda: str


DTYPES = {
    "float16": DType("fp16", 2, "::kw::Float16", "__half"),
    "bfloat16": DType("bf16", 2, "::kw::BFloat16", "__nv_bfloat16"),
    "float32": DType("fp32", 4, "float", "float"),
    "float64": DType("fp64", 8, "double", "double"),
    "float8_e4m3fn": DType("e4m3", 1, "::kw::Float8E4M3", "__nv_fp8_e4m3"),
    "float8_e5m2": DType("e5m2", 1, "::kw::Float8E5M2", "__nv_fp8_e5m2"),
    "bool": DType("bool", 1, "bool", "bool"),
} | {
    f"{sign}int{bits}": DType(f"{sign}int{bits}", bits // 8, *[f"{sign}int{bits}_t"] * 2)
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
}
# The size that stands for all the axes of `...`, where an operator has families.
STACK = "stack"
# An operator with families gets these arguments.
LAUNCH_ARGUMENTS = ("kernel_name", "threads")
MAX_RANK = 12


class Mark(enum.Enum):
    """What follows an axis in a shape."""

    EXACT = ""
    OPTIONAL = "?"
    OR_ONE = "|1"
    PLUS = "+"
    PER = "/"
    TIMES = "*"


class Contiguous(enum.Enum):
    ROWS = "rows"
    ALL = "all"


class Autocast(enum.Enum):
    ALWAYS = "always"
    MIXED = "mixed"


@dataclass(frozen=True)
class Extent:
    """`m?`, `n+16`, `n/block[0]` or `n*2`. An axis is a name or a number."""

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
class Function:
    """A Python function, as `module.function`. The module may lie beside the list."""

    path: str
    location: Location
    compiled: bool = False  # By torch.compile.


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
    # What tests draw: from the first to below the second, or whatever a function gives.
    values: tuple[Expression, Expression] | Function | None = None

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


Scalar = int | float | bool | str


@dataclass(frozen=True)
class KernelFamily:
    """A C++ template over a call and `axes`. `formulas` are computed for each call."""

    name: str
    backend: str
    kernel: str
    source: str
    dtypes: tuple[str, ...]
    instruction_sets: tuple[str, ...]
    axes: Mapping[str, tuple[int, ...]]
    rules: Mapping[str, Expression]
    formulas: Mapping[str, Expression]
    options: tuple[str, ...]
    location: Location


@dataclass(frozen=True)
class Checks:
    """What its test and its benchmark need. A case maps some of the operator's fields to values."""

    reference: Function | None = None
    peers: tuple[Function, ...] = ()
    cases: tuple[Mapping[str, Scalar], ...] = ()
    tolerance: float | None = None
    operations: Expression | None = None


@dataclass(frozen=True)
class Operator:
    """`kernels` has a C++ function for each device, or an empty name where families serve it."""

    schema: Schema
    doc: str
    inputs: tuple[Operand, ...]
    results: tuple[Operand, ...]
    kernels: dict[str, str]
    backward: Backward | None
    autocast: Autocast | None
    deprecated: str | None
    takes_struct: bool
    location: Location
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    requires: Expression | None = None
    families: tuple[KernelFamily, ...] = ()
    checks: Checks = field(default_factory=Checks)

    @property
    def name(self) -> str:
        return self.schema.name

    @property
    def switch(self) -> str | None:
        """The argument that asks for the optional results, which are the last ones."""
        return self.results[-1].when if self.results else None

    @property
    def axes(self) -> list[str]:
        layouts = (layout for item in (*self.inputs, *self.results) for layout in item.layouts)
        extents = [extent for layout in layouts for extent in layout.extents]
        factors = (e.number for e in extents if e.mark is Mark.TIMES and not e.number.isdigit())
        return list(dict.fromkeys([*(extent.axis for extent in extents), *factors]))

    @property
    def sizes(self) -> list[str]:
        """The names of its axes, after that of the stack."""
        stacked = any(item.shapes.usual.stacked for item in self.inputs)
        return [STACK] * stacked + [axis for axis in self.axes if not axis.isdigit()]

    @property
    def scalars(self) -> list[Value]:
        """Its arguments that are no tensor, no size, and no concern of the launch."""
        skipped = {*self.sizes, *(LAUNCH_ARGUMENTS if self.families else ())}
        return [a for a in self.schema.arguments if not is_tensor(a) and a.name not in skipped]

    @property
    def written(self) -> list[Operand]:
        return [item for item in self.inputs if item.value.written]

    @property
    def open_dtypes(self) -> dict[str, Operand]:
        """The first tensor, and those whose dtype no other's decides, by their field."""
        first, *others = *self.inputs, *self.results
        chosen = (item for item in others if len(item.dtypes.names) + bool(item.dtypes.like) > 1)
        return {"dtype": first} | {f"{item.name}_dtype": item for item in chosen}

    def dtype_choices(self) -> list[dict[str, str]]:
        """Every way to give each tensor a dtype."""
        found: list[dict[str, str]] = [{}]
        for item in (*self.inputs, *self.results):
            like, names = item.dtypes.like, item.dtypes.names
            found = [
                chosen | {item.name: name}
                for chosen in found
                for name in dict.fromkeys([*([chosen[like]] if like else []), *names])
            ]
        return found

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
