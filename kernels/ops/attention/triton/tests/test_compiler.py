"""What Huawei's compiler makes of the kernel."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction, driver

from kernels.ops.attention.triton import compiler
from kernels.ops.attention.triton.instances import Library
from kernels.ops.attention.triton.tests.arrays import Call
from kernels.ops.attention.triton.tests.memories import capacity, planned
from kernels.ops.attention.triton.tests.names import build
from kernels.tests import abi
from kernels.triton import hivm
from tools.catlass.cli import main as catlass

MODULES = sorted(abi.built("hivm_a2").glob("*.mlir"))
SHIPPED = Library.read().instances
A2_BYTES = {"UB": 192 << 10, "L1": 512 << 10, "L0C": 128 << 10}


def test_every_instance_has_a_module():
    names = [text.partition("\n")[0] for path in MODULES if (text := path.read_text())]
    assert sorted(names) == sorted(f"// {instance.name}" for instance in SHIPPED)
    assert len(names) >= 4


@pytest.mark.parametrize("slot", range(len(SHIPPED)))
def test_a_shipped_module(slot):
    instance, text = SHIPPED[slot], abi.built(f"hivm_a2/{slot}.hivm.mlir").read_text()
    functions = {
        core: body
        for body in text.split("func.func")
        for core in re.findall(r"func_core_type<(\w+)>, hivm.part_of_mix", body)
    }
    element = {"fp16": "half", "bf16": "bfloat16_t"}[instance.dtype]
    assert f"call @mma_tile_{element}_to_float" in functions["AIC"]
    assert "call @vexp" in functions["AIV"]
    for body in functions.values():
        for name in ("sync_block_set", "sync_block_wait", "set_flag", "wait_flag"):
            assert f"hivm.hir.{name}" in body
        assert "memref.alloc(" not in body
    module = hivm.Module(text)
    scores = instance.queries * instance.keys
    for memory, size in A2_BYTES.items():
        assert 2 * scores <= planned(module, memory) <= capacity(module, memory) == size
    assert module.is_double_buffered == (instance.buffers == 2)


def test_a_tile_that_overflows(invoke):
    name = "triton910b_attention_fp16_d128_128x256_buffers1"
    assert re.search(r"ub overflow, requires \d+ bits while 1572864", build(invoke, name))
    entry = "family: triton910b_attention, dtypes: fp16, head_sizes: 128, tiles: 128x256"
    Path("space.yaml").write_text(f"spaces: [{{{entry}}}]")
    refusal = invoke(catlass, "generate", "--space=space.yaml", "--workspace-dir=.")
    assert refusal.status == 1
    assert "rule 'ub' rejects" in refusal.err


def test_a_launch_compiles_what_the_build_does(monkeypatch):
    """Triton's own launcher runs, up to where it would call the compiler."""
    device = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("npu", "Ascend910B2", 0),
    )
    asked = []
    monkeypatch.setattr(driver, "active", device)
    monkeypatch.setattr(JITFunction, "cache_hook", lambda **x: asked.append(x["compile"]) or True)
    instance = next(each for each in SHIPPED if each.dtype == "fp16")
    # Triton would specialise on a 1, and on a multiple of 16.
    for size in (1, 16):
        x = np.zeros((size,) * 4, np.float16)
        Call(x, x, x, 1.0).run(instance, x, np.zeros(x.shape[:3], np.float32))
    assert asked[0]["key"] == asked[1]["key"]
    assert asked[0]["signature"] == compiler.signature("fp16")
    assert asked[0]["constants"] == instance.constants
    assert json.loads(asked[0]["specialization_data"])["options"]["multibuffer"] is True
