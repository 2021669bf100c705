"""Every result file here is synthetic."""

import itertools
import json
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ...common.diagnostics import Diagnostics
from ...common.tests.mutation import check_mutants
from ...common.text import read_text
from ..catalog import catalog
from ..cli import main
from ..tuning.selection_file import read_selection
from .helpers import basic, space
from .test_generate import registered

HEADER = "case_id,task_duration(us),device_id,operation,description,m,n,k,A,B,C"
A, B, C = basic(32), basic(48), basic(16)


def results(timings):
    """From {m: {kernel: duration}}."""
    rows = (
        f"1,{duration:.3f},0,Gemm,{kernel},{m},512,1024,fp16:row,fp16:row,fp16:row"
        for m, durations in timings.items()
        for kernel, duration in durations.items()
    )
    return "\n".join([HEADER, *rows]) + "\n"


def select(invoke, text, *flags):
    result = invoke(main, "select", "-", "--format=json", *flags, stdin=text)
    assert result.status == 0, result.err
    return json.loads(result.out)


TIMINGS = {1: {A: 10, B: 20, C: 10.4}, 2: {A: 0, B: 1010, C: 1050.5}}


@pytest.mark.parametrize(("margin", "kernels"), [("5%", [C, C]), ("0.04", [A, B]), ("0", [A, B])])
def test_the_margin_decides_and_zero_never_wins(invoke, margin, kernels):
    assert [
        row["kernel"] for row in select(invoke, results(TIMINGS), "--margin", margin)
    ] == kernels


def test_it_beats_the_greedy_choice(invoke):
    covers = {A: [1, 2, 3], B: [4, 5, 6], C: [1, 2, 4, 5]}
    timings = {m: {k: 1 if m in covers[k] else 9 for k in covers} for m in range(1, 7)}
    assert {row["kernel"] for row in select(invoke, results(timings))} == {A, B}


@settings(max_examples=40)
@given(st.lists(st.lists(st.integers(10, 16), min_size=6, max_size=6), min_size=1, max_size=9))
def test_no_smaller_set_is_within_the_margin(invoke, table):
    names = [basic(16 * (index + 1)) for index in range(6)]
    timings = {m + 1: dict(zip(names, row, strict=True)) for m, row in enumerate(table)}
    rows = select(invoke, results(timings), "--margin=12%")
    assert len(rows) == len(table)
    assert all(timings[row["m"]][row["kernel"]] <= 1.12 * row["best_us"] for row in rows)
    for fewer in itertools.combinations(range(6), len({row["kernel"] for row in rows}) - 1):
        assert not all(any(row[i] <= 1.12 * min(row) for i in fewer) for row in table)


def test_different_operations_do_not_compete(invoke):
    grouped = A.replace("00_basic_matmul", "08_grouped_matmul")
    padded = A.replace("00_basic_matmul", "06_optimized_matmul_padding_ab")
    rows = select(invoke, results({1: {A: 30, padded: 20, grouped: 10}}))
    assert {row["kernel"] for row in rows} == {padded, grouped}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "Results, Tuesday\n\n" + text.replace("\n", "\r\n,,,\r\n"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace("1010.000", '"1,010.000"').replace(",1024,", ',"1,024",'),
        lambda text: text.replace(HEADER, HEADER.upper()).replace(",", " , "),
        lambda text: text + text,
        lambda text: f"```csv\n{text}```".replace("(us)", "\uff08us\uff09"),
    ],
)
def test_spreadsheet_spellings_read_alike(invoke, change):
    text = results(TIMINGS)
    assert select(invoke, change(text), "--margin=0") == select(invoke, text, "--margin=0")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("20.000", "nan"), "<stdin>:3: error: the duration is 'nan'"),
        (lambda text: text.replace("20.000", "-2"), "<stdin>:3: error: the duration is '-2'"),
        (lambda text: text[:-30], "<stdin>:7: error: this row has"),
        (lambda text: text.replace("description", "descripton"), "lacks description"),
        (lambda text: HEADER, "no result"),
        (lambda text: results({1: {A: 0}}), "no kernel ran successfully"),
    ],
)
def test_bad_results_are_located(invoke, change, message):
    result = invoke(main, "select", "-", "-o", "out.yaml", stdin=change(results(TIMINGS)))
    assert result.status == 1
    assert message in result.err
    assert not Path("out.yaml").exists()


