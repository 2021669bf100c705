"""What is verified and timed: a function, each of its kernels or settings, and its peers."""

import ctypes
import functools
import importlib.util
import itertools
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...common.diagnostics import UsageError
from ...common.native import TRITON
from ...common.operators.model import DEVICES, Operator
from ...common.results import OURS
from .functions import find_function, find_target
from .memory import Placing, guarding_results, placed
from .problem import Arrays, Problem, call
from .request import Listing, combinations

HOST, EMULATED = "cpu", "emulated"
# The libraries that take the host's memory. Triton's does in its interpreter.
ON_THE_HOST = (HOST, EMULATED, TRITON)


def has_torch() -> bool:
    return bool(importlib.util.find_spec("torch"))


def torch_module(device: str) -> Any:
    return getattr(find_target("torch"), DEVICES[device].torch_module, None)


def is_present(device: str) -> bool:
    """PyTorch calls AMD's GPUs `cuda` too."""
    module = torch_module(device) if has_torch() else None
    return bool(module and module.is_available()) and (
        bool(find_target("torch.version").hip) == (device == "rocm")
    )


def device_for(backend: str) -> str:
    """One that is present, or else what stands in for it."""
    if backend == TRITON:
        return next((name for name in DEVICES if name != HOST and is_present(name)), TRITON)
    return backend if backend == HOST or is_present(backend) else EMULATED


class Library:
    """The native side of a module whose operators have families."""

    def __init__(self, handle: ctypes.CDLL):
        self._c = handle
        for function in (handle.kw_kernel_of, handle.kw_latest_kernel, handle.kw_machine_of):
            function.restype = ctypes.c_char_p
        handle.kw_kernel_of.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t]

    @staticmethod
    def of(function: Any) -> "Library | None":
        handle = getattr(sys.modules.get(getattr(function, "__module__", "")), "_library", None)
        return Library(handle) if isinstance(handle, ctypes.CDLL) else None

    def kernels(self, backend: str, operator: str) -> list[str]:
        ask = functools.partial(self._c.kw_kernel_of, backend.encode(), operator.encode())
        return [name.decode() for name in itertools.takewhile(bool, map(ask, itertools.count()))]

    def machine(self, device: str) -> str:
        return str(self._c.kw_machine_of(DEVICES[device].backend.encode()).decode())

    def serve_host_from(self, backend: str) -> None:
        self._c.kw_serve_host_from(backend.encode())

    def kernel_of(self, run: Callable[[], object]) -> str:
        self._c.kw_latest_kernel(True)
        run()
        return str(self._c.kw_latest_kernel(False).decode())


