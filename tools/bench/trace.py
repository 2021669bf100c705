"""What KERNELWORKS_TRACE writes: a program's distinct calls, with their counts."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..common.diagnostics import Diagnostics, Location, ToolError
from ..common.format_version import check_format_version
from ..common.grouping import grouped
from ..common.results import Case, Value
from ..common.text import json_documents, read_text

# Ends a value of which the call does not decide the rest, as the layout of a single row.
ANYTHING = "*"
_KINDS: dict[str, Any] = {"operation": str, "backend": str, "machine": str, "count": int, "ns": int}
_KINDS_WITH_CASE = {"case": dict, "form": dict, "kernel": str, "open": str}


@dataclass(frozen=True)
class Call:
    """`form` has what a benchmark needs beside the case. A device's calls have no `ns`.

    `open` names the fields that a row may have with any value. A call with no `case` stands for
    all the cases that came after the trace was full.
    """

    operation: str
    backend: str
    machine: str
    count: int
    ns: int
    case: Case = field(default_factory=dict)
    form: Case = field(default_factory=dict)
    kernel: str = ""
    open: str = ""

    @property
    def weight(self) -> float:
        """Its time, or else what grows as that does."""
        sizes = (max(value, 1) for value in self.case.values() if type(value) is int)
        return self.ns or float(self.count * math.prod(sizes))

    def at(self, sizes: Mapping[str, Value]) -> "Call":
        return replace(self, case={**self.case, **sizes})


def weight_of(calls: Iterable[Call]) -> float:
    return sum(call.weight for call in calls)


def read_traces(paths: Iterable[str]) -> list[Call]:
    """The heaviest first. Each process has lines of its own, which are added up here."""
    diagnostics, calls = Diagnostics(), []
    for path in paths:
        with diagnostics.collecting():
            calls += _read(path)
    diagnostics.raise_errors()
    merged = (
        replace(same[-1], count=sum(call.count for call in same), ns=sum(call.ns for call in same))
        for same in grouped(calls, lambda c: repr(replace(c, count=0, ns=0, kernel=""))).values()
    )
    return sorted(merged, key=lambda call: -call.weight)


def _read(path: str) -> list[Call]:
    source = read_text(path)
    place, calls = Location(source.name), []
    for document in json_documents(source):
        if not isinstance(document, dict) or not isinstance(document.get("calls"), list):
            raise ToolError("no list of 'calls': expected what KERNELWORKS_TRACE wrote", place)
        check_format_version(document, place)
        for number, entry in enumerate(document["calls"], 1):
            try:
                calls.append(_call(entry if isinstance(entry, dict) else {}))
            except ValueError as error:
                raise ToolError(f"call {number}: {error}", place) from None
    if not calls:
        raise ToolError("it has no calls", place)
    return calls


def _call(entry: dict[str, Any]) -> Call:
    kinds = _KINDS | (_KINDS_WITH_CASE if "case" in entry else {})
    for key, kind in kinds.items():
        value: Any = entry.get(key)
        if not isinstance(value, kind) or (kind is int and value < (key == "count")):
            raise ValueError(f"'{key}' is {value!r}" if key in entry else f"no '{key}'")
        if kind is dict and not all(isinstance(each, Value) for each in value.values()):
            raise ValueError(f"'{key}' may hold only words and numbers")
    return Call(**{key: entry[key] for key in kinds})
