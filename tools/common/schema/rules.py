"""What a grammatical schema must also satisfy, whatever is generated from it."""

import itertools
import math
from collections.abc import Iterable, Iterator

from ..diagnostics import did_you_mean
from ..fields import Reader
from ..yaml_input import Snippet
from . import model
from .model import NONE, Base, Constant, Default, Kind, ListOf, OptionalOf, Schema, Type
from .parser import SchemaError, parse_schema

# How many characters into a schema's text, and what is wrong there.
Fault = tuple[int, str]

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
        reader.error(str(error), snippet.at(error.offset))
        return None
    # One wrong alias breaks several of these rules; the first says it best.
    faults = [*_names(schema), *_arguments(schema), *itertools.islice(_aliasing(schema), 1)]
    return schema if passes(reader, snippet, faults) else None


def passes(reader: Reader, snippet: Snippet, faults: Iterable[Fault]) -> bool:
    for offset, message in (found := list(faults)):
        reader.error(message, snippet.at(offset))
    return not found


def _names(schema: Schema) -> Iterator[Fault]:
    if schema.name.endswith("_out"):
        yield 0, f"a name cannot end in '_out'; write '{schema.name[:-4]}.out'"
    if "functional" in schema.overload and schema.kind is not Kind.FUNCTIONAL:
        yield 0, f"the overload says 'functional', but the operator is {schema.kind}; rename it"
    seen = set()
    for argument in schema.arguments:
        if argument.name in seen:
            yield argument.offset, f"a second argument '{argument.name}'; rename one"
        seen.add(argument.name)


def _arguments(schema: Schema) -> Iterator[Fault]:
    for argument in schema.arguments:
        if argument.default and (reason := _misfit(argument.default, argument.type)):
            what = f"{argument.default} for '{argument.type} {argument.name}'"
            yield argument.default_offset, f"invalid default {what}: {reason}"
    if schema.tensor_options and schema.kind is not Kind.FUNCTIONAL:
        rule = "only a functional operator can take dtype, layout, device and pin_memory together"
        yield schema.tensor_options[0].offset, f"{rule}; remove them"


def _aliasing(schema: Schema) -> Iterator[Fault]:
    outs, returns = schema.out_arguments, schema.returns
    returns_offset = returns[0].offset if returns else 0
    if outs and schema.arguments[-len(outs) :] != outs:
        yield outs[0].offset, f"out argument '{outs[0].name}' must come last; move it"
    self_ = schema.argument("self")
    for argument in schema.arguments:
        if self_ and argument.written and argument.offset < self_.offset:
            yield argument.offset, f"'{argument.name}' is written to, so it must come after 'self'"
    if schema.kind is Kind.INPLACE:
        yield from _inplace(schema, returns_offset)
    elif any(out.type is not Base.TENSOR for out in outs):
        if returns:
            rule = "with a list or optional out argument nothing is returned"
            yield returns_offset, f"{rule}; write '-> ()'"
    elif outs:
        counted = [out.alias for out in outs if not out.name.startswith("_scratch_")]
        if [(item.type, item.alias) for item in returns] != [(Base.TENSOR, a) for a in counted]:
            expected = ", ".join(f"Tensor({alias})" for alias in counted)
            rule = "the returns must be the out arguments, in order"
            yield returns_offset or outs[0].offset, f"{rule}; write '-> ({expected})'"
    for item in returns:
        if item.written != returns[0].written:
            yield item.offset, "either every return is written to, or none is"
        if item.written and not schema.aliased_by(item):
            rule = "must have the alias of 'self' or of an out argument"
            yield item.offset, f"the return '{item}' {rule}"


def _inplace(schema: Schema, returns_offset: int) -> Iterator[Fault]:
    self_ = schema.argument("self")
    if schema.out_arguments:
        rule = "an inplace operator cannot have out arguments"
        yield schema.out_arguments[0].offset, f"{rule}; remove them, or the name's '_'"
    elif not self_ or not self_.written:
        rule = f"the name '{schema.name}' means inplace, which needs 'Tensor(a!) self'"
        yield self_.offset if self_ else 0, rule
    elif model.is_tensor_list(self_.type):
        if schema.returns:
            yield returns_offset, "inplace on a list returns nothing; write '-> ()'"
    elif [item.alias for item in schema.returns] != [self_.alias]:
        expected = f"-> Tensor({self_.alias})"
        yield returns_offset, f"an inplace operator returns 'self'; write '{expected}'"


def _misfit(default: Default, type_: Type) -> str | None:
    """Why `default` is not a value of `type_`."""
    if isinstance(type_, OptionalOf):
        if isinstance(default, Constant) and default.text.lower() in ("none", "null", "nullopt"):
            return None if default == NONE else "did you mean 'None'?"
        return _misfit(default, type_.element)
    if default == NONE:
        return f"only an optional can be None; write '{type_}?'"
    if not isinstance(type_, ListOf):
        return _base_misfit(default, type_)
    if not isinstance(default, model.Items):
        if type_.size is None or not isinstance(type_.element, Base):
            return f"this list needs a list; write [{default}]"
        return _misfit(default, type_.element)
    if type_.element is Base.BOOL and type_.size and len(default.items) not in (0, type_.size):
        return f"expected {type_.size} values"
    return next(filter(None, (_misfit(item, type_.element) for item in default.items)), None)


def _base_misfit(default: Default, base: Base) -> str | None:
    constants = CONSTANTS.get(base, ())
    if isinstance(default, Constant) and default.text in constants:
        return None
    if isinstance(default, model.Number) and (base in _REALS or base in _INTEGERS):
        if not math.isfinite(float(default.text)):
            return "the number is too large"
        if not default.is_integer:
            return None if base in _REALS else "expected a whole number"
        digits = default.text.lstrip("+-")
        if digits != "0" and digits.startswith("0"):
            return "remove the leading zero"
        return None if -(2**63) <= int(default.text) < 2**63 else "it does not fit in 64 bits"
    if base in _STRINGS:
        return None if isinstance(default, model.String) else "expected a quoted string"
    if base in _REALS or base in _INTEGERS:
        return "expected a number"
    if constants:
        return f"not a {base}{did_you_mean(str(default), constants)}"
    return f"a {base} has no literal; write '{base}?' with the default None"
