"""What an operator schema means, in no target language. `str` gives the canonical text."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from ..enums import TextEnum


class Base(TextEnum):
    TENSOR = "Tensor"
    SCALAR = "Scalar"
    INT = "int"
    SYM_INT = "SymInt"
    FLOAT = "float"
    BOOL = "bool"
    SYM_BOOL = "SymBool"
    STR = "str"
    SCALAR_TYPE = "ScalarType"
    LAYOUT = "Layout"
    DEVICE = "Device"
    DEVICE_INDEX = "DeviceIndex"
    MEMORY_FORMAT = "MemoryFormat"
    QSCHEME = "QScheme"
    STORAGE = "Storage"
    STREAM = "Stream"
    GENERATOR = "Generator"
    DIMNAME = "Dimname"
    DIM_VECTOR = "DimVector"


@dataclass(frozen=True, slots=True)
class OptionalOf:
    element: "Type"

    def __str__(self) -> str:
        return f"{self.element}?"


@dataclass(frozen=True, slots=True)
class ListOf:
    element: "Type"
    size: int | None = None

    def __str__(self) -> str:
        return f"{self.element}[{'' if self.size is None else self.size}]"


Type = Base | OptionalOf | ListOf


def base_of(type_: Type) -> Base:
    while not isinstance(type_, Base):
        type_ = type_.element
    return type_


def required(type_: Type) -> Type:
    """`T` for both `T` and `T?`."""
    return type_.element if isinstance(type_, OptionalOf) else type_


def is_tensor_list(type_: Type) -> bool:
    return isinstance(type_, ListOf) and type_.element is Base.TENSOR


@dataclass(frozen=True, slots=True)
class Alias:
    """The memory that a tensor shares, before the call and after it."""

    sets: tuple[str, ...]
    written: bool = False
    after: tuple[str, ...] = ()

    def __str__(self) -> str:
        after = f" -> {'|'.join(self.after)}" if self.after else ""
        return f"{'|'.join(self.sets)}{'!' if self.written else ''}{after}"


@dataclass(frozen=True, slots=True)
class _Literal:
    text: str  # As it is written, with any quotes and escapes.

    def __str__(self) -> str:
        return self.text


class Number(_Literal):
    @property
    def is_integer(self) -> bool:
        return self.text.lstrip("+-").isdigit()


class Constant(_Literal):
    """A named value, such as `None`, `True` or `contiguous_format`."""


@dataclass(frozen=True, slots=True)
class String(_Literal):
    value: str


@dataclass(frozen=True, slots=True)
class Items:
    items: tuple["Default", ...]

    def __str__(self) -> str:
        return f"[{','.join(map(str, self.items))}]"


Default = Number | Constant | String | Items
NONE = Constant("None")


@dataclass(frozen=True, slots=True)
class Value:
    """An argument or a return. Offsets point into the parsed text, for messages."""

    type: Type
    name: str = ""
    alias: Alias | None = None
    default: Default | None = None
    keyword_only: bool = False
    offset: int = field(default=0, compare=False)
    default_offset: int = field(default=0, compare=False)

    @property
    def written(self) -> bool:
        return self.alias is not None and self.alias.written

    @property
    def is_out(self) -> bool:
        return self.keyword_only and self.written

    def __str__(self) -> str:
        text = str(self.type)
        if self.alias:
            text = text.replace("Tensor", f"Tensor({self.alias})")
        if self.name:
            text += f" {self.name}"
        return text if self.default is None else f"{text}={self.default}"


class Kind(TextEnum):
    FUNCTIONAL = "functional"
    INPLACE = "inplace"
    OUT = "out"
    MUTABLE = "mutable"


_AUGMENTED_ASSIGNMENT = re.compile("__i(add|sub|mul|div|mod|pow|lshift|rshift|and|xor|or)__")
_TENSOR_OPTIONS = [
    (Base.SCALAR_TYPE, "dtype"),
    (Base.LAYOUT, "layout"),
    (Base.DEVICE, "device"),
    (Base.BOOL, "pin_memory"),
]


@dataclass(frozen=True)
class Schema:
    name: str
    overload: str
    arguments: tuple[Value, ...]
    returns: tuple[Value, ...]

    @cached_property
    def full_name(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    @cached_property
    def out_arguments(self) -> tuple[Value, ...]:
        return tuple(argument for argument in self.arguments if argument.is_out)

    @cached_property
    def kind(self) -> Kind:
        name = self.name
        special = name.startswith("__") and name.endswith("__")
        if _AUGMENTED_ASSIGNMENT.fullmatch(name) if special else name.endswith("_"):
            return Kind.INPLACE
        if self.out_arguments:
            return Kind.OUT
        if any(argument.written and argument.name != "self" for argument in self.arguments):
            return Kind.MUTABLE
        return Kind.FUNCTIONAL

    @cached_property
    def tensor_options(self) -> tuple[Value, ...]:
        """The four keyword-only arguments that describe a new tensor, or nothing."""
        for start, argument in enumerate(self.arguments):
            if argument.keyword_only and argument.name == "dtype":
                group = self.arguments[start : start + len(_TENSOR_OPTIONS)]
                if [(required(item.type), item.name) for item in group] == _TENSOR_OPTIONS:
                    return group
        return ()

    def argument(self, name: str) -> Value | None:
        return next((argument for argument in self.arguments if argument.name == name), None)

    def aliased_by(self, result: Value) -> Value | None:
        """The argument that a written-to return hands back: an out argument, or `self`."""
        candidates = (*self.out_arguments, self.argument("self"))
        return next((item for item in candidates if item and item.alias == result.alias), None)

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        items = [str(argument) for argument in self.arguments]
        positional = sum(not argument.keyword_only for argument in self.arguments)
        if positional < len(items):
            items.insert(positional, "*")
        returns = ", ".join(map(str, self.returns))
        if len(self.returns) != 1:
            returns = f"({returns})"
        return f"{self.full_name}({', '.join(items)}) -> {returns}"


def python_value(default: Default, type_: Type) -> object:
    match default:
        case Constant(name):
            return {"True": True, "False": False, "None": None}[name]
        case String():
            return default.value
        case Items(items):
            return tuple(python_value(item, Base.INT) for item in items)
        case Number(text) if isinstance(type_, ListOf):
            return (int(text),) * (type_.size or 1)
        case Number(text):
            return float(text) if type_ is Base.FLOAT else int(text)


def default_of(argument: Value) -> object:
    return python_value(argument.default, required(argument.type)) if argument.default else None
