"""The table of instruction sets, from the file that the build loads."""

import ast
from typing import Any

from .native import SOURCES

_SOURCE = (SOURCES / "cpu/instruction_sets.bzl").read_text(encoding="utf-8")

INSTRUCTION_SETS: dict[str, dict[str, Any]] = ast.literal_eval(
    next(node.value for node in ast.parse(_SOURCE).body if isinstance(node, ast.Assign))
)
