"""Selections that the library reads as it runs, and cache tiles that were never built."""

import json

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from . import abi

LIBRARY = abi.Library(abi.built("libkernelworks.so"))
OPERANDS = dict.fromkeys("ABC", "fp32:row")
ROW = "{m: [33, 128], n: 8, k: 8, A: fp32:row, B: fp32:row, C: fp32:row}"


def tile(rows):
    return f"cpu_gemm_packed_portable_{rows}x16x32_4x8"


def product(m, n=8, k=8):
    random = np.random.default_rng(m)
    a, b = (random.standard_normal(shape, "float32") for shape in ((m, k), (k, n)))
    return a, b, np.full((m, n), np.nan, "float32")


def chosen(m, n=8, threads=1, library=LIBRARY):
    matrices = product(m, n)
    return library.choose(abi.gemm_args(*matrices), threads)


@pytest.fixture(scope="module")
def use(tmp_path_factory):
    path = tmp_path_factory.mktemp("selection") / "tuned.yaml"

    def call(text, library=LIBRARY):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return library.c.kw_use_selection(bytes(path))

    yield call
    LIBRARY.c.kw_use_selection(None)


def one_row(case=ROW, kernel=None, top=""):
    return f"format_version: 1\n{top}shapes:\n  - case: {case}\n    kernel: {kernel or tile(5)}\n"


SIZES = st.integers(2, 12)
SPANS = SIZES | st.lists(SIZES, min_size=2, max_size=2).map(sorted)
STYLES = [
    json.dumps,
    yaml.safe_dump,
    lambda document: yaml.safe_dump(document, default_flow_style=None, width=30),
    lambda document: yaml.safe_dump(document, default_flow_style=True, explicit_start=True),
    lambda document: "\ufeff# a: [\r\n" + yaml.safe_dump(document, indent=5, line_break="\r\n"),
]


@settings(max_examples=60)
@given(
    st.lists(st.tuples(SPANS, SPANS, st.integers(1, 4)), min_size=1, max_size=8),
    st.sampled_from(STYLES),
    st.sampled_from([0, 1023, 2500]),
)
def test_a_call_gets_the_matching_row_with_the_nearest_threads(use, rows, style, others):
    rows = [(100 + index, 9, 1) for index in range(others * (style is json.dumps))] + rows
    rows.append((rows[-1][1], rows[-1][0], 2))  # YAML writes the second use as an alias.
    shapes = [
        {"case": {"m": m, "n": n, "k": 8, **OPERANDS, "threads": threads}, "kernel": tile(index)}
        for index, (m, n, threads) in enumerate(rows, 1)
    ]
    assert use(style({"format_version": 1, "shapes": shapes})) == abi.OK, LIBRARY.error

    def holds(span, size):
        return span == size if isinstance(span, int) else span[0] <= size <= span[1]

    for m, n in [(m, n) for m in range(2, 14, 2) for n in range(3, 14, 3)]:
        matching = [
            (abs(threads - 2), index)
            for index, (ms, ns, threads) in enumerate(rows, 1)
            if holds(ms, m) and holds(ns, n)
        ]
        if matching:
            assert chosen(m, n, 2) == tile(min(matching)[1])
        else:
            assert "x16x32_" not in chosen(m, n, 2)


@settings(max_examples=200)
@given(st.data())
def test_no_damage_crashes_the_reader(use, data):
    text = one_row(top="margin: &m 0.1\nmachine: ''\n")
    at, cut = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 9))
    inserted = data.draw(st.text(" \n\t-:,[]{}&*#'\"\\m9", max_size=4))
    status = use(text[:at] + inserted + text[at + cut :])
    assert status == abi.OK or (status == abi.INVALID_ARGUMENT and "tuned.yaml:" in LIBRARY.error)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (one_row(ROW.replace("m:", "rows:")), "3:12: unknown key 'rows'; expected one of"),
        (one_row(ROW.replace("n: 8, ", "")), "3:11: 'n' is missing"),
        (one_row(ROW.replace("33, 128", "128, 33")), "3:15: a range is [first, last]"),
        (one_row(ROW.replace("k: 8", "k: 8.5")), "expected a whole number of 0 or more, not '8.5'"),
        (one_row(ROW.replace("A: fp32", "A: f32")), "not 'f32:row'"),
        (one_row(ROW.replace("}", "")), "4:5: expected a comma, or the } for line 3"),
        (one_row(ROW.replace("n: 8", "k: 8")), "'k' is repeated"),
        (
            one_row(kernel=tile(5).replace("x16x", "x12x")),
            "4:13: " + tile(5)[:26] + "x12x32_4x8: it",
        ),
        (
            one_row().replace("version: 1", "version: 2"),
            "1:17: this release reads format_version 1",
        ),
        (one_row().encode("utf-16"), "it is not UTF-8 text"),
        ("[" * 100_000, "it nests too deeply"),
        ("", "expected a mapping"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_an_error_and_the_earlier_one_stays(use, text, message):
    assert use(one_row(kernel=tile(7))) == abi.OK
    assert use(text) == abi.INVALID_ARGUMENT
    assert message in LIBRARY.error
    assert chosen(64) == tile(7)


def test_rows_of_another_machine_or_library_are_passed_over(use, capfd):
    assert LIBRARY.c.kw_use_selection(None) == abi.OK
    default = chosen(64)
    for text, said in [
        (one_row(top="machine: Other\n"), "it is for 'Other', and this is '"),
        (one_row(kernel="cpu_gemm_packed_portable_8x16x32_1x8"), "this library has no cpu_gemm"),
        (one_row(kernel="sm80_gemm_anything"), ""),
    ]:
        assert use(text) == abi.OK
        assert chosen(64) == default
        noted = capfd.readouterr().err
        assert said in noted
        assert bool(noted) == bool(said)


def test_a_file_comes_before_the_rows_that_are_built_in(use):
    tuned = abi.Library(abi.built("tests/libtuned.so"))
    built_in, ours = chosen(70, library=tuned), "cpu_gemm_packed_portable_9x8x4_3x4"
    assert built_in == "cpu_gemm_dot_portable_3x4x6_2x2"
    assert chosen(81, library=tuned) != built_in
    assert use(one_row(kernel=ours), tuned) == abi.OK
    assert chosen(70, library=tuned) == ours
    assert tuned.c.kw_use_selection(None) == abi.OK
    assert chosen(70, library=tuned) == built_in


@given(st.data())
def test_any_cache_tile_is_right_or_refused(data):
    a, b, c = product(37, 300, 45)

    def takes(name):
        return LIBRARY.run(abi.gemm_args(a, b, c), name) == abi.OK

    built = data.draw(st.sampled_from(list(filter(takes, LIBRARY.kernels(abi.GEMM)))))
    *start, _, registers = built.split("_")
    columns = int(registers.partition("x")[2])
    m, vectors, k, odd = data.draw(st.tuples(*[st.integers(1, 40)] * 3, st.booleans()))
    name = "_".join([*start, f"{m}x{vectors * columns + odd}x{k}", registers])
    c[:] = np.nan
    assert LIBRARY.run(abi.gemm_args(a, b, c), name) == (abi.UNSUPPORTED if odd else abi.OK)
    if odd:
        assert "it breaks the rule that the cache tile's N" in LIBRARY.error
    else:
        np.testing.assert_allclose(c, a @ b, atol=1e-4)
