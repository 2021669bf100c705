"""Chooses few kernels from benchmark results, and reads and writes the selection file."""

import json
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import yaml

from ...common import cutlass_csv
from ...common.diagnostics import Diagnostics, ToolError
from ...common.fields import Fields, open_versioned
from ...common.format_version import FORMAT_VERSION
from ...common.results import OURS, Case, Result, Value, describe, looks_like_json, read_json
from ...common.text import TextFile, read_text
from ...common.tuner_csv import OPERAND, read_tuner_csv
from ..catalog import Catalog
from ..model import Kernel, ShapeChoice
from .cover import smallest_cover

# A row that names no operation is a GEMM, with the columns of CATLASS's tuner.
_IMPLIED_OPERATION = "gemm"
_GEMM_FIELDS = ("m", "n", "k", "A", "B", "C")
_GEMM_COUNTS = ("threads", "group_count")
_NAME = re.compile("[A-Za-z][A-Za-z0-9_]*")
# Values go into C++ strings.
_VALUE = re.compile("[A-Za-z0-9_:.,()+ -]*")
_DECIMAL = re.compile(r"-?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_MOST_THREADS = 1 << 20

# An operation, its fields and a task.
_Contest = tuple[str, frozenset[tuple[str, Value]], str]


@dataclass(frozen=True)
class Pick:
    operation: str
    case: Case
    kernel: str
    duration_us: float
    best_us: float

    @property
    def is_implied(self) -> bool:
        known = {*_GEMM_FIELDS, *_GEMM_COUNTS}
        return self.operation == _IMPLIED_OPERATION and self.case.keys() <= known

    def row(self) -> dict[str, Value]:
        fields: dict[str, Value] = {"operation": self.operation, **self.case}
        if self.is_implied:
            fields = {name.lower(): self.case.get(name, 0) for name in _GEMM_FIELDS + _GEMM_COUNTS}
        times = {"duration_us": round(self.duration_us, 3), "best_us": round(self.best_us, 3)}
        return {**fields, "kernel": self.kernel, **times}


@dataclass(frozen=True)
class Selection:
    kernels: tuple[Kernel, ...] = ()
    choices: tuple[ShapeChoice, ...] = ()


def read_timings(paths: Sequence[str], diagnostics: Diagnostics) -> list[Result]:
    """The results that are no peer's, from CSVs and result JSON. Raises every file's errors."""
    found: list[Result] = []
    for path in paths:
        try:
            source = read_text(path)
            if looks_like_json(source):
                found += read_json(source, diagnostics).results
            elif cutlass_csv.recognises(source):
                results = cutlass_csv.read(source, diagnostics).results
                found += [cutlass_csv.as_candidate(result) for result in results if result.is_ours]
            else:
                found += read_tuner_csv(source, diagnostics)
        except ToolError as error:
            diagnostics.extend(error.diagnostics)
    ours = [result for result in found if result.implementation == OURS]
    for result in {(r.operation, *r.case.items(), not r.kernel): r for r in ours}.values():
        if fault := _fault(result):
            diagnostics.error(f"{describe(result.case)}: {fault}", result.location)
    diagnostics.raise_errors()
    return ours


def _fault(result: Result) -> str | None:
    """Why a selection file could not state this result."""
    if result.median_us and not result.kernel:
        return "the result names no kernel"
    for name in (result.operation, *result.case):
        if not _NAME.fullmatch(name):
            return f"'{name}' is no name for an operation or a field"
    for name, value in result.case.items():
        if not _VALUE.fullmatch(_text(value)):
            return f"'{name}' may hold only letters, digits and _:.,()+-"
        if name in _GEMM_COUNTS and not (type(value) is int and 0 <= value <= _MOST_THREADS):
            return f"'{name}' must be a whole number from 0 to {_MOST_THREADS}"
    for name in "ABC" if result.operation == _IMPLIED_OPERATION else "":
        if not re.fullmatch(OPERAND, str(result.case.get(name))):
            return f"'{name}' must be dtype:layout, such as fp16:row"
    return None


def select(
    rows: Iterable[Result], margin: float, catalog: Catalog, diagnostics: Diagnostics
) -> list[Pick]:
    """For each case a kernel within `margin` of its best, using the fewest kernels overall."""
    timings = _median_timings(rows, catalog, diagnostics)
    if not timings:
        diagnostics.error("no kernel ran successfully: every duration is empty or 0.000")
        raise ToolError(diagnostics.found)
    covers: dict[str, int] = defaultdict(int)
    regret: dict[str, float] = defaultdict(float)
    for bit, (_, durations) in enumerate(timings):
        best = min(durations.values())
        for name, duration in durations.items():
            if duration <= best * (1 + margin) * (1 + 1e-12):
                covers[name] |= 1 << bit
                regret[name] += duration / best - 1
    names = sorted(covers, key=lambda name: (regret[name], name))
    indices, proven = smallest_cover([covers[name] for name in names])
    if not proven:
        diagnostics.warning("every shape is within the margin, but fewer kernels might also do")
    chosen = [names[index] for index in indices]

    picks = []
    for first, durations in timings:
        name = min((name for name in chosen if name in durations), key=durations.__getitem__)
        best = min(durations.values())
        picks.append(Pick(first.operation, first.case, name, durations[name], best))
    return picks


def _median_timings(
    rows: Iterable[Result], catalog: Catalog, diagnostics: Diagnostics
) -> list[tuple[Result, dict[str, float]]]:
    """Kernels compete only on one case and one task: a GELU kernel is no faster matmul."""
    samples: dict[_Contest, dict[str, list[float]]] = defaultdict(dict)
    first_rows: dict[_Contest, Result] = {}
    tasks: dict[str, str] = {}
    names: dict[str, str] = {}
    warned = False
    for row in rows:
        if row.kernel not in tasks:
            kernel = catalog.parse_name(row.kernel)
            if kernel is None and row.kernel and not warned:
                warned = True
                diagnostics.warning(
                    f"'{row.kernel}' is not a name of this generator's; "
                    "such kernels can be selected but not generated",
                    row.location,
                )
            names[row.kernel] = kernel.name if kernel else row.kernel
            tasks[row.kernel] = catalog.family_of(kernel).task(kernel) if kernel else ""
        key = row.operation, frozenset(row.case.items()), tasks[row.kernel]
        first_rows.setdefault(key, row)
        if row.median_us:
            samples[key].setdefault(names[row.kernel], []).extend(row.samples_us)
    for key, row in first_rows.items():
        if key not in samples:
            case = describe(row.case)
            diagnostics.warning(f"no kernel succeeded on {case}; left out", row.location)

    def order(key: _Contest) -> tuple[object, ...]:
        row = first_rows[key]
        values = [(isinstance(value, str), value) for value in row.case.values()]
        return row.operation, values, tasks[row.kernel]

    return [
        (first_rows[key], {name: statistics.median(runs) for name, runs in samples[key].items()})
        for key in sorted(samples, key=order)
    ]


def render_selection(picks: Iterable[Pick], margin: float) -> str:
    lines = [
        "# Written by `kernelworks catlass select`. Generate from it with --selection.",
        f"format_version: {FORMAT_VERSION}",
        f"margin: {margin:.6g}",
        "shapes:",
    ]
    for pick in picks:
        case = ", ".join(
            f"{name}: {json.dumps(value) if isinstance(value, str) else _text(value)}"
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


def _text(value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def read_selection(source: TextFile, catalog: Catalog, diagnostics: Diagnostics) -> Selection:
    kernels: dict[str, Kernel] = {}
    choices = []
    for node in open_versioned(source, diagnostics, "margin", "shapes").items("shapes"):
        row = Fields(node, diagnostics)
        row.allow_only("operation", "case", "kernel", "duration_us", "best_us")
        operation = _IMPLIED_OPERATION
        if "operation" in row:
            operation = _matching(row, "operation", _NAME, "an operation, such as attention")
            case = row.section("case")
        else:
            case = row.section("case", *_GEMM_FIELDS, *_GEMM_COUNTS)
        threads = case.integer(case.node("threads"), 0, _MOST_THREADS) if "threads" in case else 0
        values = _gemm_fields(case) if operation == _IMPLIED_OPERATION else {}
        for name in case.names():
            if name not in (*values, *_GEMM_COUNTS):
                values[name] = _field(case, name)
        if "group_count" in case and (groups := case.integer(case.node("group_count"), 0, 1 << 20)):
            values["group_count"] = str(groups)
        if kernel := _kernel(row, catalog, kernels):
            kernels[kernel.name] = kernel
            choices.append(ShapeChoice(operation, tuple(values.items()), threads, kernel.name))
    return Selection(tuple(kernels.values()), tuple(choices))


def _gemm_fields(case: Fields) -> dict[str, str]:
    sizes = {name: str(case.integer(case.node(name), least=0)) for name in "mnk"}
    operand = re.compile(OPERAND)
    return sizes | {x: _matching(case, x, operand, "dtype:layout, such as fp16:row") for x in "ABC"}


def _field(case: Fields, name: str) -> str:
    """Spelt as the benchmarks spell it, however the file does."""
    if not _NAME.fullmatch(name):
        case.error(f"'{name}' is no name for a field")
    text = _matching(case, name, _VALUE, "a number, or a word such as bf16")
    if text.lower() in ("true", "false"):
        return text.lower()
    return _text(float(text)) if _DECIMAL.fullmatch(text) else text


def _matching(fields: Fields, key: str, pattern: re.Pattern[str], expected: str) -> str:
    text = fields.text(node := fields.node(key), expected)
    if node and text and not pattern.fullmatch(text):
        fields.error(f"expected {expected}, not '{text}'", node.location)
    return text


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
