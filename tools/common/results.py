"""The record that every format of benchmark results is read into, and its stored JSON form."""

import json
import re
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .diagnostics import Diagnostic, Diagnostics, Location, ToolError, UsageError, did_you_mean
from .enums import TextEnum
from .format_version import FORMAT_VERSION, check_format_version
from .text import TextFile, json_documents

OURS = "kernelworks"
DENSE = "dense"
# The reference column of an attention table, whoever's kernel that is.
REFERENCE = "reference"
# The first release's files do not say who is a peer. Its sweeps gave peers these names.
_FIRST_PEERS = frozenset(
    {REFERENCE, "openblas", "mkl", "blis", "flexiblas", "numpy", "cublas", "bmm", "onednn"}
    | {"linear", "int_mm", "sdpa", "read_once", "openvino", "flex", "pytorch", "compiled"}
)

SHORTEST_US, LONGEST_US = 1e-9, 1e15
# Of a log or a CSV. Our own JSON is limited by its size alone.
MAX_ROWS = 500_000
_MOST_ERRORS = 10

Value = str | int | float | bool
Case = Mapping[str, Value]

_JSON_NAMES: dict[type, str] = {str: "a string", dict: "an object", list: "an array"}
# A log may open with a bracket too, around a timestamp.
_JSON_START = re.compile(r"\s*(\{|\[\s*[{\]])")
# Any operation may have a result. These two must have their sizes, which the plots rely on.
_SIZES = {
    "gemm": ("m", "n", "k"),
    "attention": ("b", "h", "s_q", "s_kv", "d", "block_q", "block_kv"),
}


class Status(TextEnum):
    PASSED = "passed"
    INCORRECT = "incorrect"
    UNSUPPORTED = "unsupported"
    FAILED = "failed"

    @classmethod
    def named(cls, word: str) -> "Status":
        try:
            return cls(word)
        except ValueError:
            raise ValueError(f"unknown status '{word}'{did_you_mean(word, list(cls))}") from None


@dataclass(frozen=True, slots=True)
class Stated:
    """What a file says of samples that it does not hold. The result's one sample is their centre.

    `spread` is a standard deviation, as a share of that centre. `count` is 0 if it is unknown.
    """

    spread: float | None
    count: int
    mean_us: float | None
    has_median: bool


@dataclass(frozen=True, slots=True)
class Score:
    """A measurement that is no time, such as TFLOPS."""

    value: float
    unit: str
    more_is_better: bool | None


@dataclass(frozen=True, slots=True)
class Result:
    """One implementation on one case: an operation and its fields.

    A log's unchecked rows count as passed. In the file of another `tool`, the operation is a
    benchmark's name, `label` tells the case from all others, and any fields may occur. `key`
    replaces a label that the tool can spell in several ways. `is_peer` is None if nobody said.
    `rounding` is the standard deviation that the file's last digit adds, as a share of the value.
    """

    operation: str
    implementation: str
    case: Case
    samples_us: tuple[float, ...] = ()
    status: Status = Status.PASSED
    reason: str = ""
    backend: str = ""
    kernel: str = ""
    operations: float = 0
    details: Mapping[str, Any] = field(default_factory=dict)
    location: Location | None = None
    table: int = 0
    tool: str = ""
    label: str = ""
    key: str = ""
    is_peer: bool | None = None
    stated: Stated | None = None
    score: Score | None = None
    rounding: float = 0

    @property
    def median_us(self) -> float | None:
        samples = self.samples_us if self.status is Status.PASSED else ()
        return statistics.median(samples) if len(samples) > 1 else next(iter(samples), None)

    @property
    def settings(self) -> Case:
        return {"backend": self.backend, **self.case} if self.backend else self.case

    @property
    def case_name(self) -> str:
        return self.label or describe(self.case)

    @property
    def is_timed(self) -> bool:
        return self.status is Status.PASSED and bool(self.samples_us or self.score)

    @property
    def is_ours(self) -> bool:
        """Whether it is the work of the team that ran the benchmark, and not a yardstick."""
        if self.is_peer is not None:
            return not self.is_peer
        return bool(self.tool) or self.implementation not in _FIRST_PEERS

    @property
    def is_wrong(self) -> bool:
        return self.status in (Status.INCORRECT, Status.FAILED)

    @property
    def may_be_a_skip(self) -> bool:
        """Other tools' benchmarks also raise an error where the hardware lacks a feature."""
        return bool(self.tool) and self.status is Status.FAILED


@dataclass(frozen=True)
class Damage:
    """A row that cannot be read. What is left of it may still say that a result was wrong."""

    problem: str
    location: Location
    says_wrong: bool


@dataclass(frozen=True)
class Run:
    """The content of one file."""

    name: str
    machine: Mapping[str, Any]
    results: Sequence[Result]
    damage: Sequence[Damage] = ()

    @property
    def tool(self) -> str:
        return self.results[0].tool if self.results else ""

    @property
    def commit(self) -> str:
        """The file's name, if it records none."""
        return str(self.machine.get("commit") or self.name)


