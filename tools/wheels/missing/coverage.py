"""Holds a matrix against the wheels that exist.

Sets of wheels and of rules are the bits of an integer, so that a cell costs a few ANDs.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import Enum
from functools import cache, lru_cache, reduce
from itertools import product
from operator import and_, or_

from ...common.diagnostics import Diagnostics
from ..model import rules
from ..model.assets import Asset
from ..model.environment import Environment
from ..model.facts import Accelerator, Runtime, Source
from ..model.gpus import parse_gpu
from ..model.label import accelerator_version, is_container_release
from ..model.rules import Candidate, Fit, Rule
from ..model.tags import Python, parse_platform
from .matrix import ACCELERATOR_AXES, Axis, Group, Matrix, meaning_of

Cell = tuple[tuple[Axis, str], ...]

# All that an axis's rule looks at in a wheel.
_STATED: dict[Axis, Callable[[Candidate], Hashable]] = {
    Axis.PACKAGE: lambda each: each.asset.wheel.project,
    Axis.VERSION: lambda each: each.asset.wheel.version,
    Axis.PLATFORM: lambda each: each.asset.wheel.platform_tags,
    Axis.PYTHON: lambda each: (each.asset.wheel.python_tag, each.asset.wheel.abi_tag),
    Axis.TORCH: lambda each: each.needs.torch,
    Axis.GPU: lambda each: each.needs.gpus,
    Axis.ABI: lambda each: each.needs.cxx11abi,
    Axis.VARIANT: lambda each: tuple(sorted(each.words)),
    **dict.fromkeys(ACCELERATOR_AXES, lambda each: each.needs.runtime),
}


class Status(Enum):
    PRESENT = "present"
    MISSING = "missing"
    EXCLUDED = "excluded"


def compare(
    matrix: Matrix, assets: Sequence[Asset], diagnostics: Diagnostics
) -> dict[Cell, Status]:
    """Each cell once, in the order of the file."""
    providers, exclusions = _Providers(assets), _Exclusions(matrix.exclude)
    results: dict[Cell, Status] = {}
    used = 0
    for group in matrix.groups:
        applicable = exclusions.within(group.values)
        for values in product(*group.values.values()):
            cell = tuple(zip(group.values, values, strict=True))
            excluding = reduce(and_, (exclusions.allowing(*pair) for pair in cell), applicable)
            used |= excluding
            if reduce(and_, (providers.of(*pair) for pair in cell)):
                results[cell] = Status.PRESENT
            else:
                results[cell] = Status.EXCLUDED if excluding else Status.MISSING
    for bit, rule in zip(f"{used:0{len(matrix.exclude)}b}"[::-1], matrix.exclude, strict=False):
        if bit == "0":
            diagnostics.warning("this rule excludes nothing", rule.location)
    return results


class _Providers:
    """A wheel covers a value if it states that fact, and the rule for it finds an exact fit."""

    def __init__(self, assets: Sequence[Asset]):
        self._candidates = [Candidate(asset, asset.needs) for asset in assets]
        self._alike = cache(self._group)
        self.of = cache(self._find)

    def _group(self, axis: Axis) -> dict[Hashable, tuple[Candidate, int]]:
        """One wheel for each value that wheels state on this axis, and all that state it."""
        members: dict[Hashable, list[int]] = defaultdict(list)
        for number, candidate in enumerate(self._candidates):
            if (fact := _STATED[axis](candidate)) not in (None, ()):
                members[fact].append(number)
        return {fact: (self._candidates[each[0]], _bits(each)) for fact, each in members.items()}

    def _find(self, axis: Axis, value: str) -> int:
        alike = self._alike(axis)
        if axis is Axis.PACKAGE or axis is Axis.VERSION:
            return alike.get(meaning_of(axis, value), (None, 0))[1]
        rule, environment = _question(axis, value)
        covering = (
            wheels
            for candidate, wheels in alike.values()
            if all(each.fit is Fit.EXACT for each in rule.check(candidate, environment))
        )
        return reduce(or_, covering, 0)


class _Exclusions:
    """In a rule, `torch: 2.9` matches 2.9.1, and `torch: 2.9.1` matches 2.9."""

    def __init__(self, excluding: Sequence[Group]):
        self._all = (1 << len(excluding)) - 1
        naming: dict[Axis, list[int]] = defaultdict(list)
        self._equal: dict[tuple[Axis, Hashable], list[int]] = defaultdict(list)
        self._longer: dict[tuple[Axis, Hashable], list[int]] = defaultdict(list)
        for number, rule in enumerate(excluding):
            for axis, values in rule.values.items():
                naming[axis].append(number)
                for meaning in (meaning_of(axis, value) for value in values):
                    self._equal[axis, meaning].append(number)
                    for start in _starts(meaning):
                        self._longer[axis, start].append(number)
        self._silent_on = {axis: self._all & ~_bits(naming[axis]) for axis in Axis}
        self.allowing = lru_cache(maxsize=4096)(self._find)

    def within(self, axes: Iterable[Axis]) -> int:
        """The rules that name no other axis."""
        others = set(Axis).difference(axes)
        return reduce(and_, (self._silent_on[axis] for axis in others), self._all)

    def _find(self, axis: Axis, value: str) -> int:
        meaning = meaning_of(axis, value)
        equal = (self._equal.get((axis, each), ()) for each in (meaning, *_starts(meaning)))
        matching = [*self._longer.get((axis, meaning), ()), *(n for each in equal for n in each)]
        return self._silent_on[axis] | _bits(matching)


def _bits(positions: Sequence[int]) -> int:
    data = bytearray(max(positions, default=0) // 8 + 1)
    for position in positions:
        data[position // 8] |= 1 << position % 8
    return int.from_bytes(data, "little")


def _starts(meaning: Hashable) -> list[Hashable]:
    return [meaning[:n] for n in range(1, len(meaning))] if isinstance(meaning, tuple) else []


def _question(axis: Axis, value: str) -> tuple[Rule, Environment]:
    """The rule that judges an axis, and an environment that has this value alone."""
    match axis:
        case Axis.PLATFORM:
            return rules.PLATFORM, Environment(platform=parse_platform(value))
        case Axis.PYTHON:
            return rules.PYTHON, Environment(python=Python.parse(value))
        case Axis.TORCH if is_container_release(value):
            return rules.TORCH, Environment(container=value)
        case Axis.TORCH:
            return rules.TORCH, Environment(torch=value)
        case Axis.GPU:
            return rules.GPU, Environment(gpus=(parse_gpu(value),))
        case Axis.ABI:
            return rules.ABI, Environment(cxx11abi=value == "true")
        case Axis.VARIANT:
            return rules.VARIANT, Environment(variants=(value.lower(),))
        case Axis.ACCELERATOR:
            runtime = Runtime(Accelerator(value))
        case _:
            kind = Accelerator(axis.value)
            runtime = Runtime(kind, accelerator_version(kind, value))
    return rules.ACCELERATOR, Environment().told(Source.FLAG, runtime=runtime)
