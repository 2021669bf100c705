import itertools
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ...common.results import OURS, Result, Run
from ..analysis.comparison import Criteria, compare_runs
from ..analysis.rank_test import probability_of_larger
from .support import HEADER, document, gemm, line, log, row, tuner_csv

STEADY = [100 + step / 10 for step in range(9)]


def verdicts(rows):
    return [each["verdict"] for each in rows]


FORMATS = {
    "json": lambda scales: document(
        *(gemm([time * scale for time in STEADY], m=m) for m, scale in enumerate(scales))
    ),
    "log": lambda scales: log(*(row(n / 100, 900.0 * scale) for n, scale in enumerate(scales))),
    "csv": lambda scales: tuner_csv(**{f"k{n}": 50 * scale for n, scale in enumerate(scales)}),
}


@pytest.mark.parametrize("name", FORMATS)
def test_noise_passes_and_one_slow_case_fails(compare, name):
    write, noise = FORMATS[name], random.Random(1)
    old, new = ([noise.uniform(0.98, 1.02) for _ in range(40)] for _ in range(2))
    result, rows = compare(write(old), write(new))
    assert (result.status, verdicts(rows)) == (0, ["same"] * 40)
    assert ("threshold alone" in result.err) == (name != "json")
    new[7] = old[7] * 1.2
    result, rows = compare(write(old), write(new))
    assert result.status == 1
    assert [n for n, each in enumerate(rows) if each["regression"]] == [7]
    assert rows[7]["ratio"] == pytest.approx(1.2, abs=1e-3)
    result, rows = compare(write(new), write(old))
    assert (result.status, rows[7]["verdict"]) == (0, "faster")
    assert compare(write(old), write(new), "--threshold=25%")[0].status == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([60, 80, 100, 140, 160], [70, 90, 120, 130, 150]),
        ([70, 90, 120, 130, 150], [60, 80, 100, 140, 160]),
        (STEADY[:5], [97, 160, 210, 280, 390]),
        (STEADY, [60, 80, 100, 140, 160]),
        (STEADY, [*STEADY[:5], 150, 160, 170, 180]),
        (STEADY, [50, 51, 52, 400, 410]),
        (STEADY, [50, 100, 300]),
    ],
)
def test_what_scatters_too_widely_to_judge_fails(compare, old, new):
    old, new = document(gemm(old)), document(gemm(new))
    result, rows = compare(old, new)
    assert (result.status, verdicts(rows)) == (1, ["noisy"])
    assert "take more samples" in result.err
    assert compare(old, new, "--allow=removed")[0].status == 1
    assert compare(old, new, "--allow=noisy")[0].status == 0


@pytest.mark.parametrize(
    "new", [[*STEADY[:8], 900], [10, 15, 20, 30, 40]], ids=["one disturbed sample", "a clear gain"]
)
def test_scatter_that_hides_no_slowdown_passes(compare, new):
    assert compare(document(gemm(STEADY)), document(gemm(new)))[0].status == 0


def share_that_passes(cases, samples, slowdown, trials):
    """Every time has a normal scatter of 5%. The slowdown is that of one case."""
    noise, criteria = random.Random(5), Criteria(threshold=0.1, alpha=0.05)

    def run(first):
        times = ([noise.gauss(100, 5) * scale for _ in range(samples)] for scale in scales(first))
        return Run("", {}, [Result("op", OURS, {"n": n}, tuple(t)) for n, t in enumerate(times)])

    def scales(first):
        return [first] + [1] * (cases - 1)

    found = (compare_runs(run(1), run(slowdown), criteria) for _ in range(trials))
    return sum(not any(each.fails(criteria) for each in trial) for trial in found) / trials


@pytest.mark.parametrize(("cases", "samples"), [(1, 3), (10, 5), (30, 9)])
def test_a_scatter_of_5_percent_passes_19_times_in_20(cases, samples):
    assert share_that_passes(cases, samples, 1, trials=200) >= 0.95
    assert share_that_passes(1, samples, 1.25, trials=200) <= 0.05


@pytest.mark.parametrize(("count", "flags"), [(3, []), (5, ["--alpha=0.001"])])
def test_a_test_that_cannot_reject_is_not_used(compare, count, flags):
    slow = [1.2 * time for time in STEADY[:count]]
    result, rows = compare(document(gemm(STEADY[:count])), document(gemm(slow)), *flags)
    assert (result.status, rows[0]["p_value"]) == (1, None)
    assert "too few repetitions" in result.err


