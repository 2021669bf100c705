"""The released address of cuda_kernel_library."""

load("//kernels/backends/cuda:defs.bzl", _cuda_kernel_library = "cuda_kernel_library")

cuda_kernel_library = _cuda_kernel_library
