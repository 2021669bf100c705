"""Quantised weights against the `gguf` package's, and as PyTorch's tensors."""

import numpy as np
import pytest
import torch

from .. import dequantize_weight, linear, pack_quantized, quantize_weight
from .quantized_cases import RANDOM, WEIGHT, X, rounding_bound

gguf = pytest.importorskip("gguf")
TYPES = gguf.GGMLQuantizationType


@pytest.mark.parametrize(("bits", "kind"), [(4, TYPES.Q4_0), (8, TYPES.Q8_0)])
@pytest.mark.parametrize("size", [1e-25, 1, 1e25])
def test_its_scales_beat_those_of_the_largest_value_at_any_size(bits, kind, size):
    theirs = gguf.dequantize(gguf.quantize(WEIGHT, kind), kind)
    ours = dequantize_weight(quantize_weight(WEIGHT * size, bits=bits)) / size
    assert np.linalg.norm(ours - WEIGHT) < 0.97 * np.linalg.norm(theirs - WEIGHT)


def unpacked(kind):
    """Random blocks of a GGUF type, with their codes, scales and zero points."""
    values, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = RANDOM.integers(0, 256, (70, 512 // values, size), "uint8")
    halves = 2 if kind is TYPES.Q4_K else 1
    factors = RANDOM.uniform(0.001, 0.01, (70, 512 // values, halves)).astype("float16")
    blocks[..., : 2 * halves] = factors.view("uint8")
    if kind is TYPES.Q8_0:
        return blocks, blocks[..., 2:].view("int8"), factors, None
    if kind is TYPES.Q4_0:
        return blocks, np.dstack([blocks[..., 2:] & 15, blocks[..., 2:] >> 4]), factors, None
    blocks[..., 4:16] |= 1  # A scale of 0 has no zero point.
    scales, least = (
        each.reshape(70, 2, 8)
        for each in gguf.quants.Q4_K.get_scale_min(blocks[..., 4:16].copy().reshape(-1, 12))
    )
    pairs, factors = blocks[..., 16:].reshape(70, 8, 32), factors.astype("float32")
    scales = factors[..., :1] * scales
    return blocks, np.dstack([pairs & 15, pairs >> 4]), scales, factors[..., 1:] * least / scales


@pytest.mark.parametrize("kind", [TYPES.Q4_0, TYPES.Q8_0, TYPES.Q4_K])
def test_ggufs_weights_are_taken_exactly(kind):
    blocks, *parts = unpacked(kind)
    parts = [None if part is None else part.reshape(70, -1) for part in parts]
    packed = pack_quantized(*parts, bits=8 if kind is TYPES.Q8_0 else 4, group_size=32)
    expected = gguf.dequantize(blocks.reshape(70, -1), kind)
    # Q4_K stores the product of scale and zero point, so its quotient is rounded once.
    slack = 2**-22 * abs(expected).max() * (kind is TYPES.Q4_K)
    np.testing.assert_allclose(dequantize_weight(packed), expected, rtol=0, atol=slack)
    assert (abs(linear(X, packed) - X @ expected.T) <= rounding_bound(X, expected)).all()
    if kind is not TYPES.Q4_K:
        assert packed.shape[2] == blocks[0].size


def test_tensors_in_bf16_compiled_and_under_autocast():
    x, weight = torch.from_numpy(X).bfloat16(), torch.nn.Parameter(torch.from_numpy(WEIGHT))
    packed = quantize_weight(weight)
    assert np.array_equal(packed, quantize_weight(WEIGHT))
    expected = linear(x.float(), packed).bfloat16()
    assert torch.equal(linear(x, packed), expected)
    assert torch.equal(torch.compile(linear, backend="eager", fullgraph=True)(x, packed), expected)
    with torch.autocast("cpu"):
        assert torch.equal(linear(x.float(), packed), expected)
    codes, scales = torch.full((3, 40), 9, dtype=torch.uint8), torch.ones(3, 1).bfloat16() / 2
    values = dequantize_weight(pack_quantized(codes, scales, scales * 6, bits=4, group_size=64))
    assert torch.equal(values, torch.full((3, 40), 3.0))