def test_repeated_rows_are_repetitions(compare):
    old, new = (log(*(row(0.5, time * scale) for time in STEADY[:5])) for scale in (1, 1.2))
    assert [each["p_value"] for each in compare(old, new)[1]] == [1 / 252]


def test_a_slower_peer_is_shown_but_is_no_regression(compare):
    old, new = (document(gemm([5]), gemm([time], implementation="openblas")) for time in (5, 9))
    result, rows = compare(old, new)
    assert (result.status, verdicts(rows)) == (0, ["same", "slower"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (document(gemm([5])), document(gemm([], status="incorrect"))),
        (log(row(0.5, 9.0)), log(row(0.5, 1.0, equal="no"))),
        (tuner_csv(a=5), tuner_csv(a=0)),
        (tuner_csv(a=5) * 2, tuner_csv(a=5) + tuner_csv(a=0)),
    ],
)
def test_a_case_that_stops_working_is_a_regression(compare, old, new):
    result, rows = compare(old, new)
    assert (result.status, verdicts(rows)) == (1, ["broken"])


def test_only_a_timed_case_that_is_gone_fails(compare):
    old, new = tuner_csv(a=5, b=5, c=0, e=0, f=0), tuner_csv(a=5, c=5, d=5, e=0)
    result, rows = compare(old, new)
    assert verdicts(rows) == ["same", "removed", "fixed", "untimed", "untimed", "added"]
    assert (result.status, "the new file lacks 1 case " in result.err) == (1, True)
    assert compare(old, new, "--fail-on=noisy")[0].status == 1
    assert compare(old, new, "--allow=removed")[0].status == 0
    assert compare(tuner_csv(a=5, c=0, e=0, f=0), new)[0].status == 0


@pytest.mark.parametrize("name", FORMATS)
def test_a_new_benchmark_passes(compare, name):
    result, rows = compare(FORMATS[name]([1]), FORMATS[name]([1, 7]))
    assert (result.status, verdicts(rows)) == (0, ["same", "added"])


MESSAGE = "[W alloc.cpp:7] the pool of this device is in many small pieces, and may be slow to use"
WRONG = row(0.7, 10.0, equal="no")


@pytest.mark.parametrize(
    "damaged",
    [
        WRONG + MESSAGE,
        f"{MESSAGE} {WRONG}",
        WRONG.replace(" 4096", MESSAGE + "\n4096", 1),
        WRONG.replace("10.00", "1O.00"),
        WRONG + row(0.8, 10.0),
    ],
)
def test_a_damaged_row_never_passes(compare, bench, damaged):
    whole, text = log(*line()), log(*line(), damaged)
    for pair in ((whole, text), (text, whole), (whole, text.replace(" no ", " yes "))):
        result, _ = compare(*pair, "--allow=removed,noisy")
        assert (result.status, ":9: error: cannot judge this row" in result.err) == (1, True)
    assert bench("speedups", stdin=text).status == 1


def test_other_numbers_in_a_log_are_no_rows(compare):
    others = ["Mem: 15990 2101 9120 12 4769 13560", "100 1234 100 1234 0 0 5000 0", "0.1 0.2 0.3"]
    text = "\n".join([*others, HEADER, *line()[:2], *others, line()[2], ""])
    assert compare(log(*line()), text)[0].status == 0


@pytest.mark.parametrize("change", [{"samples_us": [50]}, {"status": "incorrect"}])
def test_a_peer_is_one_only_if_someone_says_so(compare, change):
    def status(before, after, *flags):
        sides = gemm([5], implementation="acme") | before, gemm([5], implementation="acme") | after
        return compare(*(document(gemm([5]), side) for side in sides), *flags)[0].status

    assert status({}, change) == 1
    assert status({}, change, "--peer=acme") == 0
    assert status({}, change | {"peer": True}) == 0
    assert status({"peer": False}, change | {"peer": True}) == 1
    assert status({"implementation": "sdpa"}, change | {"implementation": "sdpa"}) == 0
    own = {"implementation": "sdpa", "peer": False}
    assert status(own, change | own) == 1


def test_a_new_choice_of_kernel_is_the_same_case_in_any_format(compare):
    result, rows = compare(document(gemm([5])), tuner_csv(tile_b=7))
    assert (result.status, rows[0]["kernel"], rows[0]["ratio"]) == (1, "tile_a -> tile_b", 1.4)


