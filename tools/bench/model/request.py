"""The flags of `model`, and the request that they make."""

import argparse
import math
from dataclasses import dataclass
from pathlib import Path

from ...common.command import Parser, positive_int
from ...common.output import Format
from ..sweeps.flags import add_output, thread_counts

DEFAULT_TOKENS, DEFAULT_SPARSE_TOKENS = 512, 8192
# After a sparse prefill, perplexity is measured on at most this many tokens. They are too few for
# `top_p` to apply to them.
SCORED_TOKENS = 512


@dataclass(frozen=True)
class ModelRequest:
    name: str
    dtype: str
    weights: str | None
    llama_cpp: bool
    threads: tuple[int, ...]
    tokens: int | None
    new_tokens: int
    repetitions: int
    compile: bool
    top_p: tuple[float, ...]
    text: str | None
    output: Path
    format: Format


def add_flags(command: Parser) -> None:
    add = command.add_argument
    add("name", metavar="NAME", help="a model on the Hugging Face hub, or a folder")
    add("--dtype", choices=("fp32", "fp16", "bf16"), default="fp32", help="default: %(default)s")
    add("--weights", choices=("int4", "int8"), help="quantise ours, and report the KL divergence")
    summary = "also time llama.cpp, in the same dtype or bits; needs llama-cpp-python and gguf"
    add("--llama-cpp", action="store_true", help=summary)
    add("--threads", type=thread_counts, default="1", metavar="N,...", help="default: 1")
    add(
        "--tokens",
        type=positive_int,
        metavar="N",
        help=f"the prompt's length (default: {DEFAULT_TOKENS}, or {DEFAULT_SPARSE_TOKENS} with "
        "--top-p, if the model and the text allow)",
    )
    add("--new-tokens", type=positive_int, default=16, metavar="N", help="to decode (default: 16)")
    add("--repetitions", type=positive_int, default=5, metavar="N", help="samples (default: 5)")
    add("--compile", action="store_true", help="also time the stock model under torch.compile")
    add(
        "--top-p",
        type=_shares,
        default=(),
        metavar="P,...",
        help="measure sparse prefills instead: at each value, the time and the perplexity of "
        "the text that follows; needs --text",
    )
    add("--text", metavar="FILE", help="the prompt (default: random tokens)")
    add_output(command, "model-results")


def _shares(text: str) -> tuple[float, ...]:
    shares = set()
    for word in text.split(","):
        try:
            share = float(word)
        except ValueError:
            share = math.nan
        if not 0 < share <= 1:
            raise argparse.ArgumentTypeError(f"expected above 0 and at most 1, not '{word}'")
        shares.add(share)
    return tuple(sorted(shares, reverse=True))
