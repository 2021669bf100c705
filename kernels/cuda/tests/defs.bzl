"""Libraries of emulated kernels, for the tests."""

load("//kernels/cuda:defs.bzl", "cuda_sources")
load("//kernels/cuda/emulator:defs.bzl", "sanitized_library")

def emulated_library(name, slots, spaces, kernels, deps = [], **kwargs):
    """The C ABI over generated kernels of our own. `slots` and `kernels` are as in cuda_kernel_library."""
    sanitized_library(
        name = name,
        srcs = [
            file
            for arch in slots
            for file in cuda_sources(name, arch, slots[arch], spaces = spaces, kernels = kernels[arch], other_archs = slots.keys())
        ],
        alwayslink = True,
        deps = deps + [Label("//kernels/cuda/tests:emulated_registry")],
        **kwargs
    )
