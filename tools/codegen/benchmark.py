"""Times `generate` against one pure-Python `yaml.safe_load` of the same operator list."""

import argparse
import copy
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any

import yaml

from ..common.command import Parser, positive_int, run
from ..common.diagnostics import ToolError
from ..common.output import print_rows, progress
from ..common.text import read_text
from .op_plugin.inputs.catalog import ENTRY_SECTIONS

SCALE = 10

_NAME = re.compile(r"^(\w+::)?")
_SUMMARY = re.compile(r"(\d+) operators and (\d+) adapters")
# Linux reports a child's peak memory as at least its parent's, so the child reads its own.
_COMMAND = f"""
import atexit, pathlib
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
from {__package__}.cli import main
main()
"""


def multiply(document: dict[str, Any], times: int) -> dict[str, Any]:
    """The same list with every operator `times` over, under new names."""

    def rename(text: str, number: int) -> str:
        name = re.split(r"[.(]", _NAME.sub("", text))[0]
        # The special names that mean inplace have no variants, so use the other way to say so.
        inplace = name.startswith("__i") and "!) self" in text
        renamed = f"copy{number}_{name.strip('_') + '_' * inplace if name[:2] == '__' else name}"
        return text.replace(name, renamed, 1)

    larger = copy.deepcopy(document)
    for section in map(str, ENTRY_SECTIONS):
        for number in range(1, times):
            for entry in copy.deepcopy(document.get(section) or []):
                entry["func"] = rename(entry["func"], number)
                recipe = entry.get("gen_opapi", {})
                if "structured_inherit" in recipe:
                    recipe["structured_inherit"] = rename(recipe["structured_inherit"], number)
                larger[section].append(entry)
    return larger


def _generate(arguments: Sequence[str]) -> tuple[float, float, list[int]]:
    """CPU seconds and peak MB of a new process writing to an empty folder, and what it made."""
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    with tempfile.TemporaryDirectory() as folder:
        before = os.times()
        done = subprocess.run(
            [sys.executable, "-S", "-c", _COMMAND, "generate", *arguments, "--output-dir", folder],
            env={**os.environ, "PYTHONPATH": search_path},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        after = os.times()
    summary, peak = _SUMMARY.search(done.stderr), re.search(r"VmHWM:\s*(\d+)", done.stdout)
    if done.returncode or not summary or not peak:
        raise ToolError(f"generate failed:\n{done.stderr}")
    seconds = sum(after[2:4]) - sum(before[2:4])
    return seconds, int(peak[1]) * 1024 / 1e6, [int(count) for count in summary.groups()]


def _benchmark(options: argparse.Namespace) -> None:
    text = read_text(options.ops).text
    flags = ["--torch-version", options.torch_version]
    for flag in ("deprecated", "derivatives"):
        if path := getattr(options, flag):
            flags += [f"--{flag}", path]
    *_, counts = _generate(["--ops", options.ops, *flags])
    rounds = []
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as larger:
        yaml.safe_dump(multiply(yaml.safe_load(text), SCALE), larger, sort_keys=False, width=2**30)
        larger.flush()
        for _ in progress(range(options.rounds), "rounds"):
            start = time.process_time()
            yaml.safe_load(text)
            peer = time.process_time() - start
            seconds, memory, _ = _generate(["--ops", options.ops, *flags])
            scaled, scaled_memory, scaled_counts = _generate(["--ops", larger.name, *flags])
            if scaled_counts != [SCALE * count for count in counts]:
                raise ToolError(f"the larger list gave {scaled_counts}, not {SCALE} times {counts}")
            rounds.append(
                {
                    "yaml.safe_load, CPU s": peer,
                    "generate, CPU s": seconds,
                    "generate / yaml.safe_load": seconds / peer,
                    "generate, peak MB": memory,
                    f"{SCALE}x operators / generate": scaled / seconds,
                    f"{SCALE}x operators, peak MB": scaled_memory,
                }
            )
    summaries: dict[str, Callable[[list[float]], float]] = {
        "median": statistics.median,
        "min": min,
        "max": max,
    }
    rows = [
        {"measure": measure}
        | {name: round(of([r[measure] for r in rounds]), 2) for name, of in summaries.items()}
        for measure in rounds[0]
    ]
    print_rows(rows, options.format)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = Parser(prog="benchmark", description=__doc__)
    parser.add_argument("--ops", metavar="FILE", required=True)
    parser.add_argument("--deprecated", metavar="FILE")
    parser.add_argument("--derivatives", metavar="FILE")
    parser.add_argument("--torch-version", metavar="V", required=True)
    parser.add_argument("--rounds", metavar="N", type=positive_int, default=5)
    parser.add_format()
    parser.set_defaults(handler=_benchmark)
    run(parser, arguments)
