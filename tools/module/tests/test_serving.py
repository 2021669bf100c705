"""What a module's own test does not try: its errors, and its wheel."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from tools.bench.tuning.cli import main as tune
from tools.common.tests.plugin import run_python
from tools.module.tests import serving

KEYS, SLOTS = np.ones((2, 3, 4), "float32"), np.array([4, 1])


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_fp8_rounds_as_numpy_does(dtype):
    every = np.arange(1 << 16, dtype="uint16").view(ml_dtypes.bfloat16)
    cache = np.zeros((1, every.size), dtype)
    assert serving.write_cache(every[None, None], cache, np.array([0])) is None
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(cache[0].astype("f"), every.astype(dtype).astype("f"))


def test_a_written_tensor_of_any_strides_is_written():
    whole = np.zeros((24, 5), "float32")
    serving.write_cache(KEYS, whole[::2].T, SLOTS, 2.0)
    assert whole.sum() == whole[::2, SLOTS].sum() == 48


@pytest.mark.parametrize(
    ("cache", "slots", "message"),
    [
        (np.zeros((5, 13), "f"), SLOTS, r"cache: .*heads\*size"),
        (np.zeros((1, 12), "f"), SLOTS, "tokens <= places, places is 1, tokens is 2"),
        (np.broadcast_to(np.zeros(12, "f"), (5, 12)), SLOTS, "cache: it is written in place"),
        (np.zeros((5, 12), "f"), SLOTS + 1, "slots: there is no place 5"),
    ],
)
def test_a_bad_call_writes_nothing(cache, slots, message):
    with pytest.raises(ValueError, match=message):
        serving.write_cache(KEYS, cache, slots)
    assert not cache.any()


def test_a_kernel_is_held_to_what_it_takes():
    x, first = np.array([[1, 3, 2]], "f"), "cpu_top_k_first_fp32_portable"
    assert serving.top_k(x, 2)[1].tolist() == [[1, 2]]
    with pytest.raises(NotImplementedError, match="it needs k == 1"):
        serving.top_k(x, 2, kernel_name=first)


def test_the_wheel_needs_only_numpy(tmp_path):
    (wheel,) = Path("tools/module/tests").glob("serving-0.1.0+*-cp310-abi3-linux_*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    program = "import numpy, serving; print(serving.top_k(numpy.arange(4, dtype='f')[None], 2)[1])"
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}:{Path(np.__file__).parents[1]}"}
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment
    )
    assert printed == b"[[3 2]]\n"


@pytest.mark.parametrize("first", [0, 3])
def test_a_written_tensor_that_overlaps_an_input_is_refused(first):
    cache = np.zeros((5, 12), "f")
    with pytest.raises(ValueError, match="cannot share memory with keys"):
        serving.write_cache(cache[first : first + 2].reshape(2, 3, 4), cache, SLOTS)


def test_a_trace_of_it_is_tuned(invoke, tmp_path):
    program = f"import numpy; from {serving.__name__} import top_k\n"
    program += "for n in (9, 40, 100): top_k(numpy.ones((3, n), 'f'), 1)"
    assert run_python("-c", program, env={"KERNELWORKS_TRACE": "t.json"}).status == 0
    own = f"--module={serving.__name__}", f"--ops={Path(__file__).with_name('ops.yaml')}"
    done = invoke(tune, "t.json", *own, "-o", "tuned.yaml", "--seconds=2")
    assert done.status == 0, done.err
    loud = {"KERNELWORKS_SELECTION": "tuned.yaml", "KERNELWORKS_TRACE": "other.json"}
    assert run_python("-c", program.replace("40", "57"), env=loud).status == 0
    done = invoke(tune, "other.json", *own, "--coverage=tuned.yaml", "--format=json")
    assert "covered: 3 of 3 calls" in done.err
    ran = {call["kernel"] for call in json.loads((tmp_path / "other.json").read_text())["calls"]}
    assert ran == {row["kernel"] for row in json.loads(done.out)}
