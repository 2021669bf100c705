"""Block-sparse attention for Ascend, in Triton. This one source is both compiled and interpreted.

All but the tile is a run-time argument, so the build compiles what every launch runs. The memory
rules of families.yaml count this kernel's buffers, and must change with them.
"""

# Triton reads an annotation as a type on the device, so most arguments can have none.
# mypy: disable-error-code="no-untyped-def, no-untyped-call, untyped-decorator"

import triton
import triton.language as tl


@triton.jit
def _sight(ranges, query, per_query, left, right, s_kv):
    """The first key that a query sees, and one past its last."""
    first = tl.maximum(tl.load(ranges + per_query * query * 2), query - left)
    end = tl.minimum(tl.load(ranges + per_query * query * 2 + 1), query + right)
    return tl.maximum(first, 0), tl.minimum(end, s_kv)


@triton.jit
def _next_run(ranges, first_query, tile_end, per_query, left, right, s_kv):
    """The end of a run of queries, the keys that some of them see, and those that all do.

    A run ends before a query whose keys would leave a gap. Nobody may see the keys in a gap, so
    they may hold NaN, which a weight of 0 would not hide.
    """
    some_first, all_end = _sight(ranges, first_query, per_query, left, right, s_kv)
    if per_query == 0:
        all_first, some_end = _sight(ranges, tile_end - 1, per_query, left, right, s_kv)
        end_query = tile_end
    else:
        all_first, some_end = some_first, all_end
        end_query = first_query + 1
        for query in range(first_query + 1, tile_end):
            first, end = _sight(ranges, query, per_query, left, right, s_kv)
            sees, blind = first < end, some_first >= some_end
            touches = (first <= some_end) & (end >= some_first)
            joins = (query == end_query) & (touches | blind | (first >= end))
            end_query += joins.to(tl.int32)
            some_first = tl.where(joins & sees & (blind | (first < some_first)), first, some_first)
            some_end = tl.where(joins & sees & (blind | (end > some_end)), end, some_end)
            all_first = tl.where(joins, tl.maximum(all_first, first), all_first)
            all_end = tl.where(joins, tl.minimum(all_end, end), all_end)
    return end_query, some_first, some_end, all_first, all_end


@triton.jit
def _count_runs(ranges, query, tile_end, per_query, left, right, s_kv):
    runs = 0
    while query < tile_end:
        query = _next_run(ranges, query, tile_end, per_query, left, right, s_kv)[0]
        runs += 1
    return runs


@triton.jit
def _block(blocks, slot):
    return tl.load(blocks + slot).to(tl.int32) & 0xFFFF


