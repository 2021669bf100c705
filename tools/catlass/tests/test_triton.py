"""The tests of kernels/ops/attention/triton compare these rules with the compiler."""

import json
from pathlib import Path

import pytest

from ..catalog import catalog
from ..cli import main

A2 = "triton910b_attention_fp16"


@pytest.fixture
def catlass(invoke):
    return lambda *arguments: invoke(main, *arguments)


@pytest.mark.parametrize("arch", ["triton910b", "triton950"])
def test_every_listed_name_reads_back(catlass, arch):
    names = catlass("list", f"--arch={arch}").out.split()
    assert f"{arch}_attention_bf16_d128_64x128_buffers1" in names
    assert all(catalog().parse_name(name) for name in names)


@pytest.mark.parametrize(
    ("end", "rules"),
    [
        ("d128_128x128_buffers2", set()),
        ("d128_128x256_buffers2", {"ub"}),
        ("d64_128x512_buffers2", {"ub", "l0c"}),
        ("d256_16x512_buffers2", {"double_buffering"}),
        ("d256_16x512_buffers1", set()),
        ("d512_16x512_buffers2", {"l1", "double_buffering"}),
        ("d96_64x128_buffers2", {"head_size"}),
        ("d64_48x128_buffers2", {"tile"}),
        ("d64_64x128_buffers3", {"buffers"}),
    ],
)
def test_explain(catlass, end, rules):
    kernel = catalog().parse_name(f"{A2}_{end}")
    assert {rule.id for rule in catalog().family_of(kernel).broken_rules(kernel)} == rules
    said = catlass("explain", kernel.name).out
    assert all(rule in said for rule in rules)
    assert "196608" in said.replace(",", "")


def test_a_selection_reaches_the_list(catlass):
    case = {"b": 1, "h": 3, "kv_heads": 3, "s_q": 4096, "s_kv": 4096, "d": 128, "dtype": "fp16"}
    case |= {"causal": False, "block_q": 128, "block_kv": 512, "sparsity": 0.5}
    usual, wide = f"{A2}_d128_128x128_buffers2", f"{A2}_d128_64x256_buffers2"
    results = [
        {"operation": "attention", "implementation": "kernelworks", "status": "passed"}
        | {"case": case, "kernel": name, "samples_us": [time]}
        for name, time in ((usual, 900), (wide, 700))
    ]
    Path("results.json").write_text(json.dumps(results))
    assert catlass("select", "results.json", "--output=tuned.yaml").status == 0
    assert catlass("generate", "--selection=tuned.yaml", "--workspace-dir=.").status == 0
    listed = json.loads(Path("generated/triton910b.json").read_text())
    assert [each["name"] for each in listed["kernels"]] == [wide]
    registered = Path("generated/triton910b/register_kernels.cc").read_text()
    assert registered.count(wide) == 3  # Its instance, its row, and as a spare kernel.


def test_a_gpus_tile_must_fit_its_own_chip():
    tile = "bf16_d128_128x128_warps8_stages2"
    kernels = (
        catalog().parse_name(f"triton_attention_{chip}_{tile}") for chip in ("gfx942", "sm90")
    )
    broken = [[rule.id for rule in catalog().family_of(k).broken_rules(k)] for k in kernels]
    assert broken == [["shared_memory"], []]
