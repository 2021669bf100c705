"""Judges contenders on cases, and an operator's gradients."""

import enum
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...common.diagnostics import ToolError
from ...common.operators.model import Function, Library, Operator
from ...common.schema.model import default_of
from .cases import Trial, gradient_trials
from .contenders import HOST, ON_THE_HOST, Contender, as_array, as_tensor, has_torch
from .functions import find_function, summary
from .isolation import isolated
from .problem import NoSuchCase, Problem, call, is_real

_ROUNDS_WITH_THREADS = 4
_ABOUT_THE_MACHINE = re.compile("instruction set|MAX_ISA|need a GPU|No module")
_STEP = 1e-6
_GRADIENT_TOLERANCE = {8: 1e-5, 4: 1e-3, 2: 5e-2, 1: 0.5}


class Verdict(enum.Enum):
    RIGHT = enum.auto()
    REFUSED = enum.auto()
    WRONG = enum.auto()
    FAILED = enum.auto()
    NOT_ASKED = enum.auto()


Judgement = tuple[Verdict, str]
Find = Callable[[str], Any]
Gradients = Callable[[dict[str, Any]], dict[str, Any]]


def judged(
    contenders: Sequence[Contender], trials: Sequence[Trial], goes_on: bool
) -> Iterator[tuple[Trial, Contender, Verdict, str]]:
    """Unless it `goes_on`, a contender that was wrong once is asked no more."""
    wrong: set[int] = set()

    @functools.lru_cache(maxsize=1)
    def problem_of(index: int) -> Problem | None:
        try:
            (problem := Problem(contenders[0].operator, trials[index])).prepare()
            return problem
        except NoSuchCase:
            return None

    def judge_step(step: tuple[int, int]) -> Judgement:
        if step[1] in wrong or not (problem := problem_of(step[0])):
            return Verdict.NOT_ASKED, ""
        return remembered(step, judge(contenders[step[1]], problem))

    def remembered(step: tuple[int, int], judgement: Judgement) -> Judgement:
        if judgement[0] in (Verdict.WRONG, Verdict.FAILED) and not goes_on:
            wrong.add(step[1])
        return judgement

    steps = [(trial, each) for trial in range(len(trials)) for each in range(len(contenders))]
    # A device's runtime does not survive a fork.
    verdicts = (
        isolated(steps, judge_step, lambda _, cause: (Verdict.FAILED, cause))
        if all(each.device in ON_THE_HOST for each in contenders)
        else ((step, judge_step(step)) for step in steps)
    )
    for step, judgement in verdicts:
        yield trials[step[0]], contenders[step[1]], *remembered(step, judgement)


def judge(contender: Contender, problem: Problem) -> Judgement:
    try:
        if fault := contender.fault(problem):
            return Verdict.WRONG, fault
        for threads in problem.trial.threads if contender.device == HOST else ():
            if fault := contender.fault(problem, threads, _ROUNDS_WITH_THREADS):
                return Verdict.WRONG, f"with {threads} threads, and not with one: {fault}"
    except ToolError:
        raise
    except NoSuchCase:
        return Verdict.NOT_ASKED, ""
    except (ImportError, NotImplementedError) as error:
        return Verdict.REFUSED, str(error)
    except Exception as error:
        return Verdict.FAILED, summary(error)
    return Verdict.RIGHT, ""


@dataclass
class Report:
    """One line of a test. It is skipped if it was never right and has no failure."""

    subject: str
    right: int = 0
    failure: str = ""
    refusals: list[str] = field(default_factory=list)

    def count(self, where: str, verdict: Verdict, reason: str) -> None:
        self.right += verdict is Verdict.RIGHT
        if verdict in (Verdict.WRONG, Verdict.FAILED):
            self.failure = self.failure or f"{where}: {reason}"
        elif verdict is Verdict.REFUSED:
            self.refusals.append(reason)


def tested(contenders: Sequence[Contender], trials: Sequence[Trial]) -> list[Report]:
    reports = {id(each): Report(each.label) for each in contenders}
    for trial, contender, verdict, reason in judged(contenders, trials, goes_on=False):
        # A kernel may refuse what others take, but a listed case needs one that does.
        must_serve = trial.is_listed and not contender.kernel and contender.device == HOST
        verdict = Verdict.FAILED if verdict is Verdict.REFUSED and must_serve else verdict
        reports[id(contender)].count(trial.describe(contender.operator), verdict, reason)
    for report in reports.values():
        if not report.right and not any(map(_ABOUT_THE_MACHINE.search, report.refusals)):
            report.failure = report.failure or "it took no case; list one that it takes"
    return list(reports.values())


