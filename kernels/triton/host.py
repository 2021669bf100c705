"""Serves a Triton library's requests: its launches, and the memory and clock of a benchmark.

`python host.py PROGRAM ...` runs a program that loads such a library, and serves it. With no
program it prints the chip. This file imports nothing of ours, since users' modules take a copy.
"""

import collections
import contextlib
import ctypes
import functools
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
import types
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any


class NoDeviceError(RuntimeError):
    pass


# Those of kernelworks.h.
_STATUSES, _FAILED = {ValueError: 1, MemoryError: 3, ImportError: 4, NoDeviceError: 4}, 5
# triton-ascend compiles its launcher as C++17, which the headers of PyTorch 2.14 refuse.
_TRITON_ASCEND, _TORCH_NPU = "3.2.0", ("2.12", "2.13")
_OLDEST_TRITON = (3, 7)


class Answer(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int32), ("text", ctypes.c_char * 1020))


def options_of(settings: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Triton's options for one function of a kernel, given its arguments."""
    options = dict(settings)
    when_mending: dict[str, Any] = options.pop("when_mending", {})
    return options | when_mending if values.get("MENDS") else options


class Pointer:
    """All that Triton asks of a tensor."""

    def __init__(self, address: int, dtype: str):
        # Triton reads a dtype's name, but Ascend's takes a plain string for a finished type.
        self.address, self.dtype = address, collections.UserString(dtype)

    def size(self) -> tuple[()]:
        """Ascend's profiler asks."""
        return ()

    def data_ptr(self) -> int:
        return self.address


@functools.cache
def find_function(folder: Path, function: str) -> Any:
    """The folder becomes a package, so that its files can import one another."""
    package = f"triton_kernels_{zlib.crc32(bytes(folder))}"
    sys.modules.setdefault(package, types.ModuleType(package)).__path__ = [str(folder)]
    module, _, name = function.rpartition(".")
    return getattr(importlib.import_module(f"{package}.{module}"), name)


class Interpreter:
    """Triton's, on the host's memory. Each public method answers one kind of request."""

    def __init__(self, sources: Path):
        self.sources, self.blocks = sources, dict[int, Any]()
        self.checks_pointers = (
            False  # Another process has none of ours but those that it asked for.
        )

    def describe(self) -> dict[str, Any]:
        from triton.runtime import interpreter

        _mend_interpreter(interpreter)
        return {"chip": "", "cores": 3, "facts": {"kind": "Triton's interpreter, on the host"}}

    def launch(self, folder: str, function: str, programs: int, settings: Any, values: Any) -> None:
        kernel = find_function(self.sources / folder, function)
        if unknown := [name for name in kernel.arg_names if name not in values]:
            raise ValueError(
                f"{function} takes '{unknown[0]}', and there is only {', '.join(values)}"
            )
        for name in kernel.arg_names:
            if isinstance(values[name], list):
                values[name] = Pointer(self._checked(name, values[name][0]), values[name][1])
        kernel[(programs,)](*map(values.get, kernel.arg_names), **options_of(settings, values))

    def allocate(self, size: int) -> int:
        block = self._new(size)
        self.blocks[block.data_ptr()] = block, size
        return int(block.data_ptr())

    def release(self, address: int) -> None:
        del self.blocks[address]

    def owns(self, address: int) -> bool:
        return any(0 <= address - first <= size for first, (_, size) in self.blocks.items())

    def read(self, address: int, to: int, size: int) -> None:
        self._bytes(to, size, "cpu")[:] = self._bytes(self._checked("a list", address), size)

    def write(self, address: int, source: int, size: int) -> None:
        self._bytes(address, size)[:] = self._bytes(source, size, "cpu")

    def is_capturing(self) -> bool:
        return False

    def cache_bytes(self) -> int:
        return 1

    def start_clock(self) -> None:
        self._started: Any = time.perf_counter()

    def stop_clock(self) -> float:
        return float(time.perf_counter() - self._started) * 1e6

    def _checked(self, name: str, address: int) -> int:
        if self.checks_pointers and address and not self.owns(address):
            raise ValueError(f"{name}: the pointer is to host memory")
        return address

    def _bytes(self, address: int, size: int, kind: str = "") -> Any:
        return memoryview((ctypes.c_char * size).from_address(address)).cast("B")

    def _new(self, size: int) -> Any:
        room = ctypes.create_string_buffer(size + 64)
        return types.SimpleNamespace(data_ptr=lambda: -(-ctypes.addressof(room) // 64) * 64)


@functools.cache
def _mend_interpreter(interpreter: Any) -> None:
    """It would copy each tensor to the host, compute bfloat16 as integers, and round it down."""
    import ml_dtypes
    import numpy as np

    usual, builder = interpreter._get_np_dtype, interpreter.InterpreterBuilder
    load, store = interpreter._interpreter.load, interpreter._interpreter.store

    def numpy_dtype(dtype: Any) -> Any:
        return np.dtype(ml_dtypes.bfloat16) if dtype.scalar.is_bf16() else usual(dtype)

    def cast(_: Any, source: Any, to: Any) -> Any:
        return interpreter.TensorHandle(source.data.astype(numpy_dtype(to)), to.scalar)

    def bits(values: Any) -> Any:
        return values.view(f"u{values.itemsize}")

    interpreter._get_np_dtype, builder.cast_impl = numpy_dtype, cast
    builder.get_bf16 = lambda self, value: cast(self, self.get_fp32(value), interpreter.tl.bfloat16)
    interpreter._interpreter.store = lambda to, values, mask: store(to, bits(values), mask)
    interpreter._interpreter.load = lambda at, mask, other, dtype: load(
        at, mask, bits(other), bits(other).dtype
    ).view(dtype)
    executor = interpreter.GridExecutor
    executor._init_args_hst = lambda _, arguments, keywords: (arguments, keywords)
    executor._restore_args_dev = lambda *_: None
    executor.__call__ = np.errstate(all="ignore")(executor.__call__)


class Device(Interpreter):
    """PyTorch's current GPU or NPU, through the Triton that is installed beside it."""

    def describe(self) -> dict[str, Any]:
        import torch
        import triton.backends

        self._torch, on_ascend = torch, "ascend" in triton.backends.backends
        versions = {"torch": str(torch.__version__), "triton": triton.__version__}
        if on_ascend:
            versions["torch_npu"] = str(importlib.import_module("torch_npu").__version__)
        self._type = "npu" if on_ascend else "cuda"
        self._module = getattr(torch, self._type)
        if not self._module.is_available():
            raise NoDeviceError(f"PyTorch sees no {'NPU' if on_ascend else 'GPU'}")
        self._traits = traits = self._module.get_device_properties(self._module.current_device())
        facts = {"npu" if on_ascend else "gpu": traits.name, "kind": traits.name, **versions}
        if on_ascend:
            chip = _ascend_chip(traits.name, versions)
            return {"chip": chip, "cores": traits.cube_core_num, "facts": facts}
        if tuple(map(int, triton.__version__.split(".")[:2])) < _OLDEST_TRITON:
            raise ImportError(f"it needs Triton 3.7 or later, and this is {triton.__version__}")
        driver = triton.runtime.driver.active
        shared = driver.utils.get_device_properties(driver.get_current_device())["max_shared_mem"]
        chip, cores = driver.get_current_target().arch, traits.multi_processor_count
        if isinstance(chip, int):
            chip = "sm80" if chip > 80 and chip != 90 else f"sm{chip}"
        return {"chip": chip, "cores": cores, "shared_bytes": shared, "facts": facts}

    def is_capturing(self) -> bool:
        return bool(self._module.is_current_stream_capturing())

    def cache_bytes(self) -> int:
        return int(self._traits.L2_cache_size)

    def start_clock(self) -> None:
        self._started = self._module.Event(enable_timing=True)
        self._started.record()

    def stop_clock(self) -> float:
        ended = self._module.Event(enable_timing=True)
        ended.record()
        ended.synchronize()
        return float(self._started.elapsed_time(ended)) * 1e3

    def _new(self, size: int) -> Any:
        return self._torch.empty(size, dtype=self._torch.uint8, device=self._type)

    def _bytes(self, address: int, size: int, kind: str = "") -> Any:
        """A tensor over memory that it does not own. torch_npu has a storage of its own."""
        empty = self._torch.empty(0, dtype=self._torch.uint8, device=kind or self._type)
        native = sys.modules["torch_npu" if empty.device.type == "npu" else "torch"]._C
        return empty.set_(native._construct_storage_from_data_pointer(address, empty.device, size))


def _ascend_chip(name: str, versions: dict[str, str]) -> str:
    release = ".".join(versions["torch_npu"].split(".")[:2])
    if versions["triton"] != _TRITON_ASCEND or release not in _TORCH_NPU:
        raise ImportError(
            f"it needs triton-ascend {_TRITON_ASCEND} with torch_npu {' or '.join(_TORCH_NPU)}, "
            f"and these are {versions['triton']} and {versions['torch_npu']}"
        )
    if not name.startswith(("Ascend910B", "Ascend910_93")):
        raise NoDeviceError(f"the kernels are for Ascend A2 and A3, and this NPU is an {name}")
    return "triton910b"


def _answer(host: Interpreter, request: bytes, buffer: int, size: int) -> Answer:
    arguments = json.loads(request)
    method = getattr(host, arguments.pop("do"))
    try:
        result = method(*arguments.values(), buffer, size) if size else method(**arguments)
    # ctypes would drop even a KeyboardInterrupt, and the library go on as if all were well.
    except BaseException as error:
        status = next((n for kind, n in _STATUSES.items() if isinstance(error, kind)), _FAILED)
        # A compiler quotes the source first, and gives the cause last.
        return Answer(status, (str(error).strip() or type(error).__name__).encode()[-450:])
    return Answer(0, json.dumps(result).encode())


@functools.cache
def new_host(sources: Path) -> Interpreter:
    return (Interpreter if os.environ.get("TRITON_INTERPRET") == "1" else Device)(sources)


def connect(extension: ctypes.CDLL, library: Path, sources: Path) -> object:
    """Lets an extension's operators use that Triton library, for as long as the result is kept."""

    @ctypes.CFUNCTYPE(
        None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.POINTER(Answer)
    )  # type: ignore[untyped-decorator]
    def serve(request: bytes, buffer: int, size: int, answer: Any) -> None:
        answer[0] = _answer(new_host(sources), request, buffer, size)

    ctypes.CDLL(str(library)).kw_connect_triton(serve)
    extension.kw_use_triton()
    return serve


def run(host: Interpreter, command: Sequence[str]) -> int:
    ours, theirs = socket.socketpair()
    host.checks_pointers = True
    with theirs:
        environment = os.environ | {"KERNELWORKS_TRITON_SOCKET": str(theirs.fileno())}
        program = subprocess.Popen(command, pass_fds=[theirs.fileno()], env=environment)
    # The program is told of a Ctrl-C too, and needs us to finish its results.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with ours, ours.makefile("rb") as requests, contextlib.suppress(ConnectionError):
        for line in requests:
            size, request = line.split(b" ", 1)
            buffer = ctypes.create_string_buffer(requests.read(int(size)), int(size))
            ours.sendall(_answer(host, request, ctypes.addressof(buffer), int(size)))
            ours.sendall(buffer)
    status = program.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    served = new_host(Path(__file__).absolute().parents[1])
    sys.exit(run(served, sys.argv[1:]) if sys.argv[1:] else print(served.describe()["chip"]))
