"""An expected build matrix, read from YAML and held against the wheels that exist."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal

from packaging.utils import canonicalize_name
from packaging.version import Version

from ..common import yaml_input
from ..common.diagnostics import Diagnostics, Location, ToolError
from ..common.text import TextFile
from .label import ACCELERATORS, accelerator_version, torch_suits
from .names import Wheel
from .tags import Python, parse_platform, python_rank
from .versions import agree

AXES = ("package", "platform", "version", "python", "torch", *ACCELERATORS, "cxx11abi")
MAX_CELLS = 100_000

Cell = dict[str, str]
Values = dict[str, list[str]]
Status = Literal["present", "missing", "excluded"]

_NUMBER = (r"[0-9]{1,4}(\.[0-9]{1,3}){0,2}", "a version such as 2.9 or 12.8.1")
_FORMS = {
    "package": (r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", "a distribution's name"),
    "cxx11abi": (r"(?i)true|false", "true or false"),
    **dict.fromkeys(("torch", *ACCELERATORS), _NUMBER),
}


@dataclass(frozen=True)
class Matrix:
    """Each group is a cross product. A rule excludes the cells that match all of its axes."""

    groups: list[Values]
    exclude: list[Values]


def read_matrix(source: TextFile, diagnostics: Diagnostics) -> Matrix:
    root = yaml_input.parse_yaml(source, diagnostics)
    if not isinstance(root, yaml_input.Mapping):
        raise ToolError("expected a mapping with the key 'matrix'", root.location)
    root.reject_unknown_keys(("format_version", "matrix", "exclude"), diagnostics)
    version = root.values.get("format_version")
    if version and not (isinstance(version, yaml_input.Scalar) and version.text == "1"):
        diagnostics.error("this program reads format_version 1 only", version.location)

    groups = list(_read_groups(root.values.get("matrix"), diagnostics))
    for place, group in groups:
        if len(group.keys() & ACCELERATORS.keys()) > 1:
            diagnostics.error("a wheel has one accelerator; make a group for each", place)
    if not groups:
        diagnostics.error("expected at least one group of axes under 'matrix'", root.location)
    if sum(math.prod(map(len, group.values())) for _, group in groups) > MAX_CELLS:
        diagnostics.error(f"more than the limit of {MAX_CELLS:,} cells", root.location)
    rules = list(_read_groups(root.values.get("exclude"), diagnostics))
    for place, rule in rules:
        if not any(_touches(rule, group) for _, group in groups):
            diagnostics.warning("this rule excludes nothing", place)
    diagnostics.raise_errors()
    return Matrix([group for _, group in groups], [rule for _, rule in rules])


def compare(matrix: Matrix, wheels: Sequence[Wheel]) -> list[tuple[Cell, Status]]:
    """Each cell once, in the order of the file."""

    @cache
    def providers(axis: str, value: str) -> int:
        """A bit for each wheel that covers the value, so that a cell costs a few ANDs."""
        return int("0" + "".join("01"[_covers(wheel, axis, value)] for wheel in wheels), 2)

    results: dict[tuple[tuple[str, str], ...], Status] = {}
    for group in matrix.groups:
        for values in product(*group.values()):
            cell = tuple(zip(group, values, strict=True))
            found = -1
            for axis, value in cell:
                found &= providers(axis, value)
            single = {axis: [value] for axis, value in cell}
            if found:
                results[cell] = "present"
            elif any(_touches(rule, single) for rule in matrix.exclude):
                results[cell] = "excluded"
            else:
                results[cell] = "missing"
    return [(dict(cell), status) for cell, status in results.items()]


def _read_groups(
    node: yaml_input.Node | None, diagnostics: Diagnostics
) -> Iterator[tuple[Location, Values]]:
    if node is None or yaml_input.is_null(node):
        return
    for item in _as_list(node):
        if not isinstance(item, yaml_input.Mapping) or not item.values:
            diagnostics.error("expected axes, such as `python: [3.12, 3.13]`", item.location)
            continue
        item.reject_unknown_keys(AXES, diagnostics)
        axes = [axis for axis in AXES if axis in item.values]
        yield item.location, {a: _read_values(a, item.values[a], diagnostics) for a in axes}


def _read_values(axis: str, node: yaml_input.Node, diagnostics: Diagnostics) -> list[str]:
    """Takes the text as written, since YAML would read 3.10 as 3.1."""
    values = []
    if not (items := _as_list(node)):
        diagnostics.error(f"'{axis}' has no values", node.location)
    for item in items:
        try:
            if not isinstance(item, yaml_input.Scalar):
                raise ValueError("expected a value, or a list of values")
            values.append(_checked(axis, item.text.strip()))
        except ValueError as error:
            diagnostics.error(f"{axis}: {error}", item.location)
    return list(dict.fromkeys(values))


def _checked(axis: str, text: str) -> str:
    if axis == "python":
        Python.parse(text)
    elif axis == "platform":
        parse_platform(text)
    elif axis == "version":
        Version(text)
    elif not re.fullmatch(_FORMS[axis][0], text):
        raise ValueError(f"expected {_FORMS[axis][1]}, not '{text}'")
    return text.lower() if axis == "cxx11abi" else text


def _as_list(node: yaml_input.Node) -> list[yaml_input.Node]:
    return node.items if isinstance(node, yaml_input.Sequence) else [node]


def _touches(rule: Values, group: Values) -> bool:
    return all(
        any(_same(axis, first, second) for first in values for second in group.get(axis, ()))
        for axis, values in rule.items()
    )


def _same(axis: str, first: str, second: str) -> bool:
    if axis in ACCELERATORS:
        return agree(accelerator_version(axis, first), accelerator_version(axis, second))
    if axis == "package":
        return canonicalize_name(first) == canonicalize_name(second)
    if axis == "platform":
        return parse_platform(first) == parse_platform(second)
    return agree(first, second) if axis == "torch" else first == second


def _covers(wheel: Wheel, axis: str, value: str) -> bool:
    needs = wheel.needs
    match axis:
        case "package":
            return wheel.project == canonicalize_name(value)
        case "version":
            return wheel.version == Version(value)
        case "platform":
            # A cell that asks for manylinux asks for a promise that `linux_*` does not make.
            host = parse_platform(value)
            tags = [p for p in wheel.platforms if not (p.family == "linux" and host.level)]
            return any(platform.runs_on(host) for platform in tags)
        case "python":
            return python_rank(wheel.python_tag, wheel.abi_tag, Python.parse(value)) is not None
        case "torch":
            return needs.torch is not None and torch_suits(needs.torch, value)
        case "cxx11abi":
            return needs.cxx11abi == (value == "true")
    return needs.accelerator == axis and _same(axis, needs.accelerator_version or "", value)
