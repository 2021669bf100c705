"""The families of an operator list."""

import json

import pytest

from ...common.results import OURS, Result, Run, listed_operation, to_json
from ...common.tests.mutation import mutants
from ..cli import main

OPS = """\
format_version: 1
namespace: acme
operators:
  - func: scale(Tensor x, Tensor? by=None, float eps=1e-6) -> Tensor out
    tensors:
      x: {shape: "(rows, width)", dtype: [float32, bfloat16]}
      by: {shape: (width), dtype: x}
      out: {shape: "(rows, width)", dtype: x}
    cases: [{rows: 1, width: [8, 16]}]
    families:
      - backend: cpu
        kernel: Scale
        source: scale.h
        axes: {isa: [portable, avx2], tall: [1, 4], unroll: [2, 4]}
        rules: {registers: tall * unroll <= 8, wide: lanes > 4 or dtype == "fp32"}
        takes: width % unroll == 0
      - {backend: cuda, kernel: S, source: s.cuh, axes: {threads: 64}, grid: rows, block: threads}
"""


@pytest.fixture
def catlass(invoke, tmp_path):
    def run(*arguments, ops=OPS):
        (tmp_path / "ops.yaml").write_text(ops)
        return invoke(main, *arguments, "--ops=ops.yaml")

    return run


def test_list_and_explain(catlass):
    assert {row["name"] for row in json.loads(catlass("list", "--format=json").out)} == {
        f"cpu_scale_{kind}_tall{tall}_unroll{unroll}"
        for kind in ("fp32_portable", "fp32_avx2", "bf16_avx2")
        for tall, unroll in ((1, 2), (1, 4), (4, 2))
    }
    assert "cuda_scale_bf16_threads64" in catlass("list", "--arch=sm80").out
    assert "tall * unroll <= 8" in catlass("explain", "cpu_scale_fp32_avx2_tall4_unroll4").out


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("tall * unroll", "tall * unrol", 15, "did you mean 'unroll'"),
        ("tall * unroll", "rows * unroll", 15, "unknown name 'rows'"),
        ("width % unroll == 0", "__import__('os')", 16, "__import__"),
        ("avx2]", "avx3]", 14, "instruction set"),
        ("tall: [1, 4]", "rows: [1, 4], tall: 1", 14, "'rows' cannot name an axis"),
        ("kernel: Scale", "kernel: Scale(); int x", 12, "C++ template"),
        ("source: scale.h", "source: 'a\"b.h'", 13, "a source's path"),
        (", block: threads", "", 17, "needs 'grid' and 'block'"),
        ("backend: cuda", "backend: cpu", 17, "unknown key 'grid'"),
        ("float eps=1e-6", "int[] sizes=[]", 4, "an argument is a tensor, int"),
        ("[1, 4]", str(list(range(1, 300))), 11, "the limit is 2,000"),
    ],
)
def test_a_mistake_has_its_line(catlass, old, new, line, message):
    done = catlass("list", ops=OPS.replace(old, new))
    assert done.status == 1
    assert f"ops.yaml:{line}:" in done.err
    assert message in done.err


def test_a_damaged_list_generates_or_is_refused(catlass):
    for text in mutants(OPS, 60):
        done = catlass("generate", "--workspace-dir=out", "--arch=cpu", ops=text)
        assert done.status == 0 or done.err.startswith("ops.yaml:"), text


@pytest.mark.parametrize(("name", "recorded"), [("scale", "scale"), ("attention", "own_attention")])
def test_results_become_the_librarys_choice(catlass, tmp_path, name, recorded):
    ops, case = (
        OPS.replace("scale(", f"{name}("),
        {"rows": 1, "width": 8, "by": False, "dtype": "fp32"},
    )
    kernels = [f"cpu_{name}_fp32_avx2_tall{tall}_unroll2" for tall in (1, 4)]
    results = [
        Result(listed_operation(name), OURS, case, (us,) * 5, backend="cpu", kernel=kernel)
        for kernel, us in zip(kernels, (9.0, 5.0), strict=True)
    ]
    (tmp_path / "r.json").write_text(to_json(Run("", {}, results)))
    assert catlass("select", "r.json", "-o", "tuned.yaml", ops=ops).status == 0
    assert f"operation: {recorded}" in (tmp_path / "tuned.yaml").read_text()
    catlass("generate", "--workspace-dir=.", "--selection=tuned.yaml", ops=ops)
    text = (tmp_path / "generated/cpu/register_all_kernels.cc").read_text()
    assert kernels[1] in text.partition("BuildIn")[2]
