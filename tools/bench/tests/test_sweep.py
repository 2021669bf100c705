"""Runs the real binaries on tiny cases. Nothing here depends on how long anything takes."""

import json
import os
import statistics
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from ...common.tests.plugin import run_python
from ..cli import main
from ..report import figures
from ..sweeps import driver, interleave, peers, run
from .support import document, gemm

GEMM = ("--gemm", "8x24x16", "33x7x5", "--repetitions=2")
ATTENTION = ("--attention=1,2,200,16", "--block=32x64", "--sparsity=0.6", "--repetitions=2")

# Stands in for an interpreter with PyTorch whose compiler is broken.
NO_COMPILER = r"""
while read -r request; do
  echo "$request" >> requests
  case "$request" in
    *'"start"'*) echo 'a greeting'; echo '{"status": "passed", "machine": {"torch": "0.0"}}' ;;
    *'"flex"'*) echo '{"status": "failed", "reason": "no compiler"}' ;;
    *) echo '{"status": "passed", "index": 0, "us": 50000}' ;;
  esac
done
"""


def script(path, body):
    Path(path).write_text("#!/bin/sh\n" + body)
    Path(path).chmod(0o755)
    return Path(path).absolute()


def stored():
    return json.loads(Path("sweep-results/results.json").read_text())


@pytest.fixture
def sweep(bench, monkeypatch, request):
    if "TEST_SRCDIR" not in os.environ:
        monkeypatch.setattr(driver, "BINARIES", driver.BINARIES.parent / "bazel-bin/kernels")
    if not (driver.BINARIES / "kernel_bench").exists():
        pytest.skip("the benchmark binaries are not built")
    monkeypatch.setattr(figures, "picture", lambda *_: b"picture")
    # Measuring the machine's limits takes longer than these tiny cases.
    if request.function is not test_each_case_is_a_share_of_the_limit_that_binds_it:
        monkeypatch.setattr(run, "has_limits", lambda _: True)
    return lambda *flags: bench("sweep", "--threads=1", *flags)


def test_gemm_against_numpy(sweep, bench):
    result = sweep(*GEMM, "--format=json")
    assert result.status == 0, result.err
    ours, peer, *_ = results = stored()["results"]
    assert [(r["status"], len(r["samples_us"])) for r in results] == [("passed", 2)] * 4
    assert (ours["case"], ours["operations"]) == (peer["case"], peer["operations"])
    ratio = statistics.median(peer["samples_us"]) / statistics.median(ours["samples_us"])
    assert json.loads(result.out)[0]["vs_" + peer["implementation"]] == pytest.approx(ratio)
    assert sorted(os.listdir("sweep-results")) == ["gemm.png", "report.html", "results.json"]
    assert {"date", "host", "kernelworks"} <= stored()["machine"].keys()
    slowed = stored()
    for each in slowed["results"]:
        each["samples_us"] = [1.2 * sample for sample in each["samples_us"]]
    for text, status in ((json.dumps(stored()), 0), (json.dumps(slowed), 1)):
        assert bench("compare", "sweep-results/results.json", "-", stdin=text).status == status


def test_a_failing_peer_is_named_and_the_rest_goes_on(sweep):
    result = sweep(*ATTENTION, "--python", script("python", NO_COMPILER))
    assert result.status == 0
    assert "warning: flex failed, and has no time: no compiler" in result.err
    assert "vs_sdpa" in result.out
    found = [(r["implementation"], len(r["samples_us"])) for r in stored()["results"]]
    ours = [("dense", 2), ("kernelworks", 2), ("kernelworks", 2)]
    assert found == [*ours, ("sdpa", 2), ("flex", 0), ("flex", 0)]
    assert Path("requests").read_text().count('"flex"') == 1


def test_without_pytorch(sweep):
    result = sweep(*ATTENTION, "--python", script("python", "echo broken >&2; exit 4"))
    assert result.status == 0
    assert "without its PyTorch peers" in result.err
    assert "status 4: broken" in result.err


