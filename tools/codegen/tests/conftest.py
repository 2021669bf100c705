import os
import re
import subprocess
from functools import partial
from pathlib import Path

import pytest

from ..cli import main

STARTED_IN = Path.cwd()


@pytest.fixture
def codegen(invoke, monkeypatch):
    for name in ("PYTORCH_VERSION", "ACLNN_EXTENSION_SWITCH", "_TORCH_NPU_ENABLE_DVM"):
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
    return STARTED_IN / path


@pytest.fixture
def compile_cpp(native_functions):
    """Compiles sources under `out` as one unit, since reading ATen is most of the cost."""
    npu = STARTED_IN / os.environ["KERNELWORKS_TORCH_NPU_HEADER"].rpartition("/third_party/")[0]
    torch_folders = ["include", "include/torch/csrc/api/include", "python_include"]
    npu_folders = [".", "third_party/op-plugin", "third_party/acl/inc"]

    def call(sources, *flags, torch_npu=True):
        Path("unit.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
        system = [native_functions.parent / folder for folder in torch_folders]
        system += [npu / folder for folder in npu_folders if torch_npu]
        flags += ("-std=c++20", "-DCURRENT_VERSION=V2R13", "-Wall", "-Werror", "-Iout", "unit.cpp")
        if "-shared" in flags:
            flags += (f"-L{native_functions.parent / 'lib'}", "-ltorch_cpu", "-lc10")
        command = [os.environ.get("CXX", "g++"), *(f"-isystem{path}" for path in system), *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, (
            "\n".join(re.findall(".*error.*", done.stderr)[:40]) or done.stderr
        )

    return call


@pytest.fixture
def check_syntax(compile_cpp):
    """Type-checks against the real headers of PyTorch and torch_npu."""
    return lambda sources: compile_cpp(sources, "-fsyntax-only")
