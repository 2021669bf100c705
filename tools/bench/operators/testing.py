"""`op --test`: every contender on many cases, on each device that can be had."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...common.diagnostics import Diagnostics, UnavailableError
from ...common.operators.model import Backward, Library, Operator
from ...common.output import format_table
from ..outcome import Outcome
from . import contenders
from .cases import Trial, drawn_trials, listed_trials
from .contenders import EMULATED, HOST, is_present
from .request import OperatorRequest
from .verify import Find, Report, tested, tested_gradients

# An emulator pays for each thread of each block, and a row often has a block.
_MOST_EMULATED_ROWS, _MOST_EMULATED_ELEMENTS = 100, 40_000


def test_operator(
    library: Library, operator: Operator, find: Find, request: OperatorRequest
) -> Iterator[Report]:
    function = find(operator.name)
    native = contenders.Library.of(function) if operator.families else None
    wanted = [request.device] if request.device else list(operator.kernels) if native else [HOST]
    for backend in wanted:
        device = backend if backend == HOST or is_present(backend) else EMULATED
        entrants = list(contenders.ours(function, operator, device, request.kernels, request.sweep))
        if not entrants:
            built = native and native.kernels(backend, operator.name)
            why = "compiled only; there is no GPU, and the emulator lacks something that they use"
            yield Report(f"{operator.name} on {backend}", refusals=[why if built else "not built"])
            continue
        trials = [
            *drawn_trials(operator, device == EMULATED),
            *listed_trials(operator, request.case),
        ]
        trials = [trial for trial in trials if device != EMULATED or _is_small(operator, trial)]
        where = {HOST: "", EMULATED: ", emulated"}.get(device, f", on {device}")
        yield from (replace(r, subject=r.subject + where) for r in tested(entrants, trials))
    if operator.backward not in (None, Backward()) and HOST in wanted:
        yield tested_gradients(library, operator, find)


def _is_small(operator: Operator, trial: Trial) -> bool:
    sizes = {size: trial.fields[size] or 1 for size in operator.sizes}
    along_a_row = operator.inputs[0].shapes.usual.axes()[-1:]
    rows = math.prod(size for name, size in sizes.items() if name not in along_a_row)
    return rows <= _MOST_EMULATED_ROWS and math.prod(sizes.values()) <= _MOST_EMULATED_ELEMENTS


def test_outcome(reports: Sequence[Report], diagnostics: Diagnostics) -> Outcome:
    rows = []
    for report in reports:
        verdict = "FAIL" if report.failure else "PASS" if report.right else "SKIP"
        reason = report.refusals[0] if verdict == "SKIP" and report.refusals else ""
        row = {"verdict": verdict, "subject": report.subject, "cases": report.right}
        rows.append(row | {"note": reason.rpartition(": ")[2]})
        if report.failure:
            diagnostics.error(f"{report.subject} is wrong on {report.failure}")
    counts = [sum(row["verdict"] == word for row in rows) for word in ("PASS", "SKIP", "FAIL")]
    if not counts[0] + counts[2]:
        raise UnavailableError("nothing could be tested here")
    total = "{} passed, {} skipped, {} failed".format(*counts)
    return Outcome(rows, f"{format_table(rows)}\n{total}")
