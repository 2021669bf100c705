"""An operator with families in C++: the struct of one call, and the fields of its case."""

import ast
from collections.abc import Iterable, Mapping

from ..arithmetic import Expression
from ..cpp import string_literal
from ..schema.model import Base
from .model import Mark, Operand, Operator

CANNOT_BE_CPP = "so it may have no word, list or index, but for a list after 'in'"

_SCALARS = {Base.INT: "int64_t", Base.FLOAT: "double", Base.BOOL: "bool"}
_SIGNS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.USub: "-",
    ast.Not: "!",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.And: "&&",
    ast.Or: "||",
}
_CALLED: dict[object, str] = {
    ast.Div: "Ratio",
    ast.FloorDiv: "Floor",
    ast.Mod: "Remainder",
    "min": "Least",
    "max": "Most",
    "ceil_div": "Ceiling",
    "round_up": "RoundedUp",
}


def case_fields(operator: Operator) -> dict[str, str]:
    """Each field that tells calls apart, with its kind: size, dtype, flag, word or int."""
    kinds = {Base.BOOL: "flag", Base.STR: "word", Base.INT: "int"}
    scalars = {item.name: kinds[item.type] for item in operator.scalars if item.type in kinds}
    present = {item.name: "flag" for item in operator.inputs if item.is_optional}
    dtypes = dict.fromkeys(operator.open_dtypes, "dtype")
    return dict.fromkeys(operator.sizes, "size") | scalars | present | dtypes


def rank(operand: Operand) -> int:
    return operand.shapes.usual.stacked + len(operand.shapes.usual.extents)


def elements(item: Operand) -> str:
    """Near enough, and 0 only for a tensor that is empty or absent."""
    layout = item.shapes.usual
    names = ["stack"] * layout.stacked
    for extent in layout.extents:
        names += [] if extent.mark is Mark.PLUS else [extent.axis]
        names += [extent.number] if extent.mark is Mark.TIMES else []
    factors = (name if name.isdigit() else f"args.{name}" for name in names)
    return " * ".join([f"double(bool(args.{item.name}))", *factors])


def word_at(words: Iterable[str], index: str) -> str:
    return f"std::array{{{', '.join(map(string_literal, words))}}}[{index}]"


def struct_text(operator: Operator) -> str:
    """A template over the element type of each tensor. Those do not change its layout."""
    tensors = (*operator.inputs, *operator.results)
    lines = ["size_t _size;", f"int32_t _dtypes[{len(operator.open_dtypes)}];", "void* workspace;"]
    lines += [f"int64_t {size};" for size in operator.sizes]
    for item in tensors:
        constant = "const " * (item in operator.inputs and not item.value.written)
        lines.append(f"::kw::View<{constant}_{item.name}, {rank(item)}> {item.name};")
    for value in operator.scalars:
        if words := operator.choices.get(value.name):
            names = ", ".join(f"k{word.title().replace('_', '')}" for word in words)
            kind = value.name.title().replace("_", "") + "Word" * (value.name[0].isupper())
            lines += [f"enum class {kind} : int32_t {{ {names} }};", f"{kind} {value.name};"]
        elif isinstance(value.type, Base):
            lines.append(f"{_SCALARS[value.type]} {value.name};")
    parameters = ", ".join(f"class _{item.name} = char" for item in tensors)
    body = "".join(f"\n  {line}" for line in lines)
    return f"template <{parameters}>\nstruct {operator.name}_args {{{body}\n}};"


def in_cpp(expression: Expression, names: Mapping[str, str]) -> str | None:
    """With each name replaced by its text. None if C++ could not compute it."""
    try:
        return _cpp(expression.tree, names)
    except KeyError:
        return None


def _cpp(node: ast.expr, names: Mapping[str, str]) -> str:
    def each(*nodes: ast.expr) -> list[str]:
        return [_cpp(item, names) for item in nodes]

    def called(key: object, *nodes: ast.expr) -> str:
        return f"::kw::formula::{_CALLED[key]}({', '.join(each(*nodes))})"

    def link(left: ast.expr, sign: ast.cmpop, right: ast.expr) -> str:
        if isinstance(sign, ast.In | ast.NotIn) and isinstance(right, ast.Tuple | ast.List):
            equal = [link(left, ast.Eq(), item) for item in right.elts]
            return "!" * isinstance(sign, ast.NotIn) + f"({' || '.join(equal) or 'false'})"
        return f" {_SIGNS[type(sign)]} ".join(each(left, right))

    match node:
        case ast.Constant(float() as value) if abs(value) < 1e300:
            return repr(value)
        case ast.Constant(int() as value) if value < 2**63:
            return f"int64_t{{{int(value)}}}"
        case ast.Name(name):
            return names[name]
        case ast.UnaryOp(sign, operand):
            return f"({_SIGNS[type(sign)]}{_cpp(operand, names)})"
        case ast.BinOp(left, sign, right) if type(sign) in _CALLED:
            return called(type(sign), left, right)
        case ast.BinOp(left, sign, right):
            return f"({f' {_SIGNS[type(sign)]} '.join(each(left, right))})"
        case ast.BoolOp(sign, operands):
            return f"({f' {_SIGNS[type(sign)]} '.join(each(*operands))})"
        case ast.Compare(left, signs, others):
            return f"({' && '.join(map(link, [left, *others], signs, others))})"
        case ast.IfExp(condition, chosen, otherwise):
            return "({} ? {} : {})".format(*each(condition, chosen, otherwise))
        case ast.Call(ast.Name(name), [_, _] as arguments):
            return called(name, *arguments)
        case ast.Call(ast.Name("min" | "max" as name), [_, _, *_] as arguments):
            return called(name, *arguments)
    raise KeyError(node)
