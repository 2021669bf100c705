"""llama.cpp as a peer. It gets the model's own weights, and quantises them in its own way."""

import ctypes
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import llama_cpp as c
import numpy as np
import torch

from ...common.diagnostics import Location, ToolError

_QUANTIZED = {"int4": c.LLAMA_FTYPE_MOSTLY_Q4_0, "int8": c.LLAMA_FTYPE_MOSTLY_Q8_0}
_TYPES = gguf.GGMLQuantizationType
_FLOATS = {torch.float32: _TYPES.F32, torch.float16: _TYPES.F16, torch.bfloat16: _TYPES.BF16}
_SILENCE = c.llama_log_callback(lambda *_: None)


class Llama:
    """With llama.cpp's defaults, but for its threads and the length of its context."""

    def __init__(self, model: Any, weights: str | None, positions: int):
        c.llama_log_set(_SILENCE, ctypes.c_void_p())
        c.llama_backend_init()
        self._vocabulary = model.config.vocab_size
        with tempfile.TemporaryDirectory() as folder:
            _write(model, path := Path(folder, "model.gguf"))
            if weights:
                settings, plain = c.llama_model_quantize_default_params(), path
                settings.ftype, path = _QUANTIZED[weights], Path(folder, "quantized.gguf")
                c.llama_model_quantize(bytes(plain), bytes(path), ctypes.byref(settings))
            loaded = c.llama_model_load_from_file(bytes(path), c.llama_model_default_params())
        if not loaded:
            raise ToolError("llama.cpp cannot load it", Location(model.name_or_path))
        settings = c.llama_context_default_params()
        settings.n_ctx = settings.n_batch = positions
        self._context = c.llama_init_from_model(loaded, settings)
        self._batch = c.llama_batch_init(positions, 0, 1)
        weakref.finalize(self, c.llama_model_free, loaded)
        weakref.finalize(self, c.llama_free, self._context)
        weakref.finalize(self, c.llama_batch_free, self._batch)

    def logits(self, tokens: list[int], past: int = 0, rows: int = 1) -> torch.Tensor:
        """Of the last `rows` tokens. With no `past`, it starts afresh."""
        context, batch = self._context, self._batch
        if not past:
            c.llama_memory_clear(c.llama_get_memory(context), False)
            c.llama_set_n_threads(context, *[torch.get_num_threads()] * 2)
        batch.n_tokens = len(tokens)
        for index, token in enumerate(tokens):
            batch.token[index], batch.pos[index], batch.n_seq_id[index] = token, past + index, 1
            batch.seq_id[index][0], batch.logits[index] = 0, index >= len(tokens) - rows
        if c.llama_decode(context, batch):
            raise ToolError("llama.cpp failed to decode")
        found = np.ctypeslib.as_array(c.llama_get_logits(context), (rows, self._vocabulary))
        return torch.from_numpy(found.copy())

    def generate(self, tokens: torch.Tensor, count: int, choose: Callable[..., Any]) -> None:
        """`choose` is a logits processor of transformers."""
        given, past = tokens[0].tolist(), 0
        for _ in range(count):
            scores, past = choose(tokens, self.logits(given, past)), past + len(given)
            given = [int(scores.argmax())]


def _write(model: Any, path: Path) -> None:
    config = model.config
    rope = getattr(config, "rope_parameters", None) or {}
    if config.model_type != "llama" or rope.get("rope_type") != "default":
        message = "--llama-cpp takes a model of the type llama, with plain rotary embeddings"
        raise ToolError(message, Location(model.name_or_path))
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    for add in (writer.add_key_length, writer.add_value_length, writer.add_rope_dimension_count):
        add(config.head_dim)
    writer.add_rope_freq_base(rope["rope_theta"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        values = parameter.detach() if parameter.ndim > 1 else parameter.detach().float()
        if ".q_proj." in name or ".k_proj." in name:
            # It turns neighbours, where transformers turns the two halves of a head.
            values = (
                values.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
            )
        raw = values.contiguous().view(torch.uint8).numpy()
        own_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(str(own_name), raw, raw_dtype=_FLOATS[values.dtype])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
