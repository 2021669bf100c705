"""The flags of `model`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...common.command import flag, format_flag, positive_int
from ...common.output import Format
from ..sweeps.flags import thread_counts
from ..sweeps.plan import OUTPUT_HELP

DEFAULT_TOKENS, DEFAULT_SPARSE_TOKENS = 512, 8192
# After a sparse prefill, perplexity is measured on at most this many tokens. They are too few for
# `top_p` to apply to them.
SCORED_TOKENS = 512

_LLAMA_CPP = "also time llama.cpp, in the same dtype or bits; needs llama-cpp-python and gguf"
_TOKENS = f"in the prompt (default: up to {DEFAULT_TOKENS}; {DEFAULT_SPARSE_TOKENS} with --top-p)"
_TOP_P = "at each value, time a sparse prefill of --text instead, and score the text that follows"


def _shares(text: str) -> tuple[float, ...]:
    for word in (words := text.split(",")):
        with suppress(ValueError):
            if 0 < float(word) <= 1:
                continue
        raise ValueError(f"expected above 0 and at most 1, not '{word}'")
    return tuple(sorted(set(map(float, words)), reverse=True))


@dataclass(frozen=True)
class ModelRequest:
    name: str = flag("a model on the Hugging Face hub, or a folder", "NAME", "name")
    dtype: str = flag("default: fp32", choices=("fp32", "fp16", "bf16"), default="fp32")
    weights: str | None = flag(
        "quantise ours, and report the KL divergence", choices=("int4", "int8")
    )
    llama_cpp: bool = flag(_LLAMA_CPP)
    threads: Sequence[int] = flag("default: 1", "N,...", type=thread_counts, default="1")
    tokens: int | None = flag(_TOKENS, "N", type=positive_int)
    new_tokens: int = flag("to decode (default: 16)", "N", type=positive_int, default=16)
    repetitions: int = flag("samples (default: 5)", "N", type=positive_int, default=5)
    compile: bool = flag("also time the stock model under torch.compile")
    top_p: Sequence[float] = flag(_TOP_P, "P,...", type=_shares, default=())
    text: str | None = flag("the prompt (default: random tokens)", "FILE")
    output: Path = flag(OUTPUT_HELP, "FOLDER", "-o --output", default="model-results")
    format: Format = format_flag()
