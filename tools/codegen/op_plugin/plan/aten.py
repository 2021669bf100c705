"""How a schema is spelled in C++ over ATen."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

from ....common import cpp
from ....common.schema import model
from ....common.schema.model import NONE, Base, Kind, ListOf, OptionalOf, Schema, Type, Value
from ....common.schema.rules import LAYOUTS, MEMORY_FORMATS, SCALAR_TYPES, Fault

TENSOR_LIST_REF = "const at::ITensorListRef &"

_BASES = {base: f"at::{base}" for base in Base} | {
    Base.INT: "int64_t",
    Base.SYM_INT: "c10::SymInt",
    Base.SYM_BOOL: "c10::SymBool",
    Base.FLOAT: "double",
    Base.BOOL: "bool",
    Base.STR: "c10::string_view",
}
_NUMBERS = (Base.INT, Base.SYM_INT, Base.FLOAT)
_NAMED_LISTS = {
    "at::Tensor": "at::TensorList",
    "c10::optional<at::Tensor>": "c10::List<c10::optional<at::Tensor>>",
    "int64_t": "at::IntArrayRef",
    "c10::SymInt": "c10::SymIntArrayRef",
    "at::Dimname": "at::DimnameList",
}
_NAMED_OPTIONALS = {
    "at::IntArrayRef": "at::OptionalIntArrayRef",
    "c10::SymIntArrayRef": "at::OptionalSymIntArrayRef",
}
_CONSTANTS = {
    "None": "c10::nullopt",
    "True": "true",
    "False": "false",
    "Mean": "at::Reduction::Mean",
    **{name: f"at::MemoryFormat::{value}" for name, value in MEMORY_FORMATS.items()},
    **{name: f"at::k{value}" for name, value in LAYOUTS.items()},
    **{name: f"at::k{value}" for value, names in SCALAR_TYPES.items() for name in names},
}


class Dialect(NamedTuple):
    """What changes an operator's C++ types, beyond its schema."""

    symint: bool = False
    tensor_list_ref: bool = False
    const_mutable_tensors: bool = False
    before_torch_2: bool = False


@dataclass(frozen=True, slots=True)
class Parameter:
    type: str
    name: str
    default: str | None


@dataclass(frozen=True)
class Signature:
    name: str
    returns: str
    parameters: tuple[Parameter, ...]

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @cached_property
    def types(self) -> tuple[str, ...]:
        return tuple(parameter.type for parameter in self.parameters)

    def declaration(self) -> str:
        parameters = ", ".join(
            f"{p.type} {p.name}" if p.default is None else f"{p.type} {p.name} = {p.default}"
            for p in self.parameters
        )
        return f"{self.returns} {self.name}({parameters})"

    def definition(self, name: str) -> str:
        return f"{self.returns} {name}({', '.join(f'{p.type} {p.name}' for p in self.parameters)})"


def function_name(schema: Schema, dialect: Dialect) -> str:
    return schema.name + "_out" * (schema.kind is Kind.OUT) + "_symint" * dialect.symint


def obstacles(schema: Schema, dialect: Dialect) -> Iterator[Fault]:
    """What keeps a valid schema from being spelled."""
    if function_name(schema, dialect) in cpp.RESERVED:
        yield 0, f"'{schema.name}' is reserved in C++; rename the operator"
    for argument in schema.arguments:
        if argument.name in cpp.RESERVED:
            yield argument.offset, f"'{argument.name}' is reserved in C++; rename the argument"
        if any(part.element is Base.BOOL and part.size is None for part in _lists(argument.type)):
            yield argument.offset, "a list of bool needs a size, as in 'bool[3]'"
    for item in schema.returns:
        if any(part.size is not None for part in _lists(item.type)):
            yield item.offset, "a returned list cannot have a size; remove it"
        if item.written and item.type is not Base.TENSOR:
            yield item.offset, "only a plain Tensor can be returned as written to; write '-> ()'"


def signature(schema: Schema, dialect: Dialect) -> Signature:
    parameters = []
    options = {argument.name for argument in schema.tensor_options}
    # C++ allows defaults on trailing parameters only.
    trailing = schema.kind is not Kind.OUT
    for argument in reversed(schema.arguments):
        default = None
        if argument.name in options:
            type_ = _view(OptionalOf(model.required(argument.type)), dialect)
            default = "{}" if trailing else None
        else:
            type_ = _parameter_type(argument, dialect)
            # No temporary binds to a mutable reference.
            is_mutable = type_.endswith("&") and not type_.startswith("const ")
            if trailing and argument.default and not is_mutable:
                default = _default(argument.default, argument.type, dialect)
        trailing = default is not None
        parameters.append(Parameter(type_, argument.name, default))
    returns = [_return_type(item, dialect) for item in schema.returns] or ["void"]
    return Signature(
        function_name(schema, dialect),
        returns[0] if len(returns) == 1 else f"::std::tuple<{','.join(returns)}>",
        tuple(reversed(parameters)),
    )


