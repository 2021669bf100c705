"""The part of the schema language that C++, Python and PyTorch can all express."""

import keyword
from collections.abc import Iterator

from .. import cpp
from ..schema.model import Base, Constant, Items, ListOf, OptionalOf, Schema, Value, required
from ..schema.rules import Fault

_BASES = (Base.TENSOR, Base.INT, Base.FLOAT, Base.BOOL, Base.STR)
_MAX_LIST_SIZE = 64
# PyTorch's autograd and compiler pass an operator's keywords beside parameters of these names.
_PYTORCH_KEYWORDS = ("cls", "fx_node", "kernel", "keyset", "self")


def name_fault(name: str) -> str | None:
    if name in cpp.RESERVED or keyword.iskeyword(name):
        return f"'{name}' is reserved in C++ or Python; rename it"
    if name.startswith("_"):
        return f"'{name}' begins with '_', as only generated names may; rename it"
    return None


def obstacles(schema: Schema) -> Iterator[Fault]:
    if schema.overload:
        yield 0, "a Python function has no overloads; give this its own name"
    # The kernels live in a namespace of this name.
    if schema.name == "kernels":
        yield 0, "'kernels' is reserved; rename it"
    if fault := name_fault(schema.name):
        yield 0, fault
    if not schema.arguments or schema.arguments[0].type is not Base.TENSOR:
        yield 0, "the first argument must be a Tensor, whose device picks the kernel"
    if not schema.returns and not any(argument.written for argument in schema.arguments):
        yield 0, "an operator must return a Tensor, or write one: Tensor(a!) x"
    defaulted = False
    for argument in schema.arguments:
        if fault := _argument_fault(argument, defaulted):
            yield argument.offset, fault
        defaulted = defaulted or argument.default is not None
    names = {argument.name for argument in schema.arguments}
    for result in schema.returns:
        if result.type is not Base.TENSOR or result.alias or not result.name:
            yield result.offset, "a result is a new, named tensor; write 'Tensor out'"
        elif result.name in names:
            yield result.offset, f"a second value is named '{result.name}'; rename one"
        elif fault := name_fault(result.name):
            yield result.offset, fault
        names.add(result.name)


def _argument_fault(argument: Value, after_default: bool) -> str | None:
    type_, default = required(argument.type), argument.default
    items = default.items if isinstance(default, Items) else (default,)
    if isinstance(type_, ListOf) and type_.element is Base.INT:
        if type_.size is not None and not 1 <= type_.size <= _MAX_LIST_SIZE:
            return f"a list's size must be from 1 to {_MAX_LIST_SIZE}; or write 'int[]'"
        if isinstance(default, Items) and type_.size not in (None, len(items)):
            return f"the default of '{argument.name}' must have {type_.size} values"
    elif type_ == ListOf(OptionalOf(Base.INT), None):
        if default not in (None, Constant("None")):
            return f"the default of '{argument.name}' can only be None"
    elif type_ not in _BASES:
        return f"'{argument.type}' is not supported; use Tensor, int, int[], float, bool or str"
    if Constant("Mean") in items:
        return "'Mean' exists only in ATen; write a number"
    if argument.alias and (not argument.written or argument.alias.after):
        return f"'{argument.name}' cannot be aliased; to write it in place, say Tensor(a!)"
    if argument.keyword_only and argument.name in _PYTORCH_KEYWORDS:
        return f"PyTorch cannot pass on a keyword named '{argument.name}'; rename it"
    if after_default and default is None and not argument.keyword_only:
        return f"'{argument.name}' follows an argument with a default; give it one, or move it"
    return name_fault(argument.name)
