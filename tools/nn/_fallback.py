"""What the kernels cannot take, and the warning that says so."""

import warnings

import torch

FLOATS = (torch.float32, torch.float16, torch.bfloat16)

_warned: set[str] = set()


def tensor_obstacle(*tensors: torch.Tensor, dtypes: tuple[torch.dtype, ...] = FLOATS) -> str | None:
    compiling = torch.compiler.is_compiling()
    for tensor in tensors:
        if not (tensor.is_cpu or tensor.is_cuda):
            return f"tensors on {tensor.device.type}"
        if tensor.dtype not in dtypes:
            return f"the dtype {tensor.dtype}"
        if tensor.layout is not torch.strided or tensor.is_nested:
            return "sparse or nested tensors"
        # Quantised and distributed weights are subclasses that know only PyTorch's operators.
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter) and not _is_traced(tensor):
            return f"tensors of the class {type(tensor).__name__}"
    if not compiling and (
        torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0
    ):
        return "torch.func and forward-mode gradients"
    return None


def _is_traced(tensor: torch.Tensor) -> bool:
    return type(tensor).__name__ in ("FakeTensor", "FunctionalTensor")


def _warn(message: str) -> None:
    if message not in _warned:
        _warned.add(message)
        warnings.warn(f"kernelworks.nn: {message}", stacklevel=3)


# Under torch.compile it warns while tracing, and leaves nothing in the graph.
warn_once = torch.compiler.assume_constant_result(_warn)


def warn_of_fallback(operator: str, obstacle: str) -> None:
    warn_once(f"{operator} runs on PyTorch's own operator, because of {obstacle}")
