"""The families of an operator list, as the engine's own."""

from collections.abc import Sequence

from ...common.arithmetic import Expression, parse_expression
from ...common.instruction_sets import INSTRUCTION_SETS
from ...common.operators.model import DTYPES, KernelFamily, Operator
from ...common.results import listed_operation
from ..backends import BACKENDS
from ..model import Rule, SpaceEntry
from .axes import Axis, number_axis, word_axis
from .instance import Declaration, Instance

_BYTES = {dtype.short: dtype.bytes for dtype in DTYPES.values()}
_LANES = {name: row["vectors"][1] for name, row in INSTRUCTION_SETS.items()}


def listed_entry(operator: Operator, listed: KernelFamily) -> SpaceEntry:
    """The family, with the space that its axes list."""
    fields = operator.open_dtypes
    together = [
        tuple(DTYPES[chosen[item.name]].short for item in fields.values())
        for chosen in operator.dtype_choices()
        if chosen[operator.inputs[0].name] in listed.dtypes
    ]
    lists: dict[str, Sequence[object]] = {}
    axes: dict[str, Axis] = {}
    for name, words in zip(fields, zip(*together, strict=True), strict=True):
        lists[name] = choices = list(dict.fromkeys(words))
        axes[name] = word_axis(name, "dtype", choices)
    formulas = {"element_bytes": "bytes_of[dtype]"}
    if listed.instruction_sets:
        lists["isa"] = listed.instruction_sets
        axes["isa"] = word_axis("isa", "instruction set", list(INSTRUCTION_SETS))
        formulas["lanes"] = "lanes_of[isa]"
    lists |= listed.axes
    axes |= {name: number_axis(name, name, least=0) for name in listed.axes}
    rules = [_rule(name, holds) for name, holds in listed.rules.items()]
    if len(fields) > 1:
        says = "the operator takes these dtypes together"
        rules.insert(0, Rule("dtypes", says, lambda k: k.chosen[: len(fields)] in together))
    declaration = Declaration(
        name=listed.name,
        axes=axes,
        nesting=tuple(axes),
        constants={"bytes_of": _BYTES, "lanes_of": _LANES},
        values={name: parse_expression(text, listed.location) for name, text in formulas.items()},
        options=listed.options,
        texts={},
        rules=tuple(rules),
        listed=(operator, listed),
    )
    family = declaration.family(
        arch=next(arch for arch, each in BACKENDS.items() if each.lists == listed.backend),
        operation=listed_operation(operator.name),
        task=lambda _: f"{listed.backend} {operator.name}",
        input_dtype=lambda kernel: kernel["dtype"],
    )
    return SpaceEntry(family, declaration.space_of(lists), listed.location)


def _rule(name: str, holds: Expression) -> Rule[Instance]:
    return Rule(name, holds.text, lambda kernel: bool(holds(kernel.scope)))
