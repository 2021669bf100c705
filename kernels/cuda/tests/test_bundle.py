"""The unpacked bundle, with any GPU hidden."""

import json
import re
import shutil

import pytest

from tools.common.tests.plugin import run_python

from .support import ARCHIVE, EMULATOR, archived, run, table, unpacked

CRASHES = "sm90_attention_bf16_d128_128x128_stages2_overlap"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
PROGRAMS = ["conformance", "gemm_bench", "attention_bench"]
LIBRARIES = ["libkernelworks_cuda.so"]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("moved"))


def test_it_is_small():
    assert ARCHIVE.stat().st_size < 50e6


def test_the_script_reports_skips(bundle, tmp_path):
    done = run(bundle / "run.sh", cwd=tmp_path, **NO_GPU)
    assert done.returncode == 3
    assert "SKIP the benchmarks" in done.stdout
    assert "no usable GPU" in (tmp_path / "gpu-results/tests.log").read_text()


def script_among(bundle, folder, **programs):
    """run.sh, beside programs that echo their arguments and then run the given shell code."""
    shutil.copy(bundle / "run.sh", folder)
    for program in [*PROGRAMS, "compute-sanitizer"]:
        lists = 'case $* in *--list) printf "first\\nsecond\\n"; exit;; esac'
        (folder / program).write_text(f'#!/bin/sh\n{lists}\necho "$@"\n{programs.get(program, "")}')
        (folder / program).chmod(0o755)
    return {"PYTHON": str(folder / "absent"), "PATH": f"{folder}:/usr/bin:/bin"}


@pytest.mark.parametrize(
    ("programs", "status", "last_line"),
    [
        ({}, 0, "All passed."),
        ({"conformance": "exit 1"}, 1, "FAILED: test_first test_second tests."),
        ({"conformance": "exit 3"}, 1, "FAILED: tests."),
        ({"attention_bench": "exit 1"}, 1, "FAILED: attention attention_framed."),
        ({"compute-sanitizer": "[ $2 != racecheck ]"}, 1, "FAILED: sanitizer_racecheck."),
        ({"conformance": "[ $2 != --only=first/ ] || sleep 600"}, 1, "FAILED: test_first."),
    ],
)
def test_the_script_runs_every_group_and_names_those_that_fail(
    bundle, tmp_path, programs, status, last_line
):
    environment = script_among(bundle, tmp_path, **programs)
    done = run(tmp_path / "run.sh", "--seconds=30", "my results", cwd=tmp_path, **environment)
    assert done.returncode == status
    assert "SKIP PyTorch" in done.stdout
    assert done.stdout.splitlines()[-1].startswith(last_line)
    assert "--backend=cuda" in (tmp_path / "my results/attention_framed.log").read_text()
    assert "--tool memcheck" in archived(tmp_path / "my results", "sanitizer_memcheck.log")


def test_on_an_amd_gpu_it_runs_tritons_groups_alone(bundle, tmp_path):
    environment = script_among(bundle, tmp_path)
    (tmp_path / "conformance").write_text("#!/bin/sh\nexit 3")
    ours, other = (f"triton_attention_{chip}_bf16_d128_128x64" for chip in ("gfx942", "sm90"))
    (python := tmp_path / "python").write_text(f"""#!/bin/sh
case "$*" in
  *host.py) echo gfx942 ;;
  *--list) printf '{ours}\\n{other}\\n' ;;
  *) echo "$@" ;;
esac
""")
    python.chmod(0o755)
    done = run(tmp_path / "run.sh", "out", cwd=tmp_path, **environment | {"PYTHON": str(python)})
    assert done.returncode == 0, done.stdout
    assert {name for name, verdict in table(tmp_path / "out").items() if verdict == "PASS"} == {
        f"test_{ours}",
        "torch_triton",
        *(f"attention_{task}" for task in ("forward", "decode", "backward")),
    }
    assert ours in archived(tmp_path / "out", "attention_forward.log")


def test_an_interrupted_run_keeps_what_it_has(bundle, tmp_path):
    stop = f"kill $(cat '{tmp_path}/pid'); sleep 600"
    environment = script_among(bundle, tmp_path, gemm_bench=stop)
    done = run("/bin/sh", "-c", "echo $$ >pid; exec ./run.sh out", cwd=tmp_path, **environment)
    assert done.returncode == 1
    assert table(tmp_path / "out").items() >= {"test_first": "PASS", "interrupted": "FAIL"}.items()


def test_a_crash_in_one_group_of_a_rehearsal_leaves_the_others_results(bundle, tmp_path):
    for file in EMULATOR.iterdir():
        if file.name != "conformance_emulated":
            (tmp_path / file.name).symlink_to(file)
    # The real suite, but only one case of each kernel.
    (tmp_path / "conformance_emulated").write_text(f"""#!/bin/sh
case $3 in
  *{CRASHES}*) kill -SEGV $$ ;;
  *attention*) set -- "$1" "$2" "$3negative_scale" ;;
  --only=*) set -- "$1" "$2" "$3smallest" ;;
esac
exec '{EMULATOR}/conformance_emulated' "$@"
""")
    (tmp_path / "conformance_emulated").chmod(0o755)
    done = run(bundle / "run.sh", f"--rehearse={tmp_path}", "out", cwd=tmp_path, PYTHON="absent")
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith(f"FAILED: test_{CRASHES}.")
    verdicts = table(tmp_path / "out")
    assert verdicts[f"test_{CRASHES}"] == "CRASH"
    assert list(verdicts.values()).count("PASS") > 30
    timed = {
        result["kernel"]
        for result in json.loads(archived(tmp_path / "out", "attention.json"))["results"]
    }
    assert CRASHES not in timed
    assert CRASHES.replace("overlap", "serial") in timed


def test_an_empty_layer_says_that_there_is_no_gpu(bundle):
    script = """
import numpy as np
from kernelworks.ops import _operators_native as native
from tools.ops.tests.stand_in_cuda import FRAMEWORK, DeviceTensor
weight = np.ones((8, 8), "float16")
native.linear(FRAMEWORK, 0, DeviceTensor(weight[:0]), DeviceTensor(weight), None, None, None, 0)
"""
    done = run_python("-c", script, cwd=bundle, env=NO_GPU)
    assert "RuntimeError: linear: no usable GPU" in done.err


def test_its_python_package_imports_with_nothing_installed(bundle):
    script = """
import numpy as np
from kernelworks import ops
print(ops.__file__, ops.matmul(*np.ones((2, 3), "float32")))
"""
    done = run_python("-c", script, cwd=bundle)
    assert done.out == f"{bundle}/kernelworks/ops/__init__.py 3.0\n"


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
    assert kernel.startswith("sm90_attention_")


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
