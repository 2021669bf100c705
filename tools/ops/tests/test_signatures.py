"""The signatures that docs/python.md shows."""

import inspect

import pytest

from ... import ops

LAUNCH = "kernel_name=None, threads=0"
SCORES = "scale=None, causal=False, causal_align='top_left'"
MASKS = "key_range=None, window=None, bias=None, softcap=None, layout='bnsd'"
SIGNATURES = {
    "matmul": f"a, b, *, {LAUNCH}",
    "linear": f"x, weight, bias=None, *, activation=None, {LAUNCH}",
    "pack_weight": f"weight, *, {LAUNCH}",
    "quantize_weight": "weight, *, bits=4, group_size=32",
    "pack_quantized": "codes, scales, zero_points=None, *, bits, group_size",
    "dequantize_weight": "weight",
    "use_selection": "path",
    "quant_linear": "x, weight, x_scale, weight_scale, bias=None, *, out_dtype='float32', "
    + LAUNCH,
    "grouped_matmul": f"a, b, group_ends, *, {LAUNCH}",
    "block_sparse_attention": f"q, k, v, sabi=None, *, block_shape=None, {SCORES}, "
    f"return_lse=False, {LAUNCH}, {MASKS}, no_wait=False",
    "block_sparse_attention_backward": "q, k, v, out, lse, d_out, d_lse=None, sabi=None, *, "
    f"block_shape=None, {SCORES}, {LAUNCH}, {MASKS}",
    "select_blocks": f"q, k, *, top_p=None, block_shape=(128, 128), {SCORES}, {LAUNCH}",
    "index_list_from_mask": "mask",
    "random_index_list": "batch, heads, s_q, s_kv, sparsity, *, block_shape=(128, 128), "
    "frame=None, seed=0",
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_documented_function_has_its_parameters_first(name):
    parameters = inspect.signature(getattr(ops, name)).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    assert str(bare).startswith(f"({SIGNATURES[name]}")
