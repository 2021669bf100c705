"""Loads a model and makes its prompt."""

import copy
from collections.abc import Callable
from typing import Any

import torch
import transformers

from ...common.diagnostics import Location, ToolError, UsageError
from ...common.text import TextFile
from .request import DEFAULT_SPARSE_TOKENS, DEFAULT_TOKENS, SCORED_TOKENS, ModelRequest

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


def load(name: str, dtype: str) -> Any:
    transformers.logging.disable_progress_bar()
    config = _pretrained(transformers.AutoConfig.from_pretrained, name)
    kind = transformers.AutoModel
    if config.is_encoder_decoder:
        kind = transformers.AutoModelForSeq2SeqLM
    elif any(each.endswith(("ForCausalLM", "LMHeadModel")) for each in config.architectures or ()):
        kind = transformers.AutoModelForCausalLM
    model = _pretrained(kind.from_pretrained, name, dtype=DTYPES[dtype]).eval()
    if model.main_input_name != "input_ids":
        raise ToolError(
            f"it takes {model.main_input_name}, and only text models can be timed", Location(name)
        )
    if model.can_generate():
        # Greedy, with no penalty, and with no token that ends it early.
        start = model.generation_config.decoder_start_token_id
        model.generation_config = transformers.GenerationConfig(decoder_start_token_id=start)
    return model


def twin(model: Any) -> Any:
    """A copy that shares the weights, so that each side finds the same memory in the caches."""
    return copy.deepcopy(model, {id(parameter): parameter for parameter in model.parameters()})


def prompt(model: Any, request: ModelRequest, text: TextFile | None) -> torch.Tensor:
    config = model.config.get_text_config()
    wanted = request.tokens or DEFAULT_TOKENS
    if positions := getattr(config, "max_position_embeddings", None):
        decodes = model.can_generate() and not config.is_encoder_decoder
        room = positions - (request.new_tokens if decodes else 0)
        if room < (request.tokens or 1):
            raise UsageError(
                f"{request.name} has {positions} positions; lower --tokens or --new-tokens"
            )
        wanted = min(wanted, room)
    if text is None:
        return torch.randint(
            config.vocab_size, (1, wanted), generator=torch.Generator().manual_seed(0)
        )
    return _tokens(request.name, text, request.tokens or 2, wanted)


def prompt_and_sequel(
    model: Any, request: ModelRequest, text: TextFile
) -> tuple[torch.Tensor, torch.Tensor]:
    """The text's start, and the tokens that follow it."""
    longest = request.tokens or DEFAULT_SPARSE_TOKENS
    needed, wanted = (request.tokens or 1) + 1, longest + SCORED_TOKENS
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or wanted
    if positions < needed:
        raise UsageError(
            f"{request.name} has {positions} positions, and some must follow the prompt; "
            "lower --tokens"
        )
    tokens = _tokens(request.name, text, needed, min(wanted, positions))
    count = tokens.shape[1]
    length = request.tokens or min(longest, count - min(max(count // 16, 1), SCORED_TOKENS))
    return tokens[:, :length], tokens[:, length:]


def _tokens(name: str, text: TextFile, needed: int, wanted: int) -> torch.Tensor:
    tokenizer = _pretrained(transformers.AutoTokenizer.from_pretrained, name)
    tokens = tokenizer(text.text, truncation=True, max_length=wanted)["input_ids"]
    if len(tokens) < needed:
        raise ToolError(
            f"it has {len(tokens)} tokens, and {needed} are needed", Location(text.name)
        )
    return torch.tensor([tokens])


def _pretrained(read: Callable[..., Any], name: str, **options: Any) -> Any:
    try:
        return read(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ToolError(f"cannot load it: {cause}", Location(name)) from None
