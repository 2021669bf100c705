"""The readers of other tools' files, through `compare`."""

import json
import statistics
import struct
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ...common.diagnostics import Diagnostics
from ...common.tests.mutation import check_mutants
from ...common.text import TextFile
from ..analysis import series
from ..analysis.comparison import Criteria, compare_runs
from ..analysis.entries import View, entries_of
from ..formats.inputs import read
from .foreign import (
    CUTLASS_HEADER,
    GOOGLE_HEADER,
    WRITERS,
    cutlass_csv,
    cutlass_row,
    google_csv,
    google_json,
    google_row,
    google_rows,
    nvbench_cold,
    nvbench_json,
    nvbench_state,
    pytest_entry,
    pytest_json,
)

STEADY = [98, 99, 99.5, 100, 100.5, 101, 102]
EVIDENCE = {
    **dict.fromkeys(("google json", "google csv", "pytest"), "samples"),
    **dict.fromkeys(("cutlass", "triton time", "triton rate"), "none"),
}
GOOGLE = pytest.mark.parametrize("write", [google_json, google_csv])


def scaled(scale):
    return [time * scale for time in STEADY]


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture
def cases(compare):
    """What is read from a file that is no worse than itself."""

    def call(text, *names):
        result, rows = compare(text, text)
        assert result.status == 0, result.err
        return pick(rows, *names)

    return call


@pytest.mark.parametrize("name", WRITERS)
def test_one_slow_case_fails_alone_and_one_sided_cases_are_listed(compare, name):
    old = WRITERS[name]({8: STEADY, 16: STEADY, 32: STEADY, 64: STEADY})
    new = WRITERS[name]({128: STEADY, 32: scaled(0.5), 16: scaled(1.2), 8: scaled(1.03)})
    result, rows = compare(old, new)
    assert result.status == 1
    assert [row["verdict"] for row in rows] == ["same", "slower", "faster", "removed", "added"]
    assert [row["ratio"] for row in rows[:3]] == pytest.approx([1.03, 1.2, 0.5])
    assert rows[0]["old"] == pytest.approx(100)
    assert rows[0]["evidence"] == EVIDENCE.get(name, "stated noise")
    assert ("neither repetitions nor a stated noise" in result.err) == (
        EVIDENCE.get(name) == "none"
    )


@pytest.mark.parametrize("name", [name for name in WRITERS if EVIDENCE.get(name) != "none"])
@pytest.mark.parametrize("times", [[60, 80, 100, 120, 140], [60, 100, 140]])
def test_a_scattered_slowdown_is_not_judged(compare, name, times):
    old, new = (WRITERS[name]({8: [time * scale for time in times]}) for scale in (1, 1.2))
    result, rows = compare(old, new)
    assert (result.status, rows[0]["verdict"]) == (1, "noisy")
    assert "could not be judged" in result.err
    assert compare(old, new, "--allow=noisy")[0].status == 0


@pytest.mark.parametrize("name", WRITERS)
def test_damage_gives_a_result_or_a_located_error(name):
    def use(source, diagnostics):
        run = read(source, diagnostics)
        for comparison in compare_runs(run, run, Criteria(0.1, 0.05)):
            json.dumps(comparison.row(), allow_nan=False)
        if entries := entries_of([run], View(), diagnostics):
            series.panels_of(entries, View(), diagnostics)

    check_mutants(use, WRITERS[name]({8: [1, 2, 4], 16: [3, 3]}), count=150)


@settings(max_examples=25)
@given(st.lists(st.floats(1e-2, 1e7), min_size=2, max_size=12))
def test_the_time_that_is_read_is_the_median(times):
    for name in WRITERS.keys() - {"nvbench", "triton time", "triton rate"}:
        run = read(TextFile("file", WRITERS[name]({8: times})), Diagnostics())
        assert [r.median_us for r in run.results] == pytest.approx([statistics.median(times)])


@GOOGLE
def test_google_units(cases, write):
    rows = (google_row(unit, 2, unit) for unit in ("ns", "us", "ms", "s"))
    assert cases(write(*rows), "old_us") == [(0.002,), (2,), (2e3,), (2e6,)]