def test_only_the_first_errors_of_a_file_are_shown(invoke):
    text = results({m: {A: 10} for m in range(1, 31)}).replace(",512,", ",x,")
    result = invoke(main, "select", "-", stdin=text)
    assert (result.status, result.err.count("n is 'x'")) == (1, 10)
    assert "20 more errors" in result.err


def test_a_shape_on_which_every_kernel_failed_is_an_error(invoke):
    result = invoke(main, "select", "-", stdin=results({1: {A: 5}, 2: {A: 0}}))
    assert (result.status, result.out) == (1, "")
    assert "<stdin>:3: error: no kernel succeeded on 2x512x1024" in result.err


def test_a_selection_gives_a_small_library_with_a_table(invoke):
    invoke(main, "select", "-", "--margin=0", "-o", "best.yaml", stdin=results(TIMINGS))
    assert invoke(main, "--selection", "best.yaml", "--workspace-dir", "w").status == 0
    assert registered("w") == [A, B]
    source = f"""
        #include "w/generated/selected_kernels.h"
        constexpr auto For(int m) {{
          return Catlass::Library::SelectKernel(m, 512, 1024, "fp16:row", "fp16:row", "fp16:row");
        }}
        static_assert(std::string_view(For(2)) == "{B}" && For(3) == nullptr);
    """
    subprocess.run(
        ["c++", "-std=c++17", "-fsyntax-only", "-xc++", "-"], input=source, text=True, check=True
    )
    invoke(main, "--kernels", A, "--workspace-dir", "w")
    assert not Path("w/generated/selected_kernels.h").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (A, basic(40), "best.yaml:6:13: error: this kernel breaks rule 'align'"),
        (A, "", "best.yaml:6:13: error: expected a kernel name"),
        (A, "other", "'other' is not a kernel name"),
        ('A: "fp16:row"', 'A: "x\\"); y"', "takes a value such as fp32:row"),
    ],
)
def test_an_edited_selection_is_checked(invoke, old, new, message):
    text = invoke(main, "select", "-", stdin=results({1: {A: 5}})).out
    Path("best.yaml").write_text(text.replace(old, new))
    assert message in invoke(main, "list", "--selection", "best.yaml").err


def stored(*rows, operation="softmax"):
    """From (case, kernel, samples, changes)."""
    entries = [
        {"operation": operation, "implementation": "kernelworks", "status": "passed"}
        | {"case": case, "kernel": kernel, "samples_us": samples}
        | dict(*changes)
        for case, kernel, samples, *changes in rows
    ]
    return json.dumps({"format_version": 1, "results": entries})


def test_any_operation_is_selected_from_result_json(invoke):
    case = {"rows": 7, "dtype": "bf16", "causal": True, "threads": 2, "share": 0.5, "gap": 0.0}
    text = stored(
        (case, A, [1, 9, 9]),
        (case, B, [5, 6, 7]),
        (case, C, [1], {"status": "incorrect"}),
        (case, "theirs", [1], {"implementation": "onednn"}),
    )
    times = {"duration_us": 6, "best_us": 6}
    assert select(invoke, text) == [{"operation": "softmax", **case, "kernel": B, **times}]


SIZES = {"b": 1, "h": 2, "kv_heads": 2, "s_q": 9, "s_kv": 9, "d": 8}
ATTENTION = SIZES | {"dtype": "fp32", "causal": True, "threads": 2}
ATTENTION |= {"block_q": 4, "block_kv": 4, "frame": "-", "sparsity": 0.5}
FAST, SLOW = "cpu_attention_portable_8x5_3x4", "cpu_attention_portable_4x9_3x4"


