"""PyTorch's linear layers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from tools.bench.sweeps.worker import Candidate, Kit

Case = dict[str, Any]


def linear(kit: Kit, case: Case) -> Candidate:
    x, weight = _operands(kit, case)
    call = functools.partial(torch.nn.functional.linear, x, weight)
    return _checked(kit, case, "F.linear", call, x, weight)


def int_mm(kit: Kit, case: Case) -> Candidate:
    x, weight = _operands(kit, case)
    call = functools.partial(torch._int_mm, x, weight.T)
    return _checked(kit, case, "torch._int_mm", call, x, weight)


def onednn(kit: Kit, case: Case) -> Candidate:
    (x, weight), kernel, dtype = _operands(kit, case), "packed", case["dtype"]
    if dtype != "fp32" and not getattr(torch.ops.mkldnn, f"_is_mkldnn_{dtype}_supported")():
        kernel, x, weight = "packed, in fp32", x.float(), weight.float()
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, case["m"])
    run = torch.ops.mkldnn._linear_pointwise.default
    call = functools.partial(run, x, packed, None, "none", [], "")
    return _checked(kit, case, kernel, call, x, weight)


def _operands(kit: Kit, case: Case) -> list[Any]:
    torch.manual_seed(11)
    return [kit.random((case[rows], case["k"]), case["dtype"]) for rows in "mn"]


def _checked(
    kit: Kit, case: Case, kernel: str, call: Callable[[], Any], x: Any, weight: Any
) -> Candidate:
    rows, columns = kit.spread(case["m"]), kit.spread(case["n"])
    exact = x[rows].double() @ weight[columns].double().T
    fault = kit.fault(call()[rows][:, columns], exact, case["dtype"])
    return kit.Candidate(kernel, call, fault, 2 * case["m"] * case["n"] * case["k"])
