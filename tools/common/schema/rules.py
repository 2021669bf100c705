"""What a grammatical schema must also satisfy, whatever is generated from it."""

import math
from collections.abc import Iterator

from ..diagnostics import did_you_mean
from ..fields import Reader
from ..yaml_input import Snippet
from .model import (
    NONE,
    Base,
    Constant,
    Default,
    Items,
    Kind,
    ListOf,
    Number,
    OptionalOf,
    Schema,
    String,
    Type,
    is_tensor_list,
)
from .parser import SchemaError, parse_schema

_TRUTH_VALUES = ("True", "False")

# ATen's own names for the values that a schema can name.
SCALAR_TYPES = {
    "Bool": ("bool",),
    "Byte": ("byte", "uint8"),
    "Char": ("char", "int8"),
    "Short": ("short", "int16"),
    "Int": ("int", "int32"),
    "Long": ("long", "int64"),
    "Half": ("half", "float16"),
    "Float": ("float", "float32"),
    "Double": ("double", "float64"),
    "BFloat16": ("bfloat16",),
    "ComplexFloat": ("complex", "cfloat", "complex64"),
    "ComplexDouble": ("cdouble", "complex128"),
}
LAYOUTS = {"strided": "Strided", "sparse_coo": "Sparse", "sparse_csr": "SparseCsr"}
MEMORY_FORMATS = {
    "contiguous_format": "Contiguous",
    "preserve_format": "Preserve",
    "channels_last": "ChannelsLast",
    "channels_last_3d": "ChannelsLast3d",
}

CONSTANTS = {
    Base.BOOL: _TRUTH_VALUES,
    Base.SYM_BOOL: _TRUTH_VALUES,
    Base.SCALAR: _TRUTH_VALUES,
    Base.INT: ("Mean",),
    Base.SCALAR_TYPE: tuple(name for names in SCALAR_TYPES.values() for name in names),
    Base.LAYOUT: tuple(LAYOUTS),
    Base.MEMORY_FORMAT: tuple(MEMORY_FORMATS),
}
_INTEGERS = (Base.INT, Base.SYM_INT, Base.DEVICE_INDEX)
_REALS = (Base.FLOAT, Base.SCALAR)
_STRINGS = (Base.STR, Base.DEVICE)


def read_schema(reader: Reader, snippet: Snippet) -> Schema | None:
    """The schema that `snippet` holds, if it is valid."""
    try:
        schema = parse_schema(snippet.text)
    except SchemaError as error:
        errors = [error]
    else:
        if not (errors := list(violations(schema))):
            return schema
    for found in errors:
        reader.error(str(found), snippet.at(found.offset))
    return None


def violations(schema: Schema) -> Iterator[SchemaError]:
    yield from _names(schema)
    yield from _arguments(schema)
    # One wrong alias breaks several of these rules; the first says it best.
    if error := next(_aliasing(schema), None):
        yield error


def _names(schema: Schema) -> Iterator[SchemaError]:
    if schema.name.endswith("_out"):
        yield SchemaError(f"a name cannot end in '_out'; write '{schema.name[:-4]}.out'", 0)
    if "functional" in schema.overload and schema.kind is not Kind.FUNCTIONAL:
        yield SchemaError(
            f"the overload name says 'functional', but the operator is {schema.kind}; rename it", 0
        )
    seen = set()
    for argument in schema.arguments:
        if argument.name in seen:
            yield SchemaError(f"a second argument '{argument.name}'; rename one", argument.offset)
        seen.add(argument.name)


def _arguments(schema: Schema) -> Iterator[SchemaError]:
    for argument in schema.arguments:
        if argument.default and (reason := _misfit(argument.default, argument.type)):
            yield SchemaError(
                f"invalid default {argument.default} for '{argument.type} {argument.name}': "
                + reason,
                argument.default_offset,
            )
    if schema.tensor_options and schema.kind is not Kind.FUNCTIONAL:
        yield SchemaError(
            "only a functional operator can take dtype, layout, device and pin_memory together; "
            "remove them",
            schema.tensor_options[0].offset,
        )


