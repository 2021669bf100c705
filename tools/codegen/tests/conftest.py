import os
import subprocess
from functools import partial
from pathlib import Path

import pytest

from ..cli import main
from .support import RUNTIME


@pytest.fixture
def codegen(invoke, monkeypatch):
    for name in ("PYTORCH_VERSION", "ACLNN_EXTENSION_SWITCH"):
        monkeypatch.delenv(name, raising=False)
    return partial(invoke, main)


@pytest.fixture
def generate(codegen):
    """Generates into `out`, from `ops.yaml` in the working folder."""

    def call(*flags, version="2.7.1"):
        inputs = ["--ops", "ops.yaml", "--torch-version", version]
        return codegen("generate", *inputs, "--output-dir", "out", *flags)

    return call


@pytest.fixture(scope="session")
def native_functions():
    """PyTorch's own operator list. Its headers lie beside it."""
    if not (path := os.environ.get("KERNELWORKS_NATIVE_FUNCTIONS")):
        pytest.skip("needs PyTorch: run under Bazel with --config=torch")
    return Path(path).absolute()


@pytest.fixture
def check_syntax(native_functions):
    """Compiles sources under `out` as one unit, since reading ATen is most of the cost."""

    def call(sources):
        Path("unit.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
        folders = ["include", "include/torch/csrc/api/include", "python_include"]
        system = [f"-isystem{native_functions.parent / folder}" for folder in folders]
        flags = ["-std=c++20", "-fsyntax-only", "-Wall", "-Werror", "-Iout", f"-I{RUNTIME}"]
        command = [os.environ.get("CXX", "g++"), *flags, *system, "unit.cpp"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr[:6000]

    return call
