"""Links generated CPU kernels with the operations' loop nests."""

load("//kernels:cc.bzl", "kw_cc_library")
load("//kernels:operations.bzl", "of_every_operation")
load("//tools/catlass:defs.bzl", "generated_kernels")
load(":defs.bzl", "isa_libraries")
load(":instruction_sets.bzl", "INSTRUCTION_SETS")

def cpu_library(name, spaces, selections, kernels, shards, simde = False, **kwargs):
    """As cpu_kernel_library. With `simde`, every x86 kernel runs on any x86 machine, slowly.

    Args:
      name: the library's name.
      spaces: search-space files.
      selections: files written by `select`.
      kernels: a name filter.
      shards: how many files share each instruction set's micro-kernels.
      simde: whether to replace the intrinsics.
      **kwargs: passed to cc_library.
    """
    tiles = {
        isa: ["cpu/tiles_{}_{}.cc".format(isa, shard) for shard in range(shards)]
        for isa in INSTRUCTION_SETS
    }
    files = generated_kernels(
        name = name + "_sources",
        arch = "cpu",
        outs = ["cpu/register_all_kernels.cc"] + [file for isa in tiles for file in tiles[isa]],
        shards = shards,
        spaces = spaces,
        selections = selections,
        kernels = kernels,
    )
    isa_libraries(
        name = name + "_tiles",
        srcs = {isa: [file for file in files if file.endswith(tuple(tiles[isa]))] for isa in tiles},
        deps = of_every_operation("cpu_headers"),
        simde = simde,
        visibility = ["//visibility:private"],
    )
    variant = "_simde" if simde else ""
    kw_cc_library(
        name = name,
        srcs = files[:1],
        alwayslink = True,
        deps = of_every_operation("cpu") + of_every_operation("leaves" + variant) + [
            name + "_tiles",
            Label(":primitives" + variant),
            Label("//kernels:headers"),
            Label("//kernels/runtime:api"),
        ],
        **kwargs
    )
