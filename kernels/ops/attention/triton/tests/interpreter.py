"""Turns on either Triton's interpreter. Import this before a kernel, and compile nothing after.

As a program it runs the conformance suite: python -m ...tests.interpreter FLAG...
KERNEL_SOURCES may name another copy of kernels/.
"""

import os

os.environ["TRITON_INTERPRET"] = "1"

import ctypes
import dataclasses
import mmap
import sys
import types
from pathlib import Path

import triton.backends
import triton.language as tl
from triton.runtime import interpreter

from kernels.tests import abi
from kernels.triton import host

IS_ASCENDS = "ascend" in triton.backends.backends
SOURCES = Path(host.__file__).absolute().parents[1]
_patch_lang, _patch_tensor = interpreter._patch_lang, interpreter._patch_lang_tensor
_patched = set()


def _patch_once(function):
    """Each call of a helper would patch the language again, which takes half of the time."""
    if id(function.__globals__) not in _patched:
        _patched.add(id(function.__globals__))
        _patch_lang(function)
    return types.SimpleNamespace(restore=lambda: None)


def _patch_loop_bounds(tensor):
    """NumPy 2.4 refuses int() of a vector with one element."""
    _patch_tensor(tensor)
    tensor.__index__ = lambda self: self.handle.data.item()


interpreter._patch_lang = _patch_once
# Without `debug`, what this computes is never looked at.
_builder = interpreter.interpreter_builder
_builder.options = dataclasses.replace(_builder.options, sanitize_overflow=False)
if IS_ASCENDS:
    from triton.triton_patch.language import standard

    # It knows only upstream's maximum, and takes the fork's one element at a time.
    tl.standard._elementwise_max = standard._elementwise_max_default
    interpreter._patch_lang_tensor = _patch_loop_bounds
    interpreter.RESERVED_KWS.append("multibuffer")


class Guarded(host.Interpreter):
    """Each array ends at a page that cannot be touched."""

    def describe(self):
        return super().describe() | ({"chip": "triton910b"} if IS_ASCENDS else {})

    def _new(self, size):
        usable = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
        room = mmap.mmap(-1, usable + mmap.PAGESIZE, mmap.MAP_PRIVATE)
        room.write(b"\xff" * usable)
        end = ctypes.addressof(ctypes.c_char.from_buffer(room)) + usable
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(end), mmap.PAGESIZE, 0)
        return types.SimpleNamespace(data_ptr=lambda: end - size, room=room)


if __name__ == "__main__":
    os.environ["KERNELWORKS_TRITON_LIBRARY"] = str(abi.built("libkernelworks_triton.so"))
    program = [str(abi.built("tests/conformance")), "--backend=triton", "--small", *sys.argv[1:]]
    sys.exit(host.run(Guarded(Path(os.environ.get("KERNEL_SOURCES", SOURCES))), program))
