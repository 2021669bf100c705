"""Reads a family, with the traits that it uses."""

import graphlib
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from ...common import yaml_input
from ...common.arithmetic import Expression, parse_expression, read_expression
from ...common.diagnostics import Diagnostics, ToolError, did_you_mean
from ...common.fields import IDENTIFIER, Fields
from ...common.yaml_input import Node
from ..backends import BACKENDS
from ..model import Estimate, Family, Problem, Rule, budget
from .axes import read_axis
from .instance import Declaration, Instance, Scope, Text

# Traits add to these key by key, and replace the others whole.
_MERGED = ("axes", "values", "rules", "estimate", "generate")
_KEYS = (
    *_MERGED,
    *("uses", "arch", "operation", "options", "naming", "nesting", "input_dtype", "ranked"),
    "also_serves",
)


def read_family(
    name: str,
    node: Node,
    traits: Mapping[str, Node],
    operations: Collection[str],
    diagnostics: Diagnostics,
) -> Family[Instance] | None:
    fields = _with_traits(Fields(node, diagnostics), traits, ())
    if not IDENTIFIER.fullmatch(name):
        fields.error(f"a family's name has letters, digits and _, not '{name}'")
    arch = fields.word(fields.node("arch"), "architecture", BACKENDS)
    operation = fields.word(fields.node("operation"), "operation", operations)
    others = fields.words("also_serves", "operation", operations) if "also_serves" in fields else ()
    if fields.failed:
        return None
    backend = BACKENDS[arch]
    if backend.generate_keys is None:
        fields.error(f"{arch} has CATLASS's families, and takes no others")
        return None
    sections = {key: _section(fields, key) for key in _MERGED}
    axes = {
        axis: read_axis(axis, sections["axes"].section(axis), backend.constants)
        for axis in _ordered(fields, "naming", sections["axes"].names())
    }
    values = _formulas(sections["values"], {*backend.constants, *axes})
    known = {*backend.constants, *axes, *values}
    for needed in backend.needed_values:
        if needed not in known:
            fields.error(f"a family for {arch} needs an axis or a value named '{needed}'")
    listed, fixed = sections["rules"], Scope(backend.constants, {} if fields.failed else values)
    rules = tuple(_rule(key, listed.section(key), known, fixed) for key in listed.names())
    declaration = Declaration(
        name=name,
        axes=axes,
        nesting=tuple(_ordered(fields, "nesting", list(axes))),
        constants=backend.constants,
        values=values,
        options=_options(fields),
        texts=_texts(sections["generate"], backend.generate_keys, known),
        rules=rules,
    )
    costs = _costs(sections["estimate"], known)
    dtype = read_expression(fields, fields.get("input_dtype"), known)
    ranked = fields.flag(fields.get("ranked"))
    if fields.failed:
        return None

    def estimate(kernel: Instance, problem: Problem) -> Estimate | None:
        scope = Scope({**kernel.scope, **problem._asdict()}, values | costs)
        takes = "takes" not in costs or scope["takes"]
        return Estimate(*(scope[key] for key in Estimate._fields)) if takes else None

    return declaration.family(
        arch=arch,
        operation=operation,
        also_serves=tuple(others),
        task=lambda _: f"{backend.hardware or arch} {operation}",
        estimate=estimate if costs else None,
        plain_matmul=ranked,
        input_dtype=(lambda kernel: str(dtype(kernel.scope))) if dtype else None,
    )


