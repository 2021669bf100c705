"""`--register`, compiled against PyTorch and run in it."""

import os
import subprocess
from pathlib import Path

from .support import DATA


def test_an_extension_needs_no_glue(codegen, compile_cpp):
    flags = ["--extension", "--register", "mine", "--unsharded", "--op-plugin-tree"]
    inputs = ["--ops", DATA / "extension_ops.yaml", "--torch-version", "2.13"]
    assert codegen("generate", *inputs, "--output-dir", "out", *flags).status == 0
    library, *others = sorted(Path("out").rglob("*.cpp"), key=lambda p: p.name != "OpLibrary.cpp")
    shared = ["-shared", "-fPIC", "-fvisibility=hidden", "-o"]
    compile_cpp([library], *shared, "meta.so", torch_npu=False)
    kernels = DATA.with_name("extension_kernels.h")
    compile_cpp([kernels, *others], "-Wno-unused-value", *shared, "npu.so")

    python = os.environ.get("KERNELWORKS_TORCH_PYTHON") or "python3"
    command = [python, "-I", DATA.with_name("registered_ops.py"), "meta.so", "npu.so"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout == "all passed\n", done.stderr
