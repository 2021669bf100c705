"""Runs ruff, mypy, buildifier and clang-format, each at its pinned version."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ..common.command import Parser, note, run

CPP = ("*.c", "*.cc", "*.h", "*.cu", "*.cuh", "*.hpp", "*.cpp")
STARLARK = ("*.bzl", "*.bazel", "*WORKSPACE")


def _files(*patterns: str) -> list[str]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns]
    listed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [name for name in listed.split("\0") if os.path.isfile(name)]


def _program(relative_path: str) -> str:
    return next(str(p) for folder in sys.path if (p := Path(folder, relative_path)).is_file())


def _run_all(options: argparse.Namespace) -> int:
    os.chdir(os.environ["BUILD_WORKSPACE_DIRECTORY"])
    ruff, clang_format = _program("bin/ruff"), _program("clang_format/data/bin/clang-format")
    python, cpp, starlark = _files("*.py"), _files(*CPP), _files(*STARLARK)
    if options.fix:
        steps = {
            "ruff": [ruff, "check", "--fix-only", "--quiet", *python],
            "ruff format": [ruff, "format", "--quiet", *python],
            "buildifier": [options.buildifier, "-lint=fix", *starlark],
            "clang-format": [clang_format, "-i", *cpp],
        }
    else:
        source = [name for name in python if "/tests/" not in name]
        # mypy treats PYTHONPATH as installed packages, so it must not hold the runfiles' sources.
        packages = [folder for folder in sys.path if folder.endswith("site-packages")]
        os.environ["PYTHONPATH"] = os.pathsep.join(packages)
        steps = {
            "ruff": [ruff, "check", "--quiet", *python],
            "ruff format": [ruff, "format", "--check", "--quiet", *python],
            "mypy": [sys.executable, "-m", "mypy", "--no-sqlite-cache", *source],
            "buildifier": [options.buildifier, "-mode=check", "-lint=warn", *starlark],
            "clang-format": [clang_format, "--dry-run", "--Werror", *cpp],
        }
    failed = [
        name
        for name, command in steps.items()
        if subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode
    ]
    note(f"failed: {', '.join(failed)}" if failed else f"passed: {', '.join(steps)}")
    return 1 if failed else 0


def main(arguments: Sequence[str] | None = None) -> None:
    parser = Parser(prog="lint", description=__doc__)
    runfiles = Path.cwd()
    parser.add_argument("--buildifier", type=lambda path: str(runfiles / path), required=True)
    parser.add_argument("--fix", action="store_true", help="rewrite the files")
    parser.set_defaults(handler=_run_all)
    run(parser, arguments)
