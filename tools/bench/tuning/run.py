"""Tunes the calls of traces, or says how a selection covers them."""

import functools
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from ...common.cases import Operation, operation_of, our_operations, spelt
from ...common.command import FORCE, flag, format_flag, positive_int
from ...common.diagnostics import Diagnostics, ToolError, UnavailableError, UsageError
from ...common.native import SOURCES
from ...common.operators.entries import load_library
from ...common.operators.model import Operator
from ...common.output import Format, format_table
from ...common.results import Value, listed_operation
from ...common.seal import is_sealed
from ...common.selection import read_rows, render_selection
from ...common.text import read_text
from ...common.writer import write_files
from ..analysis.tables import Row
from ..outcome import Outcome
from ..trace import Call, read_traces, weight_of
from .clocks import CannotRepeat, Clock, DriverClock
from .coverage import rows_for
from .group import Group, groups_of, settled
from .regions import holds
from .search import Search

_ABOUT = "Written by `kernelworks tune`. Set KERNELWORKS_SELECTION to this file's path."
_BAR = "tuning: {percentage:3.0f}% of the time|{bar}|"
_OUR_MODULE = f"{__name__.partition('.')[0]}.ops"


@dataclass(frozen=True)
class Request:
    program: tuple[str, ...]
    traces: tuple[str, ...] = flag("what KERNELWORKS_TRACE wrote", "TRACE", "traces", nargs="*")
    output: Path | None = flag("the selection to write", "FILE", "-o --output")
    coverage: str | None = flag("tune nothing; say what this selection covers of the calls", "FILE")
    keep_trace: Path | None = flag("add the program's calls to this trace", "FILE")
    seconds: int = flag("to spend (default: 120)", "N", type=positive_int, default=120)
    module: str | None = flag("the Python module of operators of your own", "NAME")
    ops: tuple[str, ...] = flag("its operator list", "FILE")
    force: bool = flag(FORCE)
    format: Format = format_flag()


class Operations:
    """Those that can be timed: the driver's, and those of the lists."""

    def __init__(self, request: Request):
        if bool(request.module) != bool(request.ops):
            raise UsageError("--module and --ops go together")
        paths = request.ops or [
            str(path.with_name("ops.yaml")) for path in sorted(SOURCES.glob("ops/*/reference.py"))
        ]
        sys.path += [os.getcwd(), *(str(Path(path).absolute().parent) for path in request.ops)]
        self._module = request.module or _OUR_MODULE
        self._listed: dict[str, Operator] = {
            listed_operation(each.name): each
            for each in (load_library(paths).operators if paths else ())
            if each.families and each.checks.reference
        }
        listed = {name: operation_of(each) for name, each in self._listed.items()}
        self.known: dict[str, Operation] = our_operations() | listed
        self.clock = functools.cache(self._clock)

    def _clock(self, operation: str, backend: str) -> Clock:
        if not (operator := self._listed.get(operation)):
            return DriverClock(operation, backend)
        from ..operators.functions import find_target
        from .module_clock import ModuleClock

        return ModuleClock(operator, find_target(f"{self._module}.{operator.name}"), backend)


def calls_of(request: Request) -> list[Call]:
    # The default is what runs with no file, and the tuner's own calls are not the program's.
    for name in ("KERNELWORKS_SELECTION", "KERNELWORKS_TRACE"):
        os.environ.pop(name, None)
    if not request.program:
        return read_traces(request.traces)
    with tempfile.TemporaryDirectory() as folder:
        trace = request.keep_trace or Path(folder, "calls.json")
        _record(request.program, trace)
        return read_traces([*request.traces, str(trace)])


def _record(program: Sequence[str], trace: Path) -> None:
    """Ctrl-C is how a server ends, so it stops the program and not the tuning."""
    presses = []
    earlier = signal.signal(signal.SIGINT, lambda *_: presses.append(1))
    try:
        environment = os.environ | {"KERNELWORKS_TRACE": str(trace.absolute())}
        status = subprocess.run(program, env=environment, stdout=2, check=False).returncode
    finally:
        signal.signal(signal.SIGINT, earlier)
    if status and not presses:
        raise ToolError(f"{program[0]} ended with status {status}, so nothing was tuned")
    if not trace.exists():
        raise ToolError(f"{program[0]} ran none of our kernels; for a model, call nn.convert first")


