"""Attention's gradients. One task sums each row, in a fixed order, so the bits never vary."""

# mypy: disable-error-code="no-untyped-def, no-untyped-call, untyped-decorator"

import triton
import triton.language as tl

from . import tiles
from .tiles import LOWEST, PLAN, kernel, load, span


@triton.jit
def _gradients(plain, scores, of_weights, logs, deltas, softcap):
    """The weights, and the gradient of the scaled products. `plain` has no bias and no mask."""
    weights = tl.where(scores < LOWEST, 0.0, tl.exp(scores - logs))
    of_scores = weights * (of_weights - deltas)
    if softcap is not None:
        of_scores *= 1 - (plain / softcap) * (plain / softcap)
    return weights, tl.where(scores < LOWEST, 0.0, of_scores)


@kernel
def of_queries(
    q, q_batch: tl.int64, q_head: tl.int64, q_row: tl.int64,
    k, k_batch: tl.int64, k_head: tl.int64, k_row: tl.int64,
    v, v_batch: tl.int64, v_head: tl.int64, v_row: tl.int64,
    out, out_batch: tl.int64, out_head: tl.int64, out_row: tl.int64,
    d_out, d_out_batch: tl.int64, d_out_head: tl.int64, d_out_row: tl.int64,
    d_q, d_q_batch: tl.int64, d_q_head: tl.int64, d_q_row: tl.int64,
    sabi, sabi_batch: tl.int64, sabi_head: tl.int64, sabi_row: tl.int64, sabi_column: tl.int64,
    bias, bias_batch: tl.int64, bias_head: tl.int64, bias_row: tl.int64, bias_column,
    index, index_batch: tl.int64, index_head: tl.int64, index_row: tl.int64, index_column: tl.int64,
    mask, mask_batch: tl.int64, mask_row: tl.int64, mask_column,
    lse, d_lse, delta, norm, firsts, ends, plans, tasks, head_tiles, heads, group, s_q,
    head_size, v_head_size, block_q, block_kv, masks, scale, softcap,
    TILE: tl.constexpr, STEP: tl.constexpr, HEAD: tl.constexpr, VECTOR: tl.constexpr,
    MENDS: tl.constexpr,
):  # fmt: skip
    """Walks the keys as `attend` does. It leaves `delta` and `norm` for `of_keys`."""
    ROWS: tl.constexpr = 1 if MENDS else TILE
    PART: tl.constexpr = STEP if not MENDS or STEP * HEAD <= 4096 else 4096 // HEAD
    for turn in range(tiles.turns(tasks)):
        task = tl.program_id(0) + turn * tl.num_programs(0)
        batch, head, query, count = tiles.place(task, head_tiles, heads, block_q, s_q, TILE)
        plan = plans + task.to(tl.int64) * PLAN
        low, high, first_step, end_step = tiles.read_plan(plan, STEP // PART)
        all_first, all_end = tl.load(plan + 4), tl.load(plan + 5)
        row, kv_head, passes = query // block_q, head // group, 1
        q_at, d_q_at = batch * q_batch + head * q_head, batch * d_q_batch + head * d_q_head
        k_at, v_at = batch * k_batch + kv_head * k_head, batch * v_batch + kv_head * v_head
        listed = batch * sabi_batch + head * sabi_head + row * sabi_row
        numbered = batch * index_batch + head * index_head + row * index_row
        if MENDS:
            spoilt = tiles.is_spoilt(d_q, d_q_at, d_q_row, query, count, head_size, HEAD, VECTOR)
            passes, count = count * spoilt, 1
        for done in range(passes):
            first, inside = query + done, tl.arange(0, ROWS) < count
            q_tile = load(q, q_at, q_row, first, count, head_size, ROWS, HEAD, VECTOR)
            at = batch * out_batch + head * out_head
            out_tile = load(out, at, out_row, first, count, v_head_size, ROWS, HEAD, VECTOR)
            at = batch * d_out_batch + head * d_out_head
            d_tile = load(d_out, at, d_out_row, first, count, v_head_size, ROWS, HEAD, VECTOR)
            own = (batch * heads + head) * s_q + span(first, ROWS)
            first_keys, end_keys = tl.load(firsts + own, inside, 0), tl.load(ends + own, inside, 0)
            deltas = tl.sum(out_tile.to(tl.float32) * d_tile.to(tl.float32), 1)
            if d_lse is not None:
                deltas -= tl.load(d_lse + own, inside, 0.0)
            tl.store(delta + own, deltas, inside)
            logs, deltas = tl.load(lse + own, inside, 0.0)[:, None], deltas[:, None]

            sums, total = tl.zeros((ROWS, HEAD), tl.float32), tl.zeros((ROWS,), tl.float32)
            for step in range(first_step, end_step):
                start, size, slot = tiles.stretch(
                    step, low, high, sabi, listed, sabi_column, block_kv, STEP, PART
                )
                k_tile = load(k, k_at, k_row, start, size, head_size, PART, HEAD, VECTOR)
                plain = tiles.capped(tiles.products(q_tile, k_tile) * scale, softcap)
                scores = plain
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
                v_tile = load(v, v_at, v_row, start, size, v_head_size, PART, HEAD, VECTOR)
                of_weights = tiles.products(d_tile, v_tile)
                weights, of_scores = _gradients(plain, scores, of_weights, logs, deltas, softcap)
                total += tl.sum(weights, 1)
                sums += tiles.weighted(of_scores, k_tile, scores)
            if bias is not None:
                # A huge bias leaves an LSE no digits for the sum, so weights may not add up to 1.
                norms = tl.where(total > 0, 1 / total, 1.0)
                tl.store(norm + own, norms, inside)
                sums *= norms[:, None]
            tiles.store(d_q, d_q_at, d_q_row, first, count, head_size, sums * scale, VECTOR)


@kernel
def of_keys(
    q, q_batch: tl.int64, q_head: tl.int64, q_row: tl.int64,
    k, k_batch: tl.int64, k_head: tl.int64, k_row: tl.int64,
    v, v_batch: tl.int64, v_head: tl.int64, v_row: tl.int64,
    d_out, d_out_batch: tl.int64, d_out_head: tl.int64, d_out_row: tl.int64,
    d_k, d_k_batch: tl.int64, d_k_head: tl.int64, d_k_row: tl.int64,
    d_v, d_v_batch: tl.int64, d_v_head: tl.int64, d_v_row: tl.int64,
    bias, bias_batch: tl.int64, bias_head: tl.int64, bias_row: tl.int64, bias_column,
    mask, mask_batch: tl.int64, mask_row: tl.int64, mask_column,
    lse, delta, norm, firsts, ends, plans, lists, numbers, tasks, head_tiles, kv_heads, group,
    s_q, s_kv, head_size, v_head_size, block_q, block_kv, rows, columns, masks, scale, softcap,
    TILE: tl.constexpr, STEP: tl.constexpr, HEAD: tl.constexpr, VECTOR: tl.constexpr,
    MENDS: tl.constexpr,
):  # fmt: skip
    """A task is a tile of keys. It walks the queries of each head of its group, by `lists`."""
    ROWS: tl.constexpr = 1 if MENDS else TILE
    PART: tl.constexpr = STEP if not MENDS or STEP * HEAD <= 4096 else 4096 // HEAD
    for turn in range(tiles.turns(tasks)):
        task = tl.program_id(0) + turn * tl.num_programs(0)
        batch, kv_head, key, count = tiles.place(task, head_tiles, kv_heads, block_kv, s_kv, TILE)
        d_k_at = batch * d_k_batch + kv_head * d_k_head
        d_v_at, passes = batch * d_v_batch + kv_head * d_v_head, 1
        k_at, v_at = batch * k_batch + kv_head * k_head, batch * v_batch + kv_head * v_head
        if MENDS:
            spoilt = tiles.is_spoilt(d_k, d_k_at, d_k_row, key, count, head_size, HEAD, VECTOR)
            spoilt |= tiles.is_spoilt(d_v, d_v_at, d_v_row, key, count, v_head_size, HEAD, VECTOR)
            passes, count = count * spoilt, 1
        for done in range(passes):
            first = key + done
            k_tile = load(k, k_at, k_row, first, count, head_size, ROWS, HEAD, VECTOR)
            v_tile = load(v, v_at, v_row, first, count, v_head_size, ROWS, HEAD, VECTOR)
            k_sums = tl.zeros((ROWS, HEAD), tl.float32)
            v_sums = tl.zeros((ROWS, HEAD), tl.float32)
            for member in range(group):
                head = kv_head * group + member
                through = batch * kv_heads * group + head
                listed = (through * columns + key // block_kv) * (rows + 1)
                plan = plans + (through * head_tiles + task % head_tiles) * PLAN
                low, high, first_step, end_step = tiles.read_plan(plan, STEP // PART)
                for step in range(first_step, end_step):
                    start, size, slot = tiles.stretch(
                        step, low, high, lists, listed, 1, block_q, STEP, PART
                    )
                    at = batch * q_batch + head * q_head
                    q_tile = load(q, at, q_row, start, size, head_size, PART, HEAD, VECTOR)
                    plain = tiles.capped(tiles.products(k_tile, q_tile) * scale, softcap)
                    scores = plain
                    if bias is not None:
                        scores = tiles.biased(
                            scores, bias + batch * bias_batch + head * bias_head, bias_row,
                            bias_column, start, first, size, count, 0, VECTOR,
                        )  # fmt: skip
                    if mask is not None:
                        number = tl.load(numbers + listed + slot).to(tl.int64)
                        if (number >= 0) & (number < masks):
                            scores = tiles.biased(
                                scores, mask + number * mask_batch, mask_row, mask_column,
                                start % block_q, first % block_kv, size, count, 0, VECTOR,
                            )  # fmt: skip
                    own, inside = through * s_q + span(start, PART), tl.arange(0, PART) < size
                    first_keys = tl.load(firsts + own, inside, 0) - first
                    end_keys = tl.load(ends + own, inside, 0) - first
                    scores = tiles.masked(scores, first_keys, end_keys, count, 0)
                    at = batch * d_out_batch + head * d_out_head
                    d_tile = load(
                        d_out, at, d_out_row, start, size, v_head_size, PART, HEAD, VECTOR
                    )
                    logs = tl.load(lse + own, inside, 0.0)[None, :]
                    deltas = tl.load(delta + own, inside, 0.0)[None, :]
                    of_weights = tiles.products(v_tile, d_tile)
                    weights, of_scores = _gradients(
                        plain, scores, of_weights, logs, deltas, softcap
                    )
                    if bias is not None:
                        norms = tl.load(norm + own, inside, 0.0)[None, :]
                        weights, of_scores = weights * norms, of_scores * norms
                    v_sums += tiles.weighted(weights, d_tile, scores)
                    k_sums += tiles.weighted(of_scores, q_tile, scores)
            tiles.store(d_k, d_k_at, d_k_row, first, count, head_size, k_sums * scale, VECTOR)
            tiles.store(d_v, d_v_at, d_v_row, first, count, v_head_size, v_sums, VECTOR)
