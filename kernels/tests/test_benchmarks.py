import csv
import json
import os
import signal
import subprocess

import pytest

from . import abi

TUNER_COLUMNS = "case_id,task_duration(us),device_id,operation,description,m,n,k,A,B,C"


@pytest.fixture
def bench(tmp_path):
    def run(program, *flags, **environment):
        return subprocess.run(
            [abi.built(program), "--repetitions=1", *flags],
            env={**os.environ, "BUILD_WORKING_DIRECTORY": str(tmp_path), **environment},
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            check=False,
        )

    return run


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_every_kernel_of_the_library_gets_a_row(bench, tmp_path):
    assert bench("gemm_bench", "--m=9", "--n", "70", "--k=31", "--output=r").returncode == 0
    assert (tmp_path / "r.csv").read_text().startswith(TUNER_COLUMNS + ",status,threads\n")
    rows = read_csv(tmp_path / "r.csv")
    library = abi.Library(abi.built("libkernelworks.so"))
    assert [row["description"] for row in rows] == library.kernels(abi.GEMM)
    assert {row["status"] for row in rows} == {"passed", "unsupported"}
    for row in rows:
        assert bool(row["task_duration(us)"]) == (row["status"] == "passed")
        assert (row["m"], row["n"], row["k"], row["A"]) == ("9", "70", "31", "fp32:row")


@pytest.mark.parametrize("dtype", ["fp32", "fp16", "bf16"])
def test_auto_times_the_librarys_choice(bench, tmp_path, dtype):
    operands = [f"--A={dtype}:row", f"--B={dtype}:column", f"--C={dtype}:row"]
    flags = ["--m=0,1,300", "--n=300", "--k=300", "--kernels=auto", "--json=r.json", *operands]
    assert bench("gemm_bench", *flags, KERNELWORKS_MAX_ISA="portable").returncode == 0
    document = json.loads((tmp_path / "r.json").read_text())
    assert document["format_version"] == 1
    assert [r["kernel"].split("_")[2:4] for r in document["results"][1:]] == [
        ["dot", "portable"],
        ["packed", "portable"],
    ]


@pytest.mark.parametrize("size", [20, 300], ids=["checked whole", "sampled"])
def test_a_wrong_kernel_has_a_status_and_no_time(bench, tmp_path, size):
    done = bench("tests/faulty_gemm_bench", *(f"--{x}={size}" for x in "mnk"), "--output=r.csv")
    assert done.returncode == 1
    rows = read_csv(tmp_path / "r.csv")
    assert {row["description"]: row["status"] for row in rows} == {
        "right": "passed",
        "refuses": "unsupported",
        "throws": "failed",
        **dict.fromkeys(("drops_last_k", "skips_one", "one_is_off"), "incorrect"),
    }
    assert [row["description"] for row in rows if row["task_duration(us)"]] == ["right"]


def test_the_npu_model_gives_counts_and_no_time(bench, tmp_path):
    flags = ["--backend=npu", "--m=64", "--n=128", "--k=32", "--kernels=00_basic", "--A=bf16:row"]
    assert bench("gemm_bench", *flags, "--output=r").returncode == 0
    (row,) = read_csv(tmp_path / "r.csv")
    assert (row["status"], row["task_duration(us)"]) == ("passed", "")
    assert int(row["bytes_moved"]) == 2 * (64 * 32 + 32 * 128 + 64 * 128)


def test_the_attention_table(bench, tmp_path):
    flags = ["--seq=1000", "--heads=2", "--dim=16", "--block=32x128", "--frame=1,0,1,0"]
    done = bench("attention_bench", *flags, "--dtype=bf16", "--sparsity=0,0.6", "--json=r.json")
    assert done.returncode == 0
    rule, banner, _, header, dashes, dense, sparse, end = done.stdout.splitlines()
    assert (rule, dashes, end) == ("=" * 120, "-" * 120, "=" * 120)
    assert "DTYPE=torch.bfloat16" in banner
    assert "fastest_dense_path" in banner
    assert header == (
        "  block_shape   H   B    s_q   s_kv    D  frame(L,R,T,B)  sparsity   Outputs_equal"
        " Ref_Latency_[usec] Our_Latency_[usec]"
    )
    assert len(dense) == len(sparse) == 120
    assert " ".join(dense.split()[:9]) == "32x128 2 1 1000 1000 16 - 0.00 yes"
    assert float(dense.split()[9]) > 0
    assert " ".join(sparse.split()[6:10]) == "(1,0,1,0) 0.60 yes N/A"
    results = json.loads((tmp_path / "r.json").read_text())["results"]
    assert results[-1]["details"]["achieved_sparsity"] == pytest.approx(1 - (8 + 31 * 4) / 256)


def test_each_thread_count_has_a_table(bench):
    done = bench("attention_bench", "--seq=64,96", "--dim=8", "--sparsity=0,0.5", "--threads=1,2")
    tables = done.stdout.split("THREADS=")[1:]
    assert [(table[0], table.count(" yes ")) for table in tables] == [("1", 4), ("2", 4)]


