"""Builds a tiny random model of any transformers architecture, by shrinking its default config."""

import copy
import inspect
import re

import torch
import transformers
from transformers.models.auto import modeling_auto

VOCABULARY, WIDTH, HEADS, HEAD_SIZE = 128, 32, 4, 8
MOST_WEIGHTS = 6_000_000

# The first pattern that matches a field's whole name gives its largest value.
LARGEST = {
    r".*vocab(ulary)?_size.*|codebook_size": VOCABULARY,
    r".*(key_value|kv)_heads|num_query_groups": 2,
    r"(linear_|index_|swa_|global_)?(key_|value_|v_)?head_(dim|size)|d_kv|d_head|kv_channels": 8,
    r"dim_head|attention_head_dim|qk_(rope|nope)_head_dim": 8,
    r"rotary_dim": 4,
    r".*heads?(_\w+)?": HEADS,
    r"(.*_)?(num|n)_(\w+_)?(layers?|blocks)(_\w+)?|(en|de)coder_layers|(.*_)?depth|layers": 2,
    r"first_k_dense_replace|n_group|topk_group|n_groups|mamba_n_groups|n_shared_experts": 1,
    r".*experts_per_tok(en)?|top_k_experts|moe_top_?k|moe_k": 2,
    r".*experts": 4,
    r".*(intermediate|ffn|inner|feedforward|mlp|_ff|dff).*": 2 * WIDTH,
    r".*(hidden_size|hidden_dim|embed_dim|embedding_dim|embedding_size|_width|d_model).*": WIDTH,
    r".*(projector|adapter|vision|decoder_input)_(input_|output_)?dim": WIDTH,
    r"n_embd|dim|emb_dim|d_embed|width|(.*_)?proj(ection)?_(dim|size)|.*_rank|output_dim": WIDTH,
    r".*(state_size|d_state|chunk_size)": 8,
    r"sliding_window(_size)?|local_attention|index_topk|attention_window_size": 6,
    r".*max_position_embeddings|n_positions": 512,
}
# For fields that default to None, though the model needs them.
UNSET = {
    "head_dim": HEAD_SIZE,
    "num_key_value_heads": 2,
    "num_experts_per_tok": 2,
    "n_routed_experts": 4,
    "n_shared_experts": 1,
    "vocab_size": VOCABULARY,
    "prediction_length": 4,
}
_MAMBA = {"mamba_n_heads": 8, "mamba_d_head": 8}
_TWO_KINDS = {"attn_layer_period": 2, "attn_layer_offset": 1}
_INDEXER = {"indexer_head_dim": 8, "indexer_budget": 8}
# What the rules cannot know, by a pattern of model types.
SETTINGS = {
    "bamba": _MAMBA | {"attn_layer_indices": [1]},
    "falcon_h1": _MAMBA | {"mamba_d_ssm": 64},
    "granitemoehybrid": _MAMBA | {"layer_types": ["mamba", "attention"]},
    "jamba": _TWO_KINDS,
    "recurrent_gemma": {"block_types": ["recurrent", "attention"], "num_key_value_heads": 2},
    "nemotron_h": {"layers_block_type": ["mamba", "attention"]},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"], "num_dense_layers": 1},
    "gemma3n_text": {"num_kv_shared_layers": 0},
    "gemma4(_unified)?_text": {"num_hidden_layers": 4, "num_kv_shared_layers": 2}
    | {"layer_types": ["sliding_attention", "full_attention"] * 2},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "window_size": 6},
    "hrm_text": {"num_layers_per_stack": 1, "num_hidden_layers": 8},
    "minimax_m3_vl_text": {"layer_types": ["full_attention", "minimax_m3_sparse"]}
    | {"index_block_size": 2, "index_n_heads": 2, "index_topk_blocks": 3},
    "qwen4(_moe)?_text": _INDEXER,
    "glm5_next_text": {"index_topk": 4, "index_kpool": 2},
    "(qwen2(_5)?_vl|qwen2_5_omni|paddleocr_vl|glm4v|glm_image|glm_ocr)_text": {
        "rope_parameters": {"rope_theta": 1e4, "mrope_section": [2, 1, 1]}
    },
    "bridgetower_vision_model": {"hidden_size": 64},
    "bridgetower(_text_model)?": {"hidden_size": 64},
    "layoutlmv3": {"coordinate_size": 6, "shape_size": 4, "input_size": 32},
    "lilt": {"hidden_size": 48},
    "esm": {"pad_token_id": 0},
    "gemma": {"num_key_value_heads": 2},
    "moonshine": {"encoder_num_key_value_heads": HEADS, "decoder_num_key_value_heads": HEADS},
    "(donut-|maskformer-)?swin(v2)?": {"num_heads": [2] * 4, "depths": [2] * 4, "embed_dim": 8},
    "xmod": {"default_language": "en_XX"},
    "informer|time_series_transformer": {"num_time_features": 1, "context_length": 16},
    "patchtsmixer": {"self_attn": True},
    "sam3_lite_text_text_model": {"use_repmixer_blocks": False},
    # These are slow at their usual sizes.
    "groupvit_vision_model": {"image_size": 32, "patch_size": 8},
    "videoprism_vision_model": {"image_size": 36, "num_frames": 2},
    "levit": {"image_size": 64, "hidden_sizes": [16, 32, 48], "key_dim": [8, 8, 8]},
    "vivit": {"image_size": 32, "num_frames": 4},
    "led": {"attention_window": 4},
    "pegasus_x": {"block_size": 4, "num_global_tokens": 2},
    "mgp-str": {"num_bpe_labels": 8, "num_wordpiece_labels": 8},
}

