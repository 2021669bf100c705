"""The released address of npu_kernel_library."""

load("//kernels/backends/ascend:defs.bzl", _npu_kernel_library = "npu_kernel_library")

npu_kernel_library = _npu_kernel_library