def test_earlier_sweeps_are_kept_apart(sweep):
    folder = Path("sweep-results")

    def files(path):
        return {each.name: each.read_bytes() for each in path.iterdir() if each.is_file()}

    runs = []
    for flags in (GEMM, GEMM, [*ATTENTION, "--python=false"]):
        result = sweep(*flags)
        assert (result.status, "kept the run before" in result.err) == (0, bool(runs))
        runs.append(files(folder))
    assert [files(folder / "earlier" / number) for number in "12"] == runs[:2]
    assert sorted(runs[2]) == ["attention.png", "report.html", "results.json"]
    assert {result["operation"] for result in stored()["results"]} == {"attention"}


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (ATTENTION, {"sdpa", "flex"}),
        (["--backward=1,2,70,16", "--dtype=bf16"], {"sdpa"}),
        (["--decode=1,4,2,300,16", "--stack=5x8x4x3"], {"sdpa", "read_once", "bmm"}),
        (["--linear=3x40x64"], {"onednn", "linear"}),
        (["--linear=3x40x64", "--dtype=int8"], {"int_mm"}),
        (["--linear=3x40x64", "--dtype=q4"], {"onnxruntime"}),
    ],
)
def test_the_peers_of_a_real_pytorch(sweep, flags, names):
    if not (python := os.environ.get("KERNELWORKS_TORCH_PYTHON")):
        pytest.skip("KERNELWORKS_TORCH_PYTHON is not set")
    result = sweep(*flags, "--repetitions=1", "--python", python)
    assert result.status == 0, result.err
    if flags is ATTENTION and "openvino" in stored()["machine"]:
        names = names | {"openvino"}
    found = {(r["implementation"], r["status"], r["reason"]) for r in stored()["results"]}
    assert {each for each in found if each[0] not in ("kernelworks", "dense")} == {
        (name, "passed", "") for name in names
    }
    assert all(f"vs_{name}" in result.out for name in names)
    for name in ("kernelworks", "flex") if flags is ATTENTION else ():
        own = [r for r in stored()["results"] if r["implementation"] == name]
        assert [each["details"]["kept_blocks"] for each in own] == [28, 14]


def test_each_case_is_a_share_of_the_limit_that_binds_it(sweep):
    result = sweep(
        "--linear", "1x256x256", "200x200x200", "--repetitions=1", "--python=false", "--format=json"
    )
    machine, (thin, square) = stored()["machine"], json.loads(result.out)
    assert (thin["limit"], square["limit"]) == ("memory", "arithmetic")
    assert square["share_of_limit"] == pytest.approx(square["gflops"] / machine["peak_fp32_gflops"])


@pytest.mark.parametrize(("load", "warned"), [(1, False), (9, True)])
def test_a_busy_machine_gets_a_warning(sweep, monkeypatch, load, warned):
    monkeypatch.setattr(os, "getloadavg", lambda: (load, 0, 0))
    monkeypatch.setattr(os, "cpu_count", lambda: 4)
    result = sweep(*GEMM)
    assert (result.status, "load average is 9.0 on 4 cores" in result.err) == (0, warned)


def test_a_wrong_peer_gets_no_time(sweep, monkeypatch):
    monkeypatch.setattr(np, "matmul", lambda a, b, c: np.copyto(c, 1.001 * (a @ b)))
    result = sweep(*GEMM)
    assert "incorrect, and has no time" in result.err
    peer = stored()["results"][1]
    assert (peer["status"], peer["samples_us"]) == ("incorrect", [])


def test_samples_alternate_and_a_crash_loses_nothing_else(sweep, monkeypatch):
    result = gemm([7, 8])
    Path("canned.json").write_text(document(result))
    cores = os.sched_getaffinity(0)
    turn = json.dumps({"implementation": "kernelworks", "case": result["case"], "core": max(cores)})
    script(
        "kernel_bench",
        f"""case "$*" in *--m=33*) echo 'kernel_bench: error: out of memory' >&2; exit 1 ;; esac
        for _ in 1 2; do echo '{turn}'; read -r _; echo ours >> order; done
        for last; do :; done; cp canned.json "${{last#--json=}}"
        """,
    )
    monkeypatch.setattr(driver, "BINARIES", Path.cwd())

    def time_peer(calls):
        assert os.sched_getaffinity(0) == {max(cores)}
        with open("order", "a") as order:
            order.write("peer\n")
        return 1e6

    prepared = interleave.Prepared(time_peer, os.getpid(), "", 1)
    monkeypatch.setattr(peers.Worker, "prepare", lambda *_: prepared)
    result = sweep(*GEMM)
    assert result.status == 1
    assert "gemm stopped on 33x7x5: out of memory" in result.err
    assert Path("order").read_text().split() == ["peer", "ours", "peer", "ours"]
    assert [each["samples_us"] for each in stored()["results"]] == [[7, 8], [1e6, 1e6]]