@GOOGLE
def test_google_aggregates_and_fits_are_no_cases(cases, write):
    marks = {"run_type": "aggregate", "iterations": 3}
    rows = [
        *google_rows('BM<a, "b">/8', [1, 2, 9]),
        google_row('BM<a, "b">/8_p_90', 9, aggregate_name="p_90", **marks),
        google_row("BM_BigO", 0.3, "N", aggregate_name="BigO", **marks),
        google_row("BM_RMS", 0.01, "", aggregate_name="RMS", **marks),
        google_row("BM_running_mean", 5),
    ]
    assert cases(write(*rows), "case", "old_us") == [('BM<a, "b">/8', 2), ("BM_running_mean", 5)]


def test_google_json_and_csv_are_one_format(compare):
    _, rows = compare(WRITERS["google json"]({8: STEADY}), WRITERS["google csv"]({8: scaled(2)}))
    assert pick(rows, "verdict", "ratio", "evidence") == [("slower", 2, "samples")]


def test_google_errors_fail_only_when_they_are_new(compare, bench):
    good = google_json(*(google_row(name, 5) for name in "abc"))
    error = google_row("b", 0, error_occurred=True, error_message="no\nAVX")
    bad = google_json(google_row("a", 5), error, google_row("c", 0, skipped=True, skip_message="s"))
    bad_csv = f'{GOOGLE_HEADER},"n"\n"a",9,5,5,us,,,,,,1\n"b",,,,,,,,true,"no\nAVX"\n'
    for text in (bad, bad_csv + '"c",,,,,,,,false,"s"\n'):
        result, rows = compare(good, text)
        assert result.status == 1
        assert pick(rows[1:], "verdict", "reason") == [("broken", "no AVX"), ("broken", "s")]
        result, rows = compare(text, text)
        assert (result.status, pick(rows[1:], "verdict")) == (0, [("untimed",)] * 2)
        assert "1 case gave an error" in result.err
        result = bench("speedups", stdin=text)
        assert (result.status, "left out, b: no AVX" in result.err) == (0, True)


def test_google_benchmarks_of_one_name_stay_apart_in_the_order_of_the_source(cases):
    rows = [
        google_row(name, time, family_index=family, per_family_instance_index=0)
        for name, time, family in (("b", 30, 2), ("b", 20, 1), ("a", 10, 0), ("b", 32, 2))
    ]
    assert cases(google_json(*rows), "case", "old_us") == [("a", 10), ("b", 20), ("b #2", 31)]


def test_google_joined_runs_of_aggregates_are_repetitions(cases):
    text = "".join(WRITERS["google csv aggregates"]({8: scaled(s)}) for s in (1, 3, 2))
    assert cases(text.replace("Load Average", "#"), "old_us", "old_spread") == [(200, 0.5)]


@pytest.mark.parametrize("name", ["google json", "google json aggregates", "nvbench", "pytest"])
def test_joined_json_runs_are_repetitions(compare, name):
    old, new = (
        "\n".join(WRITERS[name]({8: scaled(scale * (1 + run / 100))}) for run in range(5))
        for scale in (1, 1.5)
    )
    found = pick(compare(old, new)[1], "verdict", "ratio", "evidence")
    assert found == [("slower", pytest.approx(1.5), "samples")]


def test_nvbench_a_gpu_goes_by_its_model_and_not_its_number(compare):
    old = WRITERS["nvbench"]({8: STEADY})
    new = old.replace("Device=0", "Device=3").replace('"id": 0', '"id": 3')
    result, rows = compare(old, new)
    assert (result.status, pick(rows, "verdict")) == (0, [("same",)])
    assert compare(old, new.replace("Card X", "Card Y"))[0].status == 1
    second = nvbench_cold(8, scaled(2)) | {"name": "Device=1 N=8"}
    both = nvbench_json(nvbench_cold(8, STEADY), second)
    assert pick(compare(both, both)[1], "old_us") == [pytest.approx((n,)) for n in (100, 200)]


