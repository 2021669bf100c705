"""What Huawei's compiler makes of the kernel."""

import json
import re
from pathlib import Path

import pytest

from kernels.ops.attention.triton.tests.memories import capacity, planned
from kernels.ops.attention.triton.tests.names import build
from kernels.tests import abi
from kernels.triton import hivm
from tools.catlass.catalog import catalog
from tools.catlass.cli import main as catlass

FOLDER = abi.built("hivm_a2")
ROWS = json.loads((FOLDER / "index.json").read_text())
A2_BYTES = {"UB": 192 << 10, "L1": 512 << 10, "L0C": 128 << 10}


def test_forward_decoding_and_backward_have_modules():
    found = {(re.sub("_[fb].16_.*", "", row["kernel"]), row["function"]) for row in ROWS}
    assert found == {
        *((f"triton910b_attention{end}", "forward.attend") for end in ("", "_general", "_decode")),
        *(
            ("triton910b_attention_backward_general", f"backward.of_{x}")
            for x in ("queries", "keys")
        ),
    }


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_a_shipped_module(row):
    kernel, text = catalog().parse_name(row["kernel"]), (FOLDER / row["file"]).read_text()
    assert text.startswith(f"// {kernel.name}\n")
    functions = {
        core: body
        for body in text.split("func.func")
        for core in re.findall(r"func_core_type<(\w+)>, hivm.part_of_mix", body)
    }
    element = {"fp16": "half", "bf16": "bfloat16_t"}[kernel["dtype"]]
    assert f"call @mma_tile_{element}_to_float" in functions["AIC"]
    assert "call @vexp" in functions["AIV"]
    for body in functions.values():
        for name in ("sync_block_set", "sync_block_wait", "set_flag", "wait_flag"):
            assert f"hivm.hir.{name}" in body
        assert "memref.alloc(" not in body
    module = hivm.Module(text)
    for memory, size in A2_BYTES.items():
        assert 2 * kernel["scores"] <= planned(module, memory) <= capacity(module, memory) == size
    assert module.is_double_buffered == (kernel["buffers"] == 2)


def test_a_tile_that_overflows(invoke):
    name = "triton910b_attention_fp16_d128_128x256_buffers1"
    assert re.search(r"ub overflow, requires \d+ bits while 1572864", build(invoke, name))
    entry = "family: triton910b_attention, dtypes: fp16, head_sizes: 128, tiles: 128x256"
    Path("space.yaml").write_text(f"spaces: [{{{entry}}}]")
    refusal = invoke(catlass, "generate", "--space=space.yaml", "--workspace-dir=.")
    assert refusal.status == 1
    assert "rule 'ub' rejects" in refusal.err
