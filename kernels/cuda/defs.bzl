"""CUDA kernel libraries from search spaces."""

load("//kernels:cc.bzl", "kw_cc_library")
load("//third_party/cuda:defs.bzl", "requires_cuda")
load("//tools/catlass:defs.bzl", "generated_kernels")
load(":nvcc.bzl", "nvcc_objects")

_ARCHITECTURES = ["sm80", "sm90"]

def cuda_sources(name, arch, slots, ops = [], **kwargs):
    """Generates an architecture's registration, its slots, and the kernels of `ops`. Returns their names."""
    return generated_kernels(
        name = "{}_{}_sources".format(name, arch),
        arch = arch,
        outs = [arch + "/register_kernels.cc"] + ["{}/slot_{}.cu.cc".format(arch, slot) for slot in range(slots)] + ([arch + "/listed.cu.cc"] if ops else []),
        ops = ops,
        shards = slots,
        target_compatible_with = requires_cuda(),
        visibility = ["//visibility:private"],
        **kwargs
    )

def listed_cuda_kernels(name, files, hdrs):
    """Compiles the kernels of operator lists, the last of the `files` of cuda_sources. Returns `name`."""
    nvcc_objects(
        name = name,
        arch = "sm80",
        srcs = files[-1:],
        hdrs = hdrs + [Label(":author_headers")],
        target_compatible_with = requires_cuda(),
        visibility = ["//visibility:private"],
    )
    return name

def cuda_kernel_library(name, slots, spaces = [], selections = [], kernels = {}, ops = [], ops_hdrs = [], **kwargs):
    """A cc_library with the C ABI of `kernels/kernelworks.h` over generated CUDA kernels.

    Args:
      name: the library's name.
      slots: for each architecture to build, `sm80` or `sm90`, the most instances that it may have.
      spaces: search-space files.
      selections: files written by `select`. The library runs their kernel on their shapes.
      kernels: for any of the architectures, a name filter.
      ops: operator lists whose families it builds too, with sm80.
      ops_hdrs: those families' sources.
      **kwargs: passed to cc_library.
    """
    if not slots or [arch for arch in slots if arch not in _ARCHITECTURES or slots[arch] < 1]:
        fail("{}: slots must give sm80, sm90 or both a count of 1 or more, not {}".format(name, slots))
    if type(kernels) != "dict" or [arch for arch in kernels if arch not in slots]:
        fail("{}: kernels must map architectures in slots to filters, not {}".format(name, repr(kernels)))

    internal = dict(target_compatible_with = requires_cuda(), visibility = ["//visibility:private"])
    srcs = [Label(":small_kernels")]
    for arch, count in slots.items():
        lists = ops if arch == "sm80" else []
        files = cuda_sources(name, arch, count, lists, spaces = spaces, selections = selections, kernels = kernels.get(arch), other_archs = slots.keys())
        nvcc_objects(name = name + "_" + arch, arch = arch, srcs = files[1:count + 1], hdrs = [Label(":device_headers")], **internal)
        srcs += [files[0], name + "_" + arch] + ([listed_cuda_kernels(name + "_listed", files, ops_hdrs)] if lists else [])
    kw_cc_library(
        name = name,
        srcs = srcs,
        alwayslink = True,
        target_compatible_with = requires_cuda() + kwargs.pop("target_compatible_with", []),
        deps = [Label("//kernels:every_cuda_host"), Label("@kernelworks_cuda//:runtime")],
        **kwargs
    )