def test_nvbench_prefers_the_median_and_quartiles(cases):
    robust = {"median": 90e-6, "q1": 81e-6, "q3": 81e-6 + 1.349 * 9e-6}
    state = nvbench_cold(8, STEADY, **{f"cold__time__gpu__{k}": v for k, v in robust.items()})
    assert cases(nvbench_json(state), "old_us", "old_spread") == [pytest.approx((90, 0.1))]


def test_nvbench_a_mean_is_never_set_against_a_median(compare):
    newer = nvbench_cold(8, STEADY, cold__time__gpu__median=50e-6)
    _, rows = compare(nvbench_json(nvbench_cold(8, STEADY)), nvbench_json(newer))
    assert rows[0]["ratio"] == pytest.approx(1)


def test_nvbench_other_measurements_and_skips(cases):
    states = (
        nvbench_state("N=1", cpu_only__time__cpu__mean=3e-6),
        nvbench_state("N=2", batch__time__gpu__mean=4e-6),
        {"name": "N=3", "summaries": None, "is_skipped": True, "skip_reason": "too big"},
    )
    found = cases(nvbench_json(*states), "old_us", "reason")
    assert found == [(3, None), (4, None), (None, "too big")]


def test_nvbench_matches_values_however_they_are_spelt(compare):
    old, new = (
        nvbench_json(nvbench_state(name, axes, cold__time__gpu__mean=1))
        for name, axes in (
            ("N=2^10 p=0.3", {"N": 1024, "p": 0.1 + 0.2}),
            ("p=0.3 N=1024", {"p": 0.3, "N": 1024}),
        )
    )
    assert pick(compare(old, new)[1], "verdict") == [("same",)]


@pytest.mark.parametrize(("scale", "evidence"), [(1, "samples"), (2, "stated noise")])
def test_nvbench_samples_count_if_they_are_this_runs(compare, scale, evidence):
    Path("run.json-bin").mkdir()
    Path("run.json-bin/0.bin").write_bytes(struct.pack("<7f", *scaled(scale * 1e-6)))
    file = {"json__bin:nv__cold__sample_times": "/elsewhere/run.json-bin/0.bin"}
    text = nvbench_json(nvbench_cold(8, STEADY, **file))
    result, rows = compare(text, text)
    assert (rows[0]["evidence"], "of another run" in result.err) == (evidence, scale == 2)


def test_pytest_rounds_that_were_cut_short_give_way_to_the_statistics(cases):
    text = pytest_json(pytest_entry(8, STEADY, data=[98e-6, "..."]))
    assert cases(text, "old_us", "evidence") == [(pytest.approx(100), "stated noise")]


def test_cutlass_dispositions(compare):
    states = ("not_verified,success", "not_supported,error", "incorrect,success", "failed,success")
    old = cutlass_csv(*(cutlass_row(m, 20) for m in range(1, 5)))
    new = cutlass_csv(*(cutlass_row(m, 20, state=state) for m, state in enumerate(states, 1)))
    assert (
        pick(compare(old, new)[1], "verdict", "new_us") == [("same", 20)] + [("broken", None)] * 3
    )


def test_cutlass_kernels_and_their_settings_are_matched_by_name(compare):
    old = cutlass_csv(cutlass_row(8, 20), cutlass_row(8, 30, split=2))
    new = cutlass_csv(cutlass_row(8, 20, "cutlass_b"), cutlass_row(8, 30, split=2))
    assert pick(compare(old, new)[1], "verdict") == [("removed",), ("added",), ("same",)]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: f"  Provider: CUTLASS\n  OperationKind: gemm\n\nCSV Results:\n\n{text}",
        lambda text: text.replace(",", ";").replace(".", ",").replace("\n", ";;\r\n"),
        lambda text: text.replace(",", ";").replace(".", ",").replace(";1600;", ";1.600;"),
        lambda text: text.replace(CUTLASS_HEADER, "Tuesday,,\n,,\n" + CUTLASS_HEADER.upper()),
        lambda text: text.replace("Problem", "build,Problem").replace("\n1,", "\nnightly,1,"),
        lambda text: text.replace("GFLOPs", "GFLOPs,Remarks").replace(",1,1\n", ",1,1,good\n"),
        lambda text: text.replace(",Bytes", ",use_pdl,Bytes").replace(",4000", ",false,4000"),
    ],
)
def test_cutlass_as_it_is_printed_saved_or_tagged(compare, saved):
    text = cutlass_csv(cutlass_row(8, 20), cutlass_row(1600, 1500))
    assert pick(compare(text, saved(text))[1], "ratio", "new_us") == [(1, 20), (1, 1500)]


