"""Index lists, which tell block_sparse_attention the key blocks of each query block."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _operators  # type: ignore[attr-defined, unused-ignore]
from ._quantized import errors_of

if TYPE_CHECKING:
    import torch

_Tensor = TypeVar("_Tensor", NDArray[Any], "torch.Tensor")
_PADDING = 0xFFFF


def index_list_from_mask(mask: _Tensor) -> _Tensor:
    """The index list that keeps the blocks at which a boolean mask is true.

    `mask` is (batch, heads, query_blocks, key_blocks), and may be a broadcast view. The result has
    its shape and device, and is uint16: in each row the kept blocks, ascending, and then 0xFFFF.
    """
    torch = sys.modules.get("torch")
    library: Any = torch if torch and isinstance(mask, torch.Tensor) else np
    place = "index_list_from_mask: mask"
    if library is np and not isinstance(mask, np.ndarray):
        kind = type(mask).__name__
        raise TypeError(f"{place}: expected a NumPy array or a PyTorch tensor, not {kind}")
    if mask.dtype != (np.bool_ if library is np else library.bool):
        raise TypeError(f"{place}: expected dtype bool, not {mask.dtype}")
    if mask.ndim != 4:
        raise ValueError(
            f"{place}: expected shape (batch, heads, query_blocks, key_blocks), not "
            f"{tuple(mask.shape)}; broadcast a mask that the heads share"
        )
    if (columns := mask.shape[-1]) > _PADDING:
        raise ValueError(f"{place}: {columns} key blocks do not fit the index list's 16 bits")
    if isinstance(mask, np.ndarray):
        blocks = np.where(mask, np.arange(columns, dtype=np.uint16), np.uint16(_PADDING))
        ordered: Any = np.ascontiguousarray(np.sort(blocks))
    else:
        # PyTorch cannot sort uint16 on every device.
        numbers = library.arange(columns, dtype=library.int32, device=mask.device)
        ordered = library.where(mask, numbers, _PADDING).sort().values
        ordered = ordered.to(library.uint16).contiguous()
    sabi: _Tensor = ordered
    return sabi


def random_index_list(
    batch: int,
    heads: int,
    s_q: int,
    s_kv: int,
    sparsity: float,
    *,
    block_shape: int | Sequence[int] = (128, 128),
    frame: Sequence[int] | Literal["default"] | None = None,
    seed: int = 0,
) -> NDArray[np.uint16]:
    """An index list that drops about the share `sparsity` of the blocks, at random for each head.

    `frame` counts the blocks that are always kept on the (left, right, top, bottom); "default" is
    the benchmark's, about 3600 tokens on the left and top and one block on the other sides. The
    frame is paid for out of the budget, and the other rows share the rest equally, rounded up.
    """
    place = "random_index_list: sparsity"
    if not isinstance(sparsity, int | float | np.integer | np.floating):
        raise TypeError(f"{place}: expected a float, not {type(sparsity).__name__}")
    if not 0 <= sparsity <= 1:
        raise ValueError(f"{place}: must be from 0 to 1, and is {sparsity}")
    # As a decimal, 0.9 keeps 10 of 100 blocks; as a double it keeps 9.
    decimal = np.format_float_positional(abs(sparsity), precision=15, trim="-")
    if isinstance(frame, str) and frame != "default":
        expected = "four integers, 'default' or None"
        raise ValueError(f"random_index_list: frame: expected {expected}, not '{frame}'")
    sides = None if isinstance(frame, str) else 0 if frame is None else frame
    like, sizes = np.empty(0, np.uint16), (batch, heads, s_q, s_kv)
    with errors_of("random_index_list"):
        return np.asarray(_operators.draw_blocks(like, *sizes, decimal, block_shape, sides, seed))
