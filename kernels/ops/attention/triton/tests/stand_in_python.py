"""Runs a script of the sweep's as a Python with torch_npu would. The interpreter is its device."""

import runpy
import sys
from pathlib import Path

import torch_npu  # noqa: F401

from kernels.ops.attention.triton.tests.interpreter import host, interpreter

if __name__ == "__main__":
    script, *arguments = sys.argv[1:]
    if Path(script).name == "host.py":
        host._mend_interpreter(interpreter)
        sys.exit(host.run(host.Device(Path(script).parents[1]), arguments))
    runpy.run_path(script, run_name="__main__")
