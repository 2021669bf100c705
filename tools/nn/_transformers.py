"""Converts what is transformers' own in a model: its attention, and GPT-2's linear layer."""

import copy

import torch
from transformers import PreTrainedConfig, pytorch_utils

from ._linear import EqualsItsBase, Linear, is_quantized, linear
from ._model_attention import TOP_P, weights_obstacle
from ._source import names_in
from ._stand_in import NAME, StandIn, nested_configs, stand_down


class Conv1D(pytorch_utils.Conv1D, metaclass=EqualsItsBase):  # type: ignore[misc]
    """GPT-2's linear layer, whose weight is (inputs, outputs)."""

    __prepare_scriptable__ = Linear.__prepare_scriptable__

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return linear(self, x, self.weight if is_quantized(self.weight) else self.weight.T)


def is_swappable(module: torch.nn.Module) -> bool:
    """Whether this layer asks transformers for its attention function."""
    asks = {"ALL_ATTENTION_FUNCTIONS", "get_interface"} <= names_in(module)
    return asks and isinstance(getattr(module, "config", None), PreTrainedConfig)


def why_not_ours(layer: torch.nn.Module) -> str | None:
    name = layer.config._attn_implementation
    if name == NAME:
        found = None if name is StandIn.SDPA else weights_obstacle(layer)
        return found and f"it falls back because of {found}"
    return "not converted" if name in ("sdpa", "eager") else f"its implementation is {name}"


def convert_attention(model: torch.nn.Module, top_p: dict[torch.nn.Module, float]) -> None:
    layers = set(filter(is_swappable, model.modules()))
    if not layers:
        return
    own_configs(model)
    for module in model.modules():
        config = vars(module).get("config")
        # The modules above a layer make its masks.
        if not isinstance(config, PreTrainedConfig) or layers.isdisjoint(module.modules()):
            continue
        if config._attn_implementation in ("sdpa", "eager"):
            config._attn_implementation_internal = StandIn(config._attn_implementation)
    for layer in layers:
        # Not in the config, which save_pretrained writes out.
        setattr(layer, TOP_P, top_p.get(layer))


def revert_attention(model: torch.nn.Module) -> None:
    for module in model.modules():
        vars(module).pop(TOP_P, None)
    configs = (each for *_, config in _configs(model) for each in nested_configs(config))
    if any(config._attn_implementation == NAME for config in configs):
        own_configs(model)
        for *_, config in _configs(model):
            stand_down(config)


def _configs(model: torch.nn.Module) -> list[tuple[torch.nn.Module, str, PreTrainedConfig]]:
    return [
        (module, name, value)
        for module in model.modules()
        for name, value in vars(module).items()
        if isinstance(value, PreTrainedConfig)
    ]


def own_configs(model: torch.nn.Module) -> None:
    """Another model may have been built from the same objects."""
    copies: dict[int, object] = {}
    for module, name, config in _configs(model):
        vars(module)[name] = copy.deepcopy(config, copies)
