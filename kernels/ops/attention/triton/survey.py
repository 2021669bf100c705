"""The kernels that plan a call, so that those which multiply read only plain numbers.

Huawei's compiler shares a tile between two vector cores only if no sum crosses its rows, so these
cannot be part of the others.
"""

# mypy: disable-error-code="no-untyped-def, no-untyped-call, untyped-decorator"

import triton
import triton.language as tl

from .tiles import PLAN, clamped, entry, kernel, place, span, turns

# How many entries of a list are looked at together.
STRIP = tl.constexpr(128)


@triton.jit
def _write_plan(plan, first, end, blocks, at, column, width, side, STEP: tl.constexpr):
    """The steps that lead from `first` to `end` through a list, which ends at a bad entry."""
    if blocks is None:
        first_step, end_step = first // STEP, tl.cdiv(end, STEP)
    else:
        low, high = width, width
        for corner in range(0, width, STRIP):
            slots = corner + tl.arange(0, STRIP)
            listed = blocks + at + slots.to(tl.int64) * column
            here = entry(tl.load(listed, slots < width, 0))
            after = entry(tl.load(listed + column, slots < width - 1, 0))
            last = tl.where(after <= here, slots + 1, width)
            last = tl.where((here < 0) | (here >= tl.cdiv(end, side)), slots, last)
            low = tl.minimum(low, tl.min(tl.where(here >= first // side, slots, last), 0))
            high = tl.minimum(high, tl.min(last, 0))
        in_block = tl.cdiv(side, STEP)
        first_step, end_step = low * in_block, high * in_block
        if low < high:
            before = first - entry(tl.load(blocks + at + low * column)) * side
            within = end - entry(tl.load(blocks + at + (high - 1) * column)) * side
            first_step += tl.maximum(before, 0) // STEP
            end_step -= tl.maximum(in_block - tl.cdiv(within, STEP), 0)
    tl.store(plan, first)
    tl.store(plan + 1, end)
    tl.store(plan + 2, first_step)
    tl.store(plan + 3, tl.where(first < end, end_step, first_step))


@kernel
def survey_queries(
    key_range, key_range_batch: tl.int64, key_range_row: tl.int64, key_range_column: tl.int64,
    sabi, sabi_batch: tl.int64, sabi_head: tl.int64, sabi_row: tl.int64, sabi_column: tl.int64,
    firsts, ends, plans, tasks, head_tiles, heads, s_q, s_kv, block_q, block_kv, sabi_width,
    moves, left, right, TILE: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    """Writes the first key that each query sees, one past its last, and each tile's plan.

    Query i sees keys i * moves - left to i * moves + right, less the last, if `key_range` agrees.
    """
    for turn in range(turns(tasks)):
        task = tl.program_id(0) + turn * tl.num_programs(0)
        batch, head, query, count = place(task, head_tiles, heads, block_q, s_q, TILE)
        diagonals, inside = (query + tl.arange(0, TILE)) * moves, tl.arange(0, TILE) < count
        first, end = clamped(diagonals - left, s_kv), clamped(diagonals + right, s_kv)
        if key_range is not None:
            pairs = key_range + batch * key_range_batch + span(query, TILE) * key_range_row
            first = tl.maximum(first, clamped(tl.load(pairs, inside, 0), s_kv))
            end = tl.minimum(end, clamped(tl.load(pairs + key_range_column, inside, 0), s_kv))
        rows = (batch * heads + head) * s_q + span(query, TILE)
        tl.store(firsts + rows, first, inside)
        tl.store(ends + rows, end, inside)

        plan, sees = plans + task.to(tl.int64) * PLAN, inside & (first < end)
        low, high = tl.min(tl.where(sees, first, s_kv), 0), tl.max(tl.where(sees, end, 0), 0)
        at = batch * sabi_batch + head * sabi_head + query // block_q * sabi_row
        _write_plan(plan, low, high, sabi, at, sabi_column, sabi_width, block_kv, STEP)
        tl.store(plan + 4, tl.max(tl.where(inside, first, 0), 0))
        tl.store(plan + 5, tl.min(tl.where(inside, end, s_kv), 0))


@kernel
def transpose(
    sabi, sabi_batch: tl.int64, sabi_head: tl.int64, sabi_row: tl.int64, sabi_column: tl.int64,
    index, index_batch: tl.int64, index_head: tl.int64, index_row: tl.int64, index_column: tl.int64,
    lists, numbers, tasks, heads, rows, columns, sabi_width, halvings,
):  # fmt: skip
    """For one key block, a task lists the rows of sabi that hold it, then -1, and their masks."""
    for turn in range(turns(tasks)):
        task = tl.program_id(0) + turn * tl.num_programs(0)
        batch, head, block, _count = place(task, columns, heads, 1, columns, 1)
        at, count = ((batch * heads + head) * columns + block) * (rows + 1), 0
        for corner in range(0, rows, STRIP):
            row = corner + tl.arange(0, STRIP)
            near = tl.minimum(row, rows - 1).to(tl.int64)
            listed = batch * sabi_batch + head * sabi_head + near * sabi_row
            # A binary search of each row, for its last entry that is not past the block.
            slot = tl.zeros((STRIP,), tl.int32)
            for done in range(halvings):
                tried = tl.minimum(slot + (1 << (halvings - 1 - done)), sabi_width - 1)
                found = entry(tl.load(sabi + listed + tried * sabi_column))
                slot = tl.where((found >= 0) & (found <= block), tried, slot)
            holds = (entry(tl.load(sabi + listed + slot * sabi_column)) == block) & (row < rows)
            # The other rows go to the spare entry at the end.
            places = at + tl.where(holds, count + tl.cumsum(holds.to(tl.int32), 0) - 1, rows)
            tl.store(lists + places, tl.where(holds, row, -1))
            if index is not None:
                given = index + batch * index_batch + head * index_head
                given += near * index_row + slot * index_column
                tl.store(numbers + places, tl.load(given))
            count += tl.sum(holds.to(tl.int32), 0)
        tl.store(lists + at + count, -1)


@kernel
def survey_keys(
    firsts, ends, lists, plans, tasks, head_tiles, heads, s_q, s_kv, block_q, block_kv,
    rows, columns, TILE: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    """Plans how a tile of keys walks the queries of one head that see any of them."""
    for turn in range(turns(tasks)):
        task = tl.program_id(0) + turn * tl.num_programs(0)
        batch, head, key, count = place(task, head_tiles, heads, block_kv, s_kv, TILE)
        low, high = s_q, 0
        for corner in range(0, s_q, STRIP):
            queries = corner + tl.arange(0, STRIP)
            own = (batch * heads + head) * s_q + queries
            first, end = (
                tl.load(firsts + own, queries < s_q, 0),
                tl.load(ends + own, queries < s_q, 0),
            )
            sees = tl.maximum(first, key) < tl.minimum(end, key + count)
            low = tl.minimum(low, tl.min(tl.where(sees, queries, s_q), 0))
            high = tl.maximum(high, tl.max(tl.where(sees, queries + 1, 0), 0))
        at = ((batch * heads + head) * columns + key // block_kv) * (rows + 1)
        plan = plans + task.to(tl.int64) * PLAN
        _write_plan(plan, low, high, lists, at, 1, rows, block_q, STEP)
