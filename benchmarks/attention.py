"""Times attention as models use it, against its peers, on one thread.

Each comparison is checked first, and its sides then take turns. It needs `pip install '.[torch]'`,
and for `wan` also diffusers.
"""

import argparse
import copy
import functools
import resource
import statistics
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
from kernelworks import nn, ops  # type: ignore[import-not-found]
from torch.nn.attention import flex_attention as flex
from torch.testing import assert_close


def in_turns(rounds: int, *sides: Callable[[], object]) -> list[float]:
    """The median seconds of each."""
    samples: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, seconds in zip(sides, samples, strict=True):
            start = time.perf_counter()
            side()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in samples]


def mask_mods(tokens: int) -> dict[str, Callable[..., torch.Tensor]]:
    document = torch.bucketize(torch.arange(tokens) / tokens, torch.tensor([0.07, 0.3, 0.41, 0.8]))
    width = int(tokens**0.5)
    return {
        "causal": lambda _b, _h, q, k: q >= k,
        "window": lambda _b, _h, q, k: (q >= k) & (q - k < 512),
        "document": lambda _b, _h, q, k: (q >= k) & (document[q] == document[k]),
        "prefix": lambda _b, _h, q, k: (q >= k) | (k < tokens // 4 + 9),
        "neighbourhood": lambda _b, _h, q, k: (
            ((q // width - k // width).abs() <= 6) & ((q % width - k % width).abs() <= 6)
        ),
    }


def masks(flags: Any) -> None:
    """nn.flex_attention against compiled FlexAttention, at 4,096 tokens."""
    q, k, v = torch.randn(3, 1, 4, 4096, flags.head_size).to(flags.dtype)
    tolerance = 1e-5 if flags.dtype is torch.float32 else 2e-2
    compiled = torch.compile(flex.flex_attention, dynamic=False, fullgraph=True)
    for name, mod in mask_mods(4096).items():
        mask = flex.create_block_mask(mod, None, None, 4096, 4096, "cpu")
        seen = flex.create_mask(mod, None, None, 4096, 4096, "cpu")
        exact = torch.nn.functional.scaled_dot_product_attention(
            q.float(), k.float(), v.float(), seen
        )
        sides = [functools.partial(f, q, k, v, None, mask) for f in (nn.flex_attention, compiled)]
        for side in sides:
            assert_close(side().float(), exact, atol=tolerance, rtol=0)
        ours, theirs = in_turns(flags.rounds, *sides)
        print(f"{name:14} {ours * 1e3:6.1f} ms, against {theirs * 1e3:6.1f}: {theirs / ours:.2f}")


def conversion(_flags: Any) -> None:
    """The time and memory of the first call with a mask over 65,536 tokens."""
    tokens, q = 65536, torch.randn(1, 1, 65536, 8)
    mod = mask_mods(tokens)["neighbourhood"]
    # create_block_mask would make all queries by all keys. A neighbourhood lies in this band.
    blocks = torch.arange(tokens // 128)
    band = ((blocks[:, None] - blocks).abs() < 14)[None, None]
    order = band.int().argsort(descending=True).int()
    mask = flex.BlockMask.from_kv_blocks(band.sum(-1).int(), order, mask_mod=mod)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    out = nn.flex_attention(q, q, q, block_mask=mask)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    rows = torch.arange(0, tokens, 997)
    seen = mod(0, 0, rows[:, None], torch.arange(tokens))
    exact = torch.nn.functional.scaled_dot_product_attention(q[:, :, rows], q, q, seen)
    assert_close(out[:, :, rows], exact)
    print(f"{int(band.sum())} partial blocks: {seconds:.1f} s. The process's peak rose", end=" ")
    print(f"by {(peak - before) / 1024:.0f} MB, to {peak / 1024:.0f} MB")


def batch(flags: Any) -> None:
    """generate_batch on SmolLM2-135M in fp32: 8 prompts of 20 to 600 tokens, and 32 new ones."""
    import transformers

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    stock = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    text = transformers.AutoTokenizer.from_pretrained(name)(argparse.__doc__ * 3).input_ids
    lengths = 20, 45, 80, 130, 200, 300, 420, 600
    prompts = [text[37 * i : 37 * i + length] for i, length in enumerate(lengths)]

    def generate(model: Any) -> list[list[int]]:
        results = model.generate_batch(
            prompts,
            transformers.GenerationConfig(max_new_tokens=32, do_sample=False, eos_token_id=-1),
            transformers.ContinuousBatchingConfig(
                page_size=16, num_blocks=256, max_batch_tokens=512
            ),
            progress_bar=False,
        )
        return sorted(each.generated_tokens for each in results.values())

    alone = copy.deepcopy(stock)
    alone.set_attn_implementation("kernelworks")
    sides = [
        functools.partial(generate, m) for m in (stock, nn.convert(copy.deepcopy(stock)), alone)
    ]
    expected, *found = (side() for side in sides)
    if found != [expected] * 2 or sum(map(len, expected)) != 8 * 32:
        raise SystemExit("the tokens differ from the stock model's")
    theirs, *ours = in_turns(flags.rounds, *sides)
    for name, seconds in zip(("converted", "attention alone"), ours, strict=True):
        print(f"{name:15} {seconds:5.2f} s, against {theirs:.2f}: {theirs / seconds:.2f}")


def wan(flags: Any) -> None:
    """One block of Wan 2.1 1.3B with random weights, at 16,384 tokens, with and without top_p."""
    from diffusers.models.transformers import transformer_wan

    stock = transformer_wan.WanTransformerBlock(1536, 8960, 12, cross_attn_norm=True)
    stock = stock.eval().to(flags.dtype)
    stock.norm2.float()  # As from_pretrained leaves it.
    angles = transformer_wan.WanRotaryPosEmbed(128, (1, 2, 2), 1024)(torch.empty(1, 16, 16, 64, 64))
    x, text = (torch.randn(1, tokens, 1536).to(flags.dtype) for tokens in (16384, 512))
    dense, sparse = (nn.convert(copy.deepcopy(stock), top_p=p) for p in (None, flags.top_p))
    modulation = torch.randn(1, 6, 1536) / 10
    short = x[:, :1024], text, modulation, [each[:, :1024] for each in angles]
    tolerance = 1e-4 if flags.dtype is torch.float32 else 0.1
    assert_close(dense(*short), stock(*short), atol=tolerance, rtol=0)

    attend = ops.block_sparse_attention
    seconds: list[float] = []
    kept: list[float] = []

    def watched(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, **options: Any) -> Any:
        start = time.perf_counter()
        out = attend(q, k, v, **options)
        if (sabi := options.get("sabi")) is None:
            seconds.extend([time.perf_counter() - start] * (k.shape[1] == 16384))
        elif not kept:
            listed = (sabi[0, :, 100, :, None].int() == torch.arange(16384) // 64).any(1)
            few = (each.transpose(1, 2).float() for each in (q[:, 6400:6464], k, v))
            exact = torch.nn.functional.scaled_dot_product_attention(*few, listed[:, None])
            assert_close(
                out[:, 6400:6464].float(), exact.transpose(1, 2), atol=tolerance / 10, rtol=0
            )
            kept.append(float((sabi.int() < 256).float().mean()))
        return out

    with mock.patch.object(ops, "block_sparse_attention", watched):
        sparse(x, text, modulation, angles)
        sides = (functools.partial(block, x, text, modulation, angles) for block in (dense, sparse))
        whole, found = in_turns(flags.rounds, *sides)
    attention = statistics.median(seconds)
    predicted = whole / (whole - (1 - kept[0]) * attention)
    print(
        f"dense: {whole:.1f} s, of which self-attention {attention:.1f}. At a sparsity of", end=" "
    )
    print(
        f"{1 - kept[0]:.2f}: {found:.1f} s, {whole / found:.2f} times as fast, of {predicted:.2f}"
    )


def main() -> None:
    benchmarks = {each.__name__: each for each in (masks, conversion, batch, wan)}
    parser = argparse.ArgumentParser(description=__doc__)
    summaries = " ".join(f"{name}: {each.__doc__}" for name, each in benchmarks.items())
    parser.add_argument("benchmark", choices=benchmarks, help=summaries)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--dtype", choices=("float32", "bfloat16"), default="float32")
    parser.add_argument("--head-size", type=int, default=128, help="for masks")
    parser.add_argument("--top-p", type=float, default=0.3, help="for wan")
    flags = parser.parse_args()
    flags.dtype = getattr(torch, flags.dtype)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    with torch.no_grad():
        benchmarks[flags.benchmark](flags)


if __name__ == "__main__":
    main()
