"""Tracing, `kernelworks tune`, and what a program then runs."""

import itertools
import json
import math
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import pytest
import yaml

from ...common.tests.plugin import run_python
from ..cli import main as bench
from ..sweeps.driver import find_binary
from ..tuning import run, search
from ..tuning.cli import main
from ..tuning.clocks import Timing

PRELUDE = """
import os, sys, numpy as np
from tools import ops
def ones(*shape): return np.ones(shape, "float32")
"""
MODEL = (
    PRELUDE
    + """
rows = int(sys.argv[1])
for m in (rows, 1, 1):
    ops.linear(ones(m, 48), ones(32, 48), ones(32), activation="gelu", threads=1)
    ops.rms_norm(ones(m, 48), ones(48), threads=1)
q, ranges = ones(1, 2, rows, 16), np.array([[[0, rows]]], "int32")
ops.block_sparse_attention(q, q, q, key_range=ranges, threads=1)
"""
)


@pytest.fixture(autouse=True)
def same_packages(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))


def traced(folder, program, *arguments):
    done = run_python("-c", program, *arguments, cwd=folder, env={"KERNELWORKS_TRACE": "t.json"})
    return done, json.loads((folder / "t.json").read_text())["calls"]


def test_a_program_is_tuned_and_then_runs_on_other_sizes(invoke, tmp_path, monkeypatch):
    # A second passes at each look, so that a busy machine gets as far as an idle one.
    monkeypatch.setattr(search, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    program = "--", sys.executable, "-c", MODEL
    done = invoke(main, "-o", "tuned.yaml", "--seconds=40", "--keep-trace=t.json", *program, 24)
    assert done.status == 0, done.err
    assert "expected gain" in done.out
    rows = yaml.safe_load((tmp_path / "tuned.yaml").read_text())["shapes"]
    assert {row["operation"] for row in rows} == {"linear", "attention", "rms_norm"}

    done = invoke(main, "--coverage=tuned.yaml", "--format=json", *program, 21)
    assert "covered: 7 of 7 calls, with 100.0%" in done.err
    covering = {row["kernel"] for row in json.loads(done.out)}
    loud = {"KERNELWORKS_SELECTION": "tuned.yaml", "KERNELWORKS_VERBOSE": "1"}
    lines = run_python("-c", MODEL, 21, cwd=tmp_path, env=loud).err.splitlines()
    assert {line.split()[-1] for line in lines} == covering

    flags = "--trace=t.json", "--repetitions=1", "--sample_ms=1", "--format=json"
    results = json.loads(subprocess.check_output([find_binary(), "linear", *flags]))
    assert {(r["case"]["m"], r["case"]["activation"]) for r in results} == {
        (24, "gelu"),
        (1, "gelu"),
    }
    ops = f"--ops={run.SOURCES}/ops/rms_norm/ops.yaml"
    done = invoke(bench, "op", "tools.ops", ops, *flags[:2], flags[3], "--kernels=auto")
    assert {row["stack"] for row in json.loads(done.out)} == {24, 1}


def test_processes_share_a_trace_however_they_end(tmp_path):
    program = (
        PRELUDE
        + """
import signal, threading
def work(count):
    for m in range(1, 21):
        for _ in range(count): ops.matmul(ones(m, 3) * 1234.5, ones(3, 2))
work(1)
os.chdir("/")
for end in (lambda: os._exit(0), lambda: os.kill(os.getpid(), signal.SIGKILL), sys.exit):
    if not os.fork():
        threads = [threading.Thread(target=work, args=[5]) for _ in range(2)]
        [each.start() for each in threads], [each.join() for each in threads]
        end()
for _ in range(3): os.wait()
"""
    )
    traced(tmp_path, program)
    counts = Counter()
    for call in traced(tmp_path, program)[1]:
        counts[call["case"]["m"]] += call["count"]
    assert counts == dict.fromkeys(range(1, 21), 2 * 31)
    assert "1234.5" not in (tmp_path / "t.json").read_text()


def test_a_full_trace_still_counts_every_call(tmp_path):
    program = PRELUDE + "x = ones(400, 400)\nfor m in range(1, 321):\n for k in range(1, 321):"
    calls = traced(tmp_path, program + " ops.matmul(x[:m, :k], x[:k, :1])")[1]
    assert len(calls) == 100_001
    assert sum(call["count"] for call in calls) == 320 * 320


def test_another_file_is_not_taken_for_a_trace_or_a_selection(tmp_path):
    (tmp_path / "mine.json").write_text('{"mine": 1}')
    for name, message in [("TRACE", "is no trace"), ("SELECTION", "'format_version' is missing")]:
        done = run_python("-c", MODEL, 3, cwd=tmp_path, env={f"KERNELWORKS_{name}": "mine.json"})
        assert done.status == 1
        assert message in done.err
    assert (tmp_path / "mine.json").read_text() == '{"mine": 1}'


def test_a_call_applies_a_selection(tmp_path):
    kernel, case = "cpu_gemm_packed_portable_3x8x5_4x8", {"m": [2, 9], "n": 3, "k": 3}
    rows = [{"case": case | dict.fromkeys("ABC", "fp32:row"), "kernel": kernel}]
    (tmp_path / "s.yaml").write_text(yaml.safe_dump({"format_version": 1, "shapes": rows}))
    program = (
        "for path in ('s.yaml', None): ops.use_selection(path); ops.matmul(ones(5, 3), ones(3, 3))"
    )
    calls = traced(tmp_path, PRELUDE + program)[1]
    assert [call["kernel"] == kernel for call in calls] == [True, False]


class Made:
    """A clock whose kernels cost what `cost(name, m, timings so far)` says."""

    machine = "made up"

    def __init__(self, cost):
        self.kernels, self.cost, self.timings = ["few", "many", "usual", "bad"], cost, 0

    def time(self, call, kernels, samples):
        self.timings += 1
        names = {"usual", *kernels}
        times = {name: [self.cost(name, call.case["m"], self.timings)] * samples for name in names}
        is_wrong = "bad" in names and call.case["m"] > 500
        return Timing("usual", times, {"bad": "it is off"} if is_wrong else {})


def gemm_trace(folder, *sizes):
    case = {"n": 8, "k": 8, "threads": 1} | dict.fromkeys("ABC", "fp32:row")
    rest = {"operation": "gemm", "backend": "cpu", "machine": "made up", "kernel": "usual"}
    rest |= {"count": 1, "ns": 1000, "form": {}, "open": "group_count"}
    calls = [rest | {"case": {"m": m, **case}} for m in sizes]
    (folder / "t.json").write_text(json.dumps({"format_version": 1, "calls": calls}))


@pytest.fixture
def tune_on(invoke, monkeypatch, tmp_path):
    def call(cost):
        monkeypatch.setattr(run, "DriverClock", lambda *_: Made(cost))
        gemm_trace(tmp_path, 100, 1)
        done = invoke(main, "t.json", "-o", "s.yaml")
        rows = yaml.safe_load((tmp_path / "s.yaml").read_text())["shapes"]
        return done, [(row["case"]["m"], row["kernel"]) for row in rows]

    return call


def test_ranges_end_where_kernels_cross_and_never_hold_a_wrong_one(tune_on):
    def cost(name, m, _):
        return {"few": 10 * m, "many": 400 + m, "usual": 100 + 10 * m, "bad": 1}[name]

    done, [(few, first), (many, second)] = tune_on(cost)
    assert (first, second) == ("few", "many")
    assert (few[0], many[0] - few[1], many[1] >= 8192) == (1, 1, True)
    assert math.isclose(few[1], 400 / 9, rel_tol=0.15)
    assert done.status == 1
    assert "bad is not chosen" in done.err
    assert re.search(r"sizes held out: 0\.\d% behind the best", done.out)


def test_a_win_that_does_not_last_is_none(tune_on):
    def cost(name, _, timings):
        return 100 if name == "usual" else 50 if timings % 2 else 110

    assert [kernel for _, kernel in tune_on(cost)[1]] == ["usual"]


def test_an_interrupted_run_keeps_what_it_has(tune_on):
    def cost(name, _, timings):
        if timings > 4:
            signal.raise_signal(signal.SIGINT)
        return 1 if name == "many" else 2

    done, rows = tune_on(cost)
    assert (done.status, [kernel for _, kernel in rows]) == (130, ["many"])
    assert "2.00x" in done.out


def test_coverage_names_the_rows_that_serve_no_call(invoke, tmp_path):
    gemm_trace(tmp_path, 2, 5, 6)
    row = "  - {{case: {{m: {}, n: 8, k: 8, A: fp32:row, B: fp32:row, C: fp32:row}}, kernel: {}}}\n"
    packed = "cpu_gemm_packed_portable_4x8x8_4x8"
    rows = [
        (6, "cpu_gemm_dot_portable_32x4224x4096_3x4"),
        ([2, 5], packed),
        (5, packed),
    ]  # The first refuses.
    rows += [(6, packed + ", machine: other")]
    text = "format_version: 1\nshapes:\n" + "".join(row.format(*each) for each in rows)
    (tmp_path / "s.yaml").write_text(text)
    done = invoke(main, "t.json", "--coverage=s.yaml")
    assert "covered: 2 of 3 calls, with 66.7%" in done.out
    assert "never used, by the line of their kernel: 3, 5\n" in done.out
    assert "another kind of machine, by the line of their kernel: 6\n" in done.out


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["mine.yaml"], 2, "give either -o or --coverage"),
        (["-o", "s.yaml"], 2, "give a trace, or a program"),
        (["-o", "s.yaml", "--", "false"], 1, "false ended with status 1"),
        (["-o", "s.yaml", "--", "true"], 1, "true ran none of our kernels"),
        (["-o", "s.yaml", "mine.yaml"], 1, "mine.yaml:1:1: error: invalid JSON"),
        (["-o", "s.yaml", "odd.json"], 1, "odd.json: error: call 1: no 'backend'"),
        (["-o", "mine.yaml", "--", "touch", "ran"], 1, "--force"),
    ],
)
def test_a_mistake_costs_no_waiting_and_no_file(invoke, tmp_path, arguments, status, message):
    (tmp_path / "mine.yaml").write_text("mine: 1")
    (tmp_path / "odd.json").write_text('{"format_version": 1, "calls": [{"operation": "gemm"}]}')
    done = invoke(main, *arguments)
    assert (done.status, message in done.err) == (status, True), done.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.yaml", "odd.json"]
