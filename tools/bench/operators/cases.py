"""The cases of an operator: those that its entry lists, and those that an author forgets."""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...common.diagnostics import ToolError, UsageError, did_you_mean
from ...common.operators.calls import case_fields
from ...common.operators.model import DTYPES, STACK, Mark, Operator
from ...common.results import Case
from ...common.schema.model import Base, default_of
from .memory import Placing
from .request import Listing, combinations

_ALWAYS = (0, 1, 2, 3, 7, 16, 31, 67, 257)
_SMALL = (1, 2, 3, 4, 5, 6, 8, 9)
# Long enough for a sum in 16 bits to go astray.
_LONG = 4099
# Enough for several threads, and for one to be interrupted.
_ELEMENTS_FOR_THREADS = 1 << 19
_MOST_AROUND_AXES = 24
_TRIES = 200

Fields = Mapping[str, Any]


@dataclass(frozen=True)
class Trial:
    """`fields` has the sizes, the scalars, and whether each optional tensor is there."""

    fields: Fields
    dtypes: Mapping[str, str]
    placing: Placing = Placing.PLAIN
    is_listed: bool = False
    threads: tuple[int, ...] = ()
    seed: int = 0

    def case(self, operator: Operator) -> Case:
        """As the library spells it, for results and selections."""
        tensors = operator.open_dtypes.items()
        dtypes = {
            name: DTYPES[self.dtypes[item.name]].short
            for name, item in tensors
            if not item.is_optional or self.fields[item.when or item.name]
        }
        both = {**self.fields, **dtypes}
        return {name: both[name] for name in case_fields(operator) if name in both}

    def describe(self, operator: Operator) -> str:
        words = [f"{name}={str(value).lower()}" for name, value in self.case(operator).items()]
        return " ".join(words) + (f", {self.placing.value}" if self.placing.value else "")


def listed_trials(operator: Operator, given: Sequence[Listing] = ()) -> list[Trial]:
    """`given` replaces the values of some fields."""
    known = [*case_fields(operator), *_scalars(operator)]
    for name, values in given:
        if name not in known:
            raise UsageError(f"--case: {operator.name} has no '{name}'{did_you_mean(name, known)}")
        if name in operator.sizes and not all(type(v) is int and v >= 0 for v in values):
            raise UsageError(f"--case: {name} takes whole numbers")
    trials: list[Trial] = []
    for listed, change in itertools.product(operator.checks.cases or [{}], combinations(given)):
        fields = {**_defaults(operator), **listed, **change}
        if absent := [n for n in (*operator.sizes, *_scalars(operator)) if n not in fields]:
            if not given and not operator.checks.cases:
                return []
            raise UsageError(f"--case: give {operator.name} a value of {absent[0]}")
        if operator.requires and not operator.requires(fields):
            raise ToolError(f"a case breaks '{operator.requires.text}'", operator.requires.location)
        asked = {
            x.name: fields.pop(key) for key, x in operator.open_dtypes.items() if key in fields
        }
        choices = [
            dtypes
            for dtypes in operator.dtype_choices()
            if all(asked[name] in (dtypes[name], DTYPES[dtypes[name]].short) for name in asked)
        ]
        if not choices:
            dtypes_asked = " with ".join(map(str, asked.values()))
            raise UsageError(f"{operator.name} does not take {dtypes_asked}")
        trials += (Trial(fields, dtypes, is_listed=True) for dtypes in choices)
    return list({repr((t.case(operator), t.fields)): t for t in trials}.values())


def traced_trial(operator: Operator, case: Case) -> Trial:
    """What a trace does not hold, such as a float, is that of the entry's first case."""
    given = [(name, (value,)) for name, value in case.items() if name != "threads"]
    return listed_trials(operator, given)[0]


def _scalars(operator: Operator) -> list[str]:
    return [item.name for item in operator.scalars]


