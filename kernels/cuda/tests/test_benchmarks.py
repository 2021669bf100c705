"""`--backend=cuda` and the sweep, with the emulator for a GPU. Its times mean nothing."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from kernels.tests.abi import built
from tools.bench.cli import main
from tools.bench.sweeps import driver
from tools.bench.tuning.cli import main as tune
from tools.catlass.cli import main as catlass

from .support import run

SM80_GEMMS = 10  # Two of plain loops, five for few rows, and three in fp32.
GEMM = ("--backend=cuda", "--m=24", "--n=40", "--k=16", "--repetitions=1")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("emulated")
    programs = ("gemm_bench", "attention_bench", "kernel_bench")
    for name in (*programs, "libemulated.so", "libcublas.so.13"):
        shutil.copy(built("cuda/tests") / name, folder)
    (folder / "libkernelworks_cuda.so").symlink_to("libemulated.so")
    return folder


@pytest.fixture(autouse=True)
def stand_in_cublas(folder, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))


def results_of(program, *flags):
    done = run(program, *flags, "--format=json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "flags", [(), ("--m=1",), ("--A=bf16:column", "--B=bf16:column", "--C=bf16:column")]
)
def test_gemm_verifies_and_times_kernels_and_cublas(folder, flags):
    results = results_of(folder / "gemm_bench", *GEMM, *flags)
    assert len({r["kernel"] for r in results}) == len(results) == SM80_GEMMS + 2
    assert {"sm90_loops_bf16_row_row", "cublasGemmEx"} < {r["kernel"] for r in results}
    for result in results:
        takes = "bf16" in result["kernel"] or result["kernel"] == "cublasGemmEx"
        expected = ("passed", 1) if takes else ("unsupported", 0)
        assert (result["status"], len(result["samples_us"])) == expected


def test_a_peer_that_refuses_is_a_note(folder):
    done = run(folder / "gemm_bench", *GEMM, "--A=fp16", "--B=fp16:column", "--C=fp16")
    assert (done.returncode, done.stderr) == (0, "note: no peer: cublasGemmEx gave status 15\n")


def test_the_tuner_csv_leaves_the_peer_out(folder, tmp_path):
    done = run(folder / "gemm_bench", *GEMM, f"--output={tmp_path}/out.csv")
    assert "cublasGemmEx" in done.stdout
    rows = (tmp_path / "out.csv").read_text().splitlines()[1:]
    assert sorted(row.split(",")[4][:4] for row in rows) == ["sm80"] * SM80_GEMMS + ["sm90"]


def test_linear_layers_are_timed_with_a_plain_weight(folder):
    flags = "linear", *GEMM, "--activation=gelu", "--kernels=auto"
    (result,) = results_of(folder / "kernel_bench", *flags)
    assert (result["status"], result["case"]["weight"]) == ("passed", "plain")


def test_attention_takes_the_tile_that_fits_the_block(folder):
    flags = ("--seq=128", "--heads=1", "--dim=64", "--sparsity=0.5", "--repetitions=1")
    results = results_of(
        folder / "attention_bench", "--backend=cuda", "--block=64x64,128x64", *flags
    )
    assert [(r["status"], r["kernel"].split("_")[4]) for r in results] == [
        ("passed", "64x64"),
        ("passed", "128x64"),
    ]


@pytest.mark.parametrize(
    ("capability", "flags", "backend", "peer"),
    [
        ("90", (), "cuda", "cublas"),
        ("90", ("--dtype=fp32",), "cpu", "openblas"),
        ("75", (), "cpu", "openblas"),
    ],
)
def test_the_sweep_uses_a_gpu_when_there_is_one(
    folder, invoke, monkeypatch, tmp_path, capability, flags, backend, peer
):
    monkeypatch.setattr(driver, "BINARIES", folder)
    monkeypatch.setenv("KW_EMULATED_CAPABILITY", capability)
    done = invoke(main, "sweep", "--gemm=16x16x16", "--repetitions=1", *flags)
    assert done.status == 0, done.err
    results = json.loads((tmp_path / "sweep-results/results.json").read_text())["results"]
    assert {(r["backend"], r["implementation"], r["status"]) for r in results} == {
        (backend, "kernelworks", "passed"),
        (backend, peer, "passed"),
    }


@pytest.mark.parametrize(
    ("flags", "arch"),
    [
        (
            ("attention", "--seq=128", "--heads=1", "--sparsity=0", "--kernels=sm90_attention"),
            "sm90",
        ),
        (("linear", "--m=4", "--n=40", "--k=16", "--kernels=skinny_bf16"), "sm80"),
    ],
)
def test_results_become_a_selection(folder, invoke, tmp_path, flags, arch):
    done = run(folder / "kernel_bench", *flags, "--backend=cuda", f"--json={tmp_path}/results.json")
    assert done.returncode == 0, done.stderr
    picked = invoke(catlass, "select", "results.json", "-o", "picks.yaml", "--format=json")
    (pick,) = json.loads(picked.out)
    done = invoke(catlass, "--workspace-dir=.", f"--arch={arch}", "--selection=picks.yaml")
    assert done.status == 0, done.err
    text = (tmp_path / f"generated/{arch}/register_kernels.cc").read_text()
    assert pick["kernel"] in text.partition("BuildIn")[2]


def test_a_program_is_traced_tuned_and_then_runs_the_selection(folder, invoke, monkeypatch):
    monkeypatch.setattr(driver, "BINARIES", folder)
    program = folder / "gemm_bench", *GEMM, "--kernels=auto", "--sample_ms=1"
    done = invoke(tune, "-o", "tuned.yaml", "--seconds=2", "--keep-trace=t.json", "--", *program)
    assert done.status == 0, done.err
    (call,) = json.loads(Path("t.json").read_text())["calls"]
    assert (call["backend"], call["ns"]) == ("cuda", 0)
    selection = yaml.safe_load(Path("tuned.yaml").read_text())
    assert selection["machine"] == call["machine"] != ""
    # The emulator's times choose by chance, so this makes sure that the choice is no default.
    passed = (r for r in results_of(folder / "gemm_bench", *GEMM) if r["status"] == "passed")
    other = next(r["kernel"] for r in passed if r["kernel"] != call["kernel"] and not r["peer"])
    for row in selection["shapes"]:
        row["kernel"] = other
    Path("other.yaml").write_text(yaml.safe_dump(selection))
    monkeypatch.setenv("KERNELWORKS_SELECTION", "other.yaml")
    assert results_of(*program, "--m=23")[0]["kernel"] == other
