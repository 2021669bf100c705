import json
from pathlib import Path

import pytest

from ..catalog import catalog
from ..cli import main
from .helpers import tree

SM80 = "sm80_gemm_bf16_row_column_128x128x32_warp64x64_stages5_align8"
SM90 = "sm90_gemm_bf16_row_column_128x256x64_cluster2x1_stages4_cooperative"
ATTENTION = "sm80_attention_fp16_d128_128x64_warps4_stages3"
HOPPER = "sm90_attention_bf16_d128_128x128_stages2_overlap"
SKINNY = "sm80_skinny_bf16_row_column_16x32x128_stages4"
SIMT = "sm80_simt_fp32_row_row_128x128x8"


@pytest.fixture
def catlass(invoke):
    return lambda *arguments: invoke(main, *arguments)


def space(entry):
    Path("space.yaml").write_text(f"spaces:\n  - {{{entry}}}\n")
    return "--space=space.yaml"


@pytest.mark.parametrize(
    ("arch", "some"), [("sm80", {SM80, ATTENTION, SKINNY, SIMT}), ("sm90", {SM90, HOPPER})]
)
def test_every_listed_name_reads_back(catlass, arch, some):
    names = catlass("list", f"--arch={arch}").out.split()
    assert some <= set(names)
    assert all(catalog().parse_name(name) for name in names)


@pytest.mark.parametrize(
    ("name", "old", "new", "rules"),
    [
        (SM80, "128x128x32", "128x128x16", "tile"),
        (SM80, "stages5", "stages2", "stages"),
        (SM80, "stages5", "stages11", "shared_memory"),
        (SM80, "align8", "align1", "alignment"),
        (SM80, "warp64x64", "warp32x32", "warps"),
        (SM80, "warp64x64", "warp128x64", "registers, warps"),
        (SM90, "stages4", "stages5", "shared_memory"),
        (SM90, "stages4", "stages1", "stages"),
        (SM90, "cooperative", "pingpong", "registers"),
        (SM90, "128x256x64", "64x256x64", "schedule"),
        (SM90, "128x256x64", "128x96x64", "tile"),
        (SM90, "128x256x64", "128x256x32", "alignment"),
        (SM90, "cluster2x1", "cluster3x1", "cluster"),
        (ATTENTION, "d128", "d96", "head_size"),
        (ATTENTION, "128x64", "128x128", "registers"),
        (ATTENTION, "128x64", "96x64", "warps"),
        (ATTENTION, "128x64", "128x48", "tile"),
        (ATTENTION, "stages3", "stages1", "stages"),
        (ATTENTION, "64_warps4_stages3", "128_warps8_stages5", "shared_memory"),
        (HOPPER, "d128", "d96", "head_size"),
        (HOPPER, "128x128", "64x128", "tile"),
        (HOPPER, "stages2", "stages1", "stages"),
        (HOPPER, "stages2", "stages4", "shared_memory"),
        (SKINNY, "row_column", "column_row", "layouts"),
        (SKINNY, "16x32", "32x32", "tile"),
        (SKINNY, "stages4", "stages13", "shared_memory"),
        (SIMT, "x8", "x4", "tile"),
    ],
)
def test_explain_names_the_broken_rule(catlass, name, old, new, rules):
    assert "is generated" in catlass("explain", name).out
    assert f"it breaks {rules}.\n" in catlass("explain", name.replace(old, new)).out


def test_each_instance_has_a_slot_and_spare_slots_are_empty(catlass):
    done = catlass(
        "--workspace-dir=.", "--arch=sm80", f"--kernels={SM80},{ATTENTION}", "--shards=3"
    )
    assert done.status == 0
    files = {name: text.decode() for name, text in tree("generated/sm80").items()}
    assert (
        "<KW_BF16, Layout::kRow, Layout::kColumn, 128, 128, 32, 64, 64, 5, 8>"
        in files["slot_1.cu.cc"]
    )
    assert "Sm80Attention<KW_FP16, 128, 128, 64, 4, 3>" in files["slot_0.cu.cc"]
    assert "#include" not in files["slot_2.cu.cc"]
    assert files["register_kernels.cc"].count("AddInstance") == 2


def test_too_few_slots_names_the_attribute(catlass):
    done = catlass("--workspace-dir=.", "--arch=sm90", "--shards=1")
    assert done.status == 1
    assert '2 sm90 kernels need a slot each, and there are 1; raise slots["sm90"]' in done.err
    assert not tree(".")


def test_architectures_share_a_folder_and_stale_slots_go(catlass):
    for flags in (["--arch=sm80"], ["--arch=sm90"], ["--arch=sm90", "--shards=2"]):
        assert catlass("--workspace-dir=.", *flags).status == 0
    assert (len(tree("generated/sm80")), len(tree("generated/sm90"))) == (17, 3)


def test_a_bad_value_is_reported_in_place(catlass):
    entry = "family: sm90_gemm, dtypes: bf16, layouts: [row, colum], tiles: 128x128x64"
    done = catlass("list", space(f"{entry}, clusters: 1x1, stages: 4, schedules: pingpong"))
    assert done.status == 1
    assert done.err.startswith("space.yaml:2:54: error: unknown layout 'colum'")


def test_rank_follows_the_shape(catlass):
    def best(arch, m, n, k):
        shape = f"--m={m}", f"--n={n}", f"--k={k}"
        return catlass("rank", f"--arch={arch}", *shape, "--top=1", "--format=names").out

    assert "256x" in best("sm90", 8192, 8192, 8192)
    assert "_64x" in best("sm90", 16, 4096, 4096)
    assert "align8" in best("sm80", 4096, 4096, 4096)
    assert "align2" in best("sm80", 4096, 4098, 4096)


def test_a_selection_may_mix_architectures_and_fills_each_table(catlass):
    timings = [(64, SM80, 5), (64, SM90, 9), (4096, SM80, 400), (4096, SM90, 200)]
    rows = [f"{us},{name},{m},512,512,bf16:row,bf16:column,bf16:row" for m, name, us in timings]
    Path("t.csv").write_text("\n".join(["task_duration(us),description,m,n,k,A,B,C", *rows]))
    picks = json.loads(catlass("select", "t.csv", "-o", "s.yaml", "--format=json").out)
    assert [pick["kernel"] for pick in picks] == [SM80, SM90]
    for arch, m, name in (("sm80", 64, SM80), ("sm90", 4096, SM90)):
        catlass("--workspace-dir=.", f"--arch={arch}", "--selection=s.yaml")
        text = Path(f"generated/{arch}/register_kernels.cc").read_text()
        built_in = json.loads(json.loads(text.partition("BuildIn(")[2].partition('", {')[0] + '"'))
        (row,) = built_in["selection"]["shapes"]
        assert (row["kernel"], row["case"]["m"], row["case"]["k"]) == (name, str(m), "512")
