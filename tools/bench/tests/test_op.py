"""`bench op` on functions of plain NumPy, right and with planted faults."""

import json
import sys

import pytest

from ..cli import main

OPS = """\
format_version: 1
namespace: acme
operators:
  - func: total(Tensor x, float scale=2.0) -> Tensor out
    tensors:
      x: {shape: "(rows, width)", dtype: [float32, bfloat16]}
      out: {shape: (rows), dtype: x}
    reference: formulas.total
    backward: formulas.gradient
    peers: [formulas.peer]
    cases: [{rows: 8, width: [64, 512]}]
"""
FORMULAS = """
def total(x, scale):
    return x.sum(-1) * scale

def peer(x, scale):
    return total(x.astype("float64"), scale).astype(x.dtype)

def gradient(d_out, x, scale):
    return (d_out[:, None] * scale + 0 * x,)
"""
RIGHT = "return (x.astype('float32').sum(-1) * scale).astype(x.dtype)"


@pytest.fixture
def op(invoke, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])

    def run(*flags, body=RIGHT, ops=OPS, formulas=FORMULAS):
        module = f"mine_{tmp_path.name}"
        source = f"import ctypes, numpy as np\ndef total(x, scale, tile=1):\n    {body}\n"
        for name, text in {
            f"{module}.py": source,
            "ops.yaml": ops,
            "formulas.py": formulas,
        }.items():
            (tmp_path / name).write_text(text)
        return invoke(main, "op", f"{module}.total", "--ops=ops.yaml", "--repetitions=3", *flags)

    return run


def test_a_right_function_passes(op):
    done = op("--test", "--format=json")
    assert (done.status, done.err) == (0, "")
    assert [row["verdict"] for row in json.loads(done.out)] == ["PASS", "PASS"]


@pytest.mark.parametrize(
    ("body", "symptom"),
    [
        (f"x = x[:, : x.shape[1] // 4 * 4]; {RIGHT}", "are wrong"),
        ("return sum(x.T, np.zeros(len(x), x.dtype)) * x.dtype.type(scale)", "dtype=bf16"),
        (f"y, x = x, x.copy(); y[...] = 0; {RIGHT}", "it overwrote its input x"),
        ("return np.empty(len(x), x.dtype)", "as if it was not written"),
        ("return x.astype('float64').sum(-1) * scale", "out is float64"),
        (f"ctypes.string_at(x.ctypes.data, x.nbytes + 1); {RIGHT}", "outside its tensors"),
        (f"x = x.ravel('K').reshape(x.shape); {RIGHT}", "transposed"),
        (f"1 / len(x); {RIGHT}", "rows=0"),
    ],
)
def test_a_planted_fault_is_named_with_its_case(op, body, symptom):
    done = op("--test", body=body)
    assert done.status == 1
    assert "total is wrong on rows=" in done.err
    assert symptom in done.err


def test_a_wrong_gradient_fails(op):
    done = op("--test", formulas=FORMULAS.replace("* scale + 0", "* scale * 1.01 + 0"))
    assert done.status == 1
    assert "the gradients of total is wrong on rows=" in done.err


def test_a_stated_tolerance_replaces_the_derived_one(op):
    body = RIGHT.replace("scale", "scale * 1.02")
    assert op("--case=dtype=fp32", body=body).status == 1
    assert op("--case=dtype=fp32", body=body, ops=OPS + "    tolerance: 5e-2\n").status == 0


def test_a_sweep_times_only_what_is_right_and_its_results_compare(op, invoke, tmp_path):
    flags = "--sweep=tile=4,16", "--case=width=32", "--case=dtype=float32", "--json=r.json"
    done = op(*flags, body=f"scale += tile == 16; {RIGHT}")
    assert done.status == 1
    assert "tile=16 has no time on rows=8 width=32 dtype=fp32" in done.err
    results = json.loads((tmp_path / "r.json").read_text())["results"]
    assert {
        (r["implementation"], r["kernel"], r["status"], len(r["samples_us"])) for r in results
    } == {
        ("kernelworks", "tile=4", "passed", 3),
        ("kernelworks", "tile=16", "incorrect", 0),
        ("peer", "", "passed", 3),
    }
    assert [r["implementation"] for r in results if r["peer"]] == ["peer"]
    invoke(main, "report", "r.json", "-o", "r.html")
    assert "tile=4" in (tmp_path / "r.html").read_text()


def test_a_wrong_peer_gets_no_time_and_fails_nothing(op):
    done = op("--format=json", formulas=FORMULAS.replace('"float64"), scale)', '"float64"), 1)'))
    assert done.status == 0
    assert "warning: peer has no time" in done.err
    assert {row["kernel"] for row in json.loads(done.out)} == {"total"}


@pytest.mark.parametrize(
    ("flags", "changes", "status", "message"),
    [
        (["--case=wdith=3"], {}, 2, "did you mean 'width'"),
        (["--case=dtype=fp16"], {}, 2, "does not take fp16"),
        (["--json=ops.yaml"], {}, 1, "ops.yaml"),
        ([], {"ops": OPS.replace("rows: 8, ", "")}, 1, "ops.yaml:11:"),
        ([], {"ops": OPS.replace("formulas.total", "formulas.tota")}, 1, "ops.yaml:8:"),
        ([], {"formulas": FORMULAS.replace("sum(-1)", "sum(0)")}, 1, "out is of (64,), not (8,)"),
    ],
)
def test_mistakes_name_their_place(op, flags, changes, status, message):
    done = op(*flags, **changes)
    assert done.status == status
    assert message in done.err
