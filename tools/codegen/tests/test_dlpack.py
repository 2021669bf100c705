"""The `dlpack` command, and the module that Bazel compiled from its output."""

import ast
import inspect
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from .. import dlpack_fixture as fixture
from .support import DATA, snapshot

OPS = """\
format_version: 1
namespace: mine
operators:
  - func: scale(Tensor x, Tensor? y=None, *, bool more=False) -> (Tensor out, Tensor extra)
    tensors:
      x:
        shape: (..., rows?, columns)
        dtype: [float32, float16]
      y: {shape: (other), dtype: x}
      out: {shape: (columns), dtype: x}
      extra: {shape: (), dtype: int8, when: more}
    dispatch: {cpu: Scale}
"""


@pytest.fixture
def dlpack(codegen):
    def call(text, *flags, name="mine"):
        Path("ops.yaml").write_text(text, encoding="utf-8")
        return codegen("dlpack", "--ops", "ops.yaml", "--name", name, "--output-dir", "out", *flags)

    return call


def echo(*arguments, **keywords):
    return bytes(fixture.echo(np.array(True), *arguments, **keywords)).decode().strip()


def test_defaults_and_values_reach_the_kernel():
    assert echo(last=0) == '1,-2, 7 2 -1 a"b\\ -1 0'
    assert echo(np.arange(3), 4, 0.5, 3, "é", pair=(5, 6), last=-9) == "0,1,2, 4 0.5 3 é 6 -9"


def test_broadcasting_fixed_axes_and_optional_results():
    points, shift = np.arange(6.0).reshape(2, 3), np.arange(12.0).reshape(4, 1, 3)
    out, rank, extra = fixture.repeat(points, 5, shift)
    np.testing.assert_array_equal(out, (points + shift)[:, :, None].repeat(5, 2), strict=True)
    assert (rank, extra.tolist()) == (3, [9, 9])
    out, rank = fixture.repeat(points[0], 1, extras=False)
    assert (out.tolist(), rank) == ([[0, 1, 2]], 1)
    with pytest.raises(ValueError, match="repeat: count: must not be negative"):
        fixture.repeat(points, -1)
    with pytest.raises(ValueError, match=r"points: expected shape \(..., 3\), not \(3, 2\)"):
        fixture.repeat(points.T, 1)
    with pytest.raises(ValueError, match="limit of 12 axes"):
        fixture.repeat(np.ones((1,) * 11 + (3,)), 1)


def test_chosen_packed_shared_and_computed_shapes():
    grid = np.ones((5, 6))
    out, seen = fixture.shapes(grid[:, ::2], grid[0, :3], gaps=(None, 2))
    assert (out.shape, out.dtype, seen.tolist()) == ((3, 4), "int32", [1, 5, 0, -1])
    out, seen = fixture.shapes(grid, np.ones((6, 1), bool), order="cr", block=6, kind="int64")
    assert (out.shape, out.dtype, seen.tolist()) == ((1, 6), "int64", [1, 6, 1, 0])
    assert fixture.shapes(grid[None], np.array(True), block=1)[0].shape == (3, 7)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"order": "r"}, ValueError, "order: expected 'rc' or 'cr', not 'r'"),
        ({"kind": "int8"}, ValueError, "kind: expected 'int32' or 'int64', not 'int8'"),
        ({"block": 0}, ValueError, "block: must be above 0"),
        ({"shared": np.ones(2)}, ValueError, "shared: .* columns is 3 in grid"),
        ({"shared": np.ones(3, "f")}, TypeError, "shared: .* float64 like grid, or bool, not"),
        ({"grid": np.ones((1, 1, 3))}, ValueError, r"grid: .*, or packed as \(1, rows\+2"),
    ],
)
def test_what_does_not_fit_those_shapes(changes, error, message):
    with pytest.raises(error, match=message):
        fixture.shapes(**{"grid": np.ones((2, 3)), "shared": np.ones(3)} | changes)


@pytest.mark.parametrize(
    "shapes", [[(5, 1, 3, 4), (2, 3, 4), (3, 1)], [(3, 4), (6, 3, 4), (4,)], [(2, 3, 4)] * 2 + [()]]
)
def test_a_tensor_is_contiguous_after_broadcasting_too(shapes):
    x, y, z = map(np.random.default_rng(0).random, shapes)
    out = fixture.add(x, y, z)
    np.testing.assert_array_equal(out, x + y + z)
    assert out.ctypes.data % 64 == 0


def test_a_deprecation_points_at_the_caller():
    with pytest.warns(DeprecationWarning, match='old is deprecated: use "echo" 100%s of') as caught:
        fixture.old(np.ones(0, "int32"))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("action", "error"), [("error", DeprecationWarning), ("ignore", RuntimeError)]
)
def test_exceptions_cross_the_dispatcher(action, error):
    with warnings.catch_warnings(action=action), pytest.raises(error, match=r"^old"):
        fixture.old(np.ones(1, "int32"))


def test_a_device_without_a_kernel():
    with pytest.raises(NotImplementedError, match=r"self: it is on cpu, and .* only for cuda"):
        fixture.gpu_only(np.ones(1, "float32"))


