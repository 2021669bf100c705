"""`op --test`: every contender on many cases, on each device that can be had."""

import importlib.util
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...common.diagnostics import Diagnostics, UnavailableError
from ...common.native import TRITON
from ...common.operators.model import Backward, Library, Operator
from ...common.output import format_table
from ..outcome import Outcome
from . import contenders
from .cases import Trial, drawn_trials, listed_trials
from .contenders import EMULATED, HOST, device_for
from .request import OperatorRequest
from .verify import Find, Report, tested, tested_gradients

# An emulator pays for each thread of each block, and a row often has a block.
_MOST_EMULATED_ROWS, _MOST_EMULATED_ELEMENTS = 100, 40_000


def test_operator(
    library: Library, operator: Operator, find: Find, request: OperatorRequest
) -> Iterator[Report]:
    # Triton reads this as it is imported.
    if any(
        f.backend == TRITON == device_for(TRITON) for o in library.operators for f in o.families
    ):
        os.environ["TRITON_INTERPRET"] = "1"
    function = find(operator.name)
    native = contenders.Library.of(function) if operator.families else None
    served = [HOST] * bool(operator.kernels.get(HOST)) + [f.backend for f in operator.families]
    wanted = [request.device] if request.device else served if native else [HOST]
    for device, backend in {device_for(backend): backend for backend in wanted}.items():
        entrants = list(contenders.ours(function, operator, device, request.kernels, request.sweep))
        if why := _why_untested(
            operator,
            device,
            bool(entrants),
            bool(native and native.kernels(backend, operator.name)),
        ):
            yield Report(f"{operator.name} on {backend}", refusals=[why])
            continue
        is_slow = device in (EMULATED, TRITON)
        trials = [
            *drawn_trials(operator, is_slow),
            *listed_trials(operator, request.case),
        ]
        trials = [trial for trial in trials if not is_slow or _is_small(operator, trial)]
        where = {HOST: "", EMULATED: ", emulated", TRITON: ", interpreted"}.get(
            device, f", on {device}"
        )
        yield from (replace(r, subject=r.subject + where) for r in tested(entrants, trials))
    if operator.backward not in (None, Backward()) and HOST in wanted:
        yield tested_gradients(library, operator, find)


def _why_untested(operator: Operator, device: str, has_entrants: bool, is_built: bool) -> str:
    if device in (EMULATED, TRITON) and operator.kernels.get(HOST):
        return "there is no GPU, and the host's tensors go to its 'dispatch' function"
    if device == TRITON and not importlib.util.find_spec("triton"):
        return "there is no Triton to interpret it"
    if has_entrants:
        return ""
    lacks = "compiled only; there is no GPU, and the emulator lacks something that they use"
    return lacks if is_built else "not built"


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
