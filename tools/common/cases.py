"""The fields that an operation's case may have, and the check of a case against them.

Under `operations`, a file maps each to these keys:

  required, optional  fields that tell one call from another
  recorded            fields that a benchmark notes, and that no choice of kernel looks at
  as_if_absent        the value of an optional field that means the same as leaving it out
  lengths             sizes that differ from call to call in any program, such as rows
  fixed               sizes that a model fixes, however many values they have in a trace
  tiled               the size that each side of a CPU kernel's cache tile cuts
  input_dtype         the field that starts with the dtype for which a kernel is compiled

A field is `size`, `number`, `flag`, `text` or a list of words. A list of such lists stands for a
word of each, joined by colons.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from .diagnostics import Diagnostics, did_you_mean
from .fields import Fields, open_versioned
from .native import SOURCES
from .operators.calls import case_fields
from .operators.model import DTYPES, STACK, Operator
from .results import Value
from .text import read_text
from .yaml_input import Node, Sequence

# Values go into C++ strings.
TEXT = re.compile("[A-Za-z0-9_:.,()+ -]*")

_OF_SIZES = ("lengths", "fixed", "tiled")
# What operator lists call such sizes.
_LENGTHS = (STACK, "rows", "tokens", "s", "seq", "sequence", "length")

_KINDS = {
    "number": (re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?"), "a number"),
    "flag": (re.compile("true|false", re.I), "true or false"),
    "text": (TEXT, "letters, digits and _:.,()+-"),
}

Kind = str | list[str] | list[list[str]]
# The first size of a range, and its last.
Span = tuple[int, int]


@dataclass(frozen=True)
class Operation:
    required: Mapping[str, Kind]
    optional: Mapping[str, Kind] = field(default_factory=dict)
    recorded: Mapping[str, Kind] = field(default_factory=dict)
    as_if_absent: Mapping[str, Value] = field(default_factory=dict)
    input_dtype: str = ""
    lengths: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    tiled: tuple[str, ...] = ()

    @property
    def kinds(self) -> dict[str, Kind]:
        return {**self.required, **self.optional, **self.recorded}

    def read_case(self, case: Fields, *others: str) -> dict[str, str | Span]:
        """Each value spelt as a call spells it. `others` are keys that the caller reads."""
        case.allow_only(*self.kinds, *others)
        values = {
            name: _read(case, name, kind)
            for name, kind in self.kinds.items()
            if name in case or name in self.required
        }
        absent = {name: spelt(value) for name, value in self.as_if_absent.items()}
        return {name: text for name, text in values.items() if text != absent.get(name)}


def read_operation(node: Node, diagnostics: Diagnostics) -> Operation:
    fields = Fields(node, diagnostics)
    fields.allow_only("required", "optional", "recorded", "as_if_absent", "input_dtype", *_OF_SIZES)
    required, optional, recorded = (
        {name: _kind(fields, kind) for name, kind in fields.entries(part, "fields").items()}
        for part in (fields.node("required"), fields.get("optional"), fields.get("recorded"))
    )
    absent = fields.entries(fields.get("as_if_absent"), "values by field")
    return Operation(
        required,
        optional,
        recorded,
        {name: fields.text(value, "a value") for name, value in absent.items()},
        fields.text(fields.get("input_dtype"), "a field"),
        *(tuple(fields.texts(fields.get(key), "sizes")) for key in _OF_SIZES),
    )


def our_operations() -> dict[str, Operation]:
    """Those that have a cases.yaml."""
    diagnostics, found = Diagnostics(), {}
    for path in sorted(SOURCES.glob("ops/*/cases.yaml")):
        top = open_versioned(read_text(path), diagnostics, "operations")
        for name, node in top.entries(top.get("operations"), "operations by name").items():
            found[name] = read_operation(node, diagnostics)
    diagnostics.raise_errors()
    return found


def operation_of(operator: Operator) -> Operation:
    dtypes = [dtype.short for dtype in DTYPES.values()]
    words: dict[str, Kind] = {"size": "size", "flag": "flag", "int": "text", "dtype": dtypes}
    kinds = {
        name: list(operator.choices[name]) if kind == "word" else words[kind]
        for name, kind in case_fields(operator).items()
    }
    may_lack = [name for name, item in operator.open_dtypes.items() if item.is_optional]
    required = {name: kind for name, kind in kinds.items() if name not in may_lack}
    lengths = tuple(name for name in operator.sizes if name in _LENGTHS)
    optional = {name: kinds[name] for name in may_lack}
    return Operation(required, optional, input_dtype="dtype", lengths=lengths)


def _kind(fields: Fields, node: Node) -> Kind:
    if not isinstance(node, Sequence):
        return fields.word(node, "kind of field", ("size", *_KINDS))
    if node.items and isinstance(node.items[0], Sequence):
        return [fields.texts(words, "words") for words in node.items]
    return fields.texts(node, "words")


def spelt(value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _read(case: Fields, name: str, kind: Kind) -> str | Span:
    node = case.node(name)
    if kind == "size" and isinstance(node, Sequence):
        ends = [case.integer(item, least=0) for item in node.items]
        if len(ends) == 2 and ends[0] <= ends[1]:
            return ends[0], ends[1]
        case.error("a range is [first, last], with first <= last", node)
        return ""
    if kind == "size":
        return str(case.integer(node, least=0))
    if not (text := case.text(node, f"a value for '{name}'")):
        return text
    if isinstance(kind, str):
        pattern, expected = _KINDS[kind]
        if not pattern.fullmatch(text):
            case.error(f"'{name}' takes {expected}, not '{text}'", node)
            return text
        return spelt(float(text)) if kind == "number" else text.lower() if kind == "flag" else text
    lists = [words for words in kind if isinstance(words, list)] or [list(map(str, kind))]
    if len(parts := text.split(":")) != len(lists):
        example = ":".join(words[0] for words in lists)
        case.error(f"'{name}' takes a value such as {example}, not '{text}'", node)
        return text
    for part, words in zip(parts, lists, strict=True):
        if part not in words:
            case.error(f"'{name}' cannot be '{part}'{did_you_mean(part, words)}", node)
    return text
