"""Attention, for a prompt and for decoding. The rules of families.yaml count these buffers."""

# mypy: disable-error-code="no-untyped-def, no-untyped-call, untyped-decorator"

import triton.language as tl

from . import tiles
from .tiles import LOWEST, PLAN, kernel, load, span


@kernel
def attend(
    q, q_batch: tl.int64, q_head: tl.int64, q_row: tl.int64,
    k, k_batch: tl.int64, k_head: tl.int64, k_row: tl.int64,
    v, v_batch: tl.int64, v_head: tl.int64, v_row: tl.int64,
    out, out_batch: tl.int64, out_head: tl.int64, out_row: tl.int64,
    sabi, sabi_batch: tl.int64, sabi_head: tl.int64, sabi_row: tl.int64, sabi_column: tl.int64,
    bias, bias_batch: tl.int64, bias_head: tl.int64, bias_row: tl.int64, bias_column,
    index, index_batch: tl.int64, index_head: tl.int64, index_row: tl.int64, index_column: tl.int64,
    mask, mask_batch: tl.int64, mask_row: tl.int64, mask_column,
    table, table_batch: tl.int64, table_column: tl.int64, page_size, pages,
    lse, lse_split: tl.int64, firsts, ends, plans, tasks, splits, head_tiles, heads, group, s_q,
    head_size, v_head_size, block_q, block_kv, masks, scale, softcap,
    TILE: tl.constexpr, STEP: tl.constexpr, HEAD: tl.constexpr, VECTOR: tl.constexpr,
    MENDS: tl.constexpr,
):  # fmt: skip
    """A task is a tile of a head's queries, over one of the `splits` of their keys.

    A launch that MENDS repeats, one query at a time, the tiles that came out infinite or NaN.
    """
    ROWS: tl.constexpr = 1 if MENDS else TILE
    PART: tl.constexpr = STEP if not MENDS or STEP * HEAD <= 4096 else 4096 // HEAD
    for turn in range(tiles.turns(tasks)):
        task = tl.program_id(0) + turn * tl.num_programs(0)
        split, tile = task % splits, task // splits
        batch, head, query, count = tiles.place(tile, head_tiles, heads, block_q, s_q, TILE)
        plan = plans + tile.to(tl.int64) * PLAN
        low, high, first_step, end_step = tiles.read_plan(plan, STEP // PART)
        all_first, all_end = tl.load(plan + 4), tl.load(plan + 5)
        share = tl.cdiv(end_step - first_step, splits)
        first_step += split * share
        q_at, out_at = batch * q_batch + head * q_head, batch * out_batch + head * out_head
        out_at += split * v_head_size
        row, kv_head, passes = query // block_q, head // group, 1
        listed = batch * sabi_batch + head * sabi_head + row * sabi_row
        numbered = batch * index_batch + head * index_head + row * index_row
        if MENDS:
            spoilt = tiles.is_spoilt(out, out_at, out_row, query, count, v_head_size, HEAD, VECTOR)
            passes, count = count * spoilt, 1
        for done in range(passes):
            first, inside = query + done, tl.arange(0, ROWS) < count
            own = (batch * heads + head) * s_q + span(first, ROWS)
            first_keys, end_keys = tl.load(firsts + own, inside, 0), tl.load(ends + own, inside, 0)
            q_tile = load(q, q_at, q_row, first, count, head_size, ROWS, HEAD, VECTOR)

            top = tl.full((ROWS,), LOWEST, tl.float32)
            total = tl.zeros((ROWS,), tl.float32)
            sums = tl.zeros((ROWS, HEAD), tl.float32)
            # One flat loop over the steps of all blocks, so that the buffers take turns throughout.
            for step in range(first_step, tl.minimum(first_step + share, end_step)):
                start, size, slot = tiles.stretch(
                    step, low, high, sabi, listed, sabi_column, block_kv, STEP, PART
                )
                k_at, v_at = kv_head * k_head, kv_head * v_head
                if table is None:
                    k_at += batch * k_batch + start.to(tl.int64) * k_row
                    v_at += batch * v_batch + start.to(tl.int64) * v_row
                    k_rows = tiles.offsets(k_row, PART, VECTOR)
                    v_rows = tiles.offsets(v_row, PART, VECTOR)
                else:
                    keys = start + tl.arange(0, PART)
                    columns = batch * table_batch + keys // page_size * table_column
                    homes = tl.load(table + columns, keys < start + size)
                    homes = tiles.clamped(homes, pages - 1).to(tl.int64)
                    k_rows = homes * k_batch + keys % page_size * k_row
                    v_rows = homes * v_batch + keys % page_size * v_row
                k_tile = tiles.gather(k, k_at, k_rows, size, head_size, HEAD, VECTOR)
                scores = tiles.capped(tiles.products(q_tile, k_tile) * scale, softcap)
                if bias is not None:
                    corner = bias + batch * bias_batch + head * bias_head
                    scores = tiles.biased(
                        scores, corner, bias_row, bias_column, first, start, count, size, 1, VECTOR
                    )  # fmt: skip
                if mask is not None:
                    number = tl.load(index + numbered + slot * index_column).to(tl.int64)
                    if (number >= 0) & (number < masks):
                        scores = tiles.biased(
                            scores, mask + number * mask_batch, mask_row, mask_column,
                            first % block_q, start % block_kv, count, size, 1, VECTOR,
                        )  # fmt: skip
                if (size < PART) | (start < all_first) | (start + size > all_end):
                    scores = tiles.masked(scores, first_keys - start, end_keys - start, size, 1)
                new_top = tl.maximum(top, tl.max(scores, 1))
                weights = tl.exp(scores - new_top[:, None])
                decay = tl.exp(top - new_top)
                top = new_top
                total = total * decay + tl.sum(weights, 1)
                v_tile = tiles.gather(v, v_at, v_rows, size, v_head_size, HEAD, VECTOR)
                sums = sums * decay[:, None] + tiles.weighted(weights, v_tile, scores)

            # The top key's weight is 1, so only an empty row's total is below that.
            means = sums / tl.maximum(total, 1.0)[:, None]
            tiles.store(out, out_at, out_row, first, count, v_head_size, means, VECTOR)
            tl.store(lse + split * lse_split + own, top + tl.log(total), inside)


@kernel
def merge(
    out, out_batch: tl.int64, out_head: tl.int64, out_row: tl.int64,
    parts, logs, lse, lse_split: tl.int64, tasks, splits, heads, s_q, v_head_size,
    SPLITS: tl.constexpr, HEAD: tl.constexpr, VECTOR: tl.constexpr,
):  # fmt: skip
    """A task joins the `parts` of one query, each in proportion to its softmax's denominator."""
    for turn in range(tiles.turns(tasks)):
        task = tl.program_id(0) + turn * tl.num_programs(0)
        batch, head, query, _ = tiles.place(task, s_q, heads, 1, s_q, 1)
        row = (batch * heads + head) * s_q + query
        present = tl.arange(0, SPLITS) < splits
        tops = tl.load(logs + row + span(0, SPLITS) * lse_split, present, float("-inf"))
        top = tl.maximum(tl.max(tops, 0), LOWEST)
        shares = tl.exp(tops - top)
        total = tl.sum(shares, 0)
        at = row * splits * v_head_size
        found = load(parts, at, v_head_size, 0, splits, v_head_size, SPLITS, HEAD, VECTOR)
        mean = tl.sum(found * shares[:, None], 0)[None, :] / tl.maximum(total, 1.0)
        at = batch * out_batch + head * out_head
        tiles.store(out, at, out_row, query, 1, v_head_size, mean, VECTOR)
        tl.store(lse + row, top + tl.log(total))
