import contextlib
import copy
import warnings
from collections import Counter

import torch
from torch.testing import assert_close

from .. import convert


class Calls(torch.overrides.TorchFunctionMode):
    """Counts calls of our operators, and of those of PyTorch that they replace."""

    STOCK = ("linear", "addmm", "scaled_dot_product_attention", "softmax")

    def __init__(self):
        self.ours, self.stock, self.keywords = Counter(), Counter(), []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = getattr(function, "__name__", "")
        if str(function).startswith("kernelworks."):
            self.ours[name] += 1
            self.keywords += [kwargs] if name == "block_sparse_attention" else []
        elif name in self.STOCK:
            self.stock[name] += 1
        return function(*args, **(kwargs or {}))


@contextlib.contextmanager
def one_warning(reason):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    (message,) = [str(each.message) for each in caught if "kernelworks" in str(each.message)]
    assert reason in message


def converted(model, **options):
    return convert(copy.deepcopy(model), **options)


def assert_same_outputs(ours, stock, inputs, tolerance):
    """Ours must not fall back. What a model gives at padded positions means nothing."""
    with torch.no_grad():
        with Calls() as calls:
            found = ours(**inputs)[0]
        expected = stock(**inputs)[0]
    real = inputs.get("decoder_attention_mask", inputs["attention_mask"]).bool()
    assert_close(found[real], expected[real], atol=tolerance, rtol=0)
    assert not calls.stock
    return calls


def assert_same_tokens(ours, stock, inputs, cache, count):
    options = {"max_new_tokens": count, "do_sample": False, "pad_token_id": 0}
    options |= {"output_logits": True, "return_dict_in_generate": True}
    with Calls() as calls:
        found = ours.generate(**inputs, **options, cache_implementation=cache)
    expected = stock.generate(**inputs, **options)
    assert found.sequences.tolist() == expected.sequences.tolist()
    assert_close(found.logits, expected.logits, atol=1e-3, rtol=0)
    assert not calls.stock
    assert calls.ours["block_sparse_attention"]


def assert_same_gradients(ours, stock, inputs, share=1e-3):
    for model in (ours, stock):
        model.zero_grad()
        real = inputs.get("decoder_attention_mask", inputs["attention_mask"]).bool()
        logits = model(**inputs)[0][real]
        torch.nn.functional.cross_entropy(logits, torch.arange(len(logits))).backward()
    pairs = zip(ours.named_parameters(), stock.parameters(), strict=True)
    for (name, found), expected in pairs:
        assert (found.grad is None) == (expected.grad is None), name
        if expected.grad is not None:
            assert (found.grad - expected.grad).norm() <= share * expected.grad.norm() + 1e-5, name