def tune_or_cover(request: Request, diagnostics: Diagnostics) -> Outcome:
    if bool(request.output) == bool(request.coverage):
        raise UsageError("give either -o or --coverage")
    if not (request.traces or request.program):
        raise UsageError("give a trace, or a program after --")
    if request.output:
        return _tune(request, request.output, diagnostics)
    return _cover(request, str(request.coverage), diagnostics)


def _tune(request: Request, output: Path, diagnostics: Diagnostics) -> Outcome:
    operations = Operations(request)

    def save(text: str, dry_run: bool = False) -> None:
        files, inputs = {output: text}, (*request.traces, *request.ops)
        write_files(
            files, inputs=inputs, replaceable=is_sealed, force=request.force, dry_run=dry_run
        )

    save("", dry_run=True)
    calls = calls_of(request)
    groups = sorted(_groups(calls, operations, diagnostics), key=lambda group: -group.weight)
    search, interruption = Search(groups, request.seconds), None
    try:
        with tqdm(total=1, bar_format=_BAR, leave=False, disable=None) as bar:
            for _ in search:
                bar.update(min(search.spent, 1) - bar.n)
                if picks := [pick for group in groups for pick in group.picks()]:
                    save(render_selection(picks, _ABOUT))
    except KeyboardInterrupt as stop:
        interruption = stop
    for group in groups:
        heading = _heading(group.calls[:1])
        for kernel, fault in group.wrong.items():
            diagnostics.error(f"{kernel} is not chosen for {heading}, where it was wrong: {fault}")
        if not group.probes and not interruption:
            cause = next(iter(group.unrepeatable.values()), "the time ran out; raise --seconds")
            diagnostics.warning(f"{heading} is not tuned: {cause}")
    if not interruption and not any(group.probes for group in groups):
        diagnostics.error("no call could be tuned")
    outcome = _outcome(*_gains(groups, search, weight_of(calls)), request.format)
    return replace(outcome, interruption=interruption)


def _groups(
    calls: Sequence[Call], operations: Operations, diagnostics: Diagnostics
) -> Iterator[Group]:
    kinds = defaultdict(list)
    for call in calls:
        if call.case:
            kinds[call.operation, call.backend].append(call)
        else:
            diagnostics.warning(
                f"{call.count:,} calls of {call.operation} came after the trace was full"
            )
    for (name, backend), own in kinds.items():
        operation = operations.known.get(name)
        if operation and all(call.case.keys() >= {"threads", *operation.required} for call in own):
            try:
                yield from groups_of(own, operation, operations.clock(name, backend))
            except UnavailableError as error:
                if len(kinds) == 1:
                    raise
                diagnostics.warning(f"{name} is not tuned: {error.diagnostics[0].message}")
        else:
            diagnostics.warning(f"{name} is not tuned: give its --module and its --ops")


def _gains(groups: Sequence[Group], search: Search, total: float) -> tuple[list[Row], list[str]]:
    """Recorded calls with one row and one default share a line, and their nearest probe's gain."""
    lines: dict[tuple[int, str, str], list[tuple[Call, float]]] = defaultdict(list)
    for index, group in enumerate(groups):
        for box, kernel, probes in group.regions():
            for call in (call for call in group.calls if holds(box, group.point_of(call))):
                probe = group.nearest(group.point_of(call), probes)
                gain = probe.us.get(probe.default, probe.us[kernel]) / probe.us[kernel]
                lines[index, probe.default, kernel].append((call, gain))
    rows, saved = [], 0.0
    for (_, default, kernel), gains in lines.items():
        calls = [call for call, _ in gains]
        before, after = weight_of(calls), sum(call.weight / gain for call, gain in gains)
        saved += (before - after) / total
        row = _counted(calls, total) | {"default": default}
        rows.append(row | {"winner": kernel, "gain": round(before / after, 2)})
    summary = [f"expected gain on these calls' time in kernels: {1 / (1 - saved):.2f}x"]
    if held := search.held_out:
        regrets = [each.over_best - 1 for each in held]
        gain = math.exp(-statistics.fmean(math.log(each.over_default) for each in held))
        summary.append(
            f"on {len(held)} sizes held out: {statistics.fmean(regrets):.1%} behind the best on "
            f"average, {max(regrets):.1%} at worst; {gain:.2f}x the default"
        )
    elif any(group.axes for group in groups):
        summary.append("no time was left to try the ranges on sizes held out")
    return rows, summary if rows else []


