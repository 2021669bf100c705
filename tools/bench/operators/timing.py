"""Times the contenders that are right, in turns."""

import itertools
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...common.diagnostics import Diagnostics, ToolError, UnavailableError
from ...common.operators.model import DTYPES, Operator
from ...common.output import format_table, progress
from ...common.results import OURS, Case, Result, Status, describe, listed_operation
from ..outcome import Outcome
from ..sweeps.interleave import Interleaver, Peer, Prepared
from ..trace import read_traces
from . import contenders
from .cases import listed_trials, traced_trial
from .contenders import HOST, Contender
from .problem import Problem
from .request import OperatorRequest
from .verify import Verdict, judged

_STATUS = {Verdict.WRONG: Status.INCORRECT, Verdict.REFUSED: Status.UNSUPPORTED}


def _prepare(contender: Contender, problem: Problem, case: Case) -> Prepared:
    """A contender that was right on a case, as the interleaver wants it."""
    contender.fault(problem)  # Only the child has learnt which kind of tensors it takes.
    timer, kernel = contender.timer(problem, int(case["threads"])), contender.kernel
    tensors = [*problem.inputs.items(), *problem.exact.items()]
    moved = sum(x.size * DTYPES[problem.trial.dtypes[name]].bytes for name, x in tensors)
    details: dict[str, Any] = {"bytes": moved}
    if contender.library and not kernel:
        kernel, details["library_choice"] = contender.library.kernel_of(lambda: timer(1)), True
    stated = problem.operator.checks.operations
    operations = stated.number(problem.trial.fields) if stated else 0
    return Prepared(timer, os.getpid(), kernel, operations, details)


def time_operator(
    operator: Operator, function: Any, request: OperatorRequest, diagnostics: Diagnostics
) -> Iterator[Result]:
    device, operation = request.device or HOST, listed_operation(operator.name)
    if request.trace:
        calls = (c for c in read_traces(request.trace) if c.case and c.operation == operation)
        traced = (traced_trial(operator, call.case) for call in calls)
        trials = list({repr(trial): trial for trial in traced}.values())
    elif not (trials := listed_trials(operator, request.case)):
        message = f"{operator.name} has no 'cases'; add some, or give --case"
        raise ToolError(message, operator.location)
    entrants = list(contenders.ours(function, operator, device, request.kernels, request.sweep))
    if not entrants:
        raise UnavailableError(f"{operator.name} has no kernel for {device}")
    entrants += contenders.peers(operator, device, diagnostics.warning)
    for entrant in entrants:
        if entrant.library and "torch" in sys.modules:  # Then it pays for tensors as its peers do.
            entrant.takes_torch = True
    # All are judged first, since a child cannot use threads that this process has started.
    verdicts = list(judged(entrants, trials, goes_on=True))
    warned = set()
    for trial in progress(trials, operator.name):
        problem, case = Problem(operator, trial), trial.case(operator)
        right, cases = [], [{**case, "threads": threads} for threads in request.threads]
        for _, contender, verdict, reason in (each for each in verdicts if each[0] is trial):
            name, kernel, is_ours = contender.name, contender.kernel, contender.name == OURS
            if verdict is Verdict.RIGHT:
                right.append(Peer(name, kernel, partial(_prepare, contender, problem)))
            elif verdict is not Verdict.REFUSED or (is_ours and not kernel):
                report = diagnostics.error if is_ours else diagnostics.warning
                report(f"{contender.label} has no time on {trial.describe(operator)}: {reason}")
                status = _STATUS.get(verdict, Status.FAILED)
                failed = Result(operation, name, case, (), status, reason, device, kernel)
                yield from (replace(failed, case=each, is_peer=not is_ours) for each in cases)
            elif not is_ours and name not in warned:
                warned.add(name)
                diagnostics.warning(f"{name} is left out: {reason}")
        for each in cases:
            turns = Interleaver(operation, right)
            for _ in range(request.repetitions):
                turns.before_sample(OURS, each, None)
            yield from (replace(result, backend=device) for result in turns.results)


def timing_outcome(results: Sequence[Result]) -> Outcome:
    exact, texts = [], []
    for (operation, case), same in itertools.groupby(results, lambda r: (r.operation, r.case)):
        rows = _rows(operation, list(same))
        exact += [{"operation": operation, **case, **row} for row in rows]
        shown = [{k: v if k == "kernel" else round(v, 2) for k, v in row.items()} for row in rows]
        texts.append(f"{operation} {describe(case)}\n{format_table(shown)}")
    return Outcome(exact, "\n\n".join(texts))


def _rows(operation: str, results: Sequence[Result]) -> list[dict[str, Any]]:
    """A ratio above 1 means that ours is the faster."""
    timed = [(result, us) for result in results if (us := result.median_us)]
    best_peer = min((us for result, us in timed if not result.is_ours), default=None)
    return [
        {
            "kernel": (result.kernel or operation if result.is_ours else result.implementation)
            + " (its own choice)" * ("library_choice" in result.details),
            "median_us": us,
            "gb_per_s": result.details["bytes"] / us / 1e3,
            **({"gflops": result.operations / us / 1e3} if result.operations else {}),
            **({"vs_fastest_peer": best_peer / us} if best_peer else {}),
        }
        for result, us in sorted(timed, key=lambda pair: pair[1])
    ]
