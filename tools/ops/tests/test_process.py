"""Threads, fork, exit, references and imports."""

import contextlib
import multiprocessing
import shutil
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ...common.tests.plugin import run_python
from .. import block_sparse_attention, matmul, random_index_list

PACKAGE = __package__.removesuffix(".tests")
PRELUDE = f"import numpy as np, {PACKAGE} as ops; a = np.ones((200, 200), 'float32')\n"


def check_both_operators(seed):
    """Large enough to use the pool, and with answers that need no other library's threads."""
    random = np.random.default_rng(seed)
    a, order = random.standard_normal((256, 256), "float32"), random.permutation(256)
    permutation = np.eye(256, dtype="float32")[:, order]
    q = a.reshape(1, 4, 256, 64)
    sabi = random_index_list(1, 4, 256, 256, 0.5, block_shape=32, seed=seed)
    for _ in range(5):
        np.testing.assert_array_equal(matmul(a, permutation, threads=3), a[:, order])
        out = block_sparse_attention(q, q, np.full_like(q, seed), sabi, block_shape=32, threads=3)
        np.testing.assert_allclose(out, seed, rtol=1e-5)
        with pytest.raises(ValueError, match=f"named 'mine{seed}'"):
            matmul(a, a, kernel_name=f"mine{seed}")


@contextlib.contextmanager
def in_background(work):
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            work()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        running.result()


def test_eight_threads_at_once():
    start = threading.Barrier(8)

    def work(seed):
        start.wait()
        check_both_operators(seed)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_fork_while_another_thread_is_in_a_kernel():
    check_both_operators(0)
    with in_background(lambda: check_both_operators(1)):
        for seed in range(4):
            child = multiprocessing.get_context("fork").Process(
                target=check_both_operators, args=[seed]
            )
            child.start()
            child.join(60)
            child.kill()
            assert child.exitcode == 0


def test_the_gil_is_released():
    """With no forced switches, this thread runs again only if a call lets go of the GIL."""
    a, calls, seen = np.ones((200, 200), "float32"), [], threading.Event()

    def work():
        while len(calls) < 2000 and not seen.is_set():
            calls.append(matmul(a, a, threads=1).shape)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=work)
        thread.start()
        seen.set()
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert len(calls) < 2000


def test_exit_while_daemon_threads_are_in_kernels():
    program = """
import threading, time
def work():
    while True:
        ops.matmul(a, a)
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    result = run_python("-c", PRELUDE + program)
    assert (result.status, result.err) == (0, "")


def test_no_reference_or_object_is_leaked():
    q, block = np.ones((1, 1, 4, 4), "float32"), [128, 128]

    def calls():
        for _ in range(300):
            matmul(q, q)
            block_sparse_attention(q, q, q, block_shape=block, return_lse=True)
            random_index_list(1, 1, 1, 1, 0.5, block_shape=block)
            for bad in (block, q[..., :2, :], q.astype("c8")):
                with contextlib.suppress(TypeError, ValueError):
                    matmul(q, bad)
            with contextlib.suppress(ValueError):
                matmul(q, q, threads=-1)

    def counts():
        return [sys.getrefcount(item) for item in (q, q.dtype, block, np, np.ndarray, np.empty)]

    calls()
    references, blocks = counts(), sys.getallocatedblocks()
    calls()
    assert counts() == references
    assert sys.getallocatedblocks() - blocks < 100
    result = weakref.ref(matmul(q, q))
    assert result() is None


def test_verbose_names_a_kernel_that_can_be_asked_for():
    result = run_python("-c", PRELUDE + "ops.matmul(a, a[:, :7])", env={"KERNELWORKS_VERBOSE": "1"})
    shape, _, kernel = result.err.strip().rpartition(": ")
    assert shape == "kernelworks: m=200 n=7 k=200"
    assert matmul(np.ones(3, "float32"), np.ones(3, "float32"), kernel_name=kernel) == 3


def test_an_unusable_torch_is_neither_imported_nor_broken(tmp_path):
    (tmp_path / "torch.py").write_text("print('imported')")
    program = "print('before'); import torch; print(ops.matmul(a, a)[0, 0])"
    result = run_python("-c", PRELUDE + program, cwd=tmp_path)
    assert result.out.split() == ["before", "imported", "200.0"]
    assert "cannot register torch.ops.kernelworks" in result.err


def test_a_pure_python_install_says_what_is_missing(tmp_path):
    built = shutil.ignore_patterns("_operators*", "*.so")
    shutil.copytree(Path(__file__).absolute().parents[1], tmp_path / "pure/ops", ignore=built)
    shutil.copytree(Path(__file__).absolute().parents[2] / "common", tmp_path / "pure/common")
    result = run_python("-c", "import pure.ops", cwd=tmp_path)
    assert "ImportError: pure.ops needs its compiled extension" in result.err
