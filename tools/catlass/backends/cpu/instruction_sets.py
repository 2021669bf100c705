"""The table of instruction sets, from the file that the build loads."""

import ast
from typing import NamedTuple

from ..files import backend_file


class InstructionSet(NamedTuple):
    cpu: str
    lanes: int
    registers: int
    operands: tuple[str, ...]


def _read_table() -> dict[str, InstructionSet]:
    source = backend_file("cpu/instruction_sets.bzl").read_text(encoding="utf-8")
    assignment = next(node for node in ast.parse(source).body if isinstance(node, ast.Assign))
    return {
        name: InstructionSet(row["cpu"], row["vectors"][1], row["vectors"][2], (*row["operands"],))
        for name, row in ast.literal_eval(assignment.value).items()
    }


INSTRUCTION_SETS = _read_table()
DTYPES = tuple(dict.fromkeys(name for row in INSTRUCTION_SETS.values() for name in row.operands))
