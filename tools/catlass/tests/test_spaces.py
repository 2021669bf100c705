import itertools
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ...common.tests.mutation import check_mutants
from ..catalog import catalog
from ..cli import main
from ..spaces.reading import read_spaces
from ..spaces.sources import built_in_spaces
from .helpers import basic, space

ONE_TILE = {"l1": "{m: 64, n: 128, k: 128}"}


def listed(invoke, *flags):
    result = invoke(main, "list", *flags)
    assert result.status == 0, result.err
    return result.out.splitlines()


def test_built_in_counts(invoke):
    rows = json.loads(invoke(main, "count", "--format", "json").out)
    assert [row["kernels"] for row in rows] == [1701, 576, *[2376] * 4, 576, 624, 3630]
    assert len(listed(invoke, "--arch", "Ascend950")) == 354
    assert not list(Path().iterdir())


def test_the_short_form_is_the_built_in_space(invoke):
    own = listed(invoke, "--space", space({}), "--kernels", "00_")
    assert own == listed(invoke, "--kernels", "00_")


def test_entries_are_united_come_first_and_replace_only_their_family(invoke):
    gelu = {"family": "27_matmul_gelu"}
    file = space({**gelu, **ONE_TILE}, {**gelu, "l1": "{m: [48, 64], n: 128, k: 128}"})
    names = listed(invoke, "--space", file)
    assert [name.split("_")[-3] for name in names if "gelu" in name] == ["64x128x128", "48x128x128"]
    assert "gelu" in names[0]
    assert sum("00_basic" in name for name in names) == 1701


def test_pruning_uses_the_real_element_size(invoke):
    file = space({"dtypes": "[fp32, fp32, fp32]"})
    assert len(listed(invoke, "--space", file, "--kernels", "00_basic")) == 1701 - 992


@pytest.mark.parametrize(
    ("l1", "expected"),
    [
        ("{m: [32, 40], n: 128, k: 128}", [basic(32)]),
        ("{m: 32, n: 128, k: 96}", [basic(32, k=96)]),
        ("{m: 32, n: 128, k: [96, 112]}", [basic(32, k=96), basic(32, k=112)]),
    ],
)
def test_ranges_neither_overshoot_nor_misalign(invoke, l1, expected):
    assert listed(invoke, "--space", space({"l1": l1}), "--kernels", "00_basic") == expected


def test_the_long_form_and_its_order(invoke):
    file = space(
        {
            "dtypes": "[[fp16, fp16, fp16], [bf16, bf16, fp32]]",
            "layouts": "[[RowMajor, RowMajor, RowMajor], [ColumnMajor, zN, RowMajor]]",
            "l1": "{m: [32, 128], n: 64, k: 128}",
            "l0": "{m: [64, 100], k: [16, 48]}",
            "step": 32,
            "swizzle": None,
            "swizzles": "[[3, 0], [1, 1]]",
        }
    )
    assert listed(invoke, "--space", file, "--kernels", "00_basic") == [
        f"catlass_gemm_00_basic_matmul_{x}x{a}_{x}x{b}_{out}xRowMajor_{m}x64x128_{m}x64x{k}_swizzle{s}"
        for (a, b), (x, out), m, k, s in itertools.product(
            [("RowMajor", "RowMajor"), ("ColumnMajor", "zN")],
            [("fp16", "fp16"), ("bf16", "fp32")],
            [64, 96],
            [16, 48],
            ["3x0", "1x1"],
        )
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"swizle": "[3, 0]"},
            "space.yaml:8:5: error: unknown key 'swizle'; did you mean 'swizzle'?",
        ),
        ({"dtypes": "[fp16, pf16, fp16]"}, "space.yaml:4:20: error: unknown dtype 'pf16'; did you"),
        ({"layouts": "[rowmajor, zN, zN]"}, "did you mean 'RowMajor'?"),
        ({"family": "00_basic_matmull"}, "did you mean '00_basic_matmul'?"),
        ({"arch": "Ascend950"}, "space.yaml:3:11: error: 00_basic_matmul is for a2"),
        ({"swizzle": "[3]"}, "'swizzle' takes 2 values: [offset, direction]"),
        ({"swizzle": "[3, 2]"}, "from 0 to 1, not '2'"),
        ({"step": 24}, "a multiple of 16"),
        ({"l1": None}, "'l1' is missing"),
        ({"l1": "{m: [64, 32], n: 128, k: 128}"}, "first <= last"),
        ({"l1": "{m: 1.5, n: 128, k: 128}"}, "whole number"),
        ({"l1": "{m: 256, n: 256, k: 128}"}, "rule 'l0c' rejects all 1"),
        ({"l1": "{m: [40, 72], n: 128, k: 128}"}, "rule 'align' rejects all 3"),
        ({"dtypes": "[int8, int8, fp16]"}, "rule 'dtype' rejects all"),
        ({"l0": "{m: 256}"}, "rule 'mn_equal' rejects all"),
        ({"l1": "{m: [16, 16000], n: [16, 16000], k: [16, 1600]}"}, "2,500,000,000 candidates"),
    ],
)
def test_a_bad_entry_is_located_and_explained(invoke, changes, message):
    result = invoke(main, "list", "--space", space(changes))
    assert (result.status, result.out) == (1, "")
    assert result.err.startswith("space.yaml:")
    assert message in result.err


