"""Reads the keys that give an entry its kernels: `families`, `choices` and `requires`."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from ..arithmetic import Expression, read_expression
from ..fields import Fields
from ..instruction_sets import INSTRUCTION_SETS
from ..native import TRITON
from ..schema.model import NONE, Base, Number, OptionalOf, Schema, String, Value
from ..yaml_input import Node, Scalar
from .calls import CANNOT_BE_CPP, in_cpp
from .model import STACK, KernelFamily, Operator
from .rules import name_fault

MAX_INSTANCES = 2000

_USUAL_SETS: tuple[str, ...] = ("portable", "avx2", "avx512", "neon")
_KEYS = ("backend", "name", "kernel", "source", "dtypes", "axes", "rules", "options")
_AXIS = re.compile(r"[a-zA-Z]\w*", re.ASCII)
# What each back end computes for a call.
_FORMULAS = {
    "cpu": ("takes", "workspace"),
    "cuda": ("takes", "workspace", "grid", "block", "shared"),
    TRITON: ("takes", "workspace", "grid"),
}
_LAUNCH = (
    Value(OptionalOf(Base.STR), "kernel_name", default=NONE, keyword_only=True),
    Value(Base.INT, "threads", default=Number("0"), keyword_only=True),
)


def with_launch_arguments(schema: Schema) -> Schema:
    absent = (value for value in _LAUNCH if not schema.argument(value.name))
    return replace(schema, arguments=(*schema.arguments, *absent))


def numbers_of(operator: Operator) -> list[str]:
    """The names that an expression about a call may use."""
    numeric = (Base.INT, Base.FLOAT, Base.BOOL)
    return [*operator.sizes, *(item.name for item in operator.scalars if item.type in numeric)]


def read_formula(fields: Fields, node: Node | None, known: Collection[str]) -> Expression | None:
    """An expression that C++ computes."""
    formula = read_expression(fields, node, known)
    if formula and in_cpp(formula, dict.fromkeys(formula.names, "0")) is None:
        fields.error(f"'{formula.text}' is computed for each call, {CANNOT_BE_CPP}", node)
    return formula


def read_choices(entry: Fields, operator: Operator) -> dict[str, tuple[str, ...]]:
    """The words of each str argument. Shapes and dtypes name some by themselves."""
    tensors = (*operator.inputs, *operator.results)
    found = {t.shapes.chooser: tuple(t.shapes.layouts) for t in tensors if t.shapes.chooser}
    found |= {t.dtypes.chooser: t.dtypes.names for t in tensors if t.dtypes.chooser}
    if "choices" in entry:
        strings = [item.name for item in operator.schema.arguments if item.type is Base.STR]
        listed = entry.section("choices", *strings or ["(no argument is a str)"])
        for name in listed.names():
            given = (listed.identifier(item, "a word") for item in listed.items(name))
            found[name] = tuple(dict.fromkeys(word.text for word in given if word))
    for name, words in found.items():
        default = argument.default if (argument := operator.schema.argument(name)) else None
        if isinstance(default, String) and default.value not in words and "choices" in entry:
            entry.error(f"the default of '{name}' is not among its words", entry.get("choices"))
    return found


def read_families(entry: Fields, operator: Operator) -> tuple[KernelFamily, ...]:
    for fault in _faults(operator):
        entry.error(f"with families, {fault}", entry.get("func"))
    families: dict[str, KernelFamily] = {}
    for node in entry.items("families"):
        family = _family(Fields(node, entry.diagnostics), operator)
        if family and families.setdefault(family.name, family) is not family:
            entry.error(f"a second {family.backend} family; give each a 'name'", node)
    return tuple(families.values())


def _faults(operator: Operator) -> Iterator[str]:
    launch = {value.name: value.type for value in _LAUNCH}
    for item in operator.scalars:
        if item.name in launch:
            if item.type != launch[item.name]:
                yield f"'{item.name}' is added for you, as {launch[item.name]}; rename yours"
        elif item.type is Base.STR and item.name not in operator.choices:
            yield f"'{item.name}' needs its words under 'choices'"
        elif item.type not in (Base.INT, Base.FLOAT, Base.BOOL, Base.STR):
            yield f"an argument is a tensor, int, float, bool or str, and '{item}' is not"
    values = (*operator.schema.arguments, *operator.schema.returns)
    others = {value.name for value in values if value.type is not Base.INT} | {"threads"}
    for size in operator.sizes:
        if size in others or (size == STACK and operator.sizes.count(size) > 1):
            yield f"'{size}' cannot name both an axis and something else; rename one"
        elif fault := name_fault(size):
            yield fault
    used = {*others, *operator.sizes} - {*operator.choices}
    for name in used & {*operator.open_dtypes, "workspace"}:
        yield f"'{name}' is taken; rename it"
    for tensor in (*operator.inputs, *operator.results):
        if tensor.packed or tensor.shapes.chooser:
            yield f"'{tensor.name}' must have one shape"


def _family(fields: Fields, operator: Operator) -> KernelFamily | None:
    backend = fields.word(fields.node("backend"), "back end", _FORMULAS)
    on_host, formula_keys = backend == "cpu", _FORMULAS[backend]
    fields.allow_only(*_KEYS, *formula_keys)
    name = fields.identifier(fields.get("name"), "a name")
    kernel = fields.required_text(fields.own, "kernel")
    if kernel and not re.fullmatch(r"(::)?\w+(::\w+)*", kernel, re.ASCII):
        fields.error(
            f"expected the name of a C++ template or a function, found '{kernel}'",
            fields.get("kernel"),
        )
    source = fields.required_text(fields.own, "source")
    if not re.fullmatch(r"[\w./+-]*", source):
        fields.error("a source's path has letters, digits and _./+-", fields.get("source"))
    taken = operator.inputs[0].dtypes.names
    dtypes = fields.words("dtypes", "dtype", taken) if "dtypes" in fields else taken
    axes, sets = _axes(fields, on_host, {*numbers_of(operator), *operator.open_dtypes})
    constants = [*axes, "element_bytes", *["lanes"] * on_host]
    words = [*operator.open_dtypes, *["isa"] * on_host]
    listed = fields.entries(fields.get("rules"), "rules by name")
    rules = {key: read_expression(fields, rule, constants + words) for key, rule in listed.items()}
    known = [*constants, *numbers_of(operator)]
    formulas = {key: read_formula(fields, fields.get(key), known) for key in formula_keys}
    if backend == TRITON:
        fields.node("grid")
        if source and not re.fullmatch(r"(\w+/)*\w+\.py", source):
            fields.error("a Triton source is a Python file, such as norm.py", fields.get("source"))
    elif ("grid" in fields) != ("block" in fields) or ("shared" in fields and "grid" not in fields):
        fields.error("a __global__ kernel needs 'grid' and 'block'; one that launches itself, none")
    optional = [item.name for item in operator.inputs if item.is_optional]
    named = fields.sequence(fields.get("options"), "optional tensors")
    options = [fields.word(item, "optional tensor", optional or ["(none)"]) for item in named]
    count = len(operator.dtype_choices()) * max(len(sets), 1) * math.prod(map(len, axes.values()))
    if count > MAX_INSTANCES:
        fields.error(f"it has {count:,} instances before its rules; the limit is {MAX_INSTANCES:,}")
    if fields.failed:
        return None
    return KernelFamily(
        name="_".join([backend, operator.name, *([name.text] if name else [])]),
        backend=backend,
        kernel=kernel,
        source=source,
        dtypes=tuple(dtypes),
        instruction_sets=sets,
        axes=axes,
        rules={key: rule for key, rule in rules.items() if rule},
        formulas={key: formula for key, formula in formulas.items() if formula},
        options=tuple(options if "options" in fields else optional),
        location=fields.location,
    )


def _axes(
    family: Fields, on_host: bool, taken: Collection[str]
) -> tuple[dict[str, tuple[int, ...]], tuple[str, ...]]:
    """The template's parameters, and the instruction sets."""
    axes, sets = {}, _USUAL_SETS if on_host else ()
    if "axes" not in family:
        return {}, sets
    fields = family.section("axes")
    for name in fields.names():
        if name == "isa" and on_host:
            sets = tuple(dict.fromkeys(fields.words(name, "instruction set", INSTRUCTION_SETS)))
        elif name in (*taken, "isa", "lanes", "element_bytes") or not _AXIS.fullmatch(name):
            fields.error(f"'{name}' cannot name an axis here; rename it", fields.own.keys[name])
        else:
            axes[name] = tuple(dict.fromkeys(_number(fields, item) for item in fields.items(name)))
    return axes, sets


def _number(fields: Fields, node: Node) -> int:
    is_flag = isinstance(node, Scalar) and isinstance(node.value, bool)
    return int(fields.flag(node)) if is_flag else fields.integer(node, 0, 999_999)
