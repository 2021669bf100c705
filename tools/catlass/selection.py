"""Chooses few kernels from tuner results, and reads and writes the selection file."""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ..common.diagnostics import Diagnostics, ToolError
from ..common.tuner_csv import OPERAND, TunerCase, TunerRow
from .catalog import Catalog
from .cover import smallest_cover
from .fields import FORMAT_VERSION, Fields, read_document
from .model import Kernel, ShapeChoice


@dataclass(frozen=True)
class Pick:
    choice: ShapeChoice
    duration_us: float
    best_us: float


@dataclass(frozen=True)
class Selection:
    kernels: tuple[Kernel, ...] = ()
    choices: tuple[ShapeChoice, ...] = ()


def select(
    rows: Iterable[TunerRow], margin: float, catalog: Catalog, diagnostics: Diagnostics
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
    for case, durations in timings:
        name = min((name for name in chosen if name in durations), key=durations.__getitem__)
        picks.append(Pick(ShapeChoice(case, name), durations[name], min(durations.values())))
    return picks


def _median_timings(
    rows: Iterable[TunerRow], catalog: Catalog, diagnostics: Diagnostics
) -> list[tuple[TunerCase, dict[str, float]]]:
    """Kernels compete only on one case and one task: a GELU kernel is no faster matmul."""
    samples: dict[tuple[TunerCase, str], dict[str, list[float]]] = defaultdict(dict)
    first_rows: dict[tuple[TunerCase, str], TunerRow] = {}
    tasks: dict[str, str] = {}
    for row in rows:
        if row.kernel not in tasks:
            kernel = catalog.parse_name(row.kernel)
            if kernel is None and "" not in tasks.values():
                diagnostics.warning(
                    f"'{row.kernel}' is not a name of this generator's; "
                    "such kernels can be selected but not generated",
                    row.location,
                )
            tasks[row.kernel] = catalog.family_of(kernel).task(kernel) if kernel else ""
        key = row.case, tasks[row.kernel]
        first_rows.setdefault(key, row)
        if row.duration_us is not None:
            samples[key].setdefault(row.kernel, []).append(row.duration_us)
    for key, row in first_rows.items():
        if key not in samples:
            diagnostics.warning(f"no kernel succeeded on {row.case}; left out", row.location)
    return [
        (case, {name: statistics.median(runs) for name, runs in samples[case, task].items()})
        for case, task in sorted(samples)
    ]


def render_selection(picks: Iterable[Pick], margin: float) -> str:
    lines = [
        "# Written by `kernelworks catlass select`. Generate from it with --selection.",
        f"format_version: {FORMAT_VERSION}",
        f"margin: {margin:.6g}",
        "shapes:",
    ]
    for pick in picks:
        row = pick.choice.case
        operands = (
            f"{n}: {json.dumps(v)}" for n, v in zip("ABC", (row.a, row.b, row.c), strict=True)
        )
        extras = {"threads": row.threads, "group_count": row.group_count}
        case = [f"m: {row.m}, n: {row.n}, k: {row.k}", *operands]
        case += [f"{name}: {value}" for name, value in extras.items() if value]
        lines += [
            f"  - case: {{{', '.join(case)}}}",
            f"    kernel: {json.dumps(pick.choice.kernel)}",
            f"    duration_us: {pick.duration_us:.3f}",
            f"    best_us: {pick.best_us:.3f}",
        ]
    return "\n".join(lines) + "\n"


def read_selection(path: str, catalog: Catalog, diagnostics: Diagnostics) -> Selection:
    kernels: dict[str, Kernel] = {}
    choices = []
    for node in read_document(path, diagnostics, "margin", "shapes").items("shapes"):
        fields = Fields(node, diagnostics)
        fields.allow_only("case", "kernel", "duration_us", "best_us")
        case = fields.section("case", "m", "n", "k", "A", "B", "C", "threads", "group_count")
        m, n, k = (case.integer(case.node(key), least=0) for key in "mnk")
        a, b, c = (_operand(case, key) for key in "ABC")
        threads, groups = (
            case.integer(case.node(key), 0, 1 << 20) if key in case else 0
            for key in ("threads", "group_count")
        )
        if kernel := _kernel(fields, catalog):
            kernels[kernel.name] = kernel
            choices.append(ShapeChoice(TunerCase(m, n, k, a, b, c, threads, groups), kernel.name))
    return Selection(tuple(kernels.values()), tuple(choices))


def _operand(case: Fields, key: str) -> str:
    text = case.text(node := case.node(key), "operand")
    if node and not re.fullmatch(OPERAND, text):
        case.error(f"expected dtype:layout, such as fp16:row, not '{text}'", node.location)
    return text


def _kernel(fields: Fields, catalog: Catalog) -> Kernel | None:
    name = fields.text(node := fields.node("kernel"), "kernel name")
    if not node or not name:
        return None
    if (kernel := catalog.parse_name(name)) is None:
        fields.error(f"'{name}' is not a kernel name; `list` shows their form", node.location)
    elif broken := catalog.family_of(kernel).broken_rules(kernel):
        rule = broken[0]
        fields.error(f"this kernel breaks rule '{rule.id}' ({rule.statement})", node.location)
    return kernel
