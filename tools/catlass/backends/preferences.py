"""The C++ statement that tells a registry of its selections' rows, and how to read others."""

import itertools
import json

from ...common.cases import Kind, Operation, spelt
from ...common.cpp import string_literal
from ..model import Plan


def preferences(plan: Plan) -> str:
    """kernels/runtime/selection.cc reads it."""
    operations = {name: _fields_of(each) for name, each in plan.operations.items()}
    rows = [
        {"operation": row.operation, "case": {**row.case, "threads": row.threads}}
        | {"kernel": row.kernel, "machine": row.machine}
        for row in plan.choices
    ]
    text = json.dumps({"operations": operations, "selection": {"shapes": rows}})
    spare = ", ".join(map(string_literal, plan.spare))
    return f"registry.BuildIn({string_literal(text)}, {{{spare}}});"


def _fields_of(operation: Operation) -> dict[str, dict[str, object]]:
    fields: dict[str, dict[str, object]] = {}
    for name, kind in operation.kinds.items():
        role = "required" if name in operation.required else "optional"
        fields[name] = {"kind": _words(kind), "recorded" if name in operation.recorded else role: 1}
    for name, value in operation.as_if_absent.items():
        fields[name]["as_if_absent"] = spelt(value)
    return fields


def _words(kind: Kind) -> str | list[str]:
    if isinstance(kind, str):
        return ["true", "false"] if kind == "flag" else kind
    lists = [words for words in kind if isinstance(words, list)]
    return list(map(":".join, itertools.product(*lists))) if lists else list(map(str, kind))
