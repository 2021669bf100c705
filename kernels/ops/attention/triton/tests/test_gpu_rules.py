"""The generator's rule for shared memory against the compiler's own count, at each chip's limit."""

import itertools

import pytest
from triton.compiler import compiler as tritons

from kernels.ops.attention.triton.tests import objects
from kernels.ops.attention.triton.tests.names import broken_rules, described
from kernels.triton import compiler
from tools.catlass.catalog import catalog

FAMILIES = ["attention", "attention_general", "attention_backward"]
SIDES = 16, 32, 64, 128


def compiled(name):
    return [compiler.for_gpu(f) for f in compiler.functions_of(described(name), "functions")]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("chip", objects.SHARED_BYTES)
def test_the_largest_tile_that_the_rules_admit_fits(chip, family):
    tiles = itertools.product((64, 128), SIDES, SIDES, (2, 3))
    names = (f"triton_{family}_{chip}_bf16_d{d}_{q}x{k}_warps8_stages{n}" for d, q, k, n in tiles)
    needs = {n: catalog().parse_name(n)["shared_bytes"] for n in names if not broken_rules(n)}
    name = max(needs, key=needs.get)
    used = max(facts["shared_bytes"] for _, facts in compiled(name))
    print(name, used, needs[name])
    assert used <= needs[name] <= objects.SHARED_BYTES[chip]


def test_a_tile_that_does_not_fit_is_refused_first():
    name = "triton_attention_gfx942_bf16_d128_128x128_warps8_stages3"
    assert broken_rules(name) == {"shared_memory"}
    assert compiled(name)[0][1]["shared_bytes"] > objects.SHARED_BYTES["gfx942"]


@pytest.mark.parametrize("chip", ["gfx90a", "gfx950"])
def test_our_reading_of_an_amd_object_agrees_with_its_assembly(chip, monkeypatch, tmp_path):
    """This one spills, and loads two bytes at a time in its second form."""
    made = []
    usual = tritons.CompiledKernel.__init__
    monkeypatch.setattr(
        tritons.CompiledKernel, "__init__", lambda *x: made.append(x[0]) or usual(*x)
    )
    kernel = described(f"triton_attention_backward_{chip}_bf16_d128_128x32_warps8_stages2")
    function = list(compiler.functions_of(kernel, "functions"))[-1]
    for vector in (8, 1):
        code, _ = compiler.for_gpu(
            function._replace(constants=function.constants | {"VECTOR": vector})
        )
        (tmp_path / "one.hsaco").write_bytes(code)
        found, assembly = objects.read(tmp_path / "one.hsaco"), made[-1].asm["amdgcn"]
        wide = assembly.count("global_load_dwordx4") + assembly.count("global_load_lds_dwordx4")
        assert (found.matrix_instructions, found.wide_loads) == (assembly.count("v_mfma"), wide)
        assert bool(found.spilt) == (".vgpr_spill_count: 0" not in assembly)
        assert bool(wide) == (vector == 8)