def _with_traits(own: Fields, traits: Mapping[str, Node], users: tuple[str, ...]) -> Fields:
    own.allow_only(*_KEYS)
    parts = []
    for item in own.items("uses") if "uses" in own else ():
        name = own.text(item, "a trait's name")
        if name in users:
            own.error(f"the trait '{name}' uses itself", item)
        elif name in traits:
            trait = Fields(traits[name], own.diagnostics, own)
            parts.append(_with_traits(trait, traits, (*users, name)).own)
        elif name:
            own.error(f"unknown trait '{name}'{did_you_mean(name, traits)}", item)
    whole = yaml_input.Mapping(own.location)
    for part in (*parts, own.own):
        for key, value in part.values.items():
            earlier = whole.values.get(key)
            if key in _MERGED and isinstance(earlier, yaml_input.Mapping):
                if added := own.mapping(value, f"a mapping for '{key}'"):
                    merged = earlier.values | added.values, earlier.keys | added.keys
                    whole.values[key] = yaml_input.Mapping(added.location, *merged)
            else:
                whole.values[key], whole.keys[key] = value, part.keys[key]
    own.own = whole
    return own


def _section(fields: Fields, key: str) -> Fields:
    empty = yaml_input.Mapping(fields.location)
    return fields.section(key) if key in fields else Fields(empty, fields.diagnostics, fields)


def _ordered(fields: Fields, key: str, names: list[str]) -> list[str]:
    """Those that `key` lists come first. A trait may list some that a family lacks."""
    listed = fields.texts(fields.get(key), "axes")
    return list(dict.fromkeys([*(name for name in listed if name in names), *names]))


def _options(fields: Fields) -> tuple[str, ...]:
    items = fields.sequence(fields.get("options"), "options")
    names = (fields.identifier(item, "an option") for item in items)
    return tuple(name.text for name in names if name)


def _formulas(fields: Fields, given: Collection[str]) -> dict[str, Expression]:
    known = {*given, *fields.names()}
    read = {name: read_expression(fields, fields.get(name), known) for name in fields.names()}
    formulas = {name: formula for name, formula in read.items() if formula}
    try:
        graphlib.TopologicalSorter({name: f.names for name, f in formulas.items()}).prepare()
    except graphlib.CycleError as error:
        names = error.args[1]
        fields.error(f"these need each other: {', '.join(names[1:])}", fields.get(names[0]))
    return formulas


def _costs(fields: Fields, known: Collection[str]) -> dict[str, Expression]:
    for key in Estimate._fields if fields.names() else ():
        fields.node(key)
    return _formulas(fields, {*known, *Problem._fields})


def _texts(fields: Fields, keys: Mapping[str, bool], known: Collection[str]) -> dict[str, Text]:
    fields.allow_only(*keys)
    texts = {}
    for key, is_required in keys.items():
        if node := fields.node(key) if is_required else fields.get(key):
            pieces = re.split(r"\{([^{}]*)\}", " ".join(fields.text(node, "text").split()))
            parts: Iterable[str | Expression | None] = (
                read_expression(fields, node, known, piece or " ") if index % 2 else piece
                for index, piece in enumerate(pieces)
            )
            texts[key] = Text(tuple(filter(None, parts)), node.location)
    return texts


def _rule(key: str, fields: Fields, known: Collection[str], fixed: Scope) -> Rule[Instance]:
    """`fixed` has the values that depend on no axis."""
    fields.allow_only("says", "unit", "holds", "needs", "capacity")
    says = " ".join(fields.required_text(fields.own, "says").split())
    unit = fields.text(fields.get("unit"), "a unit") or "bytes"
    holds, needs, capacity = (
        read_expression(fields, fields.get(name), known) for name in ("holds", "needs", "capacity")
    )
    amount = (lambda kernel: int(needs.number(kernel.scope))) if needs else None
    if holds:
        shown = unit if needs else None
        return Rule(key, says, lambda k: bool(holds(k.scope)), amount, unit=shown, formula=holds)
    if amount and needs and capacity and not fields.failed:
        try:
            most = int(capacity.number(fixed))
            formula = parse_expression(f"({needs.text}) <= {most}", needs.location)
            return replace(budget(key, says, amount, most, unit), formula=formula)
        except ToolError:
            fields.error("a capacity is a number, the same for every kernel", capacity.location)
    elif not fields.failed:
        fields.error("a rule needs 'holds', or else 'needs' and 'capacity'")
    return Rule(key, says, lambda _: False)