def test_every_error_comes_in_one_run(invoke):
    file = space({"dtypes": "[f16, fp16, fp16]", "stepp": 16}, {"l1": "{m: 512, n: 512, k: 16}"})
    assert len(invoke(main, "count", "--space", file).err.splitlines()) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a mapping"),
        ("spaces: []", "'spaces' is empty"),
        ("format_version: 2\nother: 1", "upgrade Kernelworks"),
    ],
)
def test_a_bad_file(invoke, text, message):
    result = invoke(main, "list", "--space", "-", stdin=text)
    assert result.status == 1
    assert message in result.err


JUNK = st.recursive(
    st.none() | st.integers(-1, 300) | st.sampled_from(["fp16", "RowMajor", "6x16", "avx2", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("mnk"), inner),
    max_leaves=6,
)


@settings(max_examples=150)
@given(
    key=st.sampled_from(["family", "arch", "dtypes", "layouts", "l1", "l0", "step", "swizzle"]),
    value=JUNK,
)
def test_any_value_gives_kernels_or_a_located_error(invoke, key, value):
    file = space({**ONE_TILE, key: json.dumps(value)})
    result = invoke(main, "count", "--space", file, "--kernels", "00_basic")
    assert result.status == 0 or result.err.startswith("space.yaml:")


def test_cpu_rules(invoke):
    Path("cpu.yaml").write_text(
        "spaces:\n- {family: cpu_gemm_packed, isa: [avx2, avx512], cache_tiles: 64x96x64,\n"
        "   register_tiles: [6x16, 8x48, 4x12, 4x64]}\n"
    )
    assert listed(invoke, "--space", "cpu.yaml", "--kernels", "packed") == [
        f"cpu_gemm_packed_{isa}_64x96x64_{tile}"
        for isa, tile in [("avx2", "6x16"), ("avx512", "6x16"), ("avx512", "8x48")]
    ]


@pytest.mark.parametrize(
    ("text", "keeps"),
    [
        ("00_basic_matmul,08_grouped_matmul", lambda n: "_00_" in n or "_08_" in n),
        ("128x256x256", lambda n: "128x256x256" in n),
        ("06_*a_only*_32x1?8x", lambda n: "a_only" in n and "_32x128x" in n),
        ("grouped, !slice_m", lambda n: "_08_" in n),
        ("-optimized,-*x64_*", lambda n: "optimized" not in n and "x64_" not in n),
        ("gemm_[01]2_", lambda n: "_02_" in n or "_12_" in n),
    ],
)
def test_filters(invoke, text, keeps):
    assert listed(invoke, f"--kernels={text}") == list(filter(keeps, listed(invoke)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("00_basic_matmull", "did you mean '00_basic_matmul'"),
        ("00_basic_matmul,27_matmul_glue", "did you mean '27_matmul_gelu'"),
        ("43_ascend950", "try --arch Ascend950"),
        (basic(40), basic(48)),
        ("00_basic,!matmul", "leave no kernel"),
    ],
)
def test_no_match_is_an_error_with_near_names(invoke, text, message):
    result = invoke(main, "list", "--kernels", text)
    assert (result.status, result.out) == (1, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("name", "flags", "verdict"),
    [
        (basic(64), [], "is generated: it is valid, and in the built-in search space"),
        (basic(16), [], "is not generated: it is valid, but in no search space"),
        (basic(64), ["--kernels", "gelu"], "--kernels leaves it out"),
        (basic(64), ["--arch", "Ascend950"], "it is for a2"),
        (basic(256, 256, 512), [], "is not generated: it breaks l1, l0c."),
    ],
)
def test_explain(invoke, name, flags, verdict):
    assert verdict in invoke(main, "explain", name, *flags).out


def test_explain_gives_bytes_against_sizes(invoke):
    (found,) = json.loads(invoke(main, "explain", basic(128, 256, 256, 64), "--format=json").out)
    assert {r["rule"]: (r["needs"], r["capacity"]) for r in found["rules"] if r["needs"]} == {
        "l1": (393216, 524288),
        "l0a": (32768, 65536),
        "l0b": (65536, 65536),
        "l0c": (131072, 131072),
    }
    assert basic(64) in invoke(main, "explain", basic(64).replace("swizzle", "swizle")).err


def test_rank(invoke):
    flags = ["--m=256", "--n=500", "--k=1024", "--cores=20", "--top=3000", "--format=json"]
    result = invoke(main, "rank", *flags)
    rows = json.loads(result.out)
    assert "estimate" in result.err
    assert {row["name"].split("_fp16")[0][13:] for row in rows} == {
        "00_basic_matmul",
        "06_optimized_matmul_padding_b_only",
    }
    costs = [row["estimated_cost"] for row in rows]
    assert costs == sorted(costs)
    assert rows[0]["occupancy"] >= 0.8

    (row,) = json.loads(invoke(main, "rank", *flags, "--kernels", basic(96)).out)
    assert row["bytes_moved"] == 2 * (256 * 1024 * 4 + 1024 * 500 * 3 + 256 * 500)
    assert row["padding_waste"] == round(1 - 256 * 500 / (288 * 512), 3)
    assert row["occupancy"] == 12 / 20


EXAMPLE_02 = {
    "family": "02_grouped_matmul_slice_m",
    "l1": "{m: 256, n: 128, k: 256}",
    "l0": "{k: 64}",
}


def test_stages_are_an_axis(invoke):
    assert "rule 'l0a' rejects" in invoke(main, "list", "--space", space(EXAMPLE_02)).err
    path = space(EXAMPLE_02 | {"stages": "[{l0a: 2, l0b: 4}, {l0a: [1, 4]}]"})
    names = invoke(main, "list", "--space", path, "--kernels", "02_").out.split()
    stages = ["stages2x2x4x1", "stages2x1x2x1", "stages2x2x2x1"]
    assert [name.split("_")[-4] for name in names] == stages
    assert "is generated" in invoke(main, "explain", names[0], "--space", path).out
    invoke(main, "--space", path, "--kernels", stages[0], "--shards", 1, "--workspace-dir", "w")
    source = Path("w/generated/gemm/catlass_gemm_kernel_group_0.cpp").read_text()
    assert "MmadAtlasA2PreloadAsync<1, 2, 2, 4, 1, true, true>" in source


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stages": "{l0a: 1}"}, "CATLASS fixes the stages of 00_basic_matmul"),
        (EXAMPLE_02 | {"stages": "{l1: 1, l0a: 2}"}, "rule 'stages' rejects"),
        (EXAMPLE_02 | {"stages": "{l0a: 9}"}, "from 1 to 8"),
        (EXAMPLE_02 | {"stages": "[2, 4]"}, "expected a mapping, such as {l0a: 2, l0b: 4}"),
    ],
)
def test_bad_stages(invoke, changes, message):
    assert message in invoke(main, "list", "--space", space(changes)).err


@pytest.mark.parametrize("arch", ["a2", "cpu", "sm80", "sm90"])
def test_damaged_spaces_give_entries_or_a_located_error(arch):
    text = built_in_spaces(catalog(), arch)[0].location.file
    text = "spaces:" + Path(text).read_text().partition("\nspaces:")[2]
    check_mutants(lambda source, found: read_spaces(source, catalog(), found), text, 150)
