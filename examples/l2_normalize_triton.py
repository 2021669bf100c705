# Triton reads an annotation as a type on the device, so most arguments can have none.
# mypy: disable-error-code="no-untyped-def, untyped-decorator"

import triton
import triton.language as tl


@triton.jit
def l2_normalize(x, x_stride0, out, width, eps, block: tl.constexpr):
    """A program for each row."""
    row = tl.program_id(0).to(tl.int64)
    squares = tl.zeros((block,), tl.float32)
    for first in range(0, width, block):
        columns = first + tl.arange(0, block)
        values = tl.load(x + row * x_stride0 + columns, columns < width, 0).to(tl.float32)
        squares += values * values
    scale = tl.rsqrt(tl.sum(squares) + eps)
    for first in range(0, width, block):
        columns = first + tl.arange(0, block)
        values = tl.load(x + row * x_stride0 + columns, columns < width).to(tl.float32)
        tl.store(out + row * width + columns, values * scale, columns < width)