def test_sparse_rows_are_verified_too(bench):
    flags = ["--seq=512", "--heads=1", "--dim=1", "--block=32x32", "--sparsity=0,0.1"]
    done = bench("tests/faulty_attention_bench", *flags)
    assert done.returncode == 1
    dense, sparse = (line.split()[8:] for line in done.stdout.splitlines()[5:7])
    assert (dense[0], sparse) == ("yes", ["no", "N/A", "N/A"])


@pytest.mark.parametrize(
    ("program", "flags", "status", "message"),
    [
        ("gemm_bench", "--kernals=auto", 2, "did you mean --kernels?"),
        ("gemm_bench", "--m=-4", 2, "--m: expected a whole number"),
        ("gemm_bench", "--A=int8:row", 2, "expected one of fp32, fp16, bf16"),
        ("gemm_bench", "--kernels=nothing", 1, "no kernel's name holds 'nothing'"),
        ("gemm_bench", "--kernels=dot", 1, "nothing could be run"),
        ("gemm_bench", "--output=absent/r.csv", 1, "cannot write absent/r.csv"),
        ("gemm_bench", "--m=1000000000 --k=1000000000", 1, "out of memory"),
        ("attention_bench", "--block=16x128", 2, "from 32 to 1024"),
        ("attention_bench", "--sparsity=1.5", 2, "--sparsity: expected a decimal"),
        ("attention_bench", "--seq=8192 --frame=default --sparsity=0.5", 1, "keeps 2940 of 4096"),
    ],
)
def test_errors(bench, program, flags, status, message):
    done = bench(program, *flags.split())
    assert done.returncode == status
    assert message in done.stderr


@pytest.mark.parametrize(
    ("flags", "case"),
    [
        ("gemm --m=8 --n=8 --k=8 --stack=5 --kernels=auto", {"m": 8, "stack": 5}),
        ("grouped_matmul --m=9 --n=8 --k=8 --groups=3", {"groups": 3, "B": "fp32:row"}),
        ("linear --m=3 --n=20 --k=9 --dtype=int8 --bias", {"dtype": "int8", "weight": "packed"}),
        ("pack_weight --n=20 --k=9 --dtype=bf16", {"n": 20, "dtype": "bf16"}),
        ("attention --seq=70 --dim=8 --window=5,0 --sparsity=0", {"window": "(5,0)"}),
        ("attention --seq=1 --seq_kv=80 --dim=8 --dense --page_size=16", {"page_size": 16}),
        ("attention_backward --seq=70 --dim=8 --v_dim=4 --sparsity=0", {"d_v": 4}),
        ("select_blocks --seq=300 --dim=8 --block=32x32 --top_p=0.5", {"top_p": 0.5}),
    ],
)
def test_one_driver_runs_every_operation(tmp_path, flags, case):
    command = [abi.built("kernel_bench"), *flags.split(), "--repetitions=2", "--json=r.json"]
    subprocess.run(command, cwd=tmp_path, check=True)
    result = json.loads((tmp_path / "r.json").read_text())["results"][-1]
    assert (result["operation"], result["status"]) == (flags.split()[0], "passed")
    assert len(result["samples_us"]) == 2
    assert case.items() <= result["case"].items()


def test_finished_shapes_outlive_one_that_fails(bench, tmp_path):
    flags = ["--m=8,16,1000000000", "--n=1000000", "--k=1", "--kernels=auto"]
    done = bench("gemm_bench", *flags, "--output=r.csv", "--json=r.json")
    assert (done.returncode, "out of memory" in done.stderr) == (1, True)
    assert [row["m"] for row in read_csv(tmp_path / "r.csv")] == ["8", "16"]
    assert len(json.loads((tmp_path / "r.json").read_text())["results"]) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_finished_shapes_outlive_a_signal(tmp_path, number):
    flags = ["--m=8,9", "--kernels=auto", "--repetitions=1", "--interleave", "--json=r.json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([abi.built("gemm_bench"), *flags], cwd=tmp_path, **pipes) as child:
        print(file=child.stdin, flush=True)
        assert [json.loads(child.stdout.readline())["case"]["m"] for _ in "12"] == [8, 9]
        child.send_signal(number)
        child.communicate()
    assert child.returncode == 128 + number
    assert [r["case"]["m"] for r in json.loads((tmp_path / "r.json").read_text())["results"]] == [8]


@pytest.mark.parametrize("flags", ["gemm --m=8 --kernels=auto", "attention --seq=64 --sparsity=0"])
def test_a_full_disk_fails_and_a_closed_pipe_skips_no_write(tmp_path, flags):
    command = [abi.built("kernel_bench"), *flags.split(), "--repetitions=1", "--json=r.json"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            command, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert (done.returncode, b"No space left" in done.stderr) == (1, True)
    (tmp_path / "r.json").unlink()
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run(command, cwd=tmp_path, stdout=writer, check=True)
    os.close(writer)
    assert (tmp_path / "r.json").exists()


def test_a_library_of_an_older_abi_is_refused(bench):
    old = str(abi.built("tests/libolder_abi.so"))
    done = bench("gemm_bench", "--backend=old", KERNELWORKS_OLD_LIBRARY=old)
    assert (done.returncode, "has ABI version 2" in done.stderr) == (3, True)
