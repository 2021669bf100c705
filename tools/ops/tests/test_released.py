"""What the first release promised of kernelworks.ops. Nothing here may be edited to pass."""

import inspect

import pytest

from ... import ops

SIGNATURES = {
    "matmul": "a, b, *, kernel_name=None, threads=0",
    "block_sparse_attention": "q, k, v, sabi=None, *, block_shape=(128, 128), scale=None, "
    "causal=False, causal_align='top_left', return_lse=False, kernel_name=None, threads=0",
    "index_list_from_mask": "mask",
    "random_index_list": "batch, heads, s_q, s_kv, sparsity, *, block_shape=(128, 128), "
    "frame=None, seed=0",
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_released_function_only_gains_keywords_at_its_end(name):
    parameters = inspect.signature(getattr(ops, name)).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    while bare and str(inspect.Signature(bare)) != f"({SIGNATURES[name]})":
        added = bare.pop()
        assert added.kind is added.KEYWORD_ONLY
        assert added.default is not added.empty
    assert bare
