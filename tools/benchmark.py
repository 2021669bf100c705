"""Times our own commands in turns with a peer, in CPU seconds of whole processes."""

import os
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from .common.command import Parser, positive_int, run
from .common.diagnostics import ToolError
from .common.output import print_rows
from .common.results import OURS, Result, Run, to_json

# Each runs in an empty folder, with a copy of the input as README.md or as ops.yaml.
_COMMANDS = {
    "compare": ("", "bench compare ../old.json ../new.json"),
    "generate": (
        "ops.yaml",
        "codegen generate --ops ops.yaml --torch-version 2.7.1 --output-dir o",
    ),
    "readme": ("README.md", "wheels readme --update"),
}
_CASES, _SAMPLES = 10_000, 10


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    parser = Parser(prog="benchmark", description=__doc__)
    parser.add_argument("command", choices=_COMMANDS)
    parser.add_argument("input", type=Path, nargs="?", help="the operator list, or the README")
    parser.add_argument("--flags", type=shlex.split, default=[], help="more, for both commands")
    parser.add_argument("--peer", type=shlex.split, help="its command, with absolute paths")
    parser.add_argument("--rounds", type=positive_int, default=9)
    parser.add_format()
    parser.set_defaults(handler=_measure)
    run(parser, arguments)


def _measure(options: Namespace) -> None:
    name, words = _COMMANDS[options.command]
    ours = [sys.executable, "-c", f"from {__package__}.cli import main; main()", *words.split()]
    commands = {"ours": ours} | ({"peer": options.peer} if options.peer else {})
    seconds: dict[str, list[float]] = {who: [] for who in commands}
    left = set()
    with tempfile.TemporaryDirectory() as scratch:
        if options.command == "compare":
            _make_up_runs(Path(scratch))
        for who, command in [*commands.items()] * options.rounds:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            if name:
                shutil.copyfile(options.input or name, folder / name)
            seconds[who].append(_cpu_seconds([*command, *options.flags], folder))
            left.add(frozenset((folder / name).read_bytes().splitlines() if name else ()))
    if len(left) > 1:
        raise ToolError(f"the commands left different lines in {name}, so timing is pointless")
    medians = {who: statistics.median(times) for who, times in seconds.items()}
    rows = [
        {"command": who, "cpu_s": round(median, 2), "over_ours": round(median / medians["ours"], 2)}
        for who, median in medians.items()
    ]
    print_rows(rows, options.format)


def _make_up_runs(folder: Path) -> None:
    chance = random.Random(0)
    for name in ("old.json", "new.json"):
        samples = (tuple(chance.uniform(98, 102) for _ in range(_SAMPLES)) for _ in range(_CASES))
        results = [
            Result("gemm", OURS, {"m": m, "n": 8, "k": 8}, times) for m, times in enumerate(samples)
        ]
        (folder / name).write_text(to_json(Run("", {}, results)))


def _cpu_seconds(command: Sequence[str], folder: Path) -> float:
    before, search_path = os.times(), os.pathsep.join(map(os.path.abspath, sys.path))
    # A peer has its own packages.
    environment = os.environ | {"PYTHONPATH": search_path * (command[0] == sys.executable)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise ToolError(f"`{shlex.join(command)}` failed:\n{done.stderr}")
    return sum(os.times()[2:4]) - sum(before[2:4])
