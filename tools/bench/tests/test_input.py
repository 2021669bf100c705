"""Reading logs and result files, as seen through `speedups`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ...common.diagnostics import Diagnostics
from ...common.results import Run, read_json
from ...common.tests.mutation import check_mutants
from ...common.text import TextFile
from ...common.tuner_csv import read_tuner_csv
from ..formats.attention_log import read_log
from .support import HEADER, attention, document, gemm, line, log, row, tuner_csv


def speedups(found):
    return [point["speedup"] for point in found]


def test_a_point_names_its_case(points):
    point = points(log(*line(block="64x256", b=2, s_kv=8192)))[1]
    expected = {"block_q": 64, "block_kv": 256, "b": 2, "h": 3, "s_q": 4096, "s_kv": 8192, "d": 64}
    assert point.items() >= (expected | {"sparsity": 0.5, "speedup": 2}).items()


@pytest.mark.parametrize(
    "dress",
    [
        "2031-03-04T05:06:07.1234567Z {}",
        "[2031-03-04 05:06:07,123] [INFO] {}",
        "2031-03-04 05:06:07,123 - INFO - {}",
        "Mar  4 05:06:07 {}",
        "[  12.345678] {}",
        "1930367167.25 {}",
        "05:06:07{}",
        "runner-1  | {}",
        "RANK=0 {}",
        "\x1b[1;32m{}\x1b[0m",
        "\x1b[2m05:06:07\x1b[0m {}\r",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_what_loggers_and_shells_add_is_ignored(points, dress, encoding):
    text = log(*line())
    dressed = "".join(dress.format(" " + each) + "\n" for each in text.splitlines())
    assert points(dressed.encode(encoding)) == points(text)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(line()),
        log(*line()).replace(".00", ",00").replace("0.5", "0,5").replace("0.9", "0,9"),
        log(line()[0], "warming up 2 more cards", *line()[:0:-1]),
        log(line()[0], "LOG_LEVEL=3", " 50%|###  | 5/10 [00:01<00:01, 3.1it/s]", *line()[1:]),
        log(line()[0]) + log(*line()[1:]),
        "H B S_q S_kv D sparsity Ref_Latency_[usec] Our_Latency_[usec] Our_BW_[TB/sec]\n"
        "3 1 9 9 8 0.00 1000.00 1250.00 0.1\n3 1 9 9 8 0.50 N/A 500.00 0.2\n"
        "3 1 9 9 8 0.90 N/A 125.00 0.3\n",
    ],
)
def test_table_variants(points, text):
    assert speedups(points(text)) == [0.8, 2, 8]


def test_each_table_has_its_own_banner(points):
    text = log(*line(), banner="DTYPE=torch.float32 CAUSAL=True THREADS=2") + log(*line())
    found = {point["settings"] for point in points(text)}
    assert found == {"causal=True dtype=fp32 threads=2", "dtype=bf16"}


def test_only_sparsity_0_gives_the_baseline(points):
    assert speedups(points(log(row(0.5, 500.0, 3000.0), row(0.0, 1000.0, 1000.0)))) == [1, 2]


def test_key_lengths_keep_their_own_baselines(points):
    other = [row(0.0, 4000.0, 4000.0, s_kv=9000), row(0.5, 1000.0, s_kv=9000)]
    assert speedups(points(log(*line(), *other))) == [0.8, 2, 8, 1, 4]


@pytest.mark.parametrize(
    "text",
    [
        log(*line()) + log(*line(2)),
        log(*line(), *line(2)),
        log(*(each for pair in zip(line(), line(2), strict=True) for each in pair)),
    ],
)
def test_repeated_runs_stay_apart_unless_aggregated(points, text):
    found = [(point["run"], point["speedup"]) for point in points(text)]
    assert found == [(1, 0.8), (1, 2), (1, 8), (2, 0.4), (2, 1), (2, 4)]
    assert speedups(points(text, "--aggregate", "min")) == [0.8, 2, 8]
    assert points(text, "--aggregate", "median")[1]["latency_us"] == 750


def test_a_longer_second_run_keeps_its_last_point(points):
    assert [point["run"] for point in points(log(*line()[:2], *line(2)))] == [1, 1, 2, 2, 2]


def test_no_baseline_is_an_error_whose_offers_work(bench, points):
    text = log(row(0.5, 500.0, 3000.0), row(0.5, 100.0, s=512))
    result = bench("speedups", stdin=text)
    assert (result.status, result.out) == (1, "")
    assert all(word in result.err for word in ("no line has a dense", "--latency", "--baseline"))
    assert [point["latency_us"] for point in points(text, "--latency")] == [100, 500]
    assert speedups(points(text, "--baseline=1,3,512,64=300", "--baseline=1000")) == [3, 2]


@pytest.mark.parametrize(
    ("other", "flag", "message"),
    [
        (log(row(0.5, 9.0, s=512)), "9", "cannot serve 2 shapes"),
        (log(row(0.5, 9.0, s_kv=512)), "1,3,4096,64=9", "cannot serve 2 shapes"),
        (log(row(0.5, 9.0), banner="DTYPE=torch.float32"), "9", "cannot serve 2 shapes"),
        ("", "3,1,4096,64=9", "no line has BNSD=(3, 1, 4096, 64)"),
    ],
)
def test_a_given_time_serves_exactly_one_shape(bench, other, flag, message):
    result = bench("speedups", "--baseline", flag, stdin=log(*line(), *line(block="64x64")) + other)
    assert (result.status, result.out, message in result.err) == (1, "", True)


def test_baselines_of_a_sweep(points):
    times = [("dense", 0, 90), ("kernelworks", 0, 100), ("kernelworks", 0.5, 50)]
    text = document(*(attention(*each) for each in [*times, ("sdpa", 0, 200), ("flex", 0.5, 400)]))
    assert speedups(points(text)) == [0.9, 1.8, 0.225]
    assert speedups(points(text, "--baseline=self")) == [1, 2]
    found = [(point["peer"], point["speedup"]) for point in points(text, "--baseline=sdpa")]
    assert found == [(None, 2), (None, 4), ("flex", 0.5)]


@pytest.mark.parametrize(
    ("extra", "status", "message"),
    [
        (row(0.7, 10.0, equal="no"), 1, "incorrect result left out"),
        (row(0.7, "oops"), 0, "the latency 'oops' is not a number"),
        (row(0.7, 10.0) + " 5", 0, "it has 12 cells, and the header has 11"),
        (row(0.7, 10.0, s=77), 0, "skipped BNSD=(1,3,77,64)"),
        (row(1.0, 10.0), 0, "placeholder"),
        (row(0.7, "N/A", frame="(1, 1, 1, 1)"), 0, "the frame has spaces"),
    ],
)
def test_what_is_left_out_is_named(bench, extra, status, message):
    result = bench("speedups", "--format=json", stdin=log(*line(), extra))
    assert result.status == status
    assert result.err.startswith("<stdin>:9: warning:")
    assert message in result.err
    assert speedups(json.loads(result.out)) == [0.8, 2, 8]


def test_rows_without_a_time_are_no_points(points):
    untimed = [row(0.6, "N/A", equal="INFEASIBLE"), row(0.7, 0.0)]
    assert speedups(points(log(*line(), *untimed))) == [0.8, 2, 8]


def test_impossible_values_are_all_reported(bench):
    rows = [row(0.1, "nan"), row(0.1, -5.0), row(7.0, 1.0), row("0.5.1", 1.0), row(0.1, "1,234")]
    result = bench("speedups", stdin=log(*rows, row(0.1, 1.0, block="0x4"), row(0.1, 1.0, h=-1)))
    assert (result.status, result.out) == (1, "")
    places = [each.partition(": error: ")[0] for each in result.err.splitlines()]
    assert places == [f"<stdin>:{number}" for number in range(6, 13)]


@pytest.mark.parametrize(
    "text",
    [
        log(*[row(0.1, -5.0)] * 500),
        tuner_csv(**{f"k{n}": -1 for n in range(500)}),
        document(*[gemm([-1])] * 500),
    ],
    ids=["log", "csv", "json"],
)
def test_a_fault_in_every_row_is_shown_a_few_times_and_counted(bench, text):
    result = bench("speedups", stdin=text)
    *shown, last = result.err.splitlines()
    assert (result.status, len(shown), "490 more errors" in last) == (1, 10, True)


def test_a_cut_last_row_is_never_a_point(bench):
    whole = "\n".join([HEADER, *line()])
    for cut in range(1, len(line()[-1]) - 3):
        result = bench("speedups", "--format=json", stdin=whole[:-cut])
        assert speedups(json.loads(result.out)) == [0.8, 2]
        assert "<stdin>:4: warning: row left out: the file ends in the middle" in result.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no benchmark row found"),
        (log(), "no benchmark row found"),
        (log(*line(), header=HEADER.replace(" D ", " E ")), ":4: error: the header has no column"),
        ("N Seq_len Ref_Latency_[usec] Our_Latency_[usec]\n1 2 3.00 4.00\n", "sparsity column"),
        ('{"results": [\n}', "<stdin>:2:1: error: invalid JSON"),
        ('{"format_version": 2}', "2 is newer than 1"),
        (document(), "at least one result"),
        (document(gemm([1]), gemm([float("nan")])), "result 2: a sample is nan"),
        (document(gemm([1], status="pased")), "did you mean 'passed'"),
        (document(attention("dense", 7, 1)), "'sparsity' is 7"),
        ('{"a":' * 100_000, "nests too deeply"),
    ],
    ids=lambda value: value[:24],
)
def test_unusable_input(bench, text, message):
    result = bench("speedups", stdin=text)
    assert (result.status, result.out) == (1, "")
    assert message in result.err


@pytest.mark.parametrize("text", [log(*line()), tuner_csv(a=1, b=2, c=3)], ids=["log", "csv"])
def test_too_many_rows_are_refused(bench, text):
    last = [each for each in text.splitlines() if "0" in each][-1]
    result = bench("speedups", stdin=text + (" ".join(last.split()) + "\n") * 499_998)
    assert result.err == "<stdin>: error: more rows than the limit of 500,000; split it\n"


@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(1, 10**10)), min_size=1, max_size=6),
    st.permutations(range(11)),
    st.sampled_from([" ", "\t", " | ", "\xa0"]),
    st.sampled_from([str.upper, str.lower]),
)
def test_columns_are_found_by_name(cases, order, gap, spell):
    lines = [spell(HEADER), *(row(p / 100, time / 100) for p, time in cases)]
    text = "".join(gap.join(each.split()[index] for index in order) + "\n" for each in lines)
    diagnostics = Diagnostics()
    results = read_log(TextFile("log", text), diagnostics).results
    assert not diagnostics.found
    found = [(r.case["h"], r.case["b"], r.case["sparsity"], r.median_us) for r in results]
    assert found == [(3, 1, p / 100, time / 100) for p, time in cases]


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_log, log(*line())),
        (read_json, document(gemm([1.5]), attention("dense", 0, 2))),
        (lambda *given: Run("", {}, read_tuner_csv(*given)), tuner_csv(a=1.5, b=0, c=1234.5)),
    ],
    ids=["log", "json", "csv"],
)
def test_damage_gives_a_located_error_or_possible_values(read, text):
    def check(source, diagnostics):
        for result in read(source, diagnostics).results:
            assert all(0 < sample < float("inf") for sample in result.samples_us)
            assert result.operation != "attention" or 0 <= result.case["sparsity"] <= 1

    check_mutants(check, text, count=600)