def test_a_row_is_read_as_a_call_spells_it(invoke):
    text = stored((ATTENTION, FAST, [1]), operation="attention")
    written = invoke(main, "select", "-", stdin=text).out
    fields = {name: str(value).lower() for name, value in ATTENTION.items() if name != "threads"}
    for text in (written, written.replace("true", "True").replace("0.5", ".50")):
        Path("best.yaml").write_text(text)
        ((row, _),) = read_selection(read_text("best.yaml"), catalog(), Diagnostics())
        assert (row.case, row.threads, row.kernel) == (fields, 2, FAST)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("s_kv:", "skv:", "unknown key 'skv'; did you mean 's_kv'?"),
        ("h: 2, ", "", "'h' is missing"),
        ("fp32", "float32", "'dtype' cannot be 'float32'"),
        ("d: 8", "d: 1..8", "expected a whole number"),
        ("true", "maybe", "'causal' takes true or false"),
        (": attention", ": atention", "did you mean 'attention'?"),
        (FAST, "cpu_gemm_dot_portable_3x4x6_2x2", "this kernel is for gemm"),
        (FAST, "sm80_attention_bf16_d64_128x64_warps4_stages2", "takes bf16, and the row has fp32"),
    ],
)
def test_a_row_that_no_call_would_use_is_an_error(invoke, old, new, message):
    text = invoke(main, "select", "-", stdin=stored((ATTENTION, FAST, [1]), operation="attention"))
    Path("best.yaml").write_text(text.out.replace(old, new))
    result = invoke(main, "--selection=best.yaml", "--workspace-dir=.")
    assert (result.status, Path("generated").exists()) == (1, False)
    assert result.err.startswith("best.yaml:")
    assert message in result.err


@pytest.mark.parametrize("status", ["incorrect", "failed"])
@pytest.mark.parametrize("difference", [{}, {"threads": 8}, {"sparsity": 0.9}])
def test_a_kernel_that_was_ever_wrong_on_a_case_is_not_chosen(invoke, status, difference):
    other = ATTENTION | {"d": 16}
    good = ((case, k, [t]) for case in (ATTENTION, other) for k, t in ((FAST, 1), (SLOW, 9)))
    Path("good.json").write_text(stored(*good, operation="attention"))
    wrong = ATTENTION | difference
    bad = stored((wrong, FAST, [], {"status": status}), (wrong, SLOW, [9]), operation="attention")
    result = invoke(main, "select", "good.json", "-", "--format=json", stdin=bad)
    assert {(row["d"], row["kernel"]) for row in json.loads(result.out)} == {(8, SLOW), (16, FAST)}
    assert f"{FAST} is not chosen" in result.err


def test_a_duration_of_zero_in_one_run_rules_a_kernel_out(invoke):
    text = results({1: {A: 5, B: 9}}) + results({1: {A: 0}})
    assert [row["kernel"] for row in select(invoke, text)] == [B]


def test_only_a_named_peer_is_left_out(invoke):
    text = stored(({"rows": 1}, A, [5]), ({"rows": 1}, B, [1], {"implementation": "rival"}))
    assert [row["kernel"] for row in select(invoke, text)] == [B]
    assert [row["kernel"] for row in select(invoke, text, "--peer=rival")] == [A]
    assert invoke(main, "select", "-", "--peer=rivall", stdin=text).status == 2


def test_select_replaces_only_its_own_unedited_file(invoke):
    Path("t.csv").write_text(results(TIMINGS))
    assert invoke(main, "select", "t.csv", "-o", "t.csv", "--force").status == 1
    for margin in ("0", "5%"):
        assert invoke(main, "select", "t.csv", "-o", "best.yaml", "--margin", margin).status == 0
    Path("best.yaml").write_text(edited := Path("best.yaml").read_text().replace(C, B))
    assert invoke(main, "select", "t.csv", "-o", "best.yaml").status == 1
    assert Path("best.yaml").read_text() == edited
    assert invoke(main, "select", "t.csv", "-o", "best.yaml", "--force").status == 0