def test_an_interrupted_sweep_keeps_its_finished_cases(sweep, monkeypatch):
    prepare = peers.Worker.prepare

    def interrupt(worker, file, function, case):
        if case["m"] == 33:
            raise KeyboardInterrupt
        return prepare(worker, file, function, case)

    monkeypatch.setattr(peers.Worker, "prepare", interrupt)
    result = sweep(*GEMM)
    assert (result.status, "median_us" in result.out) == (130, True)
    assert [each["case"]["m"] for each in stored()["results"]] == [8, 8]


def test_openblas_chooses_its_own_kernels(sweep):
    program = (
        f"import pathlib; from {main.__module__} import main; "
        f"import {driver.__name__} as driver, {figures.__name__} as figures; "
        f"driver.BINARIES = pathlib.Path({str(driver.BINARIES)!r});"
        f"import {run.__name__} as run; run.has_limits = lambda _: True; "
        "figures.picture = lambda *_: b''; main()"
    )
    chosen = []
    for forced in ("Nehalem", "Sandybridge"):
        result = run_python(
            "-c", program, "sweep", "--threads=1", *GEMM, env={"OPENBLAS_CORETYPE": forced}
        )
        assert result.status == 0, result.err
        chosen.append(stored()["machine"]["blas_kernels"])
    assert chosen[0] == chosen[1]


def test_an_installation_without_binaries(bench, monkeypatch):
    monkeypatch.setattr(driver, "BINARIES", Path.cwd())
    result = bench("sweep")
    assert (result.status, result.err.count("\n"), os.listdir()) == (3, 1, [])
    assert "has no kernel_bench" in result.err


@pytest.mark.parametrize(
    ("flag", "status", "message"),
    [
        ("--gemm=sqare", 2, "did you mean 'square'"),
        ("--gemm=4x4", 2, "like 16x4096x4096"),
        ("--attention=1,1,64,513", 2, "at most 512"),
        ("--decode=1,4,3,64,8", 2, "3 key heads do not divide 4"),
        ("--dtype=int8", 2, "for --linear alone"),
        ("--block=16x128", 2, "from 32 to 1024"),
        ("--sparsity=1", 2, "below 1"),
        ("--threads=0", 2, "above 0"),
        ("--python=./absent", 3, "no program './absent'"),
        ("--output=taken", 1, "is a file, where a folder is needed"),
    ],
)
def test_mistakes_stop_it_before_it_measures(sweep, flag, status, message):
    Path("taken").touch()
    result = sweep(flag)
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert message in result.err


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        (["--backend=npu", "--gemm"], 2, "only for --attention and --backward and --decode"),
        (["--backend=npu", "--dtype=fp32"], 2, "--dtype fp16 or bf16"),
        (["--backend=cpu", "--triton"], 2, "take a device's --backend"),
        (["--backend=rocm"], 3, "No module named"),
    ],
)
def test_what_a_sweep_of_triton_refuses(bench, flags, status, said):
    script("python3", f'exec {sys.executable} -I -S "$@"')
    flags = [*flags, "--python=./python3"]
    result = bench("sweep", *flags)
    assert (result.status, said in result.err) == (status, True), result.err
    assert not Path("sweep-results/results.json").exists()


def test_the_driver_records_its_date_and_commit(sweep):
    flags = "gemm", "--m=4", "--n=4", "--k=4", "--kernels=auto", "--repetitions=1", "--json=a.json"
    environment = {**os.environ, "KERNELWORKS_COMMIT": 'build "7"'}
    subprocess.run([driver.BINARIES / "kernel_bench", *flags], env=environment, check=True)
    machine = json.loads(Path("a.json").read_text())["machine"]
    assert machine["commit"] == 'build "7"'
    assert abs(datetime.fromisoformat(machine["date"]).timestamp() - time.time()) < 600
