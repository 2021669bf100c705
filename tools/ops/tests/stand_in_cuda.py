"""Host memory that claims to be on another device, for a library that never reads it."""

import ctypes
import math
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np

LIBRARY = Path(__file__).absolute().parents[1] / "libstand_in_cuda.so"
CPU, CUDA, PINNED, ROCM, NPU = 1, 2, 3, 10, 12


def relabel(capsule, device_type, index=0):
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    (ctypes.c_int32 * 2).from_address(address + 8)[:] = device_type, index
    return capsule


def aligned(*shape, dtype):
    """Zeros that start on a cache line, as a device's allocations do."""
    room = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][: room.size - 64].view(dtype).reshape(shape)


@dataclass
class DeviceTensor:
    array: np.ndarray
    device: tuple = (CUDA, 0)

    def storage_offset(self):
        return 0

    def untyped_storage(self):
        return SimpleNamespace(nbytes=lambda: self.array.nbytes)


FRAMEWORK = (
    DeviceTensor,
    lambda tensor: relabel(tensor.array.__dlpack__(), *tensor.device),
    None,
    lambda like, shape, dtype: DeviceTensor(aligned(*shape, dtype=dtype), like.device),
    lambda tensor: DeviceTensor(tensor.array.copy(), tensor.device),
    lambda: 1,
    0,
)
