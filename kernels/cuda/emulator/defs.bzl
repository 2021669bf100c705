"""Builds device code for the host, under AddressSanitizer and UndefinedBehaviorSanitizer."""

load("//kernels:cc.bzl", "kw_cc_library")
load("//kernels/cuda:defs.bzl", "cuda_sources")
load("//third_party/cuda:defs.bzl", "requires_cuda")

_SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

def sanitized_library(name, copts = [], **kwargs):
    kw_cc_library(
        name = name,
        testonly = True,
        copts = _SANITIZERS + ["-O1", "-g1", "-fno-strict-aliasing"] + copts,
        linkopts = _SANITIZERS,
        target_compatible_with = requires_cuda(),
        **kwargs
    )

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
