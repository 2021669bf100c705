"""Fixtures and settings for every test."""

import io
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def corpus():
    if not (folder := os.environ.get("KERNELWORKS_CORPUS")):
        pytest.skip("KERNELWORKS_CORPUS is not set")
    return Path(folder)


@pytest.fixture
def invoke(capsys, monkeypatch, tmp_path):
    """Calls a command's `main` in this process, standing in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(main, *arguments, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Result(stopped.value.code or 0, *capsys.readouterr())

    return call


def run_python(*arguments, env=None, cwd=None):
    """Runs a new interpreter that sees the same packages as this one."""
    search_path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)
    done = subprocess.run(
        [sys.executable, "-S", *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": search_path, "PYTHONSAFEPATH": "", **(env or {})},
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    return Result(done.returncode, done.stdout, done.stderr)


def run_command(main, *arguments, **options):
    """Calls a command's `main` in a new process, to vary its hash seed, locale or folder."""
    return run_python("-c", f"from {main.__module__} import main; main()", *arguments, **options)
