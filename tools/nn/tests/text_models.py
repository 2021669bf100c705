"""A few tiny random models, and batches for them."""

import torch
import transformers

SMALL = {"vocab_size": 300, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
DECODER = SMALL | {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8}
DECODER |= {"initializer_range": 0.2, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
CAUSAL = {
    "llama": DECODER,
    "mistral": DECODER | {"sliding_window": 9},
    "gemma2": DECODER
    | {"sliding_window": 9, "attn_logit_softcapping": 0.5, "query_pre_attn_scalar": 8},
    "gpt2": SMALL | {"initializer_range": 0.2, "bos_token_id": 1, "eos_token_id": 1},
}
OTHERS = {
    "bert": SMALL | {"intermediate_size": 48, "initializer_range": 0.2},
    "t5": SMALL | {"num_decoder_layers": 2, "d_kv": 8, "d_ff": 48, "decoder_start_token_id": 0},
}
PADDINGS = {
    "none": [],
    "left": [slice(0, 30), slice(0, 0)],
    "right": [slice(50, 70), slice(69, 70)],
}


def tiny(kind, attention="eager", **changes):
    settings = (CAUSAL | OTHERS).get(kind, {}) | changes
    auto = {"bert": "AutoModelForMaskedLM", "t5": "AutoModelForSeq2SeqLM"}
    auto = getattr(transformers, auto.get(kind, "AutoModelForCausalLM"))
    config = transformers.AutoConfig.for_model(kind, **settings)
    return auto.from_config(config, attn_implementation=attention).eval()


def batch(padding, length=70, decoder=False):
    tokens = torch.randint(2, 300, (2 if padding else 1, length))
    mask = torch.ones_like(tokens)
    for row, hidden in enumerate(padding):
        mask[row, hidden] = 0
    inputs = {"input_ids": tokens, "attention_mask": mask}
    if decoder:
        inputs["decoder_input_ids"] = tokens[:, :20]
        inputs["decoder_attention_mask"] = torch.ones_like(tokens[:, :20])
    return inputs
