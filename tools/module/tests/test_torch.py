"""A tensor that is written in place, under PyTorch."""

import pytest
import torch

from tools.module.tests import serving

SLOTS = torch.tensor([4, 1])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float8_e4m3fn])
def test_a_compiled_write_keeps_its_place_among_reads(dtype):
    def step(keys, cache):
        before = cache.float().sum()
        serving.write_cache(keys + 1, cache[1:], SLOTS)
        return before, cache.float().sum()

    compiled = torch.compile(step, fullgraph=True, dynamic=True)
    cache = torch.zeros(6, 12).to(dtype)
    assert compiled(torch.ones(2, 3, 4), cache) == (0, 48)
    assert compiled(torch.zeros(2, 3, 4), cache) == (48, 24)
    assert cache.float().sum(1).tolist() == [0, 0, 12, 0, 0, 12]


def test_the_registrations_are_sound():
    arguments = torch.randn(2, 3, 4), torch.zeros(5, 12), SLOTS
    torch.library.opcheck(torch.ops.serving.write_cache.default, arguments)
    torch.library.opcheck(torch.ops.serving.top_k.default, (torch.randn(3, 9), 4))


def test_autograd_notices_a_write():
    weight, cache = torch.ones(5, 12, requires_grad=True), torch.zeros(5, 12)
    product = (weight * cache).sum()
    serving.write_cache(torch.ones(2, 3, 4), cache, SLOTS)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    with pytest.raises(NotImplementedError, match="writes in place, and has no gradient"):
        serving.write_cache(torch.ones(2, 3, 4, requires_grad=True), cache, SLOTS)