def _aliasing(schema: Schema) -> Iterator[SchemaError]:
    outs, returns = schema.out_arguments, schema.returns
    returns_offset = returns[0].offset if returns else 0
    if outs and schema.arguments[-len(outs) :] != outs:
        yield SchemaError(f"out argument '{outs[0].name}' must come last; move it", outs[0].offset)
    self_ = schema.argument("self")
    for argument in schema.arguments:
        if self_ and argument.written and argument.offset < self_.offset:
            yield SchemaError(
                f"'{argument.name}' is written to, so it must come after 'self'", argument.offset
            )
    if schema.kind is Kind.INPLACE:
        yield from _inplace(schema, returns_offset)
    elif any(out.type is not Base.TENSOR for out in outs):
        if returns:
            yield SchemaError(
                "with a list or optional out argument nothing is returned; write '-> ()'",
                returns_offset,
            )
    elif outs:
        counted = [out.alias for out in outs if not out.name.startswith("_scratch_")]
        if [(item.type, item.alias) for item in returns] != [(Base.TENSOR, a) for a in counted]:
            expected = ", ".join(f"Tensor({alias})" for alias in counted)
            yield SchemaError(
                f"the returns must be the out arguments, in order; write '-> ({expected})'",
                returns_offset or outs[0].offset,
            )
    for item in returns:
        if item.written != returns[0].written:
            yield SchemaError("either every return is written to, or none is", item.offset)
        if item.written and not schema.aliased_by(item):
            yield SchemaError(
                f"the return '{item}' must have the alias of 'self' or of an out argument",
                item.offset,
            )


def _inplace(schema: Schema, returns_offset: int) -> Iterator[SchemaError]:
    self_ = schema.argument("self")
    if schema.out_arguments:
        yield SchemaError(
            "an inplace operator cannot have out arguments; remove them, or the name's '_'",
            schema.out_arguments[0].offset,
        )
    elif not self_ or not self_.written:
        yield SchemaError(
            f"the name '{schema.name}' means inplace, which needs 'Tensor(a!) self'",
            self_.offset if self_ else 0,
        )
    elif is_tensor_list(self_.type):
        if schema.returns:
            yield SchemaError("inplace on a list returns nothing; write '-> ()'", returns_offset)
    elif [item.alias for item in schema.returns] != [self_.alias]:
        yield SchemaError(
            f"an inplace operator returns 'self'; write '-> Tensor({self_.alias})'", returns_offset
        )


def _misfit(default: Default, type_: Type) -> str | None:
    """Why `default` is not a value of `type_`."""
    if isinstance(type_, OptionalOf):
        if isinstance(default, Constant) and default.name.lower() in ("none", "null", "nullopt"):
            return None if default == NONE else "did you mean 'None'?"
        return _misfit(default, type_.element)
    if default == NONE:
        return f"only an optional can be None; write '{type_}?'"
    if not isinstance(type_, ListOf):
        return _base_misfit(default, type_)
    if not isinstance(default, Items):
        if type_.size is None or not isinstance(type_.element, Base):
            return f"this list needs a list; write [{default}]"
        return _misfit(default, type_.element)
    if type_.element is Base.BOOL and type_.size and len(default.items) not in (0, type_.size):
        return f"expected {type_.size} values"
    return next(filter(None, (_misfit(item, type_.element) for item in default.items)), None)


def _base_misfit(default: Default, base: Base) -> str | None:
    constants = CONSTANTS.get(base, ())
    if isinstance(default, Constant) and default.name in constants:
        return None
    if isinstance(default, Number) and (base in _REALS or base in _INTEGERS):
        if not math.isfinite(float(default.text)):
            return "the number is too large"
        if not default.is_integer:
            return None if base in _REALS else "expected a whole number"
        digits = default.text.lstrip("+-")
        if digits != "0" and digits.startswith("0"):
            return "remove the leading zero"
        return None if -(2**63) <= int(default.text) < 2**63 else "it does not fit in 64 bits"
    if base in _STRINGS:
        return None if isinstance(default, String) else "expected a quoted string"
    if base in _REALS or base in _INTEGERS:
        return "expected a number"
    if constants:
        return f"not a {base}{did_you_mean(str(default), constants)}"
    return f"a {base} has no literal; write '{base}?' with the default None"
