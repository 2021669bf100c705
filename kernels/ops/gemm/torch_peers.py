"""PyTorch's stack of products."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from tools.bench.sweeps.worker import Candidate, Kit

Case = dict[str, Any]


def bmm(kit: Kit, case: Case) -> Candidate:
    torch.manual_seed(11)
    count, m, n, k = (case[name] for name in ("stack", "m", "n", "k"))
    dtype, rows, columns = case["A"].partition(":")[0], kit.spread(m), kit.spread(n)
    a, b = kit.random((count, m, k), dtype), kit.random((count, k, n), dtype)
    call = functools.partial(torch.bmm, a, b)
    exact = a[:, rows].double() @ b[..., columns].double()
    fault = kit.fault(call()[:, rows][..., columns], exact, dtype)
    return kit.Candidate("torch.bmm", call, fault, 2 * count * m * n * k)