def boxed_signature(schema: Schema, dialect: Dialect) -> Signature:
    """The types in which PyTorch's dispatcher can pass the arguments of a registered kernel."""
    plain = signature(schema, dialect)
    parameters = []
    for argument, parameter in zip(schema.arguments, plain.parameters, strict=True):
        # It has no optional to refer to, and it compares the types with the schema's.
        by_value = argument.written and isinstance(argument.type, OptionalOf)
        exact = by_value or argument in schema.tensor_options
        type_ = _view(argument.type, dialect) if exact else parameter.type
        parameters.append(Parameter(type_, parameter.name, None))
    return replace(plain, parameters=tuple(parameters))


def _lists(type_: Type) -> Iterator[ListOf]:
    while not isinstance(type_, Base):
        if isinstance(type_, ListOf):
            yield type_
        type_ = type_.element


def _parameter_type(argument: Value, dialect: Dialect) -> str:
    if dialect.tensor_list_ref and model.is_tensor_list(argument.type):
        return TENSOR_LIST_REF
    view = _view(argument.type, dialect)
    if model.required(argument.type) in (Base.TENSOR, Base.SCALAR) or view.startswith("c10::List<"):
        mutable = argument.written and not dialect.const_mutable_tensors
        return sys.intern(f"{view} &" if mutable else f"const {view} &")
    return view


@cache
def _view(type_: Type, dialect: Dialect) -> str:
    """The type in which a value is passed: lists are borrowed."""
    if isinstance(type_, Base):
        return _BASES[Base.INT if type_ is Base.SYM_INT and not dialect.symint else type_]
    element = _view(type_.element, dialect)
    if isinstance(type_, OptionalOf):
        is_too_old = dialect.before_torch_2 and element == "at::IntArrayRef"
        if element in _NAMED_OPTIONALS and not is_too_old:
            return _NAMED_OPTIONALS[element]
        return f"c10::optional<{element}>"
    if type_.element is Base.BOOL:
        return f"::std::array<bool,{type_.size}>"
    return _NAMED_LISTS.get(element) or f"at::ArrayRef<{element}>"


def _return_type(item: Value, dialect: Dialect) -> str:
    if item.written:
        return "const at::Tensor &" if dialect.const_mutable_tensors else "at::Tensor &"
    return _owner(item.type)


def _owner(type_: Type) -> str:
    """The type in which a value is returned: lists own their items."""
    if isinstance(type_, Base):
        return _BASES[type_]
    container = "c10::optional" if isinstance(type_, OptionalOf) else "::std::vector"
    return f"{container}<{_owner(type_.element)}>"


def _default(default: model.Default, type_: Type, dialect: Dialect) -> str:
    if default == NONE and model.required(type_) is Base.TENSOR:
        return "{}"
    inner = model.required(type_)
    if default == NONE or not isinstance(inner, ListOf):
        return _literal(default, model.base_of(type_))
    if isinstance(default, model.Items):
        text = f"{{{','.join(_default(item, inner.element, dialect) for item in default.items)}}}"
    elif isinstance(default, model.Number) and inner.element in _NUMBERS:
        text = _literal(default, model.base_of(type_))
        if inner.element is Base.SYM_INT and dialect.symint:
            text = f"c10::SymInt({text})"
    else:
        text = f"{{{','.join([_literal(default, model.base_of(type_))] * (inner.size or 0))}}}"
    # Braces do not reach through a plain optional to the list inside it.
    if text != "{}" and _view(type_, dialect).startswith("c10::optional<"):
        return f"{_view(inner, dialect)}({text})"
    return text


def _literal(default: model.Default, base: Base) -> str:
    assert not isinstance(default, model.Items), "the schema's rules allow a list only for a list"
    if isinstance(default, model.Constant):
        return _CONSTANTS[default.text]
    if isinstance(default, model.String):
        text = cpp.string_literal(default.value)
        return f"at::Device({text})" if base is Base.DEVICE else text
    # C++ has no literal for the lowest integer: its digits overflow before the sign.
    return "INT64_MIN" if default.text == str(-(2**63)) else default.text
