"""Builds device code for the host, under AddressSanitizer and UndefinedBehaviorSanitizer."""

load("//kernels:cc.bzl", "kw_cc_library")
load("//third_party/cuda:defs.bzl", "requires_cuda")
load("//tools/catlass:defs.bzl", "generated_kernels")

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
    """The C ABI over the generated attention kernels that pass the filter `kernels`."""
    sanitized_library(
        name = name,
        srcs = generated_kernels(
            name = name + "_sources",
            arch = "sm80",
            outs = ["sm80/register_kernels.cc"] + ["sm80/slot_{}.cu.cc".format(slot) for slot in range(slots)],
            shards = slots,
            spaces = spaces,
            kernels = kernels,
            target_compatible_with = requires_cuda(),
        ),
        alwayslink = True,
        deps = deps + [Label("//kernels/backends/cuda/tests:emulated_registry")],
        **kwargs
    )