def test_a_filter_cannot_drop_a_whole_selection(invoke):
    invoke(main, "select", "-", "-o", "best.yaml", stdin=results({1: {A: 5}}))
    files = ["--selection=best.yaml", "--space", space({}), "--workspace-dir=."]
    result = invoke(main, *files, "--kernels", basic(64))
    assert (result.status, "every kernel of the selection" in result.err) == (1, True)


def test_a_gemm_row_is_the_same_from_either_format(invoke):
    case = {"m": 1, "n": 512, "k": 1024} | dict.fromkeys("ABC", "fp16:row")
    from_json = invoke(main, "select", "-", stdin=stored((case, A, [5]), operation="gemm")).out
    assert from_json == invoke(main, "select", "-", stdin=results({1: {A: 5}})).out
    assert '  - case: {m: 1, n: 512, k: 1024, A: "fp16:row", B: "fp16:row", C: ' in from_json


@pytest.mark.parametrize(
    ("case", "kernel", "message"),
    [
        ({"rows": 1}, "", "names no kernel"),
        ({"a b": 1}, A, "'a b' is no name"),
        ({"mode": 'x"); y'}, A, "'mode' may hold only"),
        ({"threads": "two"}, A, "'threads' must be a whole number"),
    ],
)
def test_a_result_that_no_selection_could_hold(invoke, case, kernel, message):
    result = invoke(main, "select", "-", stdin=stored((case, kernel, [1])))
    assert (result.status, result.out) == (1, "")
    assert message in result.err


def test_any_kernel_name_gives_valid_yaml(invoke):
    name = "mine \U0001f600 \\ \x7f: " + "long " * 40 + "#"
    text = invoke(main, "select", "-", stdin=results({1: {name: 5}})).out
    assert yaml.safe_load(text)["shapes"][0]["kernel"] == name


def test_a_damaged_selection_gives_kernels_or_a_located_error(invoke):
    text = invoke(main, "select", "-", "--margin=0", stdin=results(TIMINGS)).out
    check_mutants(lambda source, found: read_selection(source, catalog(), found), text)


def test_cutlass_kernels_compete_with_their_settings_at_one_precision(invoke):
    header = "Provider,OperationKind,Operation,Disposition,Status,split_k_slices,accum,Runtime"
    header, shape = header + ",m,n,k,A,B,C", "8,8,8,f16:row,f16:row,f16:row"
    rows = (
        f"{provider},gemm,{kernel},{disposition},success,{split},{accumulator},{time},{shape}"
        for provider, kernel, disposition, split, accumulator, time in (
            ("CUTLASS", "wide", "passed", 1, "f32", 0.03),
            ("CUTLASS", "wide", "passed", 4, "f32", 0.02),
            ("CUTLASS", "wrong", "incorrect", 1, "f32", 0.001),
            ("cuBLAS", "theirs", "passed", 1, "f32", 0.001),
            ("CUTLASS", "narrow", "passed", 1, "f16", 0.01),
        )
    )
    found = select(invoke, "\n".join([header, *rows]))
    assert sorted((row["kernel"], row["duration_us"]) for row in found) == [
        ("narrow", 10),
        ("wide --split_k_slices=4", 20),
    ]


def test_cutlass_kernels_that_round_fp32_differently_do_not_compete(invoke):
    kinds = ("simt_sgemm", "tensorop_s1688gemm", "tensorop_s1688tf32gemm")
    kinds += ("tensorop_s1688f16gemm", "tensorop_s1688bf16gemm")
    rows = (
        f"CUTLASS,gemm,cutlass_{kind}_{tile},passed,success,{time / (at + 1)},8,8,8"
        + ",f32:row" * 3
        for at, kind in enumerate(kinds)
        for tile, time in (("64x64", 1), ("128x64", 1.2))
    )
    header = "Provider,OperationKind,Operation,Disposition,Status,Runtime,m,n,k,A,B,C"
    found = select(invoke, "\n".join([header, *rows]))
    assert {row["kernel"] for row in found} == {f"cutlass_{kind}_64x64" for kind in kinds}
