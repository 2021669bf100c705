"""The kernel on torch_npu's tensors. Its callers have validated the arguments."""

import functools
import math
from typing import Any

import torch
import torch_npu
import triton.backends

from .instances import Instance, Library
from .launch import Band, Operands, launch

_DTYPES = {torch.float16: "fp16", torch.bfloat16: "bf16", torch.float32: "fp32"}
# The chips whose memories the rules of triton910b describe: A2 and A3.
_CHIPS = ("Ascend910B", "Ascend910_93")
_DENSE_BLOCK_SIDE = 1024
# torch_npu's storage formats in which strides tell where an element is.
_NCHW, _ND = 0, 2

library = functools.cache(Library.read)


def require_device() -> None:
    if "ascend" not in triton.backends.backends:
        raise RuntimeError("the installed triton is not triton-ascend; uninstall it, and add that")
    if not torch_npu.npu.is_available():
        raise RuntimeError("torch_npu sees no NPU")
    if not (chip := torch_npu.npu.get_device_name()).startswith(_CHIPS):
        raise RuntimeError(f"the kernels are for Ascend A2 and A3, and this NPU is an {chip}")


def case_of(
    q: Any, v: Any, block_shape: tuple[int, int] | None, causal: bool
) -> dict[str, str | int]:
    case = dict(zip(("b", "h", "s_q", "d"), q.shape, strict=True))
    case |= {"kv_heads": v.shape[1], "s_kv": v.shape[2], "dtype": _DTYPES[q.dtype]}
    case |= {"d_v": v.shape[3]} if v.shape[3] != q.shape[3] else {}
    case |= {"block_q": block_shape[0], "block_kv": block_shape[1]} if block_shape else {}
    return case | {"causal": causal}


def strided(tensor: Any) -> Any:
    """torch_npu may store a tensor in fractals, of which its strides say nothing."""
    if torch_npu.get_npu_format(tensor) in (_NCHW, _ND):
        return tensor
    return torch_npu.npu_format_cast(tensor, _ND)


def attend(
    instance: Instance,
    q: Any,
    k: Any,
    v: Any,
    out: Any,
    sabi: Any,
    block_shape: tuple[int, int],
    band: Band,
    scale: float,
    key_range: Any = None,
) -> Any:
    """Fills `out`, and returns the LSE. The tensors are BNSD views."""
    lse, s_kv = q.new_empty(q.shape[:3], dtype=torch.float32), k.shape[2]
    if not (out.numel() and s_kv and (sabi is None or sabi.numel())):
        out.zero_()
        return lse.fill_(-math.inf)
    if sabi is None:
        block_shape = instance.queries, _DENSE_BLOCK_SIDE
        blocks = -(-s_kv // _DENSE_BLOCK_SIDE)
        sabi = torch.arange(blocks, dtype=torch.int32, device=q.device).view(1, 1, 1, -1)
    if sabi.dtype == torch.int32:
        # The low halves, whatever the device's conversions make of a value above 32,767.
        sabi = sabi.contiguous().flatten().view(torch.int16)[::2].reshape(sabi.shape)
    # Few of the device's operators take uint16.
    sabi = sabi.view(torch.int16)
    if key_range is None:
        key_range = torch.arange(2, dtype=torch.int32, device=q.device).view(1, 1, 2) * s_kv
    elif key_range.stride(1) == 0:
        key_range = key_range[:, :1]
    q, k, v = (x if x.stride(3) == 1 else x.contiguous() for x in (q, k, v))
    operands = Operands(q, k, v, out, lse, sabi.contiguous(), key_range.int().contiguous())
    with torch_npu.npu.device(q.device):
        cores = torch_npu.npu.get_device_properties(q.device).cube_core_num
        launch(instance, operands, block_shape, band, scale, cores, lambda: _spoilt_heads(out))
    return lse


def _spoilt_heads(out: Any) -> Any:
    return (~out.sum((2, 3), dtype=torch.float32).isfinite()).int().contiguous()
