"""Tiny random models of diffusers."""

import copy
import pickle
from unittest import mock

import pytest
import torch
from torch.testing import assert_close

from ... import ops
from .. import convert, revert, summary
from .support import Calls, converted, one_warning

diffusers = pytest.importorskip("diffusers")
ATTEND, TEXT = ops.block_sparse_attention, 70
HEADS = {"num_attention_heads": 2, "attention_head_dim": 12, "in_channels": 4}
KINDS = pytest.mark.parametrize("kind", ["wan", "hunyuan", "flux"])


def tiny(kind):
    if kind == "wan":
        sizes = {"out_channels": 4, "text_dim": 8, "freq_dim": 8, "ffn_dim": 16, "num_layers": 2}
        return diffusers.WanTransformer3DModel(**HEADS, **sizes).eval()
    sizes = {"num_layers": 1, "num_single_layers": 1, "pooled_projection_dim": 8}
    if kind == "flux":
        sizes |= {"joint_attention_dim": 8, "axes_dims_rope": (4, 4, 4)}
        return diffusers.FluxTransformer2DModel(**HEADS, **sizes).eval()
    sizes |= {"out_channels": 4, "num_refiner_layers": 1, "text_embed_dim": 8}
    sizes |= {"rope_axes_dim": (4, 4, 4), "guidance_embeds": False}
    return diffusers.HunyuanVideoTransformer3DModel(**HEADS, **sizes).eval()


def inputs(kind, frames, timestep=500):
    """A frame has 128 tokens."""
    given = {"hidden_states": torch.randn(2, 4, frames, 16, 32), "return_dict": False}
    given |= {
        "encoder_hidden_states": torch.randn(2, TEXT, 8),
        "timestep": torch.full((2,), timestep),
    }
    if kind != "wan":
        given["pooled_projections"] = torch.randn(2, 8)
    if kind == "hunyuan":
        given["encoder_attention_mask"] = torch.arange(TEXT) < torch.tensor([[TEXT], [20]])
    if kind == "flux":
        given["hidden_states"] = torch.randn(2, frames * 128, 4)
        given |= {"img_ids": torch.rand(frames * 128, 3) * 9, "txt_ids": torch.zeros(TEXT, 3)}
    return given


def lists_of(model, given):
    with torch.no_grad(), mock.patch.object(ops, "block_sparse_attention", wraps=ATTEND) as attend:
        model(**given)
    return [call.kwargs["sabi"] for call in attend.call_args_list if "sabi" in call.kwargs]


@KINDS
def test_without_top_p_it_is_the_stock_model_with_its_gradients(kind):
    stock, given = tiny(kind), inputs(kind, 1)
    ours = converted(stock)
    with Calls() as calls:
        found = ours(**given)[0]
    assert not calls.stock
    assert {part.reason for part in summary(ours).parts if part.kind == "attention"} == {None}
    results = [
        [out, *torch.autograd.grad(out.sin().sum(), list(model.parameters()), allow_unused=True)]
        for model, out in [(ours, found), (stock, stock(**given)[0])]
    ]
    assert_close(*results, atol=1e-3, rtol=1e-3)
    assert_close(found, results[1][0], atol=2e-5, rtol=0)


@KINDS
@torch.no_grad()
def test_top_p_drops_blocks_of_long_self_attention_and_never_the_text(kind):
    stock, given = tiny(kind), inputs(kind, 8)
    expected, sparse = stock(**given)[0], converted(stock, top_p=0.3)
    assert_close(converted(stock, top_p=1)(**given)[0], expected, atol=2e-5, rtol=0)
    assert not torch.allclose(sparse(**given)[0], expected, atol=1e-4)
    assert not lists_of(sparse, inputs(kind, 7))
    lists = lists_of(sparse, given)
    assert len(lists) == 2
    text = {"wan": [], "flux": [0, 1], "hunyuan": [16, 17]}[kind]
    for sabi in lists:
        kept = (sabi[0, ..., None].int() == torch.arange(sabi.shape[3])).any(2)
        assert kept[:, text].all()
        assert kept[:, :, text].all()
        assert kept.float().mean() < 0.5


def test_chosen_layers_and_the_first_steps_of_each_picture_stay_dense():
    model = converted(tiny("wan"), top_p=0.5, dense_steps=2, dense_layers=[0])
    model = pickle.loads(pickle.dumps(copy.deepcopy(model)))
    timesteps = [900, 900, 700, 700, 500, 500, 100, 900, 700, 500]
    counts = [len(lists_of(model, inputs("wan", 8, timestep))) for timestep in timesteps]
    assert counts == [0, 0, 0, 0, 1, 1, 1, 0, 0, 1]
    assert len(lists_of(convert(model, top_p=0.5), inputs("wan", 8, 999))) == 2
    assert b"kernelworks" not in pickle.dumps(revert(model))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dense_layers": [2]}, "dense_layers: 2 is not one of the 2 layers"),
        ({"dense_layers": 2}, r"dense_layers: .* range\(2\)"),
        ({"dense_steps": 0.2}, "dense_steps: expected a count"),
        ({"dense_steps": 1}, "dense_steps: .* no timestep"),
    ],
)
def test_bad_options_change_nothing(options, message):
    blocks = tiny("wan").blocks
    with pytest.raises((TypeError, ValueError), match=message):
        convert(blocks, top_p=0.5, **options)
    assert summary(blocks).share == 0


def test_a_processor_with_its_own_attention_and_a_model_that_is_not_known():
    layers = diffusers.models.attention_processor
    stock, x = layers.Attention(16, heads=2, dim_head=8), torch.randn(1, 9, 16)
    with one_warning("top_p has no effect"):
        ours = converted(stock, top_p=0.5)
    assert_close(ours(x), stock(x))
    ours.set_processor(layers.AttnProcessor())
    with one_warning("attention of its own"):
        assert_close(ours(x), stock(x))


def test_hooks_of_diffusers_before_and_after_conversion():
    stock, x = tiny("wan").blocks[0].attn1, torch.randn(1, 9, 24)
    for converts_first in False, True:
        ours = converted(stock) if converts_first else copy.deepcopy(stock)
        hooks = diffusers.hooks.HookRegistry.check_if_exists_or_initialize(ours)
        hooks.register_hook(diffusers.hooks.ModelHook(), "idle")
        for change, count in (convert, 1), (revert, 0):
            with Calls() as calls:
                assert_close(change(ours)(x), stock(x))
            assert calls.ours["block_sparse_attention"] == count


@torch.no_grad()
def test_a_compiled_model_is_one_graph_with_pytorchs_attention():
    stock, given = tiny("hunyuan"), inputs("hunyuan", 1)
    ours = torch.compile(
        converted(stock, top_p=0.5, dense_steps=1), fullgraph=True, backend="eager"
    )
    with one_warning("torch.compile"):
        assert_close(ours(**given)[0], stock(**given)[0], atol=2e-5, rtol=0)
