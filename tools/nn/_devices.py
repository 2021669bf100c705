"""`obstacle`: whether our kernels take a call, on the device that its tensors are on."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar

from ..common.native import abi_limit, devices
from ._first_use import (
    ask,
    attention_refusal,
    check,
    decoding_refusal,
    option_refusal,
    selection_refusal,
)

Operator = Literal["linear", "attention"]

_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_MAX_HEAD_SIZE = abi_limit("MAX_HEAD_SIZE")
_VECTOR_BYTES = 16
_DECODED_QUERIES = 4


def obstacle(
    operator: Operator, *operands: torch.Tensor, bias: torch.Tensor | None = None
) -> str | None:
    """Why the call must go to PyTorch. `operands` are x and the weight, or q, k and v."""
    for tensor in operands:
        if found := _tensor_obstacle(tensor, _FLOATS):
            return found
    if bias is not None and (found := _tensor_obstacle(bias, (*_FLOATS, torch.bool))):
        return found
    if not torch.compiler.is_compiling() and (
        torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0
    ):
        return "torch.func and forward-mode gradients"
    first, dtype = operands[0], operands[0].dtype
    kind = "cpu" if first.is_cpu else first.device.type  # The name takes a microsecond to make.
    if kind not in DEVICES:
        return f"tensors on {kind}"
    if torch.is_autocast_enabled(kind):
        dtype = torch.get_autocast_dtype(kind)
    elif operands[1].dtype != dtype or operands[-1].dtype != dtype:
        return "mixed dtypes"
    if operator == "attention" and (found := _attention_obstacle(operands, bias)):
        return found
    if DEVICES[kind].has_run:
        return None
    return _unproven_obstacle(operator, dtype, operands, bias)


def _tensor_obstacle(tensor: torch.Tensor, dtypes: tuple[torch.dtype, ...]) -> str | None:
    # Quantised and distributed weights, and torch.fx's proxies, know only PyTorch's operators.
    kind = type(tensor)
    if kind not in (torch.Tensor, torch.nn.Parameter) and not _is_traced(kind):
        return f"tensors of the class {kind.__name__}"
    if tensor.dtype not in dtypes:
        return f"the dtype {tensor.dtype}"
    if tensor.layout is not torch.strided or tensor.is_nested:
        return "sparse or nested tensors"
    return None


def _is_traced(kind: type) -> bool:
    return kind.__name__ in ("FakeTensor", "FunctionalTensor")


def _attention_obstacle(qkv: tuple[torch.Tensor, ...], bias: torch.Tensor | None) -> str | None:
    q, k, v = qkv
    if min(q.ndim, k.ndim, v.ndim) < 2:
        return "these shapes"
    if not (0 < q.shape[-1] <= _MAX_HEAD_SIZE and 0 < v.shape[-1] <= _MAX_HEAD_SIZE):
        return f"a head size outside 1 to {_MAX_HEAD_SIZE}"
    if bias is not None and needs_gradient(bias):
        return "a mask or position bias that needs a gradient"
    return None


def needs_gradient(*tensors: torch.Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _unproven_obstacle(
    operator: Operator,
    dtype: torch.dtype,
    operands: tuple[torch.Tensor, ...],
    bias: torch.Tensor | None,
) -> str | None:
    device = operands[0].device
    # Our fp32 GEMM there has one tile, made for large products, and has never been timed.
    if dtype is torch.float32 and device.type != "cpu":
        return f"float32 on {device.type}"
    head_size = 0
    if operator == "attention":
        q, k, v = operands
        # torch.compile may have kept the sizes symbolic.
        head_size, value_size = guard_scalar(q.shape[-1]), guard_scalar(v.shape[-1])
        is_aligned = _is_aligned(q) and _is_aligned(k) and _is_aligned(v)
        bias_step = 0 if bias is None else 1 if bias.shape[-1] > 1 == bias.stride(-1) else 2
        traits = bias_step, needs_gradient(q, k, v), is_aligned
        if found := ask(attention_refusal, device, dtype, head_size, value_size, *traits):
            return found  # type: ignore[no-any-return]
        if q.shape[-2] <= _DECODED_QUERIES and (
            found := ask(decoding_refusal, device, dtype, head_size)
        ):
            return found  # type: ignore[no-any-return]
    return ask(check, device, operator, dtype, head_size)  # type: ignore[no-any-return]


def selects_blocks(device: torch.device) -> bool:
    return DEVICES[device.type].has_run or not ask(selection_refusal, device)


def lacks(option: str, k: torch.Tensor) -> str | None:
    """Why attention over such keys cannot take "page_table" or "block_masks"."""
    if k.device.type not in DEVICES or DEVICES[k.device.type].has_run:
        return None
    return ask(option_refusal, k.device, option, k.dtype, k.shape[-1])  # type: ignore[no-any-return]


def _is_aligned(tensor: torch.Tensor) -> bool:
    if tensor.stride(-1) != 1:
        return True  # The operator copies it.
    elements = _VECTOR_BYTES // tensor.element_size()
    offset = 0 if torch.compiler.is_compiling() else tensor.storage_offset()
    return all(step % elements == 0 for step in (offset, *tensor.stride()[:-1]))


@dataclass(frozen=True)
class Device:
    # Whether this project has run its kernels on such a device. If not, a first use checks them.
    has_run: bool
    # How many queries' masks exist at a time, while their ranges are found.
    mask_strip: int


DEVICES = {
    row.torch_module: Device(has_run=row.is_host, mask_strip=64 if row.is_host else 2048)
    for row in devices().values()
}
