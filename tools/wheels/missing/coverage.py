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
from ...common.grouping import grouped
from ..model import rules
from ..model.assets import Asset
from ..model.environment import Environment
from ..model.facts import Accelerator, Runtime, Source
from ..model.gpus import parse_gpu
from ..model.label import accelerator_version, is_container_release
from ..model.rules import Candidate, Fit, Rule
from ..model.tags import Python, parse_platform
from .matrix import ACCELERATOR_AXES, AXES, Group, Matrix

Cell = tuple[tuple[str, str], ...]

# All that an axis's rule looks at in a wheel.
_STATED: dict[str, Callable[[Candidate], Hashable]] = {
    "package": lambda each: each.asset.wheel.project,
    "version": lambda each: each.asset.wheel.version,
    "platform": lambda each: each.asset.wheel.platform_tags,
    "python": lambda each: (each.asset.wheel.python_tag, each.asset.wheel.abi_tag),
    "torch": lambda each: each.needs.torch,
    "gpu": lambda each: each.needs.gpus,
    "cxx11abi": lambda each: each.needs.cxx11abi,
    "variant": lambda each: tuple(sorted(each.words)),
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

    def _group(self, axis: str) -> dict[Hashable, tuple[Candidate, int]]:
        """One wheel for each value that wheels state on this axis, and all that state it."""
        wheels = self._candidates
        members = grouped(range(len(wheels)), lambda number: _STATED[axis](wheels[number]))
        stated = ((fact, each) for fact, each in members.items() if fact not in (None, ()))
        return {fact: (wheels[each[0]], _bits(each)) for fact, each in stated}

    def _find(self, axis: str, value: str) -> int:
        alike = self._alike(axis)
        if axis in ("package", "version"):
            return alike.get(AXES[axis](value), (None, 0))[1]
        rule, environment = _question(axis, value)
        covering = (
            wheels
            for candidate, wheels in alike.values()
            if all(each.fit is Fit.EXACT for each in rule(candidate, environment))
        )
        return reduce(or_, covering, 0)


class _Exclusions:
    """In a rule, `torch: 2.9` matches 2.9.1, and `torch: 2.9.1` matches 2.9."""

    def __init__(self, excluding: Sequence[Group]):
        self._all = (1 << len(excluding)) - 1
        naming: dict[str, list[int]] = defaultdict(list)
        self._equal: dict[tuple[str, Hashable], list[int]] = defaultdict(list)
        self._longer: dict[tuple[str, Hashable], list[int]] = defaultdict(list)
        for number, rule in enumerate(excluding):
            for axis, values in rule.values.items():
                naming[axis].append(number)
                for meaning in (AXES[axis](value) for value in values):
                    self._equal[axis, meaning].append(number)
                    for start in _starts(meaning):
                        self._longer[axis, start].append(number)
        self._silent_on = {axis: self._all & ~_bits(naming[axis]) for axis in AXES}
        self.allowing = lru_cache(maxsize=4096)(self._find)

    def within(self, axes: Iterable[str]) -> int:
        """The rules that name no other axis."""
        others = set(AXES).difference(axes)
        return reduce(and_, (self._silent_on[axis] for axis in others), self._all)

    def _find(self, axis: str, value: str) -> int:
        meaning = AXES[axis](value)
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


def _question(axis: str, value: str) -> tuple[Rule, Environment]:
    """The rule that judges an axis, and an environment that has this value alone."""
    match axis:
        case "platform":
            return rules.check_platform, Environment(platform=parse_platform(value))
        case "python":
            return rules.check_python, Environment(python=Python.parse(value))
        case "torch" if is_container_release(value):
            return rules.check_torch, Environment(container=value)
        case "torch":
            return rules.check_torch, Environment(torch=value)
        case "gpu":
            return rules.check_gpu, Environment(gpus=(parse_gpu(value),))
        case "cxx11abi":
            return rules.check_abi, Environment(cxx11abi=value == "true")
        case "variant":
            return rules.check_variant, Environment(variants=(value.lower(),))
        case "accelerator":
            runtime = Runtime(Accelerator(value))
        case _:
            kind = Accelerator(axis)
            runtime = Runtime(kind, accelerator_version(kind, value))
    return rules.check_accelerator, Environment().told(Source.FLAG, runtime=runtime)
