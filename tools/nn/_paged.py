"""`generate_batch`: attention reads the cache's pages where they lie."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .. import ops
from ..common.native import abi_limit
from ._deferred import Deferred
from ._devices import lacks
from ._masks import RangeMask
from ._versions import is_at_least

# Before that, the attention function itself updates the cache, so ours cannot stand in for it.
IS_SUPPORTED = is_at_least("transformers", "5.24")
# What models then hand to attention, for the cache and for sampling.
OPTIONS = ("read_index", "write_index", "block_table", "logits_indices", "logits_processor_args")
_MIN_PAGE_SIZE = abi_limit("MIN_PAGE_SIZE")


class Step(NamedTuple):
    """Each key's row in the pages, and where each request's queries and keys begin and end."""

    slots: torch.Tensor
    query_bounds: torch.Tensor
    key_bounds: torch.Tensor


class PagedRows(Deferred):
    """The keys or values of all requests in a row, as transformers would gather them."""

    pages: torch.Tensor  # (pages, heads, page_size, size)
    step: Step

    def __new__(cls, pages: torch.Tensor, step: Step) -> "PagedRows":
        shape = 1, pages.shape[1], len(step.slots), pages.shape[3]
        rows: PagedRows = torch.Tensor._make_wrapper_subclass(
            cls, shape, dtype=pages.dtype, device=pages.device
        )
        rows.pages, rows.step = pages, step
        return rows

    def _make(self) -> torch.Tensor:
        return self.pages.transpose(1, 2).flatten(0, 1)[self.step.slots].transpose(0, 1)[None]


def update(
    stock: Callable[..., Any],
    cache: Any,
    keys: torch.Tensor,
    values: torch.Tensor,
    layer_idx: int,
    options: dict[str, Any],
) -> Any:
    """As the cache's own method, but it gathers only a sliding window's keys, and small pages."""
    allocator, read = cache.layer_to_allocator[layer_idx], options["read_index"]
    if (
        torch.compiler.is_compiling()
        or not allocator.supports_block_table
        or allocator.tokens_per_page < _MIN_PAGE_SIZE
        or options.get("block_table") is not None
        or not len(read[allocator.index])
    ):
        return stock(cache, keys, values, layer_idx, options)
    options["read_index"] = [slots[:0] for slots in read]
    stock(cache, keys, values, layer_idx, options)
    options["read_index"] = read
    step = Step(read[allocator.index], options["cu_seq_lens_q"], options["cu_seq_lens_k"])
    pools = allocator.get_cache_for_block_table(layer_idx)
    return tuple(PagedRows(pages.transpose(1, 2), step) for pages in pools)


class Call(NamedTuple):
    """For neighbouring requests with equally many queries."""

    queries: slice
    page_table: torch.Tensor
    key_range: torch.Tensor


def calls_of(k: torch.Tensor, v: torch.Tensor, mask: RangeMask) -> list[Call] | None:
    """None if the keys have to be gathered."""
    if not (isinstance(k, PagedRows) and isinstance(v, PagedRows)):
        return None
    if k.is_handed_out or v.is_handed_out or lacks("page_table", k.pages):
        return None
    if not hasattr(mask, "calls"):  # The layers share a step's mask.
        mask.calls = _calls(k.step, k.pages.shape[2], mask.key_range[0])
    return mask.calls  # type: ignore[no-any-return]


def _calls(step: Step, page_size: int, key_range: torch.Tensor) -> list[Call] | None:
    counts = step.query_bounds.diff().tolist()
    if sum(counts) != len(key_range) or 0 in counts:
        return None  # The batch is padded, for a graph.
    calls, request, query = [], 0, 0
    for count, same in itertools.groupby(counts):
        batch = len(list(same))
        bounds = step.key_bounds[request : request + batch + 1, None]
        starts, lengths = bounds[:-1], bounds.diff(dim=0)
        queries = slice(query, query + batch * count)
        ranges = key_range[queries].view(batch, count, 2) - starts[..., None]
        if ((ranges < 0) | (ranges > lengths[..., None])).any():
            return None  # The model has let a request see another's keys.
        firsts = starts + torch.arange(0, int(lengths.max()), page_size, device=starts.device)
        table = step.slots[firsts.clamp(max=len(step.slots) - 1)] // page_size
        calls.append(Call(queries, table, ranges))
        request, query = request + batch, queries.stop
    return calls


def attention(
    calls: list[Call],
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    return_lse: bool,
    **options: Any,
) -> Any:
    """As our operator in the layout "bsnd", with the calls' ranges in place of the given ones."""
    outs, lses = [], []
    for queries, table, ranges in calls:
        options |= {"page_table": table, "key_range": ranges}
        rows = q[0, queries].unflatten(0, ranges.shape[:2])
        out, lse = ops.block_sparse_attention(rows, k, v, return_lse=True, **options)  # type: ignore[attr-defined, unused-ignore]
        outs.append(out.flatten(0, 1))
        lses.append(lse)
    out = torch.cat(outs)[None]
    if not return_lse:
        return out
    return out, torch.cat([lse.transpose(0, 1).flatten(1) for lse in lses], 1)[None]
