"""What the CUDA library cannot take, though the CPU's can."""

import functools

import torch
from torch.utils._python_dispatch import _disable_current_modes

from .. import ops

_HEAD_SIZES = (64, 128)
_ALIGNED_ELEMENTS = 8


@functools.cache
def _probe(index: int) -> str | None:
    """An empty product finds the library and asks it about the GPU, and launches nothing."""
    if torch.version.hip:
        return "a GPU that is not NVIDIA's"
    with _disable_current_modes():
        try:
            weight = torch.empty(8, 8, dtype=torch.float16, device=f"cuda:{index}")
            ops.linear(weight[:0], weight)  # type: ignore[attr-defined, unused-ignore]
        except RuntimeError as error:
            return f"the CUDA library ({error})"
    return None


# torch.compile calls it while tracing.
_library_obstacle = torch.compiler.assume_constant_result(lambda index: _probe(index))


def linear_obstacle(x: torch.Tensor) -> str | None:
    # Our fp32 GEMM has one tile, made for large products, and has never been timed.
    if x.dtype is torch.float32 and not torch.is_autocast_enabled("cuda"):
        return "float32 on CUDA"
    return _library_obstacle(x.device.index)  # type: ignore[no-any-return]


def attention_obstacle(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, bias: torch.Tensor | None
) -> str | None:
    if q.dtype is torch.float32:
        return "float32 on CUDA"
    if bias is not None:
        return "a mask or position bias on CUDA"
    if torch.is_grad_enabled() and (q.requires_grad or k.requires_grad or v.requires_grad):
        return "gradients on CUDA"
    if q.shape[-1] not in _HEAD_SIZES or v.shape[-1] != q.shape[-1]:
        return "a head size other than 64 or 128 on CUDA"
    if not (_is_aligned(q) and _is_aligned(k) and _is_aligned(v)):
        return "rows that are not aligned to 16 bytes on CUDA"
    return _library_obstacle(q.device.index)  # type: ignore[no-any-return]


def _is_aligned(tensor: torch.Tensor) -> bool:
    if tensor.stride(-1) != 1:
        return True  # The operator copies it.
    offset = 0 if torch.compiler.is_compiling() else tensor.storage_offset()
    return all(step % _ALIGNED_ELEMENTS == 0 for step in (offset, *tensor.stride()[:-1]))
