"""What attention's kernels share: which tiles a task visits, and how it reads and scores them.

A kernel's arguments come by name from launch.cc. An option that a call lacks is None, and compiles
to nothing. The strides and head sizes of q, k, v, out and their gradients count VECTOR elements,
which tells the compiler how wide a load may be.
"""

# Triton reads an annotation as a type on the device, so most arguments can have none.
# mypy: disable-error-code="no-untyped-def, no-untyped-call, untyped-decorator"

import inspect

import triton
import triton.language as tl

# Finite, so that a query with no key gets weights of 0 and not NaN.
LOWEST = tl.constexpr(-3.4028234663852886e38)
# Room for a tile's plan, which has pairs of a first and one past the last: the rows of the other
# side that it meets, its steps, and for queries the keys that all of them see.
PLAN = tl.constexpr(8)

_SPECIALISED = "q k v out d_q d_k d_v d_out parts bias_column mask_column"


def kernel(function):
    """Left to itself, Triton would compile again whenever a size became 1 or a multiple of 16."""
    names = {name for name in inspect.signature(function).parameters if name.islower()}
    return triton.jit(function, do_not_specialize=names - set(_SPECIALISED.split()))


@triton.jit
def turns(tasks):
    """On Ascend programs share the tasks, since each gets a workspace of its own.

    On a GPU each has one, and `tasks` is None: what is hoisted out of a loop takes registers.
    """
    return 1 if tasks is None else tl.cdiv(tasks - tl.program_id(0), tl.num_programs(0))


