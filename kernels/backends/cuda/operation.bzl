"""The operations that have CUDA kernels, and the targets of each one's `cuda/` folder."""

load("//kernels:cc.bzl", "kw_cc_library")
load("//third_party/cuda:defs.bzl", "requires_cuda")

CUDA_OPERATION_FOLDERS = [
    "attention",
    "gemm",
]

def of_every_cuda_operation(target):
    return [Label("//kernels/{}/cuda:{}".format(folder, target)) for folder in CUDA_OPERATION_FOLDERS]

def cuda_operation_targets(name, device_headers, shared_headers = [], host_deps = []):
    """Defines `:device_headers`, `:small_kernels` (the `.cu.cc` files) and `:host` (the other sources).

    Args:
      name: the operation's folder.
      device_headers: what generated instances include, beside `instance.h`.
      shared_headers: what those include from the operation's own folder.
      host_deps: what the host code includes of other operations.
    """
    ours = ["//kernels:__subpackages__"]
    native.exports_files(device_headers, visibility = ours)
    native.filegroup(name = "device_headers", srcs = ["instance.h"] + device_headers + shared_headers, visibility = ours)
    native.filegroup(name = "small_kernels", srcs = native.glob(["*.cu.cc"]), visibility = ours)

    # It links with either the CUDA runtime or the emulator.
    kw_cc_library(
        name = "host",
        srcs = native.glob(["*.cc", "*.h"], exclude = ["*.cu.cc", "instance.h", "kernels.h"] + device_headers),
        hdrs = ["instance.h", "kernels.h"],
        alwayslink = True,
        linkopts = ["-ldl"],
        target_compatible_with = requires_cuda(),
        visibility = ours,
        deps = ["//kernels/backends/cuda:device", "//kernels/{}:op".format(name)] + host_deps,
    )