def _defaults(operator: Operator) -> dict[str, Any]:
    wanted = (*operator.sizes, *_scalars(operator))
    arguments = (a for a in operator.schema.arguments if a.name in wanted and a.default is not None)
    absent = {item.name: False for item in operator.inputs if item.is_optional}
    return {item.name: default_of(item) for item in arguments} | absent


def drawn_trials(operator: Operator, is_slow: bool) -> Iterator[Trial]:
    """The same on every run. With `is_slow`, as for an emulator, none is large."""
    drawer = _Drawer(operator)
    placings = itertools.cycle(Placing)
    for dtypes in operator.dtype_choices():
        for size, value in itertools.product(operator.sizes, drawer.sizes):
            # Beside a long axis the others are short, if `requires` allows it.
            short = drawer.fields({size: value}, (1, 2, 3)) if value > 100 else None
            if (fields := short or drawer.fields({size: value})) is not None:
                yield Trial(fields, dtypes, next(placings), seed=drawer.random.getrandbits(32))
        fields = drawer.fields({})
        if fields is not None:
            yield from (Trial(fields, dtypes, placing) for placing in Placing)
        if not is_slow and (fields := drawer.large()) is not None:
            yield Trial(fields, dtypes, threads=(2, 3, 8))


def gradient_trials(operator: Operator) -> list[Trial]:
    """A few small ones, in the widest dtypes."""
    drawer = _Drawer(operator)
    choices = operator.dtype_choices()
    widest = max(choices, key=lambda each: sum(DTYPES[name].bytes for name in each.values()))
    drawn = (drawer.fields({}, (2, 3, 4, 5, 6)) for _ in range(12))
    trials = (Trial(fields, widest) for fields in drawn if fields is not None)
    return [replace(trial, seed=seed) for seed, trial in enumerate(trials)]


class _Drawer:
    def __init__(self, operator: Operator):
        self.random, self._operator = random.Random(operator.name), operator
        axes = (axis for family in operator.families for axis in family.axes.values())
        # A step may count elements, or vectors of any width.
        steps = {step * lanes for axis in axes for step in axis for lanes in (1, 4, 8, 16)}
        around = {step + by for step in steps for by in (-1, 0, 1)}
        near = sorted(size for size in around - set(_ALWAYS) if 0 < size < _LONG)
        self.sizes = [*_ALWAYS, *near[:: len(near) // _MOST_AROUND_AXES + 1], _LONG, _LONG - 3]

    def fields(self, fixed: Fields, small: Sequence[int] = _SMALL) -> Fields | None:
        """None if `requires` allows no such case, as far as chance can tell."""
        operator, choose = self._operator, self.random.choice
        for _ in range(_TRIES):
            listed = choose(operator.checks.cases) if operator.checks.cases else {}
            fields = _defaults(operator) | {n: listed[n] for n in _scalars(operator) if n in listed}
            fields |= {size: choose(small) for size in operator.sizes} | dict(fixed)
            fields |= {name: choose(words) for name, words in operator.choices.items()}
            flags = [item.name for item in operator.inputs if item.is_optional]
            flags += [item.name for item in operator.scalars if item.type is Base.BOOL]
            fields |= {name: choose((True, False)) for name in flags}
            if absent := [name for name in _scalars(operator) if name not in fields]:
                message = f"'{absent[0]}' has no default; give it values under 'cases'"
                raise ToolError(message, operator.location)
            if not operator.requires or operator.requires(fields):
                return fields
        return None

    def large(self) -> Fields | None:
        """Its first tensor has many rows, and each takes a while."""
        layout = self._operator.inputs[0].shapes.usual
        marks = Mark.EXACT, Mark.OPTIONAL, Mark.PLUS, Mark.TIMES
        names = [STACK] * layout.stacked + layout.axes(*marks)
        own = [name for name in dict.fromkeys(names) if not name.isdigit()]
        side = round(_ELEMENTS_FOR_THREADS ** (1 / max(len(own), 1))) // 16 * 16 + 16
        return self.fields(dict.fromkeys(own, side)) if own else None