@triton.jit
def place(task, tiles, heads, side, length, TILE: tl.constexpr):
    """A task's batch, head, first row and count of rows. No tile crosses a block of `side` rows.

    The last tiles come first, since under a causal mask they take longest.
    """
    in_block, number = tl.cdiv(side, TILE), tiles - 1 - task % tiles
    corner = number // in_block * side
    first = corner + number % in_block * TILE
    end = tl.minimum(tl.minimum(first + TILE, corner + side), length)
    head = task // tiles
    return tl.cast(head // heads, tl.int64), tl.cast(head % heads, tl.int64), first, end - first


@triton.jit
def span(first, COUNT: tl.constexpr):
    return tl.cast(first, tl.int64) + tl.arange(0, COUNT).to(tl.int64)


@triton.jit
def offsets(stride, COUNT: tl.constexpr, VECTOR: tl.constexpr):
    """Where vectors are allowed, the strides are also small enough for 32 bits."""
    return tl.arange(0, COUNT) * tl.cast(stride, tl.int32 if VECTOR > 1 else tl.int64)


@triton.jit
def _tile(base, at, rows, count, size, HEAD: tl.constexpr, VECTOR: tl.constexpr):
    down, across = tl.arange(0, rows.shape[0])[:, None], tl.arange(0, HEAD)[None, :]
    pointers = base + at * VECTOR + (rows[:, None] * VECTOR + across)
    return pointers, (down < count) & (across < size * VECTOR)


@triton.jit
def gather(base, at, rows, count, size, HEAD: tl.constexpr, VECTOR: tl.constexpr):
    """The first `count` of the rows at these offsets, padded with zeros."""
    pointers, inside = _tile(base, at, rows, count, size, HEAD, VECTOR)
    return tl.load(pointers, inside, 0.0)


@triton.jit
def load(base, at, stride, first, count, size, ROWS, HEAD, VECTOR):
    at += tl.cast(first, tl.int64) * stride
    return gather(base, at, offsets(stride, ROWS, VECTOR), count, size, HEAD, VECTOR)


@triton.jit
def store(base, at, stride, first, count, size, values, VECTOR: tl.constexpr):
    at += tl.cast(first, tl.int64) * stride
    rows = offsets(stride, values.shape[0], VECTOR)
    pointers, inside = _tile(base, at, rows, count, size, values.shape[1], VECTOR)
    tl.store(pointers, values.to(base.dtype.element_ty), inside)


@triton.jit
def is_spoilt(base, at, stride, first, count, size, HEAD: tl.constexpr, VECTOR: tl.constexpr):
    """1 if these rows hold an infinity or a NaN, and else 0."""
    zeros = tl.zeros((16, HEAD), tl.float32)
    for done in range(0, count, 16):
        found = load(base, at, stride, first + done, count - done, size, 16, HEAD, VECTOR)
        zeros += found.to(tl.float32) * 0.0
    return (tl.sum(tl.sum(zeros, 1), 0) != 0).to(tl.int32)


@triton.jit
def clamped(bounds, most):
    return tl.minimum(tl.maximum(bounds, 0), most).to(tl.int32)


@triton.jit
def entry(loaded):
    """Ascend has no uint16, so such a list comes as int16."""
    return loaded.to(tl.int32) & (0xFFFF if loaded.dtype == tl.int16 else -1)


@triton.jit
def read_plan(plan, PARTS: tl.constexpr):
    """With each of its steps cut into parts."""
    return tl.load(plan), tl.load(plan + 1), tl.load(plan + 2) * PARTS, tl.load(plan + 3) * PARTS


@triton.jit
def stretch(step, first, end, blocks, at, column, side, STEP: tl.constexpr, PART: tl.constexpr):
    """Where a part of a step starts, how long it is, and its block's place in the list."""
    in_block = tl.cdiv(side, STEP) * (STEP // PART)
    slot = step // in_block
    if blocks is None:
        start = step * PART
    else:
        corner = entry(tl.load(blocks + at + slot * column)) * side
        start, end = corner + step % in_block * PART, tl.minimum(end, corner + side)
    stop, start = tl.minimum(start + PART, end), tl.maximum(start, first)
    return start, tl.maximum(stop - start, 0), slot


@triton.jit
def capped(scores, softcap):
    """Each vendor's tanh has another name. Near 0, the form with exp would lose its digits."""
    if softcap is not None:
        x = scores / softcap
        far = softcap - softcap / (0.5 * tl.exp(2 * x) + 0.5)
        scores = tl.where(tl.abs(x) < 0.03, scores - scores * x * x / 3, far)
    return scores


@triton.jit
def biased(scores, head, row, column, query, key, queries, keys, KEYS, VECTOR):
    """Adds floats, or masks by bytes. KEYS is an axis of `scores`. Only a lone row hides a NaN."""
    DOWN: tl.constexpr = scores.shape[1 - KEYS]
    ACROSS: tl.constexpr = scores.shape[KEYS]
    corner = head + query.to(tl.int64) * row + key.to(tl.int64) * column
    within = offsets(row, DOWN, VECTOR)[:, None] + offsets(column, ACROSS, VECTOR)[None, :]
    inside = (tl.arange(0, DOWN)[:, None] < queries) & (tl.arange(0, ACROSS)[None, :] < keys)
    values = tl.load(corner + within, inside, 0).to(tl.float32)
    if corner.dtype.element_ty == tl.int8:
        values = tl.where(values == 0, float("-inf"), 0.0)
    if KEYS == 0:
        values = tl.trans(values)
    if scores.shape[0] == 1:
        scores = tl.where(values < LOWEST, 0.0, scores)
    return scores + values


@triton.jit
def masked(scores, firsts, ends, size, KEYS: tl.constexpr):
    """Tests a key's distance from the middle of a query's range, doubled to keep it whole.

    On Ascend two comparisons would take two more tiles of UB, and only floats are compared there.
    """
    low, high = clamped(firsts, size).to(tl.float32), clamped(ends, size).to(tl.float32)
    centres = tl.expand_dims(tl.arange(0, scores.shape[KEYS]).to(tl.float32) * 2 + 1, 1 - KEYS)
    beyond = tl.abs(centres - tl.expand_dims(low + high, KEYS)) - tl.expand_dims(high - low, KEYS)
    return tl.where(beyond < 0, scores, float("-inf"))


@triton.jit
def products(own, others):
    """Of each row of one tile with each of the other."""
    if own.shape[0] == 1:
        found = tl.sum(own.to(tl.float32) * others.to(tl.float32), 1)[None, :]
    else:
        found = tl.dot(own, tl.trans(others))
    return found


@triton.jit
def weighted(weights, rows, scores):
    """A weight of 0 does not cancel a NaN. For a lone row, hidden terms are left out of the sum."""
    if weights.shape[0] == 1:
        terms = tl.sum(weights, 0)[:, None] * rows.to(tl.float32)
        found = tl.sum(tl.where(tl.sum(scores, 0)[:, None] < LOWEST, 0.0, terms), 0)[None, :]
    else:
        found = tl.dot(weights.to(rows.dtype), rows)
    return found
