"""The reference and the peer of ops.yaml."""

import math
from typing import Any

import numpy as np

_SHARES = {
    "silu": lambda x: 1 / (1 + np.exp(-x)),
    "gelu": lambda x: np.vectorize(math.erfc, [x.dtype])(-x / math.sqrt(2)) / 2,
    "gelu_tanh": lambda x: (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "relu": lambda x: x > 0,
}


def gated_activation(gate: Any, up: Any, activation: str) -> Any:
    return gate * _SHARES[activation](gate) * up


def pytorch(gate: Any, up: Any, activation: str) -> Any:
    from torch.nn import functional

    if activation == "gelu_tanh":
        return functional.gelu(gate, approximate="tanh") * up
    return getattr(functional, activation)(gate) * up
