"""An expected build matrix, read from YAML."""

import math
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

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


class Axis(Enum):
    PACKAGE = "package"
    PLATFORM = "platform"
    VERSION = "version"
    PYTHON = "python"
    TORCH = "torch"
    CUDA = "cuda"
    ROCM = "rocm"
    CANN = "cann"
    ACCELERATOR = "accelerator"
    GPU = "gpu"
    ABI = "cxx11abi"
    VARIANT = "variant"


ACCELERATOR_AXES = {Axis.CUDA, Axis.ROCM, Axis.CANN, Axis.ACCELERATOR}
_UNVERSIONED = [kind.value for kind in Accelerator if kind not in VERSIONED]
_NUMBER = (r"[0-9]{1,4}(\.[0-9]{1,3}){0,2}", "a version such as 2.9 or 12.8.1")
_FORMS = {
    Axis.PACKAGE: (r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", "a distribution's name"),
    Axis.ABI: (r"(?i)true|false", "true or false"),
    Axis.ACCELERATOR: ("(?i)" + "|".join(_UNVERSIONED), f"one of {', '.join(_UNVERSIONED)}"),
    Axis.VARIANT: (r"[\w.]+", "a word such as avx2"),
    **dict.fromkeys((Axis.TORCH, Axis.CUDA, Axis.ROCM, Axis.CANN), _NUMBER),
}
_PARSERS: dict[Axis, Callable[[str], Hashable]] = {
    Axis.PACKAGE: canonicalize_name,
    Axis.PYTHON: Python.parse,
    Axis.PLATFORM: parse_platform,
    Axis.VERSION: Version,
    Axis.TORCH: numbers,
    Axis.GPU: parse_gpu,
}


def meaning_of(axis: Axis, value: str) -> Hashable:
    """Equal for the spellings of one value."""
    if axis in (Axis.CUDA, Axis.ROCM, Axis.CANN):
        return numbers(accelerator_version(Accelerator(axis.value), value))
    return _PARSERS.get(axis, str.lower)(value)


@dataclass(frozen=True)
class Group:
    values: Mapping[Axis, list[str]]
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
        group.allow_only(*(axis.value for axis in Axis))
        axes = (axis for axis in Axis if axis.value in group)
        yield Group({axis: _values(group, axis) for axis in axes}, item.location)


def _values(group: Fields, axis: Axis) -> list[str]:
    """Takes the text as written, since YAML would read 3.10 as 3.1."""
    values = []
    for item in group.items(axis.value):
        if not (text := group.text(item, f"a value of '{axis.value}'")):
            continue
        try:
            if axis in _FORMS and not re.fullmatch(_FORMS[axis][0], text):
                raise ValueError(f"expected {_FORMS[axis][1]}, not '{text}'")
            meaning_of(axis, text)
        except ValueError as error:
            group.error(f"{axis.value}: {error}", item)
        values.append(text.lower() if axis in (Axis.ABI, Axis.ACCELERATOR) else text)
    return list(dict.fromkeys(values))
