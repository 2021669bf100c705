"""Inputs for a model of any architecture, guessed from its signature and its config."""

import inspect
import itertools

import torch

from .tiny_models import WIDTH

LENGTH = 12


def _field(config, *names, default):
    """From the config, or else from those nested in it."""
    parts = [getattr(config, name, None) for name in config.sub_configs]
    found = (vars(part).get(name) for part in [config, *parts] if part for name in names)
    return next((value for value in found if value), default)


def _choices(model):
    """For each argument that we can make, what it might take."""
    config = model.config
    side = _field(config, "image_size", default=64)
    sides = (side, side) if isinstance(side, int) else tuple(side)[-2:]
    picture = _field(config, "num_channels", default=3), *sides
    frames = _field(config, "num_frames", "frames_per_clip", default=2)
    bins = _field(config, "num_mel_bins", "input_feat_per_channel", "feature_size", default=80)
    steps = 2 * _field(config, "max_source_positions", default=32)
    past = _field(config, "context_length", default=32)
    past += max(_field(config, "lags_sequence", default=[0]))
    shapes = {
        "pixel_values": [picture, (frames, *picture), (1, *picture)],
        "input_features": [(bins, min(steps, 3000)), (64, bins), (64, 160)],
        "input_values": [(4000,), (1, 4000), (_field(config, "max_length", default=64), bins)],
        "past_values": [(past, 1), (past,)],
    }
    if model.main_input_name not in (*shapes, "input_ids"):
        shapes["pixel_values_videos"] = [(frames, *picture)]
        shapes["inputs_embeds"] = [(LENGTH, WIDTH)]
    choices = {name: [torch.randn(2, *each) for each in some] for name, some in shapes.items()}
    choices["input_ids"] = [torch.randint(3, 20, (2, LENGTH))]
    choices["decoder_input_ids"] = [torch.randint(3, 20, (2, LENGTH))]
    choices["bbox"] = [torch.randint(0, 50, (2, LENGTH, 4)).sort().values]
    choices["past_observed_mask"] = [torch.ones(2, past)]
    choices["past_time_features"] = [torch.randn(2, past, 1)]
    choices["future_values"] = [torch.randn(2, 4)]
    choices["future_time_features"] = [torch.randn(2, 4, 1)]
    if "grid_thw" in inspect.signature(model.forward).parameters:
        # Two pictures, as one list of patches.
        depth = _field(config, "temporal_patch_size", default=1)
        patch = 3 * depth * _field(config, "patch_size", default=14) ** 2
        choices["pixel_values"] = choices["hidden_states"] = [torch.randn(24, patch)]
        choices["grid_thw"] = [torch.tensor([[1, 4, 4], [1, 2, 4]])]
    return choices


def guesses(model):
    """With every kind of input, and then with text alone."""
    torch.manual_seed(1)
    taken = inspect.signature(model.forward).parameters
    choices = {name: some for name, some in _choices(model).items() if name in taken}
    text = {name: some for name, some in choices.items() if name.endswith("input_ids")}
    # A generating model wants marks in the text where its pictures go.
    is_text = "input_ids" in text and model.can_generate()
    for chosen in (text, choices) if is_text else (choices, text):
        for values in itertools.islice(itertools.product(*chosen.values()), 6 if chosen else 0):
            yield dict(zip(chosen, values, strict=True))


def padded(model, inputs, side):
    """The first sequence loses a third of its length."""
    taken, masks = inspect.signature(model.forward).parameters, {}
    main = next(inputs[name] for name in ("input_ids", *inputs) if name in inputs)
    sources = {"attention_mask": main, "decoder_attention_mask": inputs.get("decoder_input_ids")}
    for name, source in sources.items():
        if name in taken and source is not None:
            masks[name] = mask = torch.ones(source.shape[:2], dtype=torch.long)
            third = mask.shape[1] // 3
            mask[0, slice(0, third) if side == "left" else slice(-third, None)] = 0
    if not masks:
        raise LookupError("it takes no mask")
    return inputs | masks
