"""Verifies and times the peers that an operation's folder has. A script, for any interpreter."""

from __future__ import annotations

import functools
import json
import os
import runpy
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

CHECKED_ROWS = 16
DTYPES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
# The largest error allowed, as a share of the root mean square of the exact output.
TOLERANCES = {"fp32": 1e-3, "fp16": 2e-2, "bf16": 1e-1}


class Candidate(NamedTuple):
    """A call on one case. `fault` says why its result is wrong; `name` replaces the peer's."""

    kernel: str
    call: Callable[[], Any]
    fault: str
    operations: float
    details: Mapping[str, Any] = {}
    name: str = ""


class Kit:
    """What the functions of a peers file are given. The methods need PyTorch."""

    Candidate = Candidate

    def __init__(self, device: str):
        self.device = device
        self.set_threads: Callable[[int], object] = lambda _: None

    def random(self, shape: tuple[int, ...], dtype: str) -> Any:
        import torch

        if dtype == "int8":
            return torch.randint(-128, 128, shape, dtype=torch.int8).to(self.device)
        return torch.randn(shape).to(self.device, getattr(torch, DTYPES[dtype]))

    def spread(self, count: int) -> Any:
        """The few indices below `count` to check."""
        import torch

        return torch.linspace(0, count - 1, min(count, CHECKED_ROWS), dtype=torch.float64).long()

    def fault(self, found: Any, exact: Any, dtype: str) -> str:
        scale = float(exact.square().mean().sqrt()) or 1.0
        error = float((found.cpu() - exact.cpu()).abs().max()) / scale
        right = error <= TOLERANCES.get(dtype, 0)
        return "" if right else f"its error is {error:.2g} of the output's RMS"


class Session:
    """Each public method answers one kind of request."""

    def __init__(self) -> None:
        self._calls: list[tuple[Callable[[], Any], int]] = []
        self._kit = Kit("cpu")
        self._functions = functools.cache(runpy.run_path)
        self._accelerator: Any = None

    def start(self, device: str, is_host: bool) -> dict[str, Any]:
        """For peers that need PyTorch."""
        import torch

        self._kit = Kit(device)
        self._kit.set_threads = torch.set_num_threads
        if not is_host:
            self._accelerator = functools.partial(getattr, torch, device)
            if hasattr(torch, device) and not self._accelerator().is_available():
                raise RuntimeError(f"this PyTorch sees no {device} device")
        torch.set_grad_enabled(False)
        return {"machine": {"torch": str(torch.__version__)}}

    def load(self, file: str) -> dict[str, Any]:
        """A file's `start`, if it has one, gives facts about the machine."""
        start = self._functions(file).get("start")
        return {"machine": start(self._kit) if start else {}}

    def forget(self) -> dict[str, Any]:
        self._calls.clear()
        return {}

    def prepare(self, file: str, function: str, case: dict[str, Any]) -> dict[str, Any]:
        self._kit.set_threads(case["threads"])
        facts = self._functions(file)[function](self._kit, case)._asdict()
        if fault := facts.pop("fault"):
            return {"status": "incorrect", "reason": fault}
        self._calls.append((facts.pop("call"), case["threads"]))
        return {"index": len(self._calls) - 1, **facts}

    def time(self, index: int, calls: int) -> dict[str, Any]:
        call, threads = self._calls[index]
        self._kit.set_threads(threads)
        if self._accelerator:
            before, after = (self._accelerator().Event(enable_timing=True) for _ in range(2))
            before.record()
            for _ in range(calls):
                call()
            after.record()
            after.synchronize()
            return {"us": before.elapsed_time(after) * 1e3 / calls}
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return {"us": (time.perf_counter() - start) * 1e6 / calls}

    def answer(self, do: str, **request: Any) -> dict[str, Any]:
        try:
            return {"status": "passed", **getattr(self, do)(**request)}
        except Exception as error:
            summary = str(error).strip().partition("\n")[0][:300]
            status = "unsupported" if isinstance(error, NotImplementedError) else "failed"
            return {"status": status, "reason": f"{type(error).__name__}: {summary}"}


def main() -> None:
    # Whatever PyTorch or its compiler prints must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    session = Session()
    for line in sys.stdin:
        print("\n" + json.dumps(session.answer(**json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