def _cover(request: Request, selection: str, diagnostics: Diagnostics) -> Outcome:
    operations = Operations(request)
    rows = list(read_rows(read_text(selection), operations.known, diagnostics))
    diagnostics.raise_errors()
    calls, verdicts = calls_of(request), dict[object, bool]()

    def takes(call: Call, kernel: str) -> bool:
        """Asks the library once for each form, and for each power of two of the sizes."""
        sizes = [v.bit_length() if type(v) is int else v for v in call.case.values()]
        if (key := repr((kernel, call.operation, call.form, sizes))) not in verdicts:
            clock = operations.clock(call.operation, call.backend)
            try:
                verdicts[key] = (
                    kernel == call.kernel or kernel in clock.time(settled(call), [kernel], 1).us
                )
            except CannotRepeat:
                verdicts[key] = kernel in clock.kernels
        return verdicts[key]

    found, total = rows_for(calls, rows, operations.known, takes), weight_of(calls)
    lines = defaultdict(list)
    for call, row in zip(calls, found, strict=True):
        lengths = known.lengths if (known := operations.known.get(call.operation)) else ()
        rest = [item for item in settled(call).case.items() if item[0] not in lengths]
        place = (row.location.line, row.kernel) if row else (None, None)
        lines[(*place, call.operation, *(() if row else rest))].append(call)
    table = [
        _counted(own, total) | {"line": key[0], "kernel": key[1]} for key, own in lines.items()
    ]
    covered = [call for call, row in zip(calls, found, strict=True) if row]
    measure = "time in kernels" if all(call.ns for call in calls) else "size"
    summary = [
        f"covered: {sum(call.count for call in covered):,} of {sum(c.count for c in calls):,} "
        f"calls, with {weight_of(covered) / total:.1%} of their {measure}"
    ]
    used, machines = {id(row) for row in found}, {"", *(call.machine for call in calls)}
    for label, is_here in (("never used", True), ("for another kind of machine", False)):
        idle = (row for row in rows if id(row) not in used and (row.machine in machines) == is_here)
        if numbers := ", ".join(str(row.location.line) for row in idle):
            summary.append(f"rows {label}, by the line of their kernel: {numbers}")
    return _outcome(table, summary, request.format)


def _counted(calls: Sequence[Call], total: float) -> Row:
    count, share = sum(call.count for call in calls), weight_of(calls) / total
    return {"case": _heading(calls), "calls": count, "percent": round(100 * share, 1)}


def _outcome(rows: Sequence[Row], summary: Sequence[str], output_format: Format) -> Outcome:
    rows = sorted(rows, key=lambda row: -row["percent"])
    if output_format is Format.JSON:
        return Outcome(rows, notes=summary)
    return Outcome(text="\n".join([format_table(rows), *summary]))


def _heading(calls: Sequence[Call]) -> str:
    """What these calls have in common, and the range of each size in which they differ."""
    words = [calls[0].operation]
    for name, first in settled(calls[0]).case.items():
        values: list[Value] = [first]
        if type(first) is int:
            sizes = [int(call.case.get(name, first)) for call in calls]
            values = list(dict.fromkeys([min(sizes), max(sizes)]))
        words.append(f"{name}={'..'.join(spelt(value) for value in values)}")
    return " ".join(words)
