"""Compares ATen operators with PyTorch's own native_functions.yaml."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest

from ....common import yaml_input
from ....common.diagnostics import Diagnostics, ToolError, did_you_mean
from ....common.schema.model import Default, Items, Number, Schema, String, Value
from ....common.schema.parser import SchemaError, loose_name, parse_schema
from ....common.text import TextFile
from ....common.yaml_input import Scalar, parse_yaml
from ..inputs.catalog import Entry


def read_native_functions(source: TextFile, _: Diagnostics) -> dict[str, Scalar]:
    """Schema texts by `name.overload`. The file is PyTorch's, so its own flaws are not reported."""
    root = parse_yaml(source, Diagnostics())
    items = root.items if isinstance(root, yaml_input.Sequence) else []
    texts = [item.values.get("func") for item in items if isinstance(item, yaml_input.Mapping)]
    found = {loose_name(text.text): text for text in texts if isinstance(text, Scalar)}
    if not found:
        message = "expected PyTorch's native_functions.yaml: a list of entries with 'func'"
        raise ToolError(message, root.location)
    return found


def check_drift(
    entries: Sequence[Entry], native: Mapping[str, Scalar], diagnostics: Diagnostics
) -> None:
    for entry in entries:
        name = entry.schema.full_name
        if not (text := native.get(name)):
            hint = did_you_mean(name, native) or "; end its versions earlier, or move it to custom"
            diagnostics.error(f"PyTorch has no operator '{name}'{hint}", entry.func.location)
            continue
        try:
            theirs = parse_schema(text.text)
        except SchemaError as error:
            diagnostics.error(f"'{name}' was not compared: {error}", text.location)
            continue
        # Names, and SymInt for int, are no part of a C++ call; the worst difference is reported.
        for report, view in ((diagnostics.error, _in_a_call), (diagnostics.warning, _in_full)):
            if difference := _first_difference(entry.schema, theirs, view):
                message = f"'{name}' {difference[0]}; see {text.location.file}:{text.location.line}"
                report(message, entry.func.at(difference[1]))
                break


def _first_difference(
    ours: Schema, theirs: Schema, view: Callable[[Value], object]
) -> tuple[str, int] | None:
    pairs = [
        *(("takes", *pair) for pair in zip_longest(ours.arguments, theirs.arguments)),
        *(("returns", *pair) for pair in zip_longest(ours.returns, theirs.returns)),
    ]
    for verb, own, other in pairs:
        if not own or not other or view(own) != view(other):
            message = f"{verb} {_describe(own)} where PyTorch {verb} {_describe(other)}"
            return message, own.offset if own else 0
    return None


def _in_a_call(value: Value) -> object:
    return str(value.type).replace("SymInt", "int"), value.written, _default(value.default)


def _in_full(value: Value) -> object:
    return value.type, value.name, value.alias, value.keyword_only


def _default(default: Default | None) -> object:
    """A default without its spelling: 'a' is "a", and 1. is 1.0."""
    match default:
        case Number():
            return float(default.text)
        case String():
            return default.value
        case Items():
            return [_default(item) for item in default.items]
    return default


def _describe(value: Value | None) -> str:
    if value is None:
        return "nothing more"
    return f"keyword-only '{value}'" if value.keyword_only else f"'{value}'"