def triton(value, heading="Triton"):
    return f"M,N,cuBLAS,{heading}\n256.0,256.0,40.5,{value}\n512.0,512.0,50.5,60.5\n"


@pytest.mark.parametrize(
    ("flag", "verdict", "unit"),
    [
        ("--unit=TFLOPS", "slower", "TFLOPS"),
        ("--unit=GB/s", "slower", "GB/s"),
        ("--unit=ms", "faster", "us"),
        ("--better=higher", "slower", None),
        ("--better=lower", "faster", None),
    ],
)
def test_triton_takes_from_a_flag_what_it_does_not_say(compare, flag, verdict, unit):
    _, rows = compare(triton(30.5), triton(20.5), flag)
    assert pick(rows[1:2], "implementation", "verdict", "unit") == [("Triton", verdict, unit)]


def test_triton_without_a_direction_gives_no_verdict_on_a_change(compare):
    result, rows = compare(triton(30.5), triton(20.5))
    assert (result.status, rows, "--unit" in result.err) == (2, [], True)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("N,Torch,Triton\n1,8.0,9.5\n2,16.0,17.5\n", None),
        ("Triton,N\n9.5,1\n17.5,2\n8.5,3\n4.5,4\n", None),
        ("N,mode,Triton\n1,plain,9.5\n1,skip_zeros,8.5\n", {"Triton"}),
        ("N,keep,Triton\n1,0.1,9.5\n1,0.5,8.5\n2,0.1,7.5\n2,0.5,6.5\n", None),
        ("N,dropout,Triton\n1,0.1,9.5\n1,0.5,8.5\n2,0.1,7.5\n2,0.5,6.5\n", {"Triton"}),
        ("batch,SEQ_LEN,dtype,Torch,Triton\n1,64,fp16,8.5,9.5\n", {"Torch", "Triton"}),
        ("N,Torch,Triton\n1,8.5,9.5\n" * 2, {"Torch", "Triton"}),
        ("N,Torch,Triton\n1,OOM,9.5\n", {"Torch", "Triton"}),
        ("N,torch-max,triton-max\n1,8.5,9.5\n", {"torch-max", "triton-max"}),
        ("N,Ours,Ours-min,Ours_std,timestamp\n1,8.5,8.1,0.2,17000\n", {"Ours"}),
        ("N,Ours (ms),Ours-max (ms),run_id\n1,8.5,8.9,3\n", {"Ours"}),
    ],
)
def test_triton_columns_are_told_apart_or_asked_for(compare, text, lines):
    result, rows = compare(text, text, "--unit=ms")
    assert {row["implementation"] for row in rows} == (lines or set())
    assert (result.status, "as in --axes N" in result.err) == ((0, False) if lines else (2, True))
    assert lines or len(compare(text, text, "--unit=ms", "--axes=N")[1]) == 4


def test_triton_a_unit_after_a_hyphen_is_believed(compare):
    text = "N,Ours-GB/s,Ours-ms,Ours-CV,datetime\n8,{},{},{},2031-02-03 04:05:06\n"
    _, rows = compare(text.format(50.25, 2.25, 0.02), text.format(100.5, 1.25, 0.5), "--unit=ms")
    assert pick(rows, "verdict", "unit") == [("faster", "GB/s"), ("faster", "us")]


