"""Times `compare` on made-up runs of 10 samples a case, in the formats that can hold samples."""

import json
import os
import random
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from ..common.command import Parser, positive_int, run
from ..common.diagnostics import ToolError
from ..common.output import print_rows
from ..common.results import OURS, Result, Run, to_json
from . import cli

_Cases = dict[int, list[float]]


def _ours(cases: _Cases) -> str:
    results = [Result("gemm", OURS, {"m": m, "n": 8, "k": 8}, tuple(t)) for m, t in cases.items()]
    return to_json(Run("", {}, results))


def _google_json(cases: _Cases) -> str:
    fixed = {"run_type": "iteration", "iterations": 100, "time_unit": "us"}
    rows = [
        {"name": f"BM_tile/{size}", "real_time": time, "cpu_time": time, **fixed}
        for size, times in cases.items()
        for time in times
    ]
    return json.dumps({"context": {}, "benchmarks": rows})


def _pytest(cases: _Cases) -> str:
    entries = [
        {"name": f"test_tile[{n}]", "params": {"n": n}, "stats": {"data": [t / 1e6 for t in times]}}
        for n, times in cases.items()
    ]
    return json.dumps({"machine_info": {}, "benchmarks": entries})


_WRITERS: dict[str, Callable[[_Cases], str]] = {
    "ours": _ours,
    "Google Benchmark": _google_json,
    "pytest-benchmark": _pytest,
}


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    parser = Parser(prog="benchmark", description=__doc__)
    parser.add_argument("cases", type=positive_int, nargs="*", default=[10_000, 100_000])
    parser.add_format()
    parser.set_defaults(handler=_measure)
    run(parser, arguments)


def _measure(options: Namespace) -> None:
    rows = [
        {
            "format": name,
            **{f"cpu_s_{count}": _cpu_seconds(write, count) for count in options.cases},
        }
        for name, write in _WRITERS.items()
    ]
    print_rows(rows, options.format)


def _cpu_seconds(write: Callable[[_Cases], str], count: int) -> float:
    """Of a whole process, which must find the one case that was slowed."""
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "old"), Path(folder, "new")
        for file, scale in zip(files, (1, 1.2), strict=True):
            cases = {
                n: [round(chance.uniform(98, 102), 3) for _ in range(10)] for n in range(count)
            }
            file.write_text(write(cases | {0: [time * scale for time in cases[0]]}))
        program = f"from {cli.__name__} import main; main()"
        before = os.times()
        done = subprocess.run(
            [sys.executable, "-c", program, "compare", *files],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            check=False,
        )
        after = os.times()
    if not done.stderr.startswith("1 slower"):
        raise ToolError(f"compare did not find the one slow case:\n{done.stderr}")
    spent = after.children_user + after.children_system
    return round(spent - before.children_user - before.children_system, 2)
