"""`NAME_test` and `NAME_bench` are `bench op`. `NAME_tune` adds `catlass select`, or is `tune`."""

import argparse
import importlib.util
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..bench.cli import main as bench
from ..bench.tuning.cli import main as tune
from ..catlass.cli import main as catlass
from ..common.native import SOURCES

_RUNFILES = SOURCES.parents[1]


def main(arguments: Sequence[str]) -> None:
    action, module, selection, lists, *flags = arguments
    # Messages then name the author's own files, beside which nothing must be left.
    ops = [f"--ops={(_RUNFILES / path).resolve()}" for path in lists.split()]
    sys.dont_write_bytecode = True
    _move_to_pytorch(arguments)
    if action == "tune":
        _tune(module, ops, flags, selection)
    bench(["op", module, *ops, *flags] + ["--test"] * (action == "test"))


def _move_to_pytorch(arguments: Sequence[str]) -> None:
    """Starts again in the Python that has PyTorch, lending it the packages that it lacks."""
    python = os.environ.pop("KERNELWORKS_TORCH_PYTHON", "")
    if not python or importlib.util.find_spec("torch"):
        return
    ours = [path for path in sys.path if not path.startswith(sys.base_prefix)]
    lent = [path for path in ours if path.endswith("site-packages")]
    first = [path for path in ours if path not in lent]
    program = f"import sys; sys.path = {first!r} + sys.path[1:] + {lent!r}; "
    program += f"from {__name__} import main; main(sys.argv[1:])"
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    environment.setdefault("HOME", os.environ.get("TEST_TMPDIR", "/"))
    try:
        os.execvpe(python, [python, "-B", "-c", program, *arguments], environment)
    except OSError as error:
        sys.exit(f"KERNELWORKS_TORCH_PYTHON: cannot run {python}: {error.strerror}")


def _tune(module: str, ops: list[str], flags: list[str], selection: str) -> None:
    """On the entries' cases, unless a trace or `--` comes first."""
    if not (workspace := os.environ.get("BUILD_WORKSPACE_DIRECTORY")):
        sys.exit("it writes into the workspace, so start it with `bazel run`")
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--json")
    end = flags.index("--") if "--" in flags else len(flags)
    given, rest = parser.parse_known_args(flags[:end])
    output = Path(workspace, selection.format(device=given.device))
    if flags[end:] or (flags and not flags[0].startswith("-")):
        tune([*rest, f"--module={module}", *ops, f"--output={output}", *flags[end:]])
    command = ["op", module, *ops, *flags]
    with tempfile.TemporaryDirectory() as scratch:
        results = given.json or f"{scratch}/results.json"
        try:
            bench([*command, f"--json={results}"])
        except SystemExit as end:
            if end.code or {"-h", "--help"} & set(command):
                raise
        catlass(["select", *ops, results, f"--output={output}"])
