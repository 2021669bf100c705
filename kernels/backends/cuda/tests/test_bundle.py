"""The unpacked bundle, with any GPU hidden."""

import re
import shutil
import tarfile

import pytest

from kernels.tests import abi
from tools.common.tests.plugin import run_python

from .support import run

ARCHIVE = abi.built("cuda/bundle/kernelworks_gpu.tar.gz")
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
PROGRAMS = ["conformance", "gemm_bench", "attention_bench"]
LIBRARIES = ["libkernelworks_cuda.so"]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moved") / "with a space"
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder / "kernelworks_gpu"


def test_it_is_small():
    assert ARCHIVE.stat().st_size < 50e6


def test_the_script_reports_skips(bundle, tmp_path):
    done = run(bundle / "run.sh", cwd=tmp_path, **NO_GPU)
    assert done.returncode == 3
    assert "SKIP the benchmarks" in done.stdout
    assert (tmp_path / "gpu-results/tests.log").read_text().count("no usable GPU")


@pytest.mark.parametrize(
    ("broken", "status", "last_line"),
    [
        ("", 0, "All passed"),
        ("conformance", 1, "FAILED: tests"),
        ("attention_bench", 1, "FAILED: attention "),
    ],
)
def test_the_script_runs_every_step_and_names_those_that_fail(
    bundle, tmp_path, broken, status, last_line
):
    shutil.copy(bundle / "run.sh", tmp_path)
    for program in PROGRAMS:
        (tmp_path / program).write_text(f'#!/bin/sh\necho "$@"\nexit {int(program == broken)}\n')
        (tmp_path / program).chmod(0o755)
    done = run(tmp_path / "run.sh", "my results", cwd=tmp_path, PYTHON=str(tmp_path / "absent"))
    assert done.returncode == status
    assert "SKIP sdpa" in done.stdout
    assert done.stdout.splitlines()[-1].startswith(last_line)
    assert "--backend=cuda" in (tmp_path / "my results/attention_framed.log").read_text()


@pytest.mark.parametrize("program", ["gemm_bench", "attention_bench"])
def test_a_benchmark_exits_3_with_one_line(bundle, program):
    done = run(bundle / program, "--backend=cuda", **NO_GPU)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (3, "", 1)
    assert done.stderr.startswith(f"{program}: error: no usable GPU: ")


def test_the_library_loads_lists_and_says_that_there_is_no_gpu(bundle):
    script = """
import sys, numpy as np
from kernels.tests import abi
library = abi.Library(sys.argv[1])
a, b, c = np.zeros((3, 8, 8), np.float16)
q, k, v, out = np.zeros((4, 1, 1, 8, 64), np.float16)
print(library.run(abi.gemm_args(a, b, c)), library.run(abi.attention_args(q, k, v, out)))
print(library.error)
print(library.kernels(abi.ATTENTION)[0])
"""
    done = run_python("-c", script, bundle / LIBRARIES[0], env=NO_GPU)
    assert (done.status, done.err) == (0, "")
    statuses, error, kernel = done.out.splitlines()
    assert statuses == "4 4"
    assert error.startswith("no usable GPU: ")
    assert kernel.startswith("sm80_attention_")


@pytest.mark.parametrize("file", PROGRAMS + LIBRARIES)
def test_it_needs_only_the_c_library(bundle, file):
    done = run("/usr/bin/env", "readelf", "--dynamic", bundle / file, LC_ALL="C")
    needed = {
        line.split("[")[1].split(".")[0] for line in done.stdout.splitlines() if "NEEDED" in line
    }
    allowed = {
        "libm",
        "libgcc_s",
        "libdl",
        "librt",
        "libpthread",
        "ld-linux-x86-64",
    }
    assert needed - allowed == {"libc"}
    assert "arc4random" not in run("/usr/bin/env", "nm", "--dynamic", bundle / file).stdout


def test_the_library_exports_only_the_c_abi(bundle):
    done = run("/usr/bin/env", "nm", "--dynamic", "--defined-only", bundle / LIBRARIES[0])
    functions = re.findall(r" [TW] (\S+)", done.stdout)
    assert set(functions) - {"kw_backend"} == set(
        re.findall(r"KW_API .* (kw_\w+)\(", (bundle / "kernelworks.h").read_text())
    )
