"""The clock for an operator list's kernels, which only their Python module can call."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from ...common.diagnostics import ToolError, UnavailableError
from ...common.operators.model import DEVICES, Operator
from ..operators.cases import traced_trial
from ..operators.contenders import HOST, Contender, Library, device_for, ours
from ..operators.isolation import isolated
from ..operators.problem import NoSuchCase, Problem
from ..operators.verify import Judgement, Verdict, judge
from ..trace import Call
from .clocks import SAMPLE_MS, CannotRepeat, Timing


class ModuleClock:
    def __init__(self, operator: Operator, function: Callable[..., Any], backend: str):
        library = Library.of(function)
        assert library
        backend = device_for(backend)
        if backend not in DEVICES:
            raise UnavailableError("the trace is of a device that PyTorch does not see here")
        self._operator, self._library, self._backend = operator, library, backend
        self._contenders = {
            each.kernel: each for each in ours(function, operator, backend, "all", ())
        }
        for each in self._contenders.values():
            each.takes_torch = backend != HOST
        self.kernels = list(filter(None, self._contenders))
        self.machine = library.machine(backend)
        self._latest: tuple[Call, Problem, dict[str, Judgement]] | None = None

    def _problem(self, call: Call) -> tuple[Problem, dict[str, Judgement]]:
        """With the verdicts so far. A reference is slow, and a call is timed more than once."""
        if not self._latest or self._latest[0] != call:
            try:
                problem = Problem(self._operator, traced_trial(self._operator, call.case))
                problem.prepare()
            except (NoSuchCase, ToolError) as error:
                raise CannotRepeat(str(error)) from None
            self._latest = call, problem, {}
        return self._latest[1:]

    def time(self, call: Call, kernels: Sequence[str], samples: int) -> Timing:
        problem, verdicts = self._problem(call)
        threads = int(call.case["threads"])
        names = [name for name in dict.fromkeys(["", *kernels]) if name in self._contenders]

        def verdict(name: str) -> Judgement:
            return judge(self._contenders[name], problem)

        new = [name for name in names if name not in verdicts]
        # A device's runtime does not survive a fork.
        verdicts.update(
            isolated(new, verdict, lambda _, cause: (Verdict.FAILED, cause))
            if self._backend == HOST
            else zip(new, map(verdict, new), strict=True)
        )
        right: list[Contender] = [
            self._contenders[name] for name in names if verdicts[name][0] is Verdict.RIGHT
        ]
        timers = {each.kernel: each.timer(problem, threads) for each in right}
        default = (
            self._library.kernel_of(functools.partial(timers.pop(""), 1)) if "" in timers else ""
        )
        if default and default not in timers:
            timers[default] = self._contenders[default].timer(problem, threads)
        calls = {name: math.ceil(1e3 * SAMPLE_MS / timer(1)) for name, timer in timers.items()}
        rounds = [{n: timer(calls[n]) for n, timer in timers.items()} for _ in range(samples)]
        bad = (Verdict.WRONG, Verdict.FAILED)
        return Timing(
            default,
            {name: [each[name] for each in rounds] for name in timers},
            {name: why for name, (found, why) in verdicts.items() if name and found in bad},
        )
