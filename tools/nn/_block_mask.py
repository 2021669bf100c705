"""FlexAttention's BlockMask, as our operator's `sabi`, `mask_index` and `block_masks`."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch.nn.attention.flex_attention import BlockMask, create_mask
from torch.utils._pytree import tree_leaves

from .. import ops
from ..common.native import abi_limit

_SIDES = range(abi_limit("MIN_BLOCK_SIDE"), abi_limit("MAX_BLOCK_SIDE") + 1)
_USUAL_SIDE = 128
_HIDDEN, _PARTIAL, _WHOLE = range(3)
# `mask_mod` is asked about so many pairs at a time, and may make several int64 tensors of them.
_PAIRS = 1 << 20

_converted: WeakKeyDictionary[BlockMask, tuple[Any, Any, dict[str, Any]]] = WeakKeyDictionary()


@torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
def keywords_of(mask: BlockMask, batch: int, heads: int) -> dict[str, Any]:
    """Converts it at first use, and again if anything that it depends on has changed."""
    zero = mask.kv_indices.new_zeros((), dtype=torch.int64)
    with _Reads(zero) as reads:
        mask.mask_mod(zero, zero, zero, zero)
    reads.note(_lists_of(mask), mask.BLOCK_SIZE, mask.seq_lengths, batch, heads)
    if mask not in _converted or _converted[mask][0] != reads.stamps:
        # A later call may need them for its gradients.
        with torch.inference_mode(False), torch.no_grad():
            _converted[mask] = reads.stamps, reads.given, _convert(mask, batch, heads)
    return _converted[mask][2]


class _Reads(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Notes the steps of a `mask_mod`, with the numbers and tensors that it has captured."""

    def __init__(self, argument: torch.Tensor) -> None:
        super().__init__()
        self.stamps: list[object] = []
        self.given: list[torch.Tensor] = []  # While they live, no other tensor gets their ids.
        self._made = [argument]

    def note(self, *values: object) -> None:
        for leaf in tree_leaves(values):
            if not isinstance(leaf, torch.Tensor):
                self.stamps.append(repr(leaf))
            elif places := [place for place, made in enumerate(self._made) if made is leaf]:
                self.stamps.append(places[0])
            elif leaf.is_inference():  # It does not count its changes.
                self.stamps.append(
                    hash(leaf.cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes())
                )
            else:
                self.given.append(leaf)
                self.stamps.append((id(leaf), leaf._version))

    def __torch_function__(
        self, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self.note(function.__name__, args, kwargs)
        result = function(*args, **(kwargs or {}))
        self._made += tree_leaves(result)
        return result


def _lists_of(mask: BlockMask) -> dict[int, tuple[Any, Any]]:
    partial, whole = (
        (mask.kv_num_blocks, mask.kv_indices),
        (mask.full_kv_num_blocks, mask.full_kv_indices),
    )
    return {_PARTIAL: partial} | ({} if whole[0] is None else {_WHOLE: whole})


def _states_of(mask: BlockMask) -> torch.Tensor:
    """(batch or 1, heads or 1, rows, columns) of its own blocks."""
    rows, columns = (
        -(-n // side) for n, side in zip(mask.seq_lengths, mask.BLOCK_SIZE, strict=True)
    )
    leading = torch.broadcast_shapes(*(counts.shape[:2] for counts, _ in _lists_of(mask).values()))
    states = mask.kv_indices.new_full((*leading, rows, columns + 1), _HIDDEN, dtype=torch.int8)
    for state, (counts, blocks) in _lists_of(mask).items():
        listed = torch.arange(blocks.shape[3], device=blocks.device) < counts[..., None]
        if blocks.shape[2] != rows or (listed & ((blocks < 0) | (blocks >= columns))).any():
            grid = f"{rows}x{columns} blocks that cover its lengths"
            raise ValueError(f"flex_attention: block_mask: its lists do not fit the {grid}")
        states.scatter_(3, blocks.where(listed, columns).long().expand(*leading, -1, -1), state)
    return states[..., :columns]


def _under_our_blocks(length: int, theirs: int, ours: int, device: torch.device) -> torch.Tensor:
    """Along one axis: for each block of ours, those of the mask that it overlaps."""
    starts = torch.arange(0, length, ours, device=device)[:, None]
    first, last = starts // theirs, ((starts + ours).clamp(max=length) - 1) // theirs
    return torch.minimum(first + torch.arange(int((last - first).max()) + 1, device=device), last)


def _convert(mask: BlockMask, batch: int, heads: int) -> dict[str, Any]:
    states = _states_of(mask)
    # Lists that the batch or the heads share may still have a `mask_mod` that tells them apart.
    trial = create_mask(
        lambda b, h, q, k: mask.mask_mod(0 * b, 0 * h, q, k), 2, 2, 1, 1, states.device
    )
    states = states.expand(
        batch if trial.stride(0) else -1, heads if trial.stride(1) else -1, -1, -1
    )
    shape = tuple(side if side in _SIDES else _USUAL_SIDE for side in mask.BLOCK_SIZE)
    rows, columns = (
        _under_our_blocks(*sizes, states.device)
        for sizes in zip(mask.seq_lengths, mask.BLOCK_SIZE, shape, strict=True)
    )
    under = states[:, :, rows][..., columns]
    listed, whole = under.amax((3, 5)) != _HIDDEN, under.amin((3, 5)) == _WHOLE
    numbers = torch.full_like(listed, -1, dtype=torch.int32)
    # Most masks repeat a few patterns along their diagonals, and each is stored once.
    patterns: dict[bytes, int] = {}
    for places in (listed & ~whole).nonzero().split(_PAIRS // (shape[0] * shape[1])):
        if not len(places):
            break
        seen = _evaluate(mask, states, places, shape).flatten(1).cpu().numpy()
        shown, partial = seen.any(1), ~seen.all(1)
        found = [
            patterns.setdefault(bits.tobytes(), len(patterns)) if is_needed else -1
            for bits, is_needed in zip(np.packbits(seen, 1), shown & partial, strict=True)
        ]
        at = places.unbind(1)
        listed[at], numbers[at] = listed.new_tensor(shown), numbers.new_tensor(found)
    sabi = ops.index_list_from_mask(listed)[..., : max(int(listed.sum(-1).max()), 1)]
    if not patterns:
        return {"sabi": sabi, "block_shape": shape}
    bits = np.frombuffer(b"".join(patterns), np.uint8).reshape(len(patterns), -1)
    masks = np.unpackbits(bits, 1, count=shape[0] * shape[1]).view(bool).reshape(-1, *shape)
    return {
        "sabi": sabi,
        "block_shape": shape,
        "mask_index": numbers.gather(3, sabi.long().clamp(max=len(columns) - 1)),
        "block_masks": torch.from_numpy(masks).to(sabi.device),
    }


def _evaluate(
    mask: BlockMask, states: torch.Tensor, places: torch.Tensor, shape: tuple[int, ...]
) -> torch.Tensor:
    """What is seen in our blocks at `places`. Past the end, the last query or key repeats."""
    (s_q, s_kv), theirs = mask.seq_lengths, tuple(mask.BLOCK_SIZE)

    def sees(block: Any, _head: Any, row: Any, column: Any) -> Any:
        b, h, block_row, block_column = places[block].unbind()
        query = (block_row * shape[0] + row).clamp(max=s_q - 1)
        key = (block_column * shape[1] + column).clamp(max=s_kv - 1)
        seen = mask.mask_mod(b, h, query, key).bool()
        if shape == theirs:
            return seen
        state = states[b, h, query // theirs[0], key // theirs[1]]
        return (state == _WHOLE) | ((state == _PARTIAL) & seen)

    return create_mask(sees, len(places), 1, *shape, places.device)