def tested_gradients(library: Library, operator: Operator, find: Find) -> Report:
    """Against central differences of the reference, along random directions."""
    report = Report(f"the gradients of {operator.name}")

    def judge_step(trial: Trial) -> Judgement:
        try:
            problem = Problem(operator, trial)
            fault = _gradient_fault(problem, _declared(library, problem, find))
        except ToolError:
            raise
        except NoSuchCase:
            return Verdict.NOT_ASKED, ""
        except Exception as error:
            if has_torch() or not isinstance(error, ImportError | AttributeError):
                return Verdict.FAILED, summary(error)
            return Verdict.REFUSED, "they need PyTorch"
        return Verdict.WRONG if fault else Verdict.RIGHT, fault

    verdicts = isolated(gradient_trials(operator), judge_step, lambda _, why: (Verdict.FAILED, why))
    for trial, judgement in verdicts:
        report.count(trial.describe(operator), *judgement)
    return report


def _declared(library: Library, problem: Problem, find: Find) -> Gradients:
    """What the entry's `backward` makes of the gradients of the results, by the inputs' names."""
    operator, rule = problem.operator, problem.operator.backward
    assert rule
    arguments = problem.scalars | problem.inputs | {"kernel_name": None, "threads": 0}
    forward = arguments | ({operator.switch: True} if operator.switch else {})
    outputs = call(find(operator.name), operator, forward)
    made = {item.name: x for item, x in zip(operator.results, outputs, strict=True)}

    def by_operator(of_results: dict[str, Any]) -> dict[str, Any]:
        other = next(each for each in library.operators if each.name == rule.operator)
        of_results = {name: np.zeros_like(x) for name, x in made.items()} | of_results
        known = arguments | made | {f"d_{name}": x for name, x in of_results.items()}
        values = {a.name: default_of(a) for a in other.schema.arguments} | known
        results = call(find(other.name), other, values)
        return {item.name[2:]: x for item, x in zip(other.results, results, strict=True)}

    def by_function(of_results: dict[str, Any]) -> dict[str, Any]:
        """On PyTorch's tensors if it is there, as autograd would call it."""
        function = find_function(Function(str(rule.function), operator.location))

        def given(x: Any, is_input: bool = False) -> Any:
            if not (has_torch() and isinstance(x, np.ndarray)):
                return x
            return as_tensor(x, HOST).requires_grad_(is_input and is_real(x.dtype))

        named = {a.name: given(arguments[a.name], True) for a in operator.schema.arguments}
        named |= {name: given(made[name]) for name in rule.saves}
        nothing = {name: np.zeros(0, x.dtype) for name, x in made.items()}
        results = function(*map(given, (nothing | of_results).values()), **named)
        pairs = zip(operator.inputs, results, strict=True)
        return {item.name: as_array(x) for item, x in pairs if x is not None}

    return by_function if rule.function else by_operator


def _gradient_fault(problem: Problem, declared: Gradients) -> str:
    random, dtypes = problem.random, problem.trial.dtypes
    of_results = {
        name: np.asarray(random.standard_normal(x.shape)).astype(dtypes[name])
        for name, x in problem.exact.items()
        if is_real(dtypes[name])
    }
    found = declared(of_results)
    if not found.keys() & problem.inputs.keys():
        return "it gave no gradient"
    for name in [name for name in problem.inputs if name in found]:
        x, gradient = problem.inputs[name], found[name].astype(np.float64)
        if gradient.shape != x.shape:
            return f"that of {name} is of {gradient.shape}, not {x.shape}"
        direction = random.standard_normal(x.shape)
        ahead, behind = (
            problem.reference(problem.inputs | {name: x.astype(np.float64) + step * direction})
            for step in (_STEP, -_STEP)
        )
        slopes = [
            (ahead[n] - behind[n]) / (2 * _STEP) * of.astype(np.float64)
            for n, of in of_results.items()
        ]
        ours, exact = float((gradient * direction).sum()), float(sum(map(np.sum, slopes)))
        size = sum(float(np.linalg.norm(each)) for each in (*slopes, gradient * direction))
        if not abs(ours - exact) <= _GRADIENT_TOLERANCE[x.itemsize] * size + 1e-5:
            return f"in one direction, that of {name} is {ours:.6g}; differences give {exact:.6g}"
    return ""
