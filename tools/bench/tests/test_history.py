"""The gate with a memory, on made-up histories."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from ...common.diagnostics import Diagnostics
from ...common.results import OURS, Result, Run
from ..analysis.comparison import Criteria
from ..analysis.history import compare_history
from ..report import provenance
from .foreign import WRITERS
from .support import column, document, gemm, line, log, row

LEVEL = [1.0] * 20
SHAPES = {
    "no change": [*LEVEL, 1],
    "step of 15%": [*LEVEL, 1.15],
    "drift of 5%": [*LEVEL, *(1.05**n for n in range(1, 6))],
}


def share_that_fails(scales, cases, trials, scatter=0.03):
    """Every run of every case has a normal scatter. The first case follows `scales`."""
    noise, criteria = random.Random(7), Criteria()

    def run(scale):
        times = (100 * noise.gauss(1, scatter) * (1 if n else scale) for n in range(cases))
        return Run(
            str(noise.random()),
            {},
            [Result("op", OURS, {"n": n}, (t,)) for n, t in enumerate(times)],
        )

    def fails():
        *past, new = map(run, scales)
        found = compare_history(past, [new], criteria, None, Diagnostics())
        return any(each.fails(criteria) for each in (found if max(scales) == 1 else found[:1]))

    return sum(fails() for _ in range(trials)) / trials


@pytest.mark.parametrize(("cases", "trials", "caught"), [(1, 200, 0.9), (10, 60, 0.8)])
def test_false_alarms_and_catches_at_a_scatter_of_3_percent(cases, trials, caught):
    alarms, steps, drifts = (share_that_fails(each, cases, trials) for each in SHAPES.values())
    assert (alarms < 0.05, steps > caught, drifts > 0.98) == (True, True, True)


def write(scales, peer=None, scatter=0.01, **machine):
    """All but the last go into history/, under names that are not in their order."""
    noise = random.Random(3)
    Path("history").mkdir(exist_ok=True)
    for n, scale in enumerate(scales):
        results = [gemm([100 * scale * noise.gauss(1, scatter)]), gemm([7], m=8)]
        results += [gemm([200 * peer[n]], implementation="openblas")] if peer else []
        path = "new.json" if n == len(scales) - 1 else f"history/{noise.getrandbits(32):x}.json"
        facts = {"commit": f"c{n}", "date": f"2031-01-01T{n // 60:02}:{n % 60:02}:00Z"}
        Path(path).write_text(document(*results, **facts | machine))


@pytest.fixture
def gate(bench):
    def call(*flags):
        result = bench("compare", "--history=history", "new.json", "--format=json", *flags)
        return result, json.loads(result.out or "[]")

    return call


@pytest.mark.parametrize(
    ("scales", "change", "began", "ratio"),
    [
        ([*LEVEL, 1.2], "step", "c20", 1.2),
        ([*LEVEL, *[1.2] * 30], "step", "c20", 1.2),
        ([*LEVEL, *(1.08**n for n in range(1, 6))], "drift", "c20", 1.47),
        ([1.08**n for n in range(6)], "drift", "c1", 1.47),
        ([*LEVEL, *[0.5] * 5, 1], "step", "c25", 2),
        ([1, 1, 3, 1, 1, 0.3, *LEVEL, 1.2], "step", "c26", 1.2),
    ],
    ids=["step", "old step", "drift", "drift from the start", "lost gain", "after spikes"],
)
def test_a_slowdown_fails_and_names_its_first_commit(gate, scales, change, began, ratio):
    write(scales)
    result, (found, other) = gate()
    assert (result.status, found["verdict"], other["verdict"]) == (1, "slower", "same")
    assert (found["change"], found["began"], found["runs"]) == (change, began, len(scales))
    assert found["ratio"] == pytest.approx(ratio, rel=0.04)


@pytest.mark.parametrize(
    ("scales", "verdict"),
    [
        ([*LEVEL, 1.05], "same"),
        ([*LEVEL, *[1.3] * 5, 1], "same"),
        ([*LEVEL, 0.5, *LEVEL], "same"),
        ([*LEVEL, 0.5], "faster"),
        ([*LEVEL, *[0.5] * 9], "same"),
    ],
    ids=["tolerated", "mended", "one lucky run", "gain", "old gain"],
)
def test_what_is_no_slower_than_its_best_level_passes(gate, scales, verdict):
    write(scales)
    result, rows = gate()
    assert (result.status, rows[0]["verdict"], rows[0]["began"]) == (0, verdict, None)


def test_a_lucky_spell_in_a_long_history_is_no_level_to_keep(gate):
    write([*LEVEL * 5, *[0.91] * 3, *LEVEL * 5], scatter=0.03)
    # As strict as the test of one case among 50.
    assert gate("--alpha=0.001")[0].status == 0


def test_a_creep_below_the_noise_adds_up(gate):
    write([1.004**n for n in range(60)], scatter=0.03)
    assert gate()[1][0]["verdict"] == "slower"


def test_since_accepts_a_slowdown(gate):
    write([*LEVEL, *[1.3] * 5])
    assert [gate(f"--since={commit}")[0].status for commit in ("c15", "c20", "x")] == [1, 0, 2]


WILD = [1, 1.3, 0.8, 1.2, 0.9, 1.1, 1.4, 0.9] * 2


def test_a_slowdown_within_wide_noise_shows_once_it_lasts(gate):
    write([*WILD, 1.4])
    result, rows = gate()
    assert (result.status, rows[0]["verdict"]) == (0, "noisy")
    assert "the noise is as wide as the threshold" in result.err
    write([*WILD, *(1.5 * scale for scale in WILD[:8])])
    assert gate()[1][0]["verdict"] == "slower"


def test_a_slowdown_that_may_be_past_the_threshold_is_not_judged(gate):
    write([*LEVEL, 1.095], scatter=0.01)
    Path("new.json").write_text(document(gemm([109.6]), gemm([7], m=8)))
    result, rows = gate()
    assert (result.status, rows[0]["verdict"]) == (1, "noisy")
    assert "give more new runs" in result.err
    assert gate("--allow=noisy")[0].status == 0


@pytest.mark.parametrize(("commit", "status"), [("abc", 0), ("abc-dirty", 1)])
def test_what_runs_of_one_commit_differ_by_is_noise(gate, commit, status):
    write([*[1] * 8, *[1.25] * 12], commit=commit)
    assert gate()[0].status == status


def test_several_new_runs_outvote_a_disturbed_one(gate):
    write([*LEVEL, 1.5])
    for name in "ab":
        Path(name).write_text(document(gemm([100]), gemm([7], m=8)))
    assert (gate()[0].status, gate("a", "b")[0].status) == (1, 0)


@pytest.mark.parametrize(("ours", "status"), [(1, 0), (1.2, 1)])
def test_the_ratio_to_a_peer_leaves_the_machine_out(gate, ours, status):
    machine = [1, 1.3, 0.9, 1.1, 1.4, 1, 1.2, 1.6]
    write([*machine[:-1], machine[-1] * ours], peer=machine)
    result, rows = gate("--baseline=openblas")
    assert (result.status, rows[0]["unit"]) == (status, "\xd7 openblas")
    assert (rows[0]["old"], rows[0]["ratio"]) == pytest.approx((2, ours), rel=0.04)
    assert "1 of the cases, such as 8x50x100" in result.err
    assert (gate()[1][0]["unit"], gate("--baseline=mkl")[0].status) == ("us", 2)


def test_a_short_history_goes_by_the_threshold(gate):
    write([1, 1.2])
    result, rows = gate()
    assert (result.status, rows[0]["evidence"], rows[0]["began"]) == (1, "few runs", "c1")
    assert "threshold alone" in result.err


def test_a_case_is_missed_only_if_the_last_commit_had_it(gate):
    write([1] * 5)
    Path("history/extra.json").write_text(document(gemm([5], m=1), commit="c0"))
    assert gate()[0].status == 0
    Path("history/extra.json").write_text(document(gemm([5], m=1), commit="c3"))
    assert gate()[0].status == 1
    Path("new.json").write_text(document(gemm([], status="incorrect")))
    assert sorted(each["verdict"] for each in gate()[1]) == ["broken", "removed", "removed"]


def test_the_new_run_is_no_part_of_its_history(bench, gate):
    write([1, 1, 1, 1.2])
    Path("history/copy.json").write_text(Path("new.json").read_text())
    assert gate()[1][0]["runs"] == 4
    result = bench("compare", "history/copy.json", "--history", "history")
    assert (result.status, "step at c3" in result.out) == (1, True)


def test_other_hardware_is_left_out(gate):
    write([1] * 5, cpu="X")
    for n in range(4):
        Path(f"history/fast{n}.json").write_text(document(gemm([50]), cpu="Y"))
    result, _ = gate()
    assert (result.status, "left out: 4 runs of other hardware" in result.err) == (0, True)
    assert gate("--allow=other-machine")[0].status == 1


@pytest.mark.parametrize(
    "writer",
    [*WRITERS.values(), lambda cases: log(*line(), row(0.7, float(cases[8][1])))],
    ids=[*WRITERS, "log"],
)
def test_files_with_no_date_go_by_the_numbers_in_their_names(gate, writer):
    Path("history").mkdir()
    for n in range(13):
        time = (100 if n < 9 else 130) + n / 50
        path = f"history/run{n}.log" if n < 12 else "new.json"
        Path(path).write_text(writer({8: [time - 1, time, time + 1]}))
    result, rows = gate()
    assert (result.status, rows[-1]["began"]) == (1, "history/run9.log")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no earlier run"),
        ({"a.json": "{"}, "a.json:1:2: error: invalid JSON"),
        ({"a.json": document(gemm([5]), date="03/04/31")}, "cannot put this run in order"),
        ({"a.json": document(gemm([5], m=1))}, "no case has a time in both"),
    ],
)
def test_a_history_that_cannot_judge_fails(gate, files, message):
    write([1])
    for name, text in files.items():
        Path("history", name).write_text(text)
    result, _ = gate()
    assert (result.status, message in result.err) == (1, True), result.err


@pytest.mark.parametrize("words", ["a", "a b c", "a b --baseline=x", "a b --since=x"])
def test_what_needs_a_history_says_so(bench, words):
    result = bench("compare", *words.split())
    assert (result.status, "--history" in result.err) == (2, True)


def test_markdown_names_the_commit(bench):
    write([*LEVEL, 1.2])
    result = bench("compare", "--history=history", "new.json", "--format=markdown")
    assert "| **slower**: `step at c20` |" in result.out


def test_the_plot_has_each_run_in_order(drawn):
    write([1, 1, 1, 1, 1.5, 1.5], scatter=0)
    axes = drawn("", "--history=history", "new.json", "--where=m=64")
    lines = {each.get_label(): list(each.get_ydata()) for each in axes.get_lines()}
    assert (lines["each run"], lines["step at c4"]) == ([100] * 4 + [150] * 2, [150] * 2)
    assert [tick.get_text() for tick in axes.get_xticklabels()] == [f"c{n}" for n in range(6)]


def test_the_report_says_what_became_slower(bench):
    write([1, 1, 1, 1, 1.5, 1.5], scatter=0)
    assert bench("report", "--history=history").status == 0
    page = Path("report.html").read_text().partition("</table>")[0]
    assert "takes 50% longer than at its best level: a step at c4" in page
    assert (column(page, "verdict"), page.count("<img")) == (["slower", "same"], 1)


def test_a_run_records_the_commit_of_the_users_checkout(monkeypatch, tmp_path):
    def git(*words):
        user = "-c", "user.name=a", "-c", "user.email=a@example.invalid"
        return subprocess.check_output(["git", *user, *words], text=True).strip()

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KERNELWORKS_COMMIT", raising=False)
    Path("kernel.cc").touch()
    for command in ("init -q", "add .", "commit -qm first", "tag -am v1 v1"):
        git(*command.split())
    assert provenance.record()["commit"] == git("rev-parse", "HEAD")
    Path("kernel.cc").write_text("edited")
    assert provenance.record()["commit"] == git("rev-parse", "HEAD") + "-dirty"
    monkeypatch.setenv("KERNELWORKS_COMMIT", "build-7")
    assert provenance.record()["commit"] == "build-7"
