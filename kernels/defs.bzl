"""Kernel libraries from search spaces."""

load("//kernels/cpu:instruction_sets.bzl", "INSTRUCTION_SETS", "isa_library")
load("//tools/catlass:defs.bzl", "generated_kernels")
load(":cc.bzl", "kw_cc_library")

def cpu_kernel_library(name, spaces = [], selections = [], kernels = None, shards = 2, **kwargs):
    """A cc_library with the C ABI of `kernels/kernelworks.h` over generated CPU kernels.

    Args:
      name: the library's name.
      spaces: search-space files.
      selections: files written by `select`. The library runs their kernel on their shapes.
      kernels: a name filter.
      shards: how many files share each instruction set's micro-kernels.
      **kwargs: passed to cc_library.
    """
    tiles = ["cpu/tiles_{}_{}.cc".format(isa, shard) for isa in INSTRUCTION_SETS for shard in range(shards)]
    files = generated_kernels(
        name = name + "_sources",
        arch = "cpu",
        outs = ["cpu/register_all_kernels.cc"] + tiles,
        shards = shards,
        spaces = spaces,
        selections = selections,
        kernels = kernels,
    )
    for isa in INSTRUCTION_SETS:
        isa_library(
            name = "{}_{}".format(name, isa),
            isa = isa,
            srcs = [file for file in files if "/tiles_{}_".format(isa) in file],
            visibility = ["//visibility:private"],
        )
    kw_cc_library(
        name = name,
        srcs = files[:1],
        alwayslink = True,
        deps = ["{}_{}".format(name, isa) for isa in INSTRUCTION_SETS] + [
            Label("//kernels:headers"),
            Label("//kernels/attention:cpu"),
            Label("//kernels/gemm:cpu"),
            Label("//kernels/runtime:api"),
        ],
        **kwargs
    )
