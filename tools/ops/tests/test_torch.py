"""Results on PyTorch's tensors, against PyTorch's own operators."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

from .. import block_sparse_attention, index_list_from_mask, matmul

DTYPES = [torch.float32, torch.float16, torch.bfloat16]
SHAPES = [
    ((8, 8), (8, 8)),
    ((67, 130), (130, 45)),
    ((5,), (5,)),
    ((5,), (2, 5, 3)),
    ((2, 4, 5), (5,)),
    ((3, 2, 4, 5), (5, 6)),
    ((3, 1, 4, 5), (2, 5, 6)),
    ((4, 0), (0, 3)),
    ((0, 4, 5), (5, 3)),
]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shapes", SHAPES)
def test_matmul(shapes, dtype):
    a, b = (torch.randn(shape, dtype=dtype) for shape in shapes)
    expected = torch.matmul(a.float(), b.float()).to(dtype)
    assert_close(matmul(a, b), expected)
    assert_close(torch.ops.kernelworks.matmul(a, b), expected)


def test_views_with_offsets_steps_and_lazy_negation():
    a, b = torch.randn(20, 20)[3:, 1::2].T, torch.randn(17, 1).expand(17, 6)
    assert_close(matmul(a, b), a @ b)
    negated = torch.randn(17, 3, dtype=torch.cfloat).conj().imag
    assert negated.is_neg()
    assert_close(matmul(a, negated), a @ negated)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("align", [None, "top_left", "bottom_right"])
def test_attention_is_sdpa_with_the_equivalent_mask(dtype, align):
    q = torch.randn(2, 300, 4, 64, dtype=dtype).transpose(1, 2)
    k, v = torch.randn(2, 2, 2, 420, 64, dtype=dtype)
    mask = torch.rand(2, 4, 3, 7) < 0.5
    mask[0, 0, 1] = False
    allowed = mask.repeat_interleave(128, 2).repeat_interleave(64, 3)[:, :, :300, :420]
    if align:
        allowed = allowed.tril(0 if align == "top_left" else 120)
    sabi = index_list_from_mask(mask)
    options = {"block_shape": (128, 64), "causal": bool(align), "causal_align": align or "top_left"}

    out, lse = block_sparse_attention(q, k, v, sabi, **options, return_lse=True)

    wide = q.float(), k.float(), v.float()
    expected = scaled_dot_product_attention(*wide, allowed, enable_gqa=True)
    assert_close(out.float(), expected, atol=max(4 * torch.finfo(dtype).eps, 1e-5), rtol=0)
    scores = wide[0] @ wide[1].repeat_interleave(2, 1).mT / 8
    assert_close(lse, scores.masked_fill(~allowed, -torch.inf).logsumexp(-1))
    np.testing.assert_array_equal(sabi, index_list_from_mask(mask.numpy()), strict=True)


def test_bfloat16_arrays_of_ml_dtypes():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    a = torch.randn(9, 33, dtype=torch.bfloat16)
    array = a.view(torch.int16).numpy().view(bfloat16)
    result = matmul(array[::-1], array.T)
    assert result.dtype == bfloat16
    assert_close(torch.from_numpy(result.astype("float32")), matmul(a, a.T).flip(0).float())


@pytest.mark.parametrize("shapes", SHAPES)
def test_matmul_has_pytorchs_gradients(shapes):
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]

    def gradients(function):
        first = torch.autograd.grad(function(*inputs).sin().sum(), inputs, create_graph=True)
        return first, torch.autograd.grad(first[0].sum(), inputs[1])

    assert_close(gradients(matmul), gradients(torch.matmul), atol=2e-3, rtol=1e-3)


def test_a_gradient_that_cannot_be_computed_is_an_error():
    q = torch.nn.Parameter(torch.randn(1, 1, 8, 8))
    (first,) = torch.autograd.grad(block_sparse_attention(q, q, q).sum(), q, create_graph=True)
    with pytest.raises(NotImplementedError, match="attention_backward has no gradient"):
        first.sum().backward()
    with torch.no_grad():
        assert_close(block_sparse_attention(q, q, q), scaled_dot_product_attention(q, q, q))
    a = torch.randn(3, 3)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda x: matmul(x, a), (a,), (a,))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda a: a.numpy(), TypeError, "b: expected a PyTorch tensor like a, not ndarray"),
        (lambda a: a.double(), TypeError, "b: expected dtype float32 like a, not float64"),
        (lambda a: a.cfloat(), TypeError, "b: dtype torch.complex64 is not supported"),
        (lambda a: a.to_sparse(), TypeError, "b: expected a dense tensor"),
        (lambda a: a.to("meta"), ValueError, "b: it is on meta"),
        (lambda a: a[:2].requires_grad_(), ValueError, "b: .*: k is 3 in a"),
    ],
)
def test_errors_name_the_argument(make, error, message):
    a = torch.ones(3, 3)
    with pytest.raises(error, match=f"matmul: {message}"):
        matmul(a, make(a))


def check_products(seed):
    a = torch.from_numpy(np.random.default_rng(seed).standard_normal((256, 256), "float32"))
    identity = torch.from_numpy(np.eye(256, dtype="float32"))
    for function in [matmul, torch.ops.kernelworks.matmul] * 10:
        np.testing.assert_array_equal(function(a, identity, threads=2), a)


def test_eight_threads_and_then_a_fork():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check_products, range(8)))
    with multiprocessing.get_context("fork").Pool(2) as children:
        children.map_async(check_products, range(2)).get(60)
