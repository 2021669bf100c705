"""An expected build matrix, read from YAML."""

import math
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from packaging.utils import canonicalize_name
from packaging.version import Version

from ...common import yaml_input
from ...common.diagnostics import Diagnostics, Location
from ...common.fields import Fields, open_versioned
from ...common.text import TextFile
from ..model.facts import VERSIONED, Accelerator
from ..model.gpus import parse_gpu
from ..model.label import accelerator_version
from ..model.tags import Python, parse_platform
from ..model.versions import numbers

MAX_CELLS = 100_000
MAX_RULES = 100_000


def _release_numbers(accelerator: Accelerator, text: str) -> tuple[int, ...]:
    return numbers(accelerator_version(accelerator, text))


# In the order of a table's columns. Each gives the spellings of one value an equal meaning.
AXES: dict[str, Callable[[str], Hashable]] = {
    "package": canonicalize_name,
    "platform": parse_platform,
    "version": Version,
    "python": Python.parse,
    "torch": numbers,
    **{kind.value: partial(_release_numbers, kind) for kind in VERSIONED},
    "accelerator": str.lower,
    "gpu": parse_gpu,
    "cxx11abi": str.lower,
    "variant": str.lower,
}
ACCELERATOR_AXES = {"cuda", "rocm", "cann", "accelerator"}
_UNVERSIONED = [kind.value for kind in Accelerator if kind not in VERSIONED]
_NUMBER = (r"[0-9]{1,4}(\.[0-9]{1,3}){0,2}", "a version such as 2.9 or 12.8.1")
_FORMS = {
    "package": (r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", "a distribution's name"),
    "cxx11abi": (r"(?i)true|false", "true or false"),
    "accelerator": ("(?i)" + "|".join(_UNVERSIONED), f"one of {', '.join(_UNVERSIONED)}"),
    "variant": (r"[\w.]+", "a word such as avx2"),
    **dict.fromkeys(("torch", "cuda", "rocm", "cann"), _NUMBER),
}


@dataclass(frozen=True)
class Group:
    values: Mapping[str, list[str]]
    location: Location


@dataclass(frozen=True)
class Matrix:
    """Each group is a cross product. A rule excludes the cells that match all of its axes."""

    groups: list[Group]
    exclude: list[Group]


def read_matrix(source: TextFile, diagnostics: Diagnostics) -> Matrix:
    top = open_versioned(source, diagnostics, "matrix", "exclude")
    groups, rules = list(_groups(top, "matrix")), list(_groups(top, "exclude"))
    for group in groups:
        if len(group.values.keys() & ACCELERATOR_AXES) > 1:
            top.error("a wheel has one accelerator; make a group for each", group.location)
    if not groups:
        top.error("expected at least one group of axes under 'matrix'")
    if sum(math.prod(map(len, group.values.values())) for group in groups) > MAX_CELLS:
        top.error(f"more than the limit of {MAX_CELLS:,} cells")
    if len(rules) > MAX_RULES:
        top.error(f"more than the limit of {MAX_RULES:,} rules")
    diagnostics.raise_errors()
    return Matrix(groups, rules)


def _groups(top: Fields, key: str) -> Iterator[Group]:
    node = top.get(key)
    if node is None or yaml_input.is_null(node):
        return
    for item in node.items if isinstance(node, yaml_input.Sequence) else [node]:
        if not isinstance(item, yaml_input.Mapping) or not item.values:
            top.error("expected axes, such as `python: [3.12, 3.13]`", item)
            continue
        group = Fields(item, top.diagnostics)
        group.allow_only(*AXES)
        yield Group({axis: _values(group, axis) for axis in AXES if axis in group}, item.location)


def _values(group: Fields, axis: str) -> list[str]:
    """Takes the text as written, since YAML would read 3.10 as 3.1."""
    values = []
    for item in group.items(axis):
        if not (text := group.text(item, f"a value of '{axis}'")):
            continue
        try:
            if axis in _FORMS and not re.fullmatch(_FORMS[axis][0], text):
                raise ValueError(f"expected {_FORMS[axis][1]}, not '{text}'")
            AXES[axis](text)
        except ValueError as error:
            group.error(f"{axis}: {error}", item)
        values.append(text.lower() if axis in ("cxx11abi", "accelerator") else text)
    return list(dict.fromkeys(values))