def first_few(problems: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Of one file's problems. A wrong column gives an error in every row, and a few show it."""
    errors = [problem for problem in problems if problem.severity == "error"]
    if len(rest := errors[_MOST_ERRORS:]) < 2:
        return list(problems)
    count = replace(rest[0], message=f"{len(rest):,} more errors from here on; mend the first ones")
    return [*(p for p in problems if p.severity != "error"), *errors[:_MOST_ERRORS], count]


def with_peers(groups: Sequence[Sequence[Result]], names: Collection[str]) -> list[list[Result]]:
    """Marks the implementations that `--peer` names, each of which must be in some group."""
    known = dict.fromkeys(r.implementation for group in groups for r in group if r.implementation)
    for name in names:
        if name not in known:
            raise UsageError(f"--peer: no implementation '{name}'{did_you_mean(name, known)}")
    return [
        [replace(r, is_peer=True) if r.implementation in names else r for r in group]
        for group in groups
    ]


def joined(runs: Sequence[Run]) -> Run:
    """Runs that share a file. Results of one case are then repetitions of it."""
    if len({run.tool for run in runs if run.results}) > 1:
        raise ToolError("this joins the files of different tools; split it", Location(runs[0].name))
    machine = {name: value for run in runs for name, value in run.machine.items()}
    return Run(runs[0].name, machine, [result for run in runs for result in run.results])


def describe(case: Case) -> str:
    """A case on one line, without the settings that have their usual value."""
    rest = dict(case)
    words = []
    if all(name in rest for name in _SIZES["gemm"]):
        words.append("{}x{}x{}".format(*map(rest.pop, _SIZES["gemm"])))
    elif all(name in rest for name in _SIZES["attention"]):
        b, h, s_q, s_kv, d, block_q, block_kv = map(rest.pop, _SIZES["attention"])
        words += [f"BNSD=({b},{h},{s_q},{d})", f"block={block_q}x{block_kv}"]
        words += [f"s_kv={s_kv}"] if s_kv != s_q else []
    usual = {"kv_heads": case.get("h"), "causal": False, "frame": "-"}
    usual |= dict.fromkeys("ABC", "fp32:row")
    return " ".join(words + [f"{k}={v}" for k, v in rest.items() if v != usual.get(k)])


def to_json(run: Run) -> str:
    """One result a line, as the binaries write it."""
    names = "operation backend implementation kernel case status reason operations details"
    lines = (
        json.dumps(
            {name: getattr(result, name) for name in names.split()}
            | {"peer": not result.is_ours, "samples_us": result.samples_us},
            default=str,
        )
        for result in run.results
    )
    head = f'"format_version": {FORMAT_VERSION}, "machine": {json.dumps(run.machine)}'
    return "{" + head + ', "results": [\n' + ",\n".join(lines) + "\n]}\n"


def looks_like_json(source: TextFile) -> bool:
    return bool(_JSON_START.match(source.raw)) or '"samples_us"' in source.raw[:20_000]


def read_json(source: TextFile, diagnostics: Diagnostics) -> Run:
    """Reads a result file, or the bare array that a binary prints for `--format=json`."""
    return joined([run_of(each, source.name, diagnostics) for each in json_documents(source)])


def run_of(document: object, name: str, diagnostics: Diagnostics) -> Run:
    place = Location(name)
    if isinstance(document, list):
        document = {"format_version": FORMAT_VERSION, "results": document}
    if not isinstance(document, dict) or "format_version" not in document:
        raise ToolError("no format_version: expected what sweep or a binary's --json wrote", place)
    check_format_version(document, place)
    machine, entries = document.get("machine", {}), document.get("results")
    if not isinstance(machine, dict):
        raise ToolError("'machine' must be an object", place)
    if not isinstance(entries, list) or not entries:
        raise ToolError("'results' must be an array with at least one result", place)
    results = []
    for number, entry in enumerate(entries, 1):
        with diagnostics.catching(place, f"result {number}: "):
            results.append(_result(entry, place))
    return Run(name, machine, results)


def take(entry: object, name: str, kind: type, required: bool = False) -> Any:
    """A value of a JSON object. An optional one that is absent or null is an empty one."""
    if not isinstance(entry, dict):
        raise ValueError(f"expected an object with '{name}'")
    if isinstance(value := entry.get(name), kind):
        return value
    if value is None and not required:
        return kind()
    raise ValueError(f"'{name}' must be {_JSON_NAMES[kind]}" if name in entry else f"no '{name}'")


def _result(entry: Any, place: Location) -> Result:
    operation = take(entry, "operation", str, required=True)
    for sample in (samples := take(entry, "samples_us", list, required=True)):
        if not _within(sample, SHORTEST_US, LONGEST_US):
            raise ValueError(f"a sample is {sample!r}; expected microseconds above 0")
    if not _within(operations := entry.get("operations", 0), 0, 1e30):
        raise ValueError(f"'operations' is {operations!r}; expected a number, 0 or more")
    if not isinstance(peer := entry.get("peer"), bool | None):
        raise ValueError("'peer' must be true or false")
    return Result(
        operation,
        take(entry, "implementation", str, required=True),
        _checked_case(operation, take(entry, "case", dict, required=True)),
        tuple(samples),
        Status.named(take(entry, "status", str, required=True)),
        take(entry, "reason", str),
        take(entry, "backend", str),
        take(entry, "kernel", str),
        operations,
        take(entry, "details", dict),
        place,
        is_peer=peer,
    )


def listed_operation(name: str) -> str:
    """An operator's name in results and selections, where ours have fixed fields."""
    return f"own_{name}" if name in _SIZES else name


def _checked_case(operation: str, case: dict[str, Any]) -> Case:
    for name, value in case.items():
        if not isinstance(value, str | bool) and not _within(value, -1e18, 1e18):
            raise ValueError(f"the case's '{name}' is {value!r}; expected text or a finite number")
    for name in _SIZES.get(operation, ()):
        if not _within(case.get(name), 0, 1e18) or case[name] % 1:
            raise ValueError(f"the case's '{name}' is {case.get(name)!r}; expected a whole number")
        case[name] = int(case[name])
    if operation == "attention" and not _within(sparsity := case.get("sparsity"), 0, 1):
        raise ValueError(f"the case's 'sparsity' is {sparsity!r}; expected 0 to 1")
    return case


def _within(value: Any, least: float, most: float) -> bool:
    return type(value) in (int, float) and least <= value <= most
