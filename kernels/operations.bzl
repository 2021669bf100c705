"""The folders that hold operations, and the targets that each of them has."""

load("//kernels/backends/cpu:defs.bzl", "isa_libraries")
load(":cc.bzl", "kw_cc_library")

OPERATION_FOLDERS = [
    "attention",
    "gemm",
    "linear",
]

def of_every_operation(target):
    return [Label("//kernels/{}:{}".format(folder, target)) for folder in OPERATION_FOLDERS]

def operation_targets(name, cpu_deps = [], workload_deps = []):
    """Defines `:op`, `:cpu`, `:leaves`, `:workload`, `:conformance` and `:sources` by file names.

    Args:
      name: the folder.
      cpu_deps: what `cpu/` includes of other operations.
      workload_deps: the same, for the reference and the workload.
    """
    if name not in OPERATION_FOLDERS:
        fail("add {} to OPERATION_FOLDERS".format(name))
    public, ours = ["//visibility:public"], ["//kernels:__subpackages__"]
    kw_cc_library(
        name = "op",
        srcs = ["op.cc"],
        hdrs = native.glob(["op.h", "sight.h"], allow_empty = True),
        visibility = ours,
        deps = ["//kernels/runtime:core"],
    )
    kw_cc_library(
        name = "cpu_headers",
        textual_hdrs = native.glob(["cpu/*.h"]),
        visibility = public,
        deps = [":op", "//kernels/backends/cpu"] + cpu_deps,
    )
    kw_cc_library(
        name = "cpu",
        srcs = native.glob(["cpu/*.cc"], exclude = ["cpu/leaves.cc"]),
        visibility = public,
        deps = [":cpu_headers"],
    )
    leaves = native.glob(["cpu/leaves.cc"], allow_empty = True)
    for variant, simde in [("leaves", False), ("leaves_simde", True)]:
        isa_libraries(variant, leaves, [":cpu_headers"], simde = simde, visibility = public)
    kw_cc_library(
        name = "workload",
        srcs = native.glob(["problem*.cc", "reference.cc", "workload*.cc"], allow_empty = True),
        hdrs = native.glob(["problem*.h", "reference.h", "workload*.h"], allow_empty = True),
        alwayslink = True,
        visibility = ours,
        deps = [":op", "//kernels/bench:harness"] + workload_deps,
    )
    kw_cc_library(
        name = "conformance",
        srcs = ["tests/conformance.cc"],
        alwayslink = True,
        visibility = ours,
        deps = [":workload", "//kernels/tests:suite"],
    )
    native.filegroup(
        name = "sources",
        srcs = native.glob(["*.h", "*.cc", "cpu/*", "tests/conformance.cc"], exclude = ["workload*"]),
        visibility = ours,
    )
