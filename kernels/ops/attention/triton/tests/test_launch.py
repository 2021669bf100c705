"""Triton's own launcher runs, up to where it would call the compiler."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import triton
import triton.backends
from ml_dtypes import bfloat16
from triton.backends.compiler import GPUTarget

from kernels.ops.attention.triton.tests.support import in_triton
from kernels.tests import abi
from kernels.triton import compiler
from tools import ops
from tools.ops._folders import host
from tools.ops.tests.stand_in_cuda import aligned

IS_ASCENDS = "ascend" in triton.backends.backends
CHIP, LIST = ("triton910b", "hivm_a2") if IS_ASCENDS else ("gfx942", "triton_gfx942")
(FILE,) = abi.built(f"{LIST}_sources/generated").glob("*.json")
KERNELS = [each for each in json.loads(FILE.read_text())["kernels"] if "bf16_d128" in each["name"]]


@pytest.fixture
def asked(monkeypatch):
    target = GPUTarget("npu", "Ascend910B2", 0) if IS_ASCENDS else GPUTarget("hip", CHIP, 64)
    device = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: target,
    )
    found = []

    def hook(**given):
        found.append((given["fn"].name.rpartition(".")[2], given["compile"]))
        return True

    if IS_ASCENDS:
        monkeypatch.setattr(triton.runtime.driver, "active", device)
        monkeypatch.setattr(triton.runtime.JITFunction, "cache_hook", hook)
    else:
        triton.runtime.driver.set_active(device)
        monkeypatch.setattr(triton.knobs.runtime, "jit_cache_hook", hook)
    monkeypatch.setattr(host.Device, "describe", lambda _: {"chip": CHIP, "cores": 9, "facts": {}})
    monkeypatch.setattr(host.Device, "_new", host.Interpreter._new)
    return found


def fullest_call(name, size):
    """`size` is 1, 16 or 17, on each of which Triton would specialise in another way."""
    is_general, trains = "general" in name or "decode" in name, "backward" in name
    s_q, k = 2 if "decode" in name else 32 + size, aligned(size, size, 32, 128, dtype=bfloat16)
    q, rows = aligned(size, size, s_q, 128, dtype=bfloat16), -(-s_q // 32)
    options = {"kernel_name": name, "no_wait": True, "causal": True, "block_shape": (32, 32)}
    options["sabi"] = np.zeros((size, 1, rows, 1), np.uint16)
    options["key_range"] = np.zeros((1, s_q, 2), np.int32)
    if is_general:
        options |= {"softcap": 1.0, "bias": np.zeros((s_q, 32), np.float32)}
        options["mask_index"] = options["sabi"].astype(np.int32)
        options["block_masks"] = np.zeros((size, 32, 32), bool)
        options["page_table"] = None if trains else np.zeros((size, 1), np.int32)
    with in_triton():
        if not trains:
            return ops.block_sparse_attention(q, k, k, **options)
        lse = np.zeros(q.shape[:3], np.float32)
        return ops.block_sparse_attention_backward(q, k, k, q, lse, q, lse, **options)


def comparable(name, given, function):
    """What a launch asks to have compiled, in the terms of the build."""
    names = function.source.arg_names
    constants = {key if IS_ASCENDS else names[key[0]]: x for key, x in given["constants"].items()}
    types = {key: text for key, text in given["signature"].items() if key not in constants}
    options = json.loads(given["specialization_data"])["options"]
    hints = {} if IS_ASCENDS else {key: x for key, x in given["configs"][0].items() if x}
    return name, types, constants, {key: options[key] for key in function.settings}, hints


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["name"])
def test_a_launch_compiles_what_the_build_does_whatever_the_sizes(asked, kernel):
    functions = [
        f for kind in ("functions", "helpers") for f in compiler.functions_of(kernel, kind)
    ]
    by_name = {function.source.__name__: function for function in functions}
    built = [
        (f.source.__name__, f.types, f.constants, f.settings, {} if IS_ASCENDS else f.hints)
        for f in functions
    ]
    for size in (1, 16, 17):
        asked.clear()
        fullest_call(kernel["name"], size)
        assert len(asked) == len(built)
        for name, given in asked:
            assert comparable(name, given, by_name[name]) in built
