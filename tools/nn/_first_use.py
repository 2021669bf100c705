"""Once in a process: asks a device's library what it takes, and checks it against PyTorch."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .. import ops
from ..ops import _triton
from . import _reference

operators: Any = ops
_Pairs = Iterator[tuple[torch.Tensor, torch.Tensor]]

# The library picks a tile by the shape: these are a decoding step, ragged edges, and a full GPU.
_PRODUCTS = ((1, 264, 136), (70, 257, 136), (2050, 4104, 72))
_QUERIES_AND_KEYS = ((1, 333), (333, 333))
# Twice bfloat16's step, which is the coarsest.
_ALLOWED = 2**-6

_verdicts: dict[tuple[object, ...], str | None] = {}


def is_capturing(device: torch.device) -> bool:
    """Whether a graph is being recorded, in which nothing may wait for the device."""
    asks = getattr(torch.get_device_module(device), "is_current_stream_capturing", None)
    return bool(asks and asks())


def _ask(question: Callable[..., str | None], device: torch.device, *about: object) -> str | None:
    key = question, device, bool(_triton.connection), *about
    if key not in _verdicts:
        if is_capturing(device):
            return "a first call inside a captured graph, where the kernels cannot be checked"
        _verdicts[key] = _answer(question, device, *about)
    return _verdicts[key]


# torch.compile calls it while tracing.
ask = torch.compiler.assume_constant_result(_ask)


def _answer(
    question: Callable[..., str | None], device: torch.device, *about: object
) -> str | None:
    with _reference.undisturbed(device):
        try:
            return question(device, *about)
        except RuntimeError as error:  # NotImplementedError is one.
            return f"the library for {device} ({error})"


def attention_refusal(
    device: torch.device,
    dtype: torch.dtype,
    head_size: int,
    value_size: int,
    bias_step: int,
    trains: bool,
    is_aligned: bool,
) -> str | None:
    """Makes a small call of that kind, which raises the library's own reason if it has one.

    `bias_step` is 0 with no bias, and else 1 if its last axis is contiguous.
    """
    skipped, tokens = int(not is_aligned), 40
    shapes = [(1, 2, tokens, skipped + size) for size in (head_size, head_size, value_size)]
    *inputs, bias = (x.to(device, dtype) for x in _reference.noise(*shapes, (tokens, 2 * tokens)))
    q, k, v = (x.requires_grad_(trains)[..., skipped:] for x in inputs)
    bias = bias[:, ::bias_step][:, :tokens] if bias_step else bias.new_zeros(())
    out = operators.block_sparse_attention(q, k, v, scale=0.1, bias=bias if bias_step else None)
    exact = _reference.attention(q, k, v, 0.1, bias, None)[0].transpose(1, 2)
    pairs = [(out, exact)]
    if trains:
        ours, theirs = (torch.autograd.grad(x.square().sum(), (q, k, v)) for x in (out, exact))
        pairs += zip(ours, theirs, strict=True)
    if all(_reference.agrees(x.flatten().float(), y.flatten().float(), _ALLOWED) for x, y in pairs):
        return None
    return f"a kernel that differs from PyTorch on {device} in {dtype}"


def decoding_refusal(device: torch.device, dtype: torch.dtype, head_size: int) -> str | None:
    """A kernel that does not split the keys would leave most of the device idle."""
    q = torch.zeros(1, 1, 1, head_size, dtype=dtype, device=device)
    latest_kernel = operators._library["kw_latest_kernel"]
    latest_kernel.restype = ctypes.c_char_p
    latest_kernel(True)
    operators.block_sparse_attention(q, q, q)
    return None if b"_decode_" in latest_kernel(False) else f"decoding on {device.type}"


def selection_refusal(device: torch.device) -> None:
    q = torch.zeros(1, 1, 2, 64, dtype=torch.bfloat16, device=device)
    operators.select_blocks(q, q, top_p=0.5)


def option_refusal(
    device: torch.device, option: str, dtype: torch.dtype, head_size: int
) -> str | None:
    """Raises the library's reason, or tries the option against PyTorch."""
    *inputs, pattern = _reference.noise(*[(1, 2, 128, head_size)] * 3, (1, 128, 128))
    q, k, v = (each.to(device, dtype) for each in inputs)
    seen = (pattern > 0).to(device) | (option == "page_table")
    first = torch.zeros(1, 1, 1, 1, dtype=torch.int32, device=device)
    given = {"k": k, "v": v, "sabi": first, "mask_index": first, "block_masks": seen}
    if option == "page_table":
        k_pages, v_pages = (x[0].unflatten(1, (8, 16)).transpose(0, 1).flip(0) for x in (k, v))
        given = {"k": k_pages, "v": v_pages, option: torch.arange(8, device=device).flip(0)[None]}
    found = operators.block_sparse_attention(q, **given).transpose(1, 2)
    expected, _ = _reference.attention(q, k, v, head_size**-0.5, seen.float().log(), None)
    if _reference.agrees(found, expected, _ALLOWED):
        return None
    return f"a kernel that differs from PyTorch on {device} with {option}"


