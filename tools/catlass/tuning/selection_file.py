"""The selection file: a kernel for each case."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import yaml

from ...common.diagnostics import Diagnostics
from ...common.fields import Fields, open_versioned
from ...common.format_version import FORMAT_VERSION
from ...common.results import Case, Result, Value
from ...common.text import TextFile
from ..catalog import Catalog
from ..model import Kernel, ShapeChoice
from .operations import TEXT, spelt

# A row that names no operation is a GEMM, with the columns of CATLASS's tuner.
_IMPLIED_OPERATION = "gemm"
_TUNER_COLUMNS = ("m", "n", "k", "A", "B", "C", "threads", "group_count")
_NAME = re.compile("[A-Za-z][A-Za-z0-9_]*")
_MOST_THREADS = 1 << 20


@dataclass(frozen=True)
class Pick:
    operation: str
    case: Case
    kernel: str
    duration_us: float
    best_us: float

    @property
    def is_implied(self) -> bool:
        return self.operation == _IMPLIED_OPERATION and self.case.keys() <= set(_TUNER_COLUMNS)

    def row(self) -> dict[str, Value]:
        fields: dict[str, Value] = {"operation": self.operation, **self.case}
        if self.is_implied:
            fields = {name.lower(): self.case.get(name, 0) for name in _TUNER_COLUMNS}
        times = {"duration_us": round(self.duration_us, 3), "best_us": round(self.best_us, 3)}
        return {**fields, "kernel": self.kernel, **times}


@dataclass(frozen=True)
class Selection:
    kernels: tuple[Kernel, ...] = ()
    choices: tuple[ShapeChoice, ...] = ()


def why_no_row(result: Result) -> str | None:
    """Why a selection file could not state this result."""
    if result.median_us and not result.kernel:
        who = result.implementation
        return f"the result names no kernel; if {who} is not your own, give --peer {who}"
    for name in (result.operation, *result.case):
        if not _NAME.fullmatch(name):
            return f"'{name}' is no name for an operation or a field"
    for name, value in result.case.items():
        if not TEXT.fullmatch(spelt(value)):
            return f"'{name}' may hold only letters, digits and _:.,()+-"
        if name == "threads" and not (type(value) is int and 0 <= value <= _MOST_THREADS):
            return f"'{name}' must be a whole number from 0 to {_MOST_THREADS}"
    return None


def render_selection(picks: Iterable[Pick], margin: float) -> str:
    lines = [
        "# Written by `kernelworks catlass select`. Generate from it with --selection.",
        f"format_version: {FORMAT_VERSION}",
        f"margin: {margin:.6g}",
        "shapes:",
    ]
    for pick in picks:
        case = ", ".join(
            f"{name}: {json.dumps(value) if isinstance(value, str) else spelt(value)}"
            for name, value in pick.case.items()
        )
        kernel = yaml.safe_dump(pick.kernel, default_style='"', width=math.inf).rstrip()
        first, *rest = [
            *([] if pick.is_implied else [f"operation: {pick.operation}"]),
            f"case: {{{case}}}",
            f"kernel: {kernel}",
            f"duration_us: {pick.duration_us:.3f}",
            f"best_us: {pick.best_us:.3f}",
        ]
        lines += [f"  - {first}", *(f"    {line}" for line in rest)]
    return "\n".join(lines) + "\n"


def read_selection(source: TextFile, catalog: Catalog, diagnostics: Diagnostics) -> Selection:
    """A row that no call could match, or whose kernel could not serve it, is an error."""
    kernels: dict[str, Kernel] = {}
    choices = []
    for node in open_versioned(source, diagnostics, "margin", "shapes").items("shapes"):
        row = Fields(node, diagnostics)
        row.allow_only("operation", "case", "kernel", "duration_us", "best_us")
        name = _IMPLIED_OPERATION
        if "operation" in row:
            name = row.word(row.node("operation"), "operation", catalog.operations)
            if row.failed:
                continue
        case = row.section("case")
        values = catalog.operations[name].read_case(case, "threads")
        threads = case.integer(case.node("threads"), 0, _MOST_THREADS) if "threads" in case else 0
        if (kernel := _kernel(row, catalog, kernels)) and not row.failed:
            choice = ShapeChoice(name, tuple(values.items()), threads, kernel.name)
            if misfit := _misfit(kernel, choice, catalog):
                row.error(misfit, row.node("kernel"))
            kernels[kernel.name] = kernel
            choices.append(choice)
    return Selection(tuple(kernels.values()), tuple(choices))


def _kernel(fields: Fields, catalog: Catalog, known: Mapping[str, Kernel]) -> Kernel | None:
    name = fields.text(node := fields.node("kernel"), "a kernel name")
    if not node or not name:
        return None
    if name in known:
        return known[name]
    if (kernel := catalog.parse_name(name)) is None:
        fields.error(f"'{name}' is not a kernel name; `list` shows their form", node.location)
    elif broken := catalog.family_of(kernel).broken_rules(kernel):
        rule = broken[0]
        fields.error(f"this kernel breaks rule '{rule.id}' ({rule.statement})", node.location)
    return kernel


def _misfit(kernel: Kernel, choice: ShapeChoice, catalog: Catalog) -> str | None:
    family = catalog.family_of(kernel)
    if choice.operation not in (family.operation, *family.also_serves):
        return f"this kernel is for {family.operation}, and the row for {choice.operation}"
    given = choice.fields.get(catalog.operations[choice.operation].input_dtype, "").split(":")[0]
    if given and family.input_dtype and given != family.input_dtype(kernel):
        return f"this kernel takes {family.input_dtype(kernel)}, and the row has {given}"
    return None
