"""The operators, with the host's arrays sent to the Triton library."""

import contextlib

import numpy as np

from tools import ops


@contextlib.contextmanager
def in_triton():
    ops.enable_triton()
    ops._library.kw_serve_host_from(b"triton")
    try:
        yield
    finally:
        ops._library.kw_serve_host_from(b"cpu")


def draw(*shapes, dtype=np.float16):
    random = np.random.default_rng(7)
    return [random.standard_normal(shape, np.float32).astype(dtype) for shape in shapes]


def assert_agrees(found, q, k, v, **options):
    """With the CPU's kernels in float32."""
    exact = ops.block_sparse_attention(*(x.astype(np.float32) for x in (q, k, v)), **options)
    np.testing.assert_allclose(found.astype(np.float32), exact, atol=2e-3, rtol=2e-3)
