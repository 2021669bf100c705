"""Lets transformers save and load a quantised model. Importing this registers it."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from transformers import PreTrainedModel
from transformers.quantizers import HfQuantizer, register_quantization_config, register_quantizer
from transformers.utils.quantization_config import QuantizationConfigMixin

from ._quantize import bits_of, placed, quantize
from ._stand_in import NAME


@register_quantization_config(NAME)
class Config(QuantizationConfigMixin):  # type: ignore[misc]
    """`layers` has the bits of each quantised layer, by its name below the base model."""

    def __init__(self, layers: Mapping[str, int], **_others: Any):
        self.quant_method, self.layers = NAME, dict(layers)


@register_quantizer(NAME)
class Loader(HfQuantizer):  # type: ignore[misc]
    requires_calibration = True  # So it loads, and is never asked to quantise.
    is_trainable = False

    def is_serializable(self, *_arguments: Any, **_options: Any) -> bool:
        return True

    def _process_model_before_weight_loading(self, model: Any, **_options: Any) -> None:
        saved = self.quantization_config.layers
        layers = {name: saved[short] for name, short, _ in _named(model) if short in saved}
        quantize(model, layers, is_loading=True)
        _untie(model, layers)

    def _process_model_after_weight_loading(self, model: Any, **_options: Any) -> Any:
        from ._convert import convert

        for module in filter(bits_of, model.modules()):
            for codes in (each for each in module.parameters(False) if each.dtype is torch.int8):
                codes.data = placed(codes.data)
        return convert(model)


def _named(model: PreTrainedModel) -> Iterator[tuple[str, str, torch.nn.Module]]:
    for name, module in model.named_modules():
        yield name, name.removeprefix(f"{model.base_model_prefix}."), module


def _untie(model: PreTrainedModel, layers: Mapping[str, int]) -> None:
    """An output layer no longer shares the embedding's weight."""
    gone = {f"{name}.weight" for name in layers}
    for prefix, module in model.named_modules():
        if isinstance(module, PreTrainedModel):
            ties = module.get_expanded_tied_weights_keys(all_submodels=False)
            for attribute, pairs in (
                ("_tied_weights_keys", ties),
                ("all_tied_weights_keys", module.all_tied_weights_keys),
            ):
                full = {
                    key: {f"{prefix}.{n}".lstrip(".") for n in (key, to)}
                    for key, to in pairs.items()
                }
                setattr(module, attribute, {k: to for k, to in pairs.items() if not full[k] & gone})


def describe(model: torch.nn.Module) -> None:
    """Records what was quantised, in the config of each outermost transformers model."""
    if not isinstance(model, PreTrainedModel):
        for child in model.children():
            describe(child)
        return
    layers = [(name, short, bits) for name, short, each in _named(model) if (bits := bits_of(each))]
    if layers:
        _untie(model, {name: bits for name, _, bits in layers})
        model.config.quantization_config = Config({short: bits for _, short, bits in layers})
        model.hf_quantizer = Loader(model.config.quantization_config)
        model.is_quantized = True