def test_another_operators_table(compare):
    text = "N B Seq_len Ref_Latency_[usec] Our_Latency_[usec]\n8 1 64 N/A {}\n8 1 128 N/A 9.00\n"
    result, rows = compare(text.format("5.00"), text.format("6.00"))
    assert (result.status, verdicts(rows)) == (1, ["slower", "same"])
    assert rows[0]["case"] == "n=8 b=1 seq_len=64"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (log(*line()), log(*line(s=5))),
        (log(*line()), tuner_csv(a=5)),
        (document(gemm([5])), document(gemm([5], backend="cuda"))),
    ],
)
def test_nothing_in_common_is_an_error(compare, old, new):
    result, rows = compare(old, new)
    assert (result.status, rows) == (1, [])
    assert "no case has a time in both files" in result.err


@pytest.mark.parametrize(
    ("name", "shared", "status"),
    [("cpu", {}, 1), ("gpu", {}, 1), ("cpu", {"gpu": "G"}, 0), ("host", {}, 0), ("torch", {}, 0)],
)
def test_other_hardware_is_not_judged(compare, name, shared, status):
    old, new = (document(gemm([5]), **shared, **{name: value}) for value in "XY")
    result, rows = compare(old, new)
    assert (result.status, verdicts(rows)) == (status, ["same"])
    assert f"{name} was X, and is Y" in result.err
    assert compare(old, new, "--allow=other-machine")[0].status == 0


def test_a_threshold_that_could_be_a_share_is_refused(compare):
    result, _ = compare("", "", "--threshold=0.05")
    assert result.status == 2
    assert "write 5% or 0.05%" in result.err


SAMPLES = st.lists(st.integers(1, 6), min_size=1, max_size=5)


@given(SAMPLES, SAMPLES)
def test_p_is_the_share_of_all_splits_that_are_as_extreme(old, new):
    both = old + new

    def wins(chosen):
        rest = [value for index, value in enumerate(both) if index not in chosen]
        return sum((both[i] > other) + (both[i] >= other) for i in chosen for other in rest)

    splits = [wins(chosen) for chosen in itertools.combinations(range(len(both)), len(new))]
    expected = sum(count >= wins(range(len(old), len(both))) for count in splits) / len(splits)
    assert probability_of_larger(old, new) == pytest.approx(expected)


def test_many_samples_use_the_normal_approximation():
    # U = 575 against a mean of 450, with a variance of 30 * 30 * 61 / 12.
    new = [value + 4.5 for value in range(30)]
    assert probability_of_larger(range(30), new) == pytest.approx(0.03285, abs=1e-4)
    assert probability_of_larger([1] * 30, [1] * 30) == 1


def test_the_field_that_keeps_two_files_apart_is_named(compare):
    result, _ = compare(document(gemm([5])), document(gemm([5], backend="cuda")))
    assert "backend was cpu and is cuda" in result.err


def markdown(bench, old, new):
    Path("old").write_text(old)
    return bench("compare", "old", "-", "--format=markdown", stdin=new)


def test_markdown_puts_the_worst_first(bench):
    old, new = FORMATS["json"]([1] * 5), FORMATS["json"]([0.5, 1.2, 1, 3])
    result = markdown(bench, old, new)
    assert (result.status, result.out.startswith("**2 regressions** from")) == (1, True)
    rows = [line.split(" | ") for line in result.out.splitlines() if line.startswith("| ")][2:]
    assert [cells[0][2:] for cells in rows] == ["**slower**"] * 2 + [
        "**removed**",
        "same",
        "faster",
    ]
    assert [cells[-1].split("\xd7")[0] for cells in rows] == [
        "3.00",
        "1.20",
        "- |",
        "\\~1.00",
        "0.50",
    ]


def test_markdown_says_no_regression_only_if_the_gate_passes(bench):
    old = document(gemm([5]), gemm([5], m=1), cpu="X")
    for new in (old, document(gemm([5])), old.replace('"X"', '"Y"')):
        result = markdown(bench, old, new)
        assert (result.status == 0, "No regression" in result.out) == (new == old,) * 2


def test_markdown_keeps_names_as_text(bench):
    text = document(gemm([5], kernel="a|b `c` @team <img>\n#1"))
    assert "| `` a\\|b `c` @team <img> #1 `` |" in markdown(bench, text, text).out


def test_markdown_fits_a_comment_and_counts_the_rest(bench):
    result = markdown(bench, FORMATS["csv"]([1] * 1500), FORMATS["csv"]([2] * 1400 + [1] * 100))
    assert len(result.out) < 65_536
    assert f"Not shown: {1400 - result.out.count('**slower**')} slower, 100 same." in result.out