@pytest.mark.parametrize("cell", ["OOM", "", "failed", "CUDA out of memory", "OutOfResources"])
@pytest.mark.parametrize("everywhere", [False, True])
def test_triton_a_failure_in_place_of_a_value_is_broken(compare, cell, everywhere):
    new = triton(cell).replace("60.5", cell if everywhere else "60.5")
    result, rows = compare(triton(30.5), new, "--unit=TFLOPS", "--allow=removed")
    assert (result.status, rows[1]["verdict"]) == (1, "broken")


def test_triton_names_with_brackets_and_cells_without_a_value(cases):
    text = "N,Torch (native) (Time (ms)),Triton (Time (ms))\n1.0,2.000,inf\n2.0,,0.500\n"
    assert cases(text, "implementation", "old_us") == [
        *(("Torch (native)", 2000), ("Triton", None)),
        *(("Torch (native)", None), ("Triton", 500)),
    ]


@pytest.mark.parametrize(
    "saved",
    [
        "Tuesday\n\nN;A (ms);B (ms)\n256,000;1,5;\n512,000;2,5;\n",
        "B (ms),A (ms),N\n,1.5,256\n,2.5,512\n",
        "N,A (ms),B (ms),Remarks\n256,1.5,,good\n512,2.5,,\n",
        ",N,A \uff08ms\uff09,B (ms)\n0,256,\uff11.5,\n1,512,2.5,\n",
    ],
)
def test_triton_as_people_save_it(compare, saved):
    _, rows = compare("N,A (ms),B (ms)\n256.0,1.5,\n512.0,2.5,\n", saved)
    assert pick(rows, "ratio", "verdict") == [(1, "same"), (None, "untimed")] * 2


def test_triton_axes_match_in_any_order(compare):
    _, rows = compare("M,N,A (ms)\n1,2,3.50\n", "N,M,A (ms)\n2,1,3.50\n")
    assert pick(rows, "verdict") == [("same",)]


def test_triton_a_peer_is_no_regression(compare):
    old, new = triton(30.5), triton(30.5).replace("40.5", "20.5")
    statuses = [
        compare(old, new, "--unit=TFLOPS", *more)[0].status for more in ([], ["--peer=cuBLAS"])
    ]
    assert statuses == [1, 0]


def test_triton_too_few_digits_are_not_judged(compare):
    result, _ = compare(triton(0.3), triton(0.3), "--unit=ms")
    assert (result.status, "too few digits" in result.err) == (1, True)
    assert compare(triton("0.300"), triton("0.300"), "--unit=ms")[0].status == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (google_json(google_row("a", 5, "min")), "a: unknown time_unit 'min'"),
        (google_json(google_row("a", -5)), "'real_time' is -5"),
        (GOOGLE_HEADER + '\n"a",9,5\n', "file:2: error: this row has 3 cells"),
        ("Starting\n" + google_json(), "file:2: error: other text comes before this JSON"),
        (nvbench_json(major=2), "nvbench's JSON, with version 2"),
        (pytest_json(pytest_entry(8, [1, 2], data=[1, "x"])), "benchmark 1: 'data' is 'x'"),
        (cutlass_csv(cutlass_row(8, 5, state="pased,success")), "did you mean 'passed'"),
        (cutlass_csv(cutlass_row(8, -5)), "file:2: error: runtime is '-0.005'"),
        (cutlass_csv(cutlass_row(8, 5)).replace("Runtime", "Time"), "the header lacks runtime"),
        (triton(-1.5), "file:2: error: Triton is '-1.5'"),
        ("Benchmark   Time             CPU   Iterations\nBM_a 1 ns", "--benchmark_out=FILE"),
        ('{"results": []}', "Google Benchmark, nvbench or pytest-benchmark"),
    ],
)
def test_what_cannot_be_read_is_named(bench, text, message):
    Path("file").write_text(text)
    result = bench("compare", "file", "file")
    assert (result.status, result.out) == (1, "")
    assert message in result.err


def test_files_of_two_tools_have_nothing_in_common(compare):
    result, _ = compare(*(WRITERS[name]({8: STEADY}) for name in ("nvbench", "pytest")))
    assert (result.status, "from nvbench and pytest-benchmark" in result.err) == (1, True)
