"""Times a small matmul, which is mostly the binding's cost, against NumPy's and PyTorch's."""

import importlib
import importlib.util
import statistics
import timeit
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

_CALLS, _ROUNDS, _SIZE = 2000, 31, 8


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


def main(arguments: Sequence[str] = ()) -> None:
    if arguments:
        raise SystemExit(f"{__doc__} It takes no arguments.")
    matmul = importlib.import_module("kernelworks.ops").matmul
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
