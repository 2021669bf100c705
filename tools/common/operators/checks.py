"""Reads the keys for an entry's test and benchmark: `reference`, `peers`, `cases` and so on."""

import itertools
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from .. import yaml_input
from ..arithmetic import check_names, read_expression
from ..fields import Fields
from ..schema.model import Base
from ..yaml_input import Node
from .families import numbers_of
from .gradients import read_function
from .model import DTYPES, Checks, Function, Operator, Scalar

MAX_CASES = 1000
KEYS = ("reference", "peers", "cases", "tolerance", "operations")


def read_checks(entry: Fields, operator: Operator) -> Checks:
    for item in operator.inputs:
        for bound in item.values if isinstance(item.values, tuple) else ():
            check_names(entry, bound, numbers_of(operator))
    peers = (_peer(entry, node) for node in (entry.items("peers") if "peers" in entry else ()))
    cases: list[Mapping[str, Scalar]] = []
    for node in entry.items("cases") if "cases" in entry else ():
        listed = _cases(Fields(node, entry.diagnostics), operator)
        cases += itertools.islice(listed, MAX_CASES + 1)
        if len(cases) > MAX_CASES:
            entry.error(f"there are more cases than the limit of {MAX_CASES:,}", node)
            break
    tolerance = _real(entry, entry.get("tolerance")) if "tolerance" in entry else None
    if tolerance is not None and tolerance < 0:
        entry.error("a tolerance is not negative", entry.get("tolerance"))
    return Checks(
        reference=read_function(entry, entry.get("reference")),
        peers=tuple(filter(None, peers)),
        cases=tuple(cases),
        tolerance=tolerance,
        operations=read_expression(entry, entry.get("operations"), numbers_of(operator)),
    )


def _peer(entry: Fields, node: Node) -> Function | None:
    if not isinstance(node, yaml_input.Mapping):
        return read_function(entry, node)
    node.reject_unknown_keys(("compile",), entry.diagnostics)
    found = read_function(entry, entry.required(node, "compile", "module.function"))
    return found and replace(found, compiled=True)


def _cases(fields: Fields, operator: Operator) -> Iterator[dict[str, Scalar]]:
    """Every combination of an entry's lists."""
    scalars = {item.name: item for item in operator.scalars}
    optional = [item.name for item in operator.inputs if item.is_optional]
    fields.allow_only(*operator.sizes, *scalars, *optional, *operator.open_dtypes)
    arguments = {item.name: item for item in operator.schema.arguments}
    for name in (*operator.sizes, *scalars):
        if name not in arguments or arguments[name].default is None:
            fields.node(name)

    def value(name: str, node: Node) -> Scalar:
        if name in operator.sizes:
            return fields.integer(node, 0)
        if name in optional or (name in scalars and scalars[name].type is Base.BOOL):
            return fields.flag(node)
        if name in operator.choices:
            return fields.word(node, "word", operator.choices[name])
        if name in operator.open_dtypes:
            tensor = operator.open_dtypes[name].name
            taken = {chosen[tensor] for chosen in operator.dtype_choices()}
            return fields.word(node, "dtype", [each for each in DTYPES if each in taken])
        if name not in scalars or scalars[name].type is Base.STR:
            return fields.text(node, "a value")
        number = _real(fields, node)
        return int(number) if scalars[name].type is Base.INT and number.is_integer() else number

    lists = {name: [value(name, node) for node in fields.items(name)] for name in fields.names()}
    for values in () if fields.failed else itertools.product(*lists.values()):
        yield dict(zip(lists, values, strict=True))


def _real(fields: Fields, node: Node | None) -> float:
    """From the text, since to YAML 1e-6 is a word."""
    with suppress(ValueError):
        if isinstance(node, yaml_input.Scalar) and math.isfinite(number := float(node.text)):
            return number
    fields.error("expected a number", node)
    return 0.0
