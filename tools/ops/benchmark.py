"""Times the operators that memory bounds, and a small matmul, which is mostly the binding."""

import importlib
import importlib.util
import statistics
import timeit
from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np

_CALLS, _ROUNDS, _SIZE = 2000, 31, 8
_ROWS = 16384


def _compare(
    label: str, ours: Callable[..., Any], peer: Callable[..., Any], a: Any, b: Any
) -> None:
    np.testing.assert_allclose(ours(a, b), peer(a, b), rtol=1e-5, atol=1e-5)

    def microseconds(function: Callable[..., Any]) -> float:
        names = {"function": function, "a": a, "b": b}
        return timeit.timeit("function(a, b)", globals=names, number=_CALLS) / _CALLS * 1e6

    rounds = [(microseconds(ours), microseconds(peer)) for _ in range(_ROUNDS)]
    our_time, peer_time = map(statistics.median, zip(*rounds, strict=True))
    print(f"{label:<36}{our_time:>8.2f}{peer_time:>9.2f}{our_time / peer_time:>7.2f}")


def _against_memory(ops: Any, dtype: Any) -> None:
    """In bytes read and written, against a copy, which also makes a new array."""
    x, y = np.random.default_rng(0).standard_normal((2, _ROWS, 4096), np.float32).astype(dtype)
    heads, angles = x.reshape(32, _ROWS, 128), y[:, :64].copy()
    calls = {
        "rms_norm": (lambda: ops.rms_norm(x, y[0], threads=1), 2),
        "rms_norm, with a residual": (
            lambda: ops.rms_norm(x, y[0], residual=y, return_sum=True, threads=1),
            4,
        ),
        "rotary_embedding": (lambda: ops.rotary_embedding(heads, angles, angles, threads=1), 2),
        "gated_activation": (lambda: ops.gated_activation(x, y, threads=1), 3),
    }
    words = x.view("uint8")
    for label, (call, arrays) in calls.items():
        rounds = [[timeit.timeit(each, number=1) for each in (call, words.copy)] for _ in range(9)]
        ours, copy = map(statistics.median, zip(*rounds, strict=True))
        rates = arrays * x.nbytes / ours / 1e9, 2 * x.nbytes / copy / 1e9
        label += f", {x.dtype}"
        print(f"{label:<36}{rates[0]:>8.1f}{rates[1]:>9.1f}{rates[0] / rates[1]:>7.2f}")


def main(arguments: Sequence[str] = ()) -> None:
    if arguments:
        raise SystemExit(f"{__doc__} It takes no arguments.")
    ops = importlib.import_module("kernelworks.ops")
    print(f"{f'{_ROWS} rows of 4096, in GB/s':<36}{'ours':>8}{'a copy':>9}{'ratio':>7}")
    for dtype in np.float32, ml_dtypes.bfloat16:
        _against_memory(ops, dtype)
    matmul = ops.matmul
    a, b = np.random.default_rng(0).standard_normal((2, _SIZE, _SIZE), np.float32)
    print(f"{f'{_SIZE}x{_SIZE} float32 matmul':<36}{'ours, us':>8}{'peer, us':>9}{'ratio':>7}")
    _compare("NumPy arrays", matmul, np.matmul, a, b)
    if importlib.util.find_spec("torch"):
        import torch

        tensors = torch.from_numpy(a), torch.from_numpy(b)
        _compare("PyTorch tensors", matmul, torch.matmul, *tensors)
        _compare(
            "PyTorch tensors, through torch.ops",
            torch.ops.kernelworks.matmul,
            torch.matmul,
            *tensors,
        )


if __name__ == "__main__":
    main()
