"""Arithmetic on names, as users write it in YAML. It is parsed, and never executed as Python.

It has numbers, quoted words, lists, `x[index]`, `+ - * / // %`, comparisons, `in`, `and`, `or`,
`not`, `a if condition else b`, and the functions below.
"""

import ast
import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .diagnostics import Location, ToolError, did_you_mean
from .fields import Reader
from .yaml_input import Node

MAX_LENGTH = 1000

Names = Mapping[str, Any]
_Evaluate = Callable[[Names], Any]


def ceil_div(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "ceil_div": ceil_div,
    "round_up": round_up,
    "upper": str.upper,
    "title": str.title,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    # The signs refuse a word or a list, which Python would repeat or format.
    ast.Mult: lambda left, right: +left * +right,
    ast.Mod: lambda left, right: +left % right,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


@dataclass(frozen=True)
class Expression:
    """Calling it raises ToolError where it has no value, as on a division by zero."""

    text: str
    location: Location
    tree: ast.expr
    names: frozenset[str]
    _evaluate: _Evaluate

    def __call__(self, names: Names) -> Any:
        try:
            return self._evaluate(names)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            given = ", ".join(f"{n} = {names[n]}" for n in sorted(self.names) if n in names)
            message = f"'{self.text}' has no value where {given or 'it stands'}: {error}"
            raise ToolError(message, self.location) from None

    def number(self, names: Names) -> float:
        if isinstance(value := self(names), int | float):
            return value
        raise ToolError(f"'{self.text}' must be a number, and is {value!r}", self.location)


def parse_expression(text: str, location: Location) -> Expression:
    """Raises ToolError."""
    text = " ".join(text.split())
    if len(text) > MAX_LENGTH:
        raise ToolError(f"an expression may have {MAX_LENGTH:,} characters; name a part", location)
    names: set[str] = set()
    try:
        tree = ast.parse(text, mode="eval").body
        evaluate = _compile(tree, names)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise ToolError(f"cannot read '{text}': {cause}", location) from None
    return Expression(text, location, tree, frozenset(names), evaluate)


def read_expression(
    reader: Reader, node: Node | None, known: Collection[str] | None = None, text: str = ""
) -> Expression | None:
    """Reads a node, or `text` that stands in it. With `known`, any other name is an error."""
    text = text or reader.text(node, "an expression; quote one that begins with [")
    if not (node and text):
        return None
    try:
        expression = parse_expression(text, node.location)
    except ToolError as error:
        reader.error(error.diagnostics[0].message, node)
        return None
    if known is not None:
        check_names(reader, expression, known)
    return expression


def check_names(reader: Reader, expression: Expression, known: Collection[str]) -> None:
    for name in sorted(expression.names - set(known)):
        reader.error(f"unknown name '{name}'{did_you_mean(name, known)}", expression.location)


def _compile(node: ast.expr, names: set[str]) -> _Evaluate:
    def each(*nodes: ast.expr) -> list[_Evaluate]:
        return [_compile(item, names) for item in nodes]

    def applied(function: Callable[..., Any], *nodes: ast.expr) -> _Evaluate:
        parts = each(*nodes)
        return lambda scope: function(*[part(scope) for part in parts])

    match node:
        case ast.Constant(int() | float() | str() as value):
            return lambda _: value
        case ast.Name(name):
            names.add(name)
            return operator.itemgetter(name)
        case ast.Tuple(items) | ast.List(items):
            return applied(lambda *values: values, *items)
        case ast.Subscript(whole, index):
            return applied(operator.getitem, whole, index)
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return applied(_OPERATORS[type(sign)], operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return applied(_OPERATORS[type(sign)], left, right)
        case ast.Compare(left, signs, others) if all(type(s) in _OPERATORS for s in signs):
            links = zip(signs, [left, *others], others, strict=False)
            tests = [applied(_OPERATORS[type(sign)], *sides) for sign, *sides in links]
            return lambda scope: all(test(scope) for test in tests)
        case ast.BoolOp(sign, operands):
            join, parts = all if isinstance(sign, ast.And) else any, each(*operands)
            return lambda scope: join(part(scope) for part in parts)
        case ast.IfExp(condition, chosen, otherwise):
            test, yes, no = each(condition, chosen, otherwise)
            return lambda scope: yes(scope) if test(scope) else no(scope)
        case ast.Call(ast.Name(name), arguments, []):
            if name not in _FUNCTIONS:
                raise ValueError(f"there is no function '{name}'{did_you_mean(name, _FUNCTIONS)}")
            return applied(_FUNCTIONS[name], *arguments)
    raise ValueError(f"'{ast.unparse(node)}' is not arithmetic on names")
