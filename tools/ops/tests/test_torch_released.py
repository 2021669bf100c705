"""What the first release promised of kernelworks.ops. Nothing here may be edited to pass."""

import pytest
import torch

SCHEMAS = [
    "kernelworks::matmul(Tensor a, Tensor b, *, str? kernel_name=None, int threads=0) "
    "-> Tensor out",
    "kernelworks::block_sparse_attention(Tensor q, Tensor k, Tensor v, Tensor? sabi=None, *, "
    "int[2] block_shape=[128, 128], float? scale=None, bool causal=False, "
    'str causal_align="top_left", bool return_lse=False, str? kernel_name=None, int threads=0) '
    "-> (Tensor out, Tensor lse)",
]


@pytest.mark.parametrize("text", SCHEMAS)
def test_a_released_schema_only_gains_keywords_at_its_end(text):
    released = torch._C.parse_schema(text)
    current = getattr(torch.ops.kernelworks, released.name.partition("::")[2]).default._schema
    count = len(released.arguments)
    assert str(current).startswith(str(released).partition(") ->")[0])
    assert str(current).endswith(str(released).partition(") ->")[2])
    assert all(a.kwarg_only and a.has_default_value() for a in current.arguments[count:])
    assert current.is_backward_compatible_with(released)