_HEADS_FIRST = (
    modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    modeling_auto.MODEL_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
)


def model_classes():
    """Each architecture's class, with its head for text if it has one."""
    found = {}
    others = [table for name, table in vars(modeling_auto).items() if name.endswith("_NAMES")]
    for table in (*_HEADS_FIRST, *others):
        for kind, name in table.items():
            name = name if isinstance(name, str) else name[0]
            causal = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(kind)
            is_decoder = table is modeling_auto.MODEL_MAPPING_NAMES and causal
            if is_decoder and kind not in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
                name = causal if causal == name.removesuffix("Model") + "ForCausalLM" else name
            if not name.endswith("Config"):
                found.setdefault(kind, name)
    # These fetch a model of another library.
    return {kind: name for kind, name in sorted(found.items()) if "timm" not in kind}


def _shrunk(name, value):
    if isinstance(value, list | tuple):
        return [_shrunk(name, each) for each in value]
    if value is None:
        return UNSET.get(name)
    if type(value) is not int:
        return value
    if re.search(r"token_(id|index)|_(idx|token|ids?)$", name) and value >= VOCABULARY:
        return 0 if "pad" in name else 100 + value % 28
    return next((min(value, n) for rule, n in LARGEST.items() if re.fullmatch(rule, name)), value)


def _settings(config):
    """The fields of a tiny `config`, and of those nested in it."""
    taken = inspect.signature(type(config)).parameters
    fields = {name: value for name, value in vars(config).items() if name in taken}
    small, depth = {}, getattr(config, "num_hidden_layers", None)
    for name, value in fields.items():
        if isinstance(value, transformers.PreTrainedConfig):
            small[name] = _settings(value) | {"model_type": value.model_type}
        elif isinstance(value, list | tuple) and len(value) == depth and depth > 2:
            # A layer of each kind, where there are two kinds.
            other = next((each for each in value if each != value[0]), value[0])
            small[name] = _shrunk(name, [value[0], other])
        elif isinstance(value, dict) and "mrope_section" in value:
            small[name] = value | {"mrope_section": [2, 1, 1]}
        elif _shrunk(name, value) != value:
            small[name] = _shrunk(name, value)
    if fields.get("num_key_value_heads", 0) == fields.get("num_attention_heads"):
        small["num_key_value_heads"] = HEADS
    if isinstance(fields.get("image_size"), int) and isinstance(fields.get("patch_size"), int):
        small["image_size"] = fields["patch_size"] * (4 if "depths" not in fields else 56)
    for pattern, settings in SETTINGS.items():
        small |= settings if re.fullmatch(pattern, config.model_type) else {}
    return small


def tiny_config(kind):
    config_class = transformers.CONFIG_MAPPING[kind]
    return config_class(**copy.deepcopy(_settings(config_class())))


def build(class_name, config, **options):
    """The same weights each time, large enough for attention to matter."""
    total = 0

    def count(_module, _name, parameter):
        nonlocal total
        total += 0 if parameter is None else parameter.numel()
        if total > MOST_WEIGHTS:
            raise MemoryError("it did not shrink")

    torch.manual_seed(0)
    with torch.nn.modules.module.register_module_parameter_registration_hook(count):
        model = getattr(transformers, class_name)._from_config(copy.deepcopy(config), **options)
    torch.manual_seed(0)
    for parameter in model.float().parameters():
        if parameter.ndim > 1 and parameter.numel():
            parameter.data.normal_(0, parameter[0].numel() ** -0.5)
        elif parameter.is_floating_point():
            parameter.data.add_(0.2 * torch.randn_like(parameter))
    return model.eval()