@triton.jit
def _steps_before(key, round_up, blocks, width, block_kv, TILE_K: tl.constexpr):
    """How many tiles of the listed blocks lie before a key. The padding sorts last."""
    low, high = 0, width
    for _ in range(16):
        middle = tl.minimum((low + high) // 2, width - 1)
        before = _block(blocks, middle) < key // block_kv
        low, high = tl.where(before, middle + 1, low), tl.where(before, high, middle)
    low = tl.minimum(low, width)
    listed = (low < width) & (_block(blocks, tl.minimum(low, width - 1)) == key // block_kv)
    within = tl.where(listed, (key % block_kv + round_up) // TILE_K, 0)
    return low * tl.cdiv(block_kv, TILE_K) + within


@triton.jit
def _tile(head, first_row, row_stride, rows, columns, ROWS: tl.constexpr, HEAD: tl.constexpr):
    down, across = tl.arange(0, ROWS)[:, None], tl.arange(0, HEAD)[None, :]
    corner = head + first_row.to(tl.int64) * row_stride
    return corner + down.to(tl.int64) * row_stride + across, (down < rows) & (across < columns)


@triton.jit
def _load(head, first_row, row_stride, rows, columns, ROWS: tl.constexpr, HEAD: tl.constexpr):
    pointers, inside = _tile(head, first_row, row_stride, rows, columns, ROWS, HEAD)
    return tl.load(pointers, inside, 0.0)


@triton.jit
def _sights(ranges, first_query, count, per_query, left, right, TILE_Q: tl.constexpr):
    """`_sight` for the vector cores."""
    down = tl.arange(0, TILE_Q)
    if per_query == 0:
        firsts = tl.full((TILE_Q,), 0, tl.int32) + tl.load(ranges)
        ends = tl.full((TILE_Q,), 0, tl.int32) + tl.load(ranges + 1)
    else:
        firsts = tl.load(ranges + first_query * 2 + down * 2, down < count, 0)
        ends = tl.load(ranges + first_query * 2 + 1 + down * 2, down < count, 0)
    firsts = tl.maximum(firsts, down + (first_query - left))
    return firsts, tl.minimum(ends, down + (first_query + right))


@triton.jit
def _masked(scores, firsts, ends, size, TILE_K: tl.constexpr):
    """Tests a key's distance from the middle of a query's range, doubled to keep it whole.

    Two comparisons would take two more tiles of UB, and the vector cores compare only floats.
    """
    low = tl.minimum(tl.maximum(firsts, 0), size).to(tl.float32)
    high = tl.minimum(tl.maximum(ends, 0), size).to(tl.float32)
    centres = tl.arange(0, TILE_K).to(tl.float32) * 2 + 1
    beyond = tl.abs(centres[None, :] - (low + high)[:, None]) - (high - low)[:, None]
    return tl.where(beyond < 0, scores, float("-inf"))


@triton.jit(do_not_specialize=range(40))
def block_sparse_attention(
    q, k, v, out, lse, sabi, key_range, spoilt,
    q_batch: tl.int64, q_head: tl.int64, q_row: tl.int64,
    k_batch: tl.int64, k_head: tl.int64, k_row: tl.int64,
    v_batch: tl.int64, v_head: tl.int64, v_row: tl.int64,
    out_batch: tl.int64, out_head: tl.int64, out_row: tl.int64,
    sabi_batch: tl.int64, sabi_head: tl.int64, sabi_row: tl.int64,
    range_batch: tl.int64, per_query,
    tasks, query_tiles, heads, group, s_q, s_kv, head_size, v_head_size,
    block_q, block_kv, sabi_width, left, right, scale, mends,
    TILE_Q: tl.constexpr, TILE_K: tl.constexpr, HEAD: tl.constexpr,
):  # fmt: skip
    """Query i sees keys i - left to i + right, less the last, if `sabi` and `key_range` agree.

    A task is one tile of a head's queries. Programs share the tasks, since each one that is
    launched gets a workspace of its own, and a grid holds at most 65,535.

    A weight of 0 does not cancel an infinity that only some queries of a run see. So a second
    launch `mends` the heads that `spoilt` marks with 1, in runs of one query.
    """
    tiles_in_block, steps_in_block = tl.cdiv(block_q, TILE_Q), tl.cdiv(block_kv, TILE_K)
    for task in range(tl.program_id(0), tasks, tl.num_programs(0)):
        head = tl.cast(task // query_tiles % heads, tl.int64)
        batch = tl.cast(task // query_tiles // heads, tl.int64)
        row = task % query_tiles // tiles_in_block
        first_query = row * block_q + task % query_tiles % tiles_in_block * TILE_Q
        tile_end = tl.minimum(tl.minimum(first_query + TILE_Q, (row + 1) * block_q), s_q)
        blocks = sabi + batch * sabi_batch + head * sabi_head + row.to(tl.int64) * sabi_row
        ranges = key_range + batch * range_batch
        queries = q + batch * q_batch + head * q_head
        keys = k + batch * k_batch + head // group * k_head
        values = v + batch * v_batch + head // group * v_head
        results = out + batch * out_batch + head * out_head
        # Counted first, since the compiler doubles no buffer inside a `while`.
        if mends == 0:
            runs = _count_runs(ranges, first_query, tile_end, per_query, left, right, s_kv)
        else:
            runs = (tile_end - first_query) * tl.load(spoilt + batch * heads + head)
        for _ in range(runs):
            limit = tl.where(mends == 0, tile_end, first_query + 1)
            end_query, some_first, some_end, all_first, all_end = _next_run(
                ranges, first_query, limit, per_query, left, right, s_kv
            )
            count = end_query - first_query
            first_step = _steps_before(some_first, 0, blocks, sabi_width, block_kv, TILE_K)
            end_step = _steps_before(some_end, TILE_K - 1, blocks, sabi_width, block_kv, TILE_K)
            end_step = tl.where(some_first < some_end, end_step, first_step)
            firsts, ends = _sights(ranges, first_query, count, per_query, left, right, TILE_Q)
            q_tile = _load(queries, first_query, q_row, count, head_size, TILE_Q, HEAD)

            # Finite, so that a query with no key so far gets weights of 0 and not NaN.
            top = tl.full((TILE_Q,), -3.4e38, tl.float32)
            total = tl.zeros((TILE_Q,), tl.float32)
            sums = tl.zeros((TILE_Q, HEAD), tl.float32)
            # One flat loop over the tiles of all blocks, so that the buffers take turns throughout.
            for step in range(first_step, end_step):
                corner = _block(blocks, step // steps_in_block) * block_kv
                offset = step % steps_in_block * TILE_K
                start = tl.maximum(corner + offset, some_first)
                stop = tl.minimum(corner + tl.minimum(offset + TILE_K, block_kv), some_end)
                size = tl.maximum(stop - start, 0)
                k_tile = _load(keys, start, k_row, size, head_size, TILE_K, HEAD)
                scores = tl.dot(q_tile, tl.trans(k_tile)) * scale
                if (size < TILE_K) | (start < all_first) | (stop > all_end):
                    scores = _masked(scores, firsts - start, ends - start, size, TILE_K)
                new_top = tl.maximum(top, tl.max(scores, 1))
                weights = tl.exp(scores - new_top[:, None])
                decay = tl.exp(top - new_top)
                top = new_top
                total = total * decay + tl.sum(weights, 1)
                v_tile = _load(values, start, v_row, size, v_head_size, TILE_K, HEAD)
                sums = sums * decay[:, None] + tl.dot(weights.to(v_tile.dtype), v_tile)

            # The top key's weight is 1, so only an empty row's total is below that.
            means = sums / tl.maximum(total, 1.0)[:, None]
            at, inside = _tile(results, first_query, out_row, count, v_head_size, TILE_Q, HEAD)
            tl.store(at, means.to(q_tile.dtype), inside)
            down = tl.arange(0, TILE_Q)
            logs = lse + (batch * heads + head) * s_q + first_query
            tl.store(logs + down, top + tl.log(total), down < count)
            first_query = end_query