def check(device: torch.device, operator: str, dtype: torch.dtype, head_size: int) -> str | None:
    pairs = _linear(device, dtype) if operator == "linear" else _attention(device, dtype, head_size)
    if all(_reference.agrees(found, expected, _ALLOWED) for found, expected in pairs):
        return None
    return f"a kernel that differs from PyTorch on {device} in {dtype}"


def _linear(device: torch.device, dtype: torch.dtype) -> _Pairs:
    for m, n, k in _PRODUCTS:
        x, weight, bias, slope = (
            each.to(device, dtype) for each in _reference.noise((m, k), (n, k), (n,), (m, n))
        )
        # GPT-2 stores its weights transposed.
        for given in (x, weight), (x, weight, bias), (x, weight.T.contiguous().T, bias):
            ours = [each.detach().requires_grad_() for each in given]
            exact = [each.detach().float().requires_grad_() for each in given]
            found, expected = operators.linear(*ours), torch.nn.functional.linear(*exact)
            yield found, expected
            yield from zip(
                torch.autograd.grad(found, ours, slope),
                torch.autograd.grad(expected, exact, slope.float()),
                strict=True,
            )


def _attention(device: torch.device, dtype: torch.dtype, head_size: int) -> _Pairs:
    scale = 2 * head_size**-0.5
    for s_q, s_kv in _QUERIES_AND_KEYS:
        shapes = (2, 4, s_q, head_size), *[(2, 2, s_kv, head_size)] * 2
        q, k, v = (each.to(device, dtype) for each in _reference.noise(*shapes))
        keys, queries = (torch.arange(count, device=device) for count in (s_kv, s_q))
        first, end = queries // 2 + 3, queries // 2 + 150
        ranges = {"key_range": torch.stack([first, end], -1).int()[None], "no_wait": True}
        in_range = (first[:, None] <= keys) & (keys < end[:, None])
        cases: list[tuple[dict[str, Any], torch.Tensor]] = [
            ({}, keys >= 0),
            ({"causal": True}, keys <= queries[:, None]),
            (ranges, in_range),
            (ranges | {"softcap": 3.0}, in_range),
        ]
        for options, seen in cases:
            bias = seen.float().log()
            out, lse = _reference.attention(q, k, v, scale, bias, options.get("softcap"))
            found = operators.block_sparse_attention(q, k, v, scale=scale, **options)
            yield found.transpose(1, 2), out
            found, found_lse = operators.block_sparse_attention(
                *(each.transpose(1, 2) for each in (q, k, v)),
                scale=scale,
                layout="bsnd",
                return_lse=True,
                **options,
            )
            yield from [(found, out), (found_lse.mT, lse.mT)]
