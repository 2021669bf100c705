"""The opt-in to the kernels that are written in Triton. See docs/triton.md."""

import importlib
import sys

from ..common.native import BINARIES, SOURCES

# Empty until then. It keeps what the library calls alive.
connection: list[object] = []


def enable_triton() -> None:
    """From now on, attention runs in Triton on AMD's GPUs and on Ascend, and where our C++ kernels
    fall short on NVIDIA's.

    You have to ask for it, because those kernels have never run on such a device.
    """
    if connection:
        return
    serving = importlib.import_module("._folders.host", __package__)
    serving.new_host(SOURCES).describe()  # It says what is missing.
    extension = sys.modules[str(__package__)]._library
    connection.append(serving.connect(extension, BINARIES / "libkernelworks_triton.so", SOURCES))


def enable_npu() -> None:
    """`enable_triton`, if the Triton that is installed is Huawei's."""
    try:
        import torch_npu  # noqa: F401
        import triton.backends
    except ModuleNotFoundError as error:
        raise ImportError(f"enable_npu: it needs torch_npu and triton-ascend: {error}") from error
    if "ascend" not in triton.backends.backends:
        raise RuntimeError("the installed triton is not triton-ascend; uninstall it, and add that")
    enable_triton()
