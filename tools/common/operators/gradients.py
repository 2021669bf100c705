"""Reads an entry's `backward`, and checks one that names another operator."""

import re
from collections.abc import Iterator, Sequence

from ..diagnostics import did_you_mean
from ..fields import IDENTIFIER, Reader, Words
from ..schema.model import Schema, Value
from ..yaml_input import Mapping, Node
from .model import Backward, Function, Operator

_FUNCTION_PATH = re.compile(rf"({IDENTIFIER.pattern}\.)+{IDENTIFIER.pattern}")


def read_backward(reader: Reader, node: Node | None, schema: Schema) -> Backward | None:
    if not isinstance(node, Mapping):
        text = reader.text(node, "module.function")
        if not text or text == "none":
            return Backward() if text else None
        return Backward(function=_function(reader, node))
    if "operator" in node.values:
        node.reject_unknown_keys(("operator", "without"), reader.diagnostics)
        without = _names(reader, node.values.get("without"), "argument", schema.arguments)
        return Backward(operator=reader.required_text(node, "operator"), without=without)
    node.reject_unknown_keys(("function", "saves", "operator"), reader.diagnostics)
    function = _function(reader, reader.required(node, "function", "module.function"))
    return Backward(
        function, saves=_names(reader, node.values.get("saves"), "result", schema.returns)
    )


def read_function(reader: Reader, node: Node | None) -> Function | None:
    return Function(_function(reader, node), node.location) if node else None


def _function(reader: Reader, node: Node | None) -> str:
    text = reader.text(node, "module.function")
    if node and text and not _FUNCTION_PATH.fullmatch(text):
        reader.error(f"expected module.function, found '{text}'", node)
    return text


def _names(reader: Reader, node: Node | None, what: str, values: Sequence[Value]) -> Words:
    known = [value.name for value in values]
    return tuple(reader.word(item, what, known) for item in reader.sequence(node, f"{what}s"))


def mismatches(forward: Operator, operators: dict[str, Operator]) -> Iterator[str]:
    """Why the operator that `forward.backward` names cannot give its gradients."""
    assert forward.backward
    name = str(forward.backward.operator)
    if not (backward := operators.get(name)):
        yield f"there is no operator '{name}'{did_you_mean(name, operators)}"
        return
    ours = {a.name for a in forward.schema.arguments} - set(forward.backward.without)
    theirs = [argument.name for argument in backward.schema.arguments]
    results = [result.name for result in forward.results]
    gradients = [f"d_{result}" for result in results]
    for argument in backward.schema.arguments:
        if argument.name not in (*ours, *results, *gradients) and argument.default is None:
            yield f"'{name}' needs '{argument.name}', which is no argument, result or d_<result>"
    for gradient in gradients:
        if gradient not in theirs:
            yield f"'{name}' takes no '{gradient}', so that gradient would be lost"
    for result in backward.results:
        if not (result.name.startswith("d_") and forward.input(result.name[2:])) or result.when:
            yield f"'{name}' returns '{result.name}'; name each result d_<tensor>, with no 'when'"
