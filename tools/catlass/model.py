"""What the generator knows about any back end. Nothing here names one."""

import itertools
import math
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from ..common.arithmetic import Expression
from ..common.cases import Operation
from ..common.diagnostics import Location
from ..common.fields import Fields
from ..common.operators.model import Library
from ..common.seal import sealed
from ..common.selection import Row


class Kernel(Protocol):
    """A hashable description of one instance, from which its name derives."""

    @property
    def family(self) -> str: ...

    @property
    def name(self) -> str: ...


K = TypeVar("K", bound=Kernel)


@dataclass(frozen=True)
class Rule(Generic[K]):
    """Something that must hold for a kernel to compile and run."""

    id: str
    statement: str
    holds: Callable[[K], bool]
    needs: Callable[[K], int] | None = None
    capacity: int | None = None
    unit: str | None = None
    formula: Expression | None = None  # The same as `holds`, in a declared family.


def budget(
    rule_id: str, statement: str, needs: Callable[[K], int], capacity: int, unit: str = "bytes"
) -> Rule[K]:
    """A rule that a kernel needs no more of a resource than there is."""
    return Rule(rule_id, statement, lambda k: needs(k) <= capacity, needs, capacity, unit)


@dataclass(frozen=True)
class Space:
    """Candidates: `build` applied to the product of `axes`, of which the last changes fastest.

    An axis that is a `range` may change only digits in a kernel's name.
    """

    axes: tuple[Sequence[Any], ...]
    build: Callable[..., Kernel]

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes))

    def candidates(self) -> Iterator[Kernel]:
        return itertools.starmap(self.build, itertools.product(*self.axes))

    def representatives(self) -> Iterator[Kernel]:
        """Candidates whose names, digits aside, are all the names that the space has."""
        axes = (axis[:1] if isinstance(axis, range) else axis for axis in self.axes)
        return itertools.starmap(self.build, itertools.product(*axes))


class Problem(NamedTuple):
    m: int
    n: int
    k: int
    cores: int
    groups: int


class Estimate(NamedTuple):
    """`cost` orders kernels of one architecture; it is no time."""

    bytes_moved: int
    padding_waste: float
    occupancy: float
    cost: float


@dataclass(frozen=True)
class Family(Generic[K]):
    """Kernels made from one template. Those with one `task` can stand in for one another.

    `input_dtype` is for a family whose kernels each take just one.
    """

    name: str
    arch: str
    operation: str
    task: Callable[[K], str]
    rules: tuple[Rule[K], ...]
    parse_name: Callable[[str], K | None]
    space_keys: tuple[str, ...]
    read_space: Callable[[Fields], Space]
    estimate: Callable[[K, Problem], Estimate | None] | None = None
    plain_matmul: bool = False
    also_serves: tuple[str, ...] = ()
    input_dtype: Callable[[K], str] | None = None

    def broken_rules(self, kernel: K) -> list[Rule[K]]:
        return [rule for rule in self.rules if not rule.holds(kernel)]


@dataclass(frozen=True)
class SpaceEntry:
    """`converted` is a checksum of the script's space from which `convert` made it."""

    family: Family[Any]
    space: Space
    location: Location
    converted: str = ""


@dataclass(frozen=True)
class Plan:
    """All that a back end needs to write its sources.

    `operations` are those of its kernels. `spare` names the kernels that only a selection asks for.
    """

    arch: str
    kernels: tuple[Kernel, ...]
    shards: int
    choices: tuple[Row, ...] = ()
    library: Library | None = None  # The operator lists, if any were given.
    operations: Mapping[str, Operation] = field(default_factory=dict)
    spare: tuple[str, ...] = ()


@dataclass(frozen=True)
class Backend:
    """`render` returns text by path; `owns` matches every path that it can ever return.

    A declared family has `generate_keys` (true if it must) and `needed_values`, and may use
    `constants`. Kernels for one `hardware` compete. `families` and `files` are the back end's own.
    It builds an operator list's families for the device that it `lists`.
    `family_aliases` are names that families had before, and `respell` renews them in a text.
    `wrote` tells the files of a generator that it replaces from a person's.
    """

    archs: tuple[str, ...]
    render: Callable[[Plan], Mapping[str, str]]
    owns: re.Pattern[str]
    default_shards: int
    default_cores: int
    generate_keys: Mapping[str, bool] | None = None
    needed_values: tuple[str, ...] = ()
    constants: Mapping[str, Any] = field(default_factory=dict)
    hardware: str = ""
    lists: str = ""
    takes_ranges: bool = False
    families: tuple[Family[Any], ...] = ()
    files: tuple[Path, ...] = ()
    arch_aliases: Mapping[str, str] = field(default_factory=dict)
    family_aliases: Mapping[str, str] = field(default_factory=dict)
    respell: Callable[[str], str] = str
    wrote: Callable[[Path], bool] = lambda _: False
    seal: Callable[[str], str] = lambda text: sealed(text, "// {}")


def shard_of(key: str, shards: int) -> int:
    """Depends on the key alone, so adding a kernel moves no other."""
    return zlib.crc32(key.encode()) % shards
