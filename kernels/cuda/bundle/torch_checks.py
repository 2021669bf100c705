"""Our operators in the ways that PyTorch programs call them. usage: torch_checks.py DEVICE CHECK

Each check gets a new process, so its call is the library's first there.
"""

from __future__ import annotations

import copy
import importlib
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch.nn import functional

ops: Any = importlib.import_module("kernelworks.ops")

DEVICE = sys.argv[1]
TOKENS, HEADS, HEAD_SIZE, VOCABULARY = 512, 2, 128, 1001
WIDTH = HEADS * HEAD_SIZE


def random(*shape: int, dtype: torch.dtype = torch.bfloat16, size: float = 1) -> torch.Tensor:
    return (torch.randn(shape) * size).to(DEVICE, dtype)


def assert_near(found: torch.Tensor, exact: torch.Tensor) -> None:
    error = float((found.float() - exact).norm() / exact.norm())
    if not error < 0.02:
        sys.exit(f"the error is {error:.2g} of the exact result's norm")


class Block:
    """A projection, masked sparse attention, and a projection to an odd width."""

    def __init__(self, kernel: str | None, dtype: torch.dtype = torch.bfloat16):
        self.kernel = kernel
        self.into = random(3 * WIDTH, WIDTH, dtype=dtype, size=WIDTH**-0.5)
        self.out_of = random(VOCABULARY, WIDTH, dtype=dtype, size=WIDTH**-0.5)
        self.bias = random(VOCABULARY, dtype=dtype, size=0.1)
        self.sabi = torch.tensor([[[[0, -1], [0, 1], [1, 2], [0, 3]]]], dtype=torch.int32).to(
            DEVICE
        )
        self.key_range = torch.tensor([[[0, 500]]]).to(DEVICE)

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = ops.linear(x, self.into).view(1, TOKENS, 3, HEADS, HEAD_SIZE).unbind(2)
        masks = {
            "key_range": self.key_range,
            "causal": True,
            "window": (450, None),
            "softcap": 20.0,
            "block_shape": (128, 128),
        }
        out = ops.block_sparse_attention(
            q, k, v, self.sabi, layout="bsnd", kernel_name=self.kernel, no_wait=True, **masks
        )
        return ops.linear(out.view(TOKENS, WIDTH), self.out_of, self.bias, activation="gelu")

    def check(self, found: torch.Tensor, x: torch.Tensor) -> None:
        parts = (x.float() @ self.into.float().T).view(TOKENS, 3, HEADS, HEAD_SIZE)
        q, k, v = parts.permute(1, 2, 0, 3)
        key = torch.arange(TOKENS, device=DEVICE)
        query = key[:, None]
        seen = (self.sabi[0, 0][query // 128] == key[:, None] // 128).any(-1)
        seen &= (key <= query) & (key >= query - 450) & (key < 500)
        scores = 20 * torch.tanh(q @ k.mT / HEAD_SIZE**0.5 / 20)
        out = scores.masked_fill(~seen, -torch.inf).softmax(-1) @ v
        logits = out.transpose(0, 1).flatten(1) @ self.out_of.float().T + self.bias.float()
        assert_near(found, functional.gelu(logits))


def side_stream(kernel: str | None) -> None:
    """Work on any other stream would read the input before it is written."""
    block, x, runtime = Block(kernel), random(TOKENS, WIDTH), getattr(torch, DEVICE)
    late = torch.full_like(x, torch.nan)
    block(x)  # Loading a kernel waits for the GPU, which would hide a wrong stream.
    runtime.synchronize()
    with runtime.stream(runtime.Stream()):
        if DEVICE == "cuda":
            torch.cuda._sleep(10**8)
        found = block(late.copy_(x))
    runtime.synchronize()
    block.check(found, x)


def new_thread(kernel: str | None) -> None:
    block, x = Block(kernel), random(TOKENS, WIDTH)
    # With its memory cached, PyTorch makes no call that would give the thread a context.
    block(x)
    with ThreadPoolExecutor(1) as pool:
        block.check(pool.submit(block, x).result(), x)


def autocast(kernel: str | None) -> None:
    block, x = Block(kernel, torch.float32), random(TOKENS, WIDTH, dtype=torch.float32)
    with torch.autocast(DEVICE, torch.bfloat16):
        found = block(x)
    if found.dtype is not torch.bfloat16:
        sys.exit(f"the result is in {found.dtype}")
    block.check(found, x)


def compiled(kernel: str | None) -> None:
    block, x = Block(kernel), random(TOKENS, WIDTH)
    block.check(torch.compile(block.__call__, fullgraph=True)(x), x)


def graph_replay(kernel: str | None) -> None:
    """The CPU has no graphs, so a rehearsal calls again."""
    block, x = Block(kernel), random(TOKENS, WIDTH)
    if DEVICE == "cuda":
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            found = block(x)
    for _ in range(2):
        x.copy_(random(TOKENS, WIDTH))
        if DEVICE == "cuda":
            graph.replay()
        block.check(found if DEVICE == "cuda" else block(x), x)


def backward(_kernel: str | None) -> None:
    """The gradient of a sum has strides of 0, and that of a weight needs a transposed operand."""
    pairs: list[tuple[Any, Any]] = [
        (lambda x, w, b: ops.matmul(x, w.T) + b, functional.linear),
        (
            lambda *inputs: ops.linear(*inputs, activation="silu"),
            lambda *inputs: functional.silu(functional.linear(*inputs)),
        ),
    ]
    for dtype in (torch.bfloat16, torch.float16, torch.float32):
        shapes = (70, 64), (50257, 64), (50257,)
        given = [random(*shape, dtype=dtype, size=0.3).requires_grad_() for shape in shapes]
        exact = [tensor.detach().float().requires_grad_() for tensor in given]
        for ours, stock in pairs:
            found = torch.autograd.grad(ours(*given).sum(), given)
            for index, wanted in enumerate(torch.autograd.grad(stock(*exact).sum(), exact)):
                assert_near(found[index], wanted)


def layers(_kernel: str | None) -> None:
    """kernelworks.nn, with no fallback."""
    # Here, since it refuses some versions of PyTorch that the other checks take.
    nn: Any = importlib.import_module("kernelworks.nn")
    warnings.filterwarnings("error", "kernelworks.nn")
    stock = torch.nn.Linear(WIDTH, WIDTH).to(DEVICE)
    ours, x = nn.convert(copy.deepcopy(stock).bfloat16()), random(1, HEADS, 70, WIDTH)
    with torch.no_grad():
        q, exact = ours(x)[..., :HEAD_SIZE], stock(x.float())[..., :HEAD_SIZE]
        assert_near(
            nn.scaled_dot_product_attention(q, q, q, is_causal=True),
            functional.scaled_dot_product_attention(exact, exact, exact, is_causal=True),
        )


def against_the_cpu(
    function: Callable[..., Any], *shapes: tuple[int, ...], trains: bool = True
) -> None:
    """A function's result and gradients, against those of our CPU kernels in float32."""
    given = [random(*shape).requires_grad_(trains) for shape in shapes]
    exact = [tensor.detach().cpu().float().requires_grad_() for tensor in given]
    found, wanted = function(*given), function(*exact)
    assert_near(found.detach().cpu(), wanted.detach())
    if trains:
        slope = random(*found.shape)
        theirs = torch.autograd.grad(wanted, exact, slope.cpu().float())
        for ours, expected in zip(torch.autograd.grad(found, given, slope), theirs, strict=True):
            assert_near(ours.cpu(), expected)


def small_operators(_kernel: str | None) -> None:
    against_the_cpu(ops.rms_norm, (70, 4100), (4100,))
    against_the_cpu(ops.rotary_embedding, (2, 3, 70, 128), (2, 70, 64), (2, 70, 64))
    against_the_cpu(ops.gated_activation, (70, 4100), (70, 4100))


def triton(_kernel: str | None) -> None:
    """Training and decoding, which only Triton's kernels do on a GPU."""
    if DEVICE == "cuda":
        ops.enable_triton()

    def attend(*qkv: torch.Tensor) -> Any:
        return ops.block_sparse_attention(*qkv, causal=True, causal_align="bottom_right")

    keys = 2, HEADS, 5 * TOKENS, HEAD_SIZE
    against_the_cpu(attend, (2, 2 * HEADS, TOKENS, HEAD_SIZE), keys, keys)
    against_the_cpu(attend, (2, 4 * HEADS, 1, HEAD_SIZE), keys, keys, trains=False)


# The first kind also runs with the Hopper kernel by name, where there is one.
WITH_ATTENTION: dict[str, Callable[[str | None], None]] = {
    "autocast": autocast,
    "compile": compiled,
    "graph_replay": graph_replay,
    "new_thread": new_thread,
    "side_stream": side_stream,
}
CHECKS = WITH_ATTENTION | {
    check.__name__: check for check in (backward, layers, small_operators, triton)
}


def main(name: str) -> None:
    torch.manual_seed(0)
    kernels: list[str | None] = [None]
    if name in WITH_ATTENTION and DEVICE == "cuda" and torch.cuda.get_device_capability() == (9, 0):
        kernels.append("sm90_attention_bf16_d128_128x128_stages2_overlap")
    for kernel in kernels:
        CHECKS[name](kernel)
        print("PASS", name, kernel or "", flush=True)


if __name__ == "__main__":
    main(sys.argv[2])
