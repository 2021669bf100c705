"""Finds the range of keys that each row of a boolean mask shows."""

import numpy as np
import torch

from ._first_use import is_capturing


def can_be_read(device: torch.device) -> bool:
    """Whether a mask's values are there now, and no graph is being recorded."""
    return not (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None
        or torch._C._are_functorch_transforms_active()
        or device.type == "meta"
        or is_capturing(device)
    )


def ranges_of(rows: torch.Tensor) -> torch.Tensor | None:
    """None if some query's keys have a gap."""
    return _ranges_in_numpy(rows) if rows.is_cpu else _ranges_in_torch(rows)


def _ranges_in_torch(rows: torch.Tensor) -> torch.Tensor | None:
    first, count = rows.view(torch.uint8).argmax(-1), rows.sum(-1)
    if ((rows[..., 1:] > rows[..., :-1]).sum(-1) + rows[..., 0] > 1).any():
        return None
    return torch.stack([first, first + count], -1).int()


def _ranges_in_numpy(seen: torch.Tensor) -> torch.Tensor | None:
    """On the CPU, NumPy's reductions over booleans are far quicker than PyTorch's."""
    rows = seen.numpy()
    first, count = rows.argmax(-1), np.count_nonzero(rows, axis=-1)
    if np.any(np.count_nonzero(rows[..., 1:] > rows[..., :-1], axis=-1) + rows[..., 0] > 1):
        return None
    return torch.from_numpy(np.stack([first, first + count], -1).astype(np.int32))
