"""The families of an operator list, as the engine's own."""

from collections.abc import Iterator, Sequence

from ...common.arithmetic import Expression, parse_expression
from ...common.instruction_sets import INSTRUCTION_SETS
from ...common.operators.model import DTYPES, KernelFamily, Operator
from ...common.results import listed_operation
from ..model import Backend, Family, Rule, SpaceEntry
from .axes import Axis, number_axis, word_axis
from .instance import Declaration, Instance

_BYTES = {dtype.short: dtype.bytes for dtype in DTYPES.values()}
_LANES = {name: row["vectors"][1] for name, row in INSTRUCTION_SETS.items()}


def entries_of(operator: Operator, backends: Sequence[Backend]) -> Iterator[SpaceEntry]:
    """Each family, with the space that its axes list."""
    for listed in operator.families:
        backend = next(each for each in backends if each.lists == listed.backend)
        yield _entry(operator, listed, backend)


def _entry(operator: Operator, listed: KernelFamily, backend: Backend) -> SpaceEntry:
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
    declaration = Declaration(
        name=listed.name,
        axes=axes,
        nesting=tuple(axes),
        constants={"bytes_of": _BYTES, "lanes_of": _LANES},
        values={name: parse_expression(text, listed.location) for name, text in formulas.items()},
        options=listed.options,
        texts={},
        listed=(operator, listed),
    )
    rules = [_rule(name, holds) for name, holds in listed.rules.items()]
    if len(fields) > 1:
        says = "the operator takes these dtypes together"
        rules.insert(0, Rule("dtypes", says, lambda k: k.chosen[: len(fields)] in together))
    family = Family[Instance](
        name=listed.name,
        arch=backend.archs[0],
        operation=listed_operation(operator.name),
        task=lambda _: f"{listed.backend} {operator.name}",
        rules=tuple(rules),
        parse_name=declaration.parse_name,
        space_keys=tuple(axes),
        read_space=declaration.read_space,
        input_dtype=lambda kernel: kernel["dtype"],
    )
    return SpaceEntry(family, declaration.space_of(lists), listed.location)


def _rule(name: str, holds: Expression) -> Rule[Instance]:
    return Rule(name, holds.text, lambda kernel: bool(holds(kernel.scope)))
