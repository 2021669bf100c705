"""Plain PyTorch models."""

import copy
import pickle
import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close

from .. import convert, revert, summary
from .support import Calls, converted, one_warning

X = torch.randn(3, 5, 16)


def layers():
    return torch.nn.Sequential(
        torch.nn.Linear(16, 40), torch.nn.ReLU(inplace=True), torch.nn.Linear(40, 16, bias=False)
    )


def test_it_works_in_place_and_keeps_the_parameters():
    model = layers()
    stock, parameters = copy.deepcopy(model), list(model.parameters())
    assert convert(convert(model)) is model
    assert list(map(id, model.parameters())) == list(map(id, parameters))
    assert_close(model.state_dict(), stock.state_dict())
    with Calls() as calls:
        out = pickle.loads(pickle.dumps(model))(X)
    assert (calls.ours, calls.stock) == ({"linear": 2}, {})
    assert_close(out, stock(X))


def step(model, **options):
    optimiser = torch.optim.AdamW(model.parameters(), 0.1, **options)
    model(X).square().sum().backward()
    optimiser.step()


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.load_state_dict(layers().state_dict()),
        lambda model: model.load_state_dict(layers().state_dict(), assign=True),
        step,
        lambda model: step(model, fused=True),
        lambda model: model.bfloat16().float(),
        lambda model: model[0].weight.data.mul_(2),
        lambda model: model[0].weight.detach().numpy().fill(0.5),
        lambda model: setattr(model[2], "weight", torch.nn.Parameter(torch.ones(16, 40))),
    ],
)
def test_the_output_follows_new_weights(change):
    stock = layers()
    ours = converted(stock)
    with torch.no_grad():
        before = ours(X)
    for model in (ours, stock):
        torch.manual_seed(1)
        change(model)
    with torch.no_grad():
        assert_close(ours(X), stock(X), atol=1e-4, rtol=1e-4)
        assert not torch.equal(ours(X), before)


def test_autocast_and_inference_mode():
    stock = layers()
    with torch.inference_mode():
        ours = converted(stock)
        assert_close(ours(X), stock(X))
        with torch.autocast("cpu", torch.bfloat16):
            assert_close(ours(X), stock(X), atol=0.01, rtol=0.02)


def test_float64_falls_back():
    stock = layers().double()
    with one_warning("float64"):
        assert_close(converted(stock)(X.double()), stock(X.double()))


def test_torch_func_falls_back():
    stock = layers()
    with one_warning("torch.func"):
        assert_close(*(torch.func.jacrev(model)(X[0, 0]) for model in (converted(stock), stock)))


def test_a_layer_with_its_own_forward_keeps_it():
    class Doubling(torch.nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    stock = Doubling(16, 2)
    with one_warning("Doubling"):
        assert_close(converted(stock)(X), stock(X))


def test_revert_undoes_it_also_under_a_parametrisation():
    stock = layers()
    ours = converted(stock)
    torch.nn.utils.parametrizations.weight_norm(ours[0])
    for change, expected in (convert, {"linear": 2}), (revert, {}), (convert, {"linear": 2}):
        assert change(ours) is ours
        with Calls() as calls:
            assert_close(ours(X), stock(X))
        assert calls.ours == expected
    assert type(revert(ours)[2]) is torch.nn.Linear


def test_a_forward_that_a_hook_has_wrapped_is_converted_or_named():
    model = layers()
    first, last = model[0], model[2]
    first._old_forward, first.forward = first.forward, lambda x: first._old_forward(x)
    last.forward = lambda x: x
    with one_warning("its forward was replaced"), Calls() as calls:
        convert(model)(X)
        revert(model)(X)
    assert (calls.ours, calls.stock) == ({"linear": 1}, {"linear": 1})


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_dynamic_quantisation_finds_our_layers():
    stock = layers()
    ours, stock = (
        torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
        for model in (converted(stock), stock)
    )
    assert type(ours[0]) is torch.ao.nn.quantized.dynamic.Linear
    assert torch.equal(ours(X), stock(X))


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_tracing_and_scripting():
    stock = layers()
    ours = converted(stock)
    assert_close(torch.export.export(ours, (X,)).module()(X), stock(X))
    assert_close(torch.jit.trace(ours, X)(X[1:]), stock(X[1:]))
    with one_warning("Proxy"):
        assert_close(torch.fx.symbolic_trace(ours)(X), stock(X))
    with pytest.raises(RuntimeError, match=r"nn\.revert"):
        torch.jit.script(ours)
    assert_close(torch.jit.script(revert(ours))(X), stock(X))


def test_the_summary_names_each_part_and_counts_a_tied_weight_once():
    class Mixer(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.scaled_dot_product_attention(x, x, x)

    model = torch.nn.Sequential(
        torch.nn.Embedding(10, 4),
        torch.nn.LayerNorm(4),
        Mixer(),
        torch.nn.Linear(4, 4, bias=False, dtype=torch.float64),
        torch.nn.Linear(4, 10, bias=False),
    )
    model[4].weight = model[0].weight
    assert summary(model).share == 0
    with one_warning("Mixer is left out"):
        found = summary(convert(model))
    assert found.share == 40 / 64
    assert str(found).splitlines() == [
        "Kind       Layer      Count  Weights  Runs on",
        "linear     Linear         1    62.5%  our kernels",
        "attention  Mixer          1     0.0%  PyTorch: it has its own attention",
        "linear     Linear         1    25.0%  PyTorch: it falls back because of the dtype "
        "torch.float64",
        "other      Embedding      1     0.0%  PyTorch: it is neither a linear layer nor attention",
        "other      LayerNorm      1    12.5%  PyTorch: it is neither a linear layer nor attention",
        "62.5% of the weights run on our kernels.",
    ]


def test_top_p_without_attention_and_out_of_range():
    with one_warning("top_p has no effect"):
        convert(layers(), top_p=0.9)
    with pytest.raises(ValueError, match="top_p"):
        convert(layers(), top_p=98)


def test_it_needs_no_transformers():
    program = f"""
import sys; sys.modules["transformers"] = None
import torch, {__package__.removesuffix(".tests")} as nn
print(type(nn.convert(torch.nn.Linear(2, 2))).__module__)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.endswith("nn._linear\n"), done.stderr
