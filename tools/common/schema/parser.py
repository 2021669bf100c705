"""Text to `Schema`, with any spacing."""

import re
import sys
from collections.abc import Callable
from typing import NoReturn, TypeVar

from ..diagnostics import did_you_mean, odd_space_hint
from . import model
from .model import Alias, Base, Default, ListOf, OptionalOf, Schema, Type, Value

MAX_LENGTH = 20_000
MAX_NESTING = 16
MAX_LIST_SIZE = 9999

_TOKEN = re.compile(
    r"""(?P<name>[A-Za-z_][A-Za-z0-9_]*)
      | (?P<number>[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<mark>->|::|\S)
      | (?P<end>\Z)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(r"\\([01][0-7]{2}|[0-7]{1,2}|.)", re.DOTALL)
_ESCAPED = dict(zip("abfnrtv\\'\"", "\a\b\f\n\r\t\v\\'\"", strict=True))
_BASES = {base.value: base for base in Base}
_FOREIGN_TYPES = {
    "double": "float",
    "int64_t": "int",
    "long": "int",
    "string": "str",
    "dtype": "ScalarType",
}

Item = TypeVar("Item")


class SchemaError(Exception):
    """What is wrong with a schema, and how many characters into its text."""

    def __init__(self, message: str, offset: int):
        super().__init__(message)
        self.offset = offset


def parse_schema(text: str) -> Schema:
    """Checks the grammar only; rules.py checks the meaning."""
    if len(text) > MAX_LENGTH:
        raise SchemaError(f"longer than the limit of {MAX_LENGTH:,} characters", 0)
    return _Parser(text).schema()


def loose_name(text: str) -> str:
    """The `name.overload` of a schema, even one that does not parse."""
    return "".join(text.partition("(")[0].split()).rpartition("::")[2]


class _Parser:
    def __init__(self, text: str):
        self._tokens = _TOKEN.finditer(text)
        self._token = next(self._tokens)
        self._keyword_only = False

    def schema(self) -> Schema:
        name = self._name("the operator's name")
        if self._accept("::"):
            name = self._name("the operator's name")
        overload = self._name("an overload name") if self._accept(".") else ""
        self._expect("(", "'(' and the arguments")
        arguments = self._list(self._argument, ")")
        self._expect("->", "'->' and the returns, as in '-> Tensor' or '-> ()'")
        returns = self._list(self._return, ")") if self._accept("(") else (self._return(),)
        if self._token.lastgroup != "end":
            self._unexpected("the end of the schema (several returns go in parentheses)")
        return Schema(name, overload, arguments, returns)

    def _argument(self) -> Value:
        while self._token[0] == "*":
            if self._keyword_only:
                self._fail("a second '*'; keep one")
            self._advance()
            self._keyword_only = True
            self._expect(",", "',' and a keyword-only argument after '*'")
        offset = self._token.start()
        type_, alias = self._type()
        name = self._name("the argument's name")
        has_default = self._accept("=")
        default_offset = self._token.start()
        default = self._default(0) if has_default else None
        return Value(type_, name, alias, default, self._keyword_only, offset, default_offset)

    def _return(self) -> Value:
        offset = self._token.start()
        type_, alias = self._type()
        name = self._advance() if self._token.lastgroup == "name" else ""
        return Value(type_, name, alias, offset=offset)

    def _type(self) -> tuple[Type, Alias | None]:
        word, offset = self._token[0], self._token.start()
        if word not in _BASES:
            if self._token.lastgroup != "name":
                self._unexpected("a type")
            hint = did_you_mean(_FOREIGN_TYPES.get(word, word), _BASES)
            self._fail(f"unknown type '{word}'{hint or '; expected one such as Tensor or int'}")
        type_: Type = _BASES[self._advance()]
        alias = self._alias() if self._accept("(") else None
        depth = 0
        while self._token[0] in ("?", "["):
            if (depth := depth + 1) > MAX_NESTING:
                self._fail(f"nested deeper than the limit of {MAX_NESTING} levels")
            if self._token[0] == "?" and isinstance(type_, OptionalOf):
                self._fail("the type is already optional; remove this '?'")
            type_ = OptionalOf(type_) if self._advance() == "?" else ListOf(type_, self._size())
        if alias and model.required(type_) is not Base.TENSOR and not model.is_tensor_list(type_):
            raise SchemaError("only Tensor, Tensor? and Tensor[] can have an alias", offset)
        return type_, alias

    def _size(self) -> int | None:
        size = None
        if self._token.lastgroup == "number":
            digits = self._token[0]
            if not digits.isdigit() or len(digits) > len(str(MAX_LIST_SIZE)):
                self._unexpected(f"a list size from 0 to {MAX_LIST_SIZE}")
            size = int(self._advance())
        self._expect("]", "']'")
        return size

    def _alias(self) -> Alias:
        sets = self._alias_sets()
        if self._token[0] == "!" and len(sets) > 1:
            self._fail("a written-to tensor has one alias set, as in 'Tensor(a!)'")
        written = self._accept("!")
        after: tuple[str, ...] = ()
        if self._accept("->"):
            after = ("*",) if self._accept("*") else self._alias_sets()
        self._expect(")", "')' after the alias")
        return Alias(sets, written, after)

    def _alias_sets(self) -> tuple[str, ...]:
        sets = [self._name("an alias set, as in 'Tensor(a)'")]
        while self._accept("|"):
            sets.append(self._name("an alias set"))
        return tuple(sets)

    def _default(self, depth: int) -> Default:
        match self._token.lastgroup:
            case "name":
                return model.Constant(self._advance())
            case "number":
                return model.Number(self._advance())
            case "string":
                value = _ESCAPE.sub(self._unescape, self._token[0][1:-1])
                return model.String(self._advance(), value)
        if self._token[0] in ("'", '"'):
            self._fail("this string has no closing quote")
        if depth >= MAX_NESTING:
            self._fail(f"nested deeper than the limit of {MAX_NESTING} levels")
        self._expect("[", "a default: a number, a name, a quoted string or a [list]")
        return model.Items(self._list(lambda: self._default(depth + 1), "]"))

    def _unescape(self, escape: re.Match[str]) -> str:
        if escape[1][0] in "01234567":
            return chr(int(escape[1], 8))
        if escape[1] not in _ESCAPED:
            offset = self._token.start() + 1 + escape.start()
            raise SchemaError(f"unknown escape '{escape[0]}'; write a backslash twice", offset)
        return _ESCAPED[escape[1]]

    def _list(self, item: Callable[[], Item], closing: str) -> tuple[Item, ...]:
        if self._accept(closing):
            return ()
        items = [item()]
        while self._accept(","):
            items.append(item())
        self._expect(closing, f"',' or '{closing}'")
        return tuple(items)

    def _name(self, what: str) -> str:
        if self._token.lastgroup != "name":
            self._unexpected(what)
        return sys.intern(self._advance())

    def _advance(self) -> str:
        text = self._token[0]
        self._token = next(self._tokens)
        return text

    def _accept(self, mark: str) -> bool:
        if self._token[0] != mark:
            return False
        self._token = next(self._tokens)
        return True

    def _expect(self, mark: str, what: str) -> None:
        if not self._accept(mark):
            self._unexpected(what)

    def _unexpected(self, what: str) -> NoReturn:
        found = f"'{self._token[0][:40]}'" if self._token[0] else "the end of the schema"
        self._fail(f"expected {what}, found {found}{odd_space_hint(self._token[0])}")

    def _fail(self, message: str) -> NoReturn:
        raise SchemaError(message, self._token.start())