@dataclass
class Contender:
    """`name` is its implementation. `kernel` is empty where the function itself chooses."""

    name: str
    kernel: str
    function: Callable[..., Any]
    operator: Operator
    device: str
    keywords: Mapping[str, Any] = field(default_factory=dict)
    library: Library | None = None
    takes_torch: bool | None = None  # Known after its first call.

    @property
    def label(self) -> str:
        if self.library:
            return self.kernel or f"{self.operator.name}'s own choice"
        return self.kernel or (self.operator.name if self.name == OURS else self.name)

    def fault(self, problem: Problem, threads: int = 1, rounds: int = 1) -> str:
        """Raises NotImplementedError if it does not take the case."""
        seen = set()
        for _ in range(rounds):
            copies = {name: placed(x, problem.trial.placing) for name, x in problem.inputs.items()}
            inputs = {name: copy for name, (copy, _) in copies.items()}
            before = {name: room.tobytes() for name, (_, room) in copies.items()}
            with guarding_results():
                results, after = self._run(problem, inputs, threads)
            bits = b"".join(x.tobytes() for x in (*results, *(after[n] for n in problem.written)))
            if bits not in seen and (fault := problem.fault(results, after, self.name != OURS)):
                return fault
            seen.add(bits)
            for name, (copy, room) in copies.items():
                if name in problem.written:
                    copy[...] = problem.inputs[name]
                elif after[name].tobytes() != problem.inputs[name].tobytes():
                    return f"it overwrote its input {name}"
                if room.tobytes() != before[name]:
                    return f"it wrote between the elements of {name}"
        return ""

    def timer(self, problem: Problem, threads: int) -> Callable[[int], float]:
        """Gives the microseconds of a call, from so many calls. Its inputs start on a page."""
        inputs = {name: placed(x, Placing.AT_THE_START)[0] for name, x in problem.inputs.items()}
        values = problem.scalars | {name: self._given(x) for name, x in inputs.items()}
        bind = functools.partial(functools.partial, self.function)
        (run,) = call(bind, self.operator, values, **self._launch(threads))

        def time_calls(calls: int) -> float:
            self._prepare(threads)
            self._wait()
            start = time.perf_counter()
            for _ in range(calls):
                run()
            self._wait()
            return (time.perf_counter() - start) * 1e6 / calls

        return time_calls

    def _run(self, problem: Problem, inputs: Arrays, threads: int) -> tuple[list[Any], Arrays]:
        """With NumPy's arrays, unless it takes only PyTorch's tensors."""
        if self.takes_torch is None:
            self.takes_torch = self.device not in ON_THE_HOST
            try:
                return self._run(problem, inputs, threads)
            except (AttributeError, TypeError):
                if self.takes_torch or self.library or not has_torch():
                    raise
                self.takes_torch = True
        self._prepare(threads)
        given = {name: self._given(x) for name, x in inputs.items()}
        values = problem.scalars | given
        results = call(self.function, self.operator, values, **self._launch(threads))
        return list(map(as_array, results)), {name: as_array(x) for name, x in given.items()}

    def _launch(self, threads: int) -> dict[str, Any]:
        return {**self.keywords, **({"threads": threads} if self.library else {})}

    def _prepare(self, threads: int) -> None:
        if self.library:
            self.library.serve_host_from(self.device if self.device in ON_THE_HOST else HOST)
        if (torch := sys.modules.get("torch")) and torch.get_num_threads() != threads:
            torch.set_num_threads(threads)

    def _wait(self) -> None:
        if self.device not in ON_THE_HOST:
            torch_module(self.device).synchronize()

    def _given(self, array: Any) -> Any:
        return as_tensor(array, self.device) if self.takes_torch else array


def as_tensor(array: Any, device: str) -> Any:
    """With the array's strides, and on the host its memory."""
    import torch

    words = torch.from_numpy(array.view(f"int{8 * array.itemsize}"))
    tensor = words.view(getattr(torch, array.dtype.name))
    if device in ON_THE_HOST:
        return tensor
    kind = DEVICES[device].torch_module
    room = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=kind)
    return room.copy_(tensor)


def as_array(value: Any) -> Any:
    torch = sys.modules.get("torch")
    if not (torch and isinstance(value, torch.Tensor)):
        return np.asarray(value)
    words = value.detach().cpu().view(getattr(torch, f"int{8 * value.element_size()}"))
    return words.numpy().view(str(value.dtype).removeprefix("torch."))


def ours(
    function: Any, operator: Operator, device: str, kernels: str, sweep: Sequence[Listing]
) -> Iterator[Contender]:
    library = Library.of(function) if operator.families else None

    def make(kernel: str, /, **keywords: Any) -> Contender:
        return Contender(OURS, kernel, function, operator, device, keywords, library)

    backends = [device] if device in ON_THE_HOST else [device, TRITON]
    names = [name for each in backends if library for name in library.kernels(each, operator.name)]
    if sweep:
        for keywords in combinations(sweep):
            yield make(" ".join(f"{key}={value}" for key, value in keywords.items()), **keywords)
        return
    if kernels in ("all", "auto") and (names or not library):
        yield make("")
    parts = [] if kernels == "auto" else [""] if kernels == "all" else kernels.split(",")
    for part in parts:
        if part and not any(part in name for name in names):
            raise UsageError(f"--kernels: {operator.name} has none with '{part}' on {device}")
    yield from (make(n, kernel_name=n) for n in names if any(part in n for part in parts))


def peers(operator: Operator, device: str, absent: Callable[[str], None]) -> Iterator[Contender]:
    for peer in operator.checks.peers:
        try:
            name, function = peer.path.rpartition(".")[2], find_function(peer)
            if peer.compiled:
                name, function = f"{name}, compiled", _compiled(function)
            yield Contender(name, "", function, operator, device, takes_torch=peer.compiled or None)
        except ImportError as error:
            absent(f"{peer.path} is left out: {error}")


def _compiled(function: Callable[..., Any]) -> Any:
    """Anew for each case, which is the compiler's best."""
    import torch._dynamo

    config = torch._dynamo.config
    config.recompile_limit = config.accumulated_recompile_limit = 1 << 20
    return torch.compile(function, dynamic=False, fullgraph=True)