def test_entry_points_are_typed_and_documented():
    assert fixture.echo.__doc__.startswith('Quotes """ and \\N{escapes} stay text. Größe"\n')
    assert "out: (..., count, 3), the dtype of points." in fixture.repeat.__doc__
    parameter = inspect.signature(fixture.repeat).parameters["shift"]
    assert (parameter.annotation, parameter.default) == ("_Tensor | None", None)


def test_files_and_check(dlpack):
    assert dlpack(OPS, "--check").status == 1
    assert dlpack(OPS).err == "mine: 1 operator; files: 5 written, 0 unchanged, 0 removed\n"
    suffixes = [".h", ".py", "_dispatch.cc", "_native.cc", "_torch.py"]
    assert sorted(snapshot("out")) == [f"mine{suffix}" for suffix in suffixes]
    assert dlpack(OPS, "--check").status == 0
    assert dlpack(OPS, name="my-ops").status == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "1:17: error: format_version 2 is newer"),
        ("mine", "aten", "2:12: error: the namespace 'aten' is taken"),
        ("scale(", "scale.two(", "4:11: error: a Python function has no overloads"),
        ("scale(", "lambda(", "4:11: error: 'lambda' is reserved"),
        ("(Tensor x", "(int n, Tensor x", "4:11: error: the first argument must be a Tensor"),
        ("Tensor x", "Tensor(a) x", "4:17: error: 'x' cannot be aliased"),
        (", *,", ", int n, *,", "4:43: error: 'n' follows an argument with a default"),
        ("bool more=False", "Scalar more=1", "4:46: error: 'Scalar' is not supported"),
        ("bool more=False", "int[2] n=[1]", "4:46: error: the default of 'n' must have 2 values"),
        ("bool more", "bool kernel", "4:46: error: PyTorch cannot pass on a keyword named"),
        ("Tensor extra", "Tensor", "4:79: error: a result is a new, named tensor"),
        ("Tensor extra", "Tensor x", "4:79: error: a second value is named 'x'"),
        ("      y: {shape: (other), dtype: x}\n", "", "6:7: error: 'y' is missing"),
        ("rows?, columns", "rows?, columns?", "7:29: error: 'rows' is already optional"),
        ("..., rows?", "rows?, ...", "7:24: error: expected an axis name or a size, found '...'"),
        ("(other)", "(rows)", "9:19: error: 'rows' is optional, so only one argument"),
        ("(other)", "(other, columns)", "9:18: error: inside { }, YAML splits a shape at its"),
        ("(other)", "(other|1)", "9:19: error: no required argument sets 'other'"),
        ("(other)", "(columns/2)", "9:19: error: only a result's axis can be divided"),
        ("(columns)", "(columns/more)", "10:21: error: 'more' is not a number, an int argument"),
        ("(columns)", "{more=a: (columns)}", "10:29: error: expected a value of one str argument"),
        ("(other)", "(other), packed: (other)", "9:35: error: a packed shape has the plain one's"),
        ("Scale}", "Scale}\n    backward: {operator: scal}", "4:5: error: backward: there is no"),
        (
            "Scale}",
            "Scale}\n    backward: {operator: scale}",
            "4:5: error: backward: 'scale' takes",
        ),
        (
            "Scale}",
            "Scale}\n    backward: {function: a.b, saves: [x]}",
            "13:39: error: unknown res",
        ),
        ("(other)", "other", "9:18: error: expected axes in parentheses"),
        ("(columns)", "(colums)", "10:21: error: no required argument sets 'colums'; did you mean"),
        ("(columns)", "(other)", "10:21: error: no required argument sets 'other'"),
        ("(columns), dtype: x", "(columns), dtype: y", "10:38: error: 'y' is no dtype"),
        ("float16", "fp16", "8:26: error: 'fp16' is no dtype"),
        ("when: more", "when: y", "11:45: error: 'y' is not a keyword-only bool"),
        ("cpu: Scale", "tpu: Scale", "12:16: error: unknown key 'tpu'"),
        ("    dispatch: {cpu: Scale}\n", "", "4:5: error: 'dispatch' is missing"),
        ("Scale}", "Scale}\n    backward: f", "13:15: error: expected module.function"),
        (
            "Scale}\n",
            "Scale}\n" + OPS.partition("operators:\n")[2],
            "13:5: error: 'scale' is already",
        ),
    ],
)
def test_errors_give_the_place_and_write_nothing(dlpack, old, new, message):
    result = dlpack(OPS.replace(old, new, 1))
    assert result.status == 1
    assert f"ops.yaml:{message}" in result.err
    assert not Path("out").exists()


@settings(max_examples=120)
@given(data=st.data())
def test_a_damaged_list_is_refused_or_gives_valid_python(dlpack, data):
    words = (DATA / "dlpack_ops.yaml").read_text(encoding="utf-8").split(" ")
    places = st.sampled_from([index for index, word in enumerate(words) if word])
    words[data.draw(places)] = data.draw(st.sampled_from([*sorted(set(words)), "[]", "{}", "~"]))
    result = dlpack(" ".join(words))
    if result.status:
        assert result.err.startswith("ops.yaml:")
    else:
        assert ast.parse(Path("out/mine.py").read_text(encoding="utf-8")).body
