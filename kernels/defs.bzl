"""An operation's targets, and CPU libraries from search spaces. See docs/extending.md."""

load("//kernels/cpu:defs.bzl", "isa_libraries")
load("//kernels/cpu:instruction_sets.bzl", "INSTRUCTION_SETS")
load("//third_party/cuda:defs.bzl", "requires_cuda")
load("//tools/catlass:defs.bzl", "generated_kernels")
load(":cc.bzl", "kw_cc_library")

_LIBRARIES = ["op", "cpu_headers", "cpu", "leaves", "leaves_simde", "cuda_host", "triton_host", "workload", "conformance"]

# Each is a filegroup of every operation.
_FILES = {
    "binding": ["binding.cc"],
    "cpu_space": ["cpu/library.yaml"],
    "cuda_space": ["cuda/library.yaml"],
    "families": ["cases.yaml", "*/families.yaml", "*/*.j2"],
    "gradients": ["gradients.py"],
    "npu_space": ["npu/library.yaml"],
    "schema": ["ops.yaml"],
    "small_kernels": ["cuda/*.cu.cc"],
    "sweep": ["sweep.py", "*_peers.py"],
    "triton_sources": ["triton/*.py"],
    "triton_space": ["triton/library.yaml"],
}

def every(part):
    """That target of all the operations under kernels/ops."""
    return Label("//kernels:every_" + part)

def gather_operations(name, folders, listed):
    """Defines what `every` names.

    Args:
      name: the prefix of the targets' names.
      folders: the operations' packages.
      listed: for some parts, the files of the operations whose folder is no package.
    """
    for part in _LIBRARIES + _FILES.keys() + ["device_headers", "sources"]:
        labels = ["{}:{}".format(folder, part) for folder in folders]
        if part in _LIBRARIES:
            kw_cc_library(name = name + "_" + part, deps = labels, tags = ["manual"])
        else:
            native.filegroup(name = name + "_" + part, srcs = labels + listed.get(part, []), tags = ["manual"])

def operation(name, cpu_deps = [], cuda_deps = [], workload_deps = [], device_headers = []):
    """Defines the targets of an operation's folder, whose files it finds by their names.

    Args:
      name: the folder's name.
      cpu_deps: what `cpu/` includes of other libraries.
      cuda_deps: the same, for the host's side of `cuda/`.
      workload_deps: the same, for the workload.
      device_headers: what generated CUDA instances include, beside `cuda/instance.h`.
    """
    if name != native.package_name().rpartition("/")[2]:
        fail("operation: name must be the folder's, not " + name)
    public = {"visibility": ["//visibility:public"]}

    def files(*patterns, exclude = []):
        return native.glob(patterns, exclude = exclude, allow_empty = True)

    def library(target, **kwargs):
        kw_cc_library(name = target, **(public | kwargs))

    for part, patterns in _FILES.items():
        native.filegroup(name = part, srcs = files(*patterns), **public)
    native.filegroup(
        name = "sources",
        srcs = files("*.h", "op.cc", "problem*.cc", "reference.cc", "cpu/*.h", "cpu/*.cc", "tests/conformance.cc"),
        **public
    )
    checking = ["problem*.h", "reference.h", "workload*.h"]
    library("op", srcs = ["op.cc"], hdrs = files("*.h", exclude = checking), alwayslink = True, deps = [Label("//kernels/runtime:api")])

    library("cpu_headers", textual_hdrs = files("cpu/*.h"), deps = [":op", Label("//kernels/cpu")] + cpu_deps)
    library("cpu", srcs = files("cpu/*.cc", exclude = ["cpu/leaves.cc"]), deps = [":cpu_headers"])
    for variant, simde in [("leaves", False), ("leaves_simde", True)]:
        isa_libraries(variant, files("cpu/leaves.cc"), [":cpu_headers"], simde = simde, **public)

    native.filegroup(name = "device_headers", srcs = files("cuda/instance.h") + device_headers, **public)

    # It links with either the CUDA runtime or the emulator.
    library(
        "cuda_host",
        srcs = files("cuda/*.cc", exclude = ["cuda/*.cu.cc"]),
        hdrs = files("cuda/*.h", exclude = device_headers),
        alwayslink = True,
        linkopts = ["-ldl"],
        target_compatible_with = requires_cuda(),
        deps = [":op", Label("//kernels/cuda:device")] + cuda_deps,
    )
    library("triton_host", srcs = files("triton/*.cc"), hdrs = files("triton/*.h"), copts = ["-O1"], deps = [":op", Label("//kernels/triton:device")] if files("triton/*.h") else [])
    library("problem", srcs = files("problem*.cc", "reference.cc"), hdrs = files(*checking), deps = [":op", Label("//kernels/bench:harness")])

    # Neither is timed, and they compile sooner with less optimisation.
    untimed = {"alwayslink": True, "copts": ["-O1"]}
    library("workload", srcs = files("workload*.cc"), deps = [":problem", Label("//kernels/bench:driver")] + workload_deps, **untimed)
    library("conformance", srcs = files("tests/conformance.cc"), deps = [":problem", Label("//kernels/tests:suite")], **untimed)

def listed_cpu_kernels(name, files, deps, copts = []):
    """Compiles the kernels of operator lists, among the `files` of cpu_sources."""
    isa_libraries(
        name = name,
        srcs = {isa: [file for file in files if file.endswith("/listed_{}.cc".format(isa))] for isa in INSTRUCTION_SETS},
        # With weak symbols the linker would keep one instruction set's copy of an author's template for all.
        # Sources are included by their path from the execution root, whichever repository they are in.
        copts = ["-fno-weak", "-iquote."] + copts,
        deps = deps,
        visibility = ["//visibility:private"],
    )

def cpu_sources(name, shards, ops, **kwargs):
    """Generates the registration, and then the other sources. Returns their names."""
    tiles = ["cpu/tiles_{}_{}.cc".format(isa, shard) for isa in INSTRUCTION_SETS for shard in range(shards)]
    listed = ["cpu/listed_{}.cc".format(isa) for isa in INSTRUCTION_SETS if ops]
    return generated_kernels(name, "cpu", ["cpu/register_all_kernels.cc"] + tiles + listed, shards, ops = ops, **kwargs)

def cpu_kernel_library(name, spaces = [], selections = [], kernels = None, shards = 2, operations = [], ops = [], ops_deps = [], simde = False, **kwargs):
    """A cc_library with the C ABI of `kernels/kernelworks.h` over generated CPU kernels.

    Args:
      name: the library's name.
      spaces: search-space files.
      selections: files written by `select`. The library runs their kernel on their shapes.
      kernels: a name filter.
      shards: how many files share each instruction set's micro-kernels.
      operations: your own packages that call `operation`. The library always has ours.
      ops: operator lists whose families it builds too.
      ops_deps: libraries with those families' sources.
      simde: for tests: whether to replace the intrinsics, so that any x86 machine runs them, slowly.
      **kwargs: passed to cc_library.
    """

    def parts(part):
        return [every(part)] + ["{}:{}".format(package, part) for package in operations]

    files = cpu_sources(name + "_sources", shards, ops, spaces = spaces, selections = selections, kernels = kernels, families = parts("families")[1:])
    listed_cpu_kernels(name + "_listed", files, ops_deps)
    isa_libraries(
        name = name + "_tiles",
        srcs = {
            isa: [file for file in files if file.rpartition("_")[0].endswith("/tiles_" + isa)]
            for isa in INSTRUCTION_SETS
        },
        deps = parts("cpu_headers"),
        simde = simde,
        visibility = ["//visibility:private"],
    )
    variant = "_simde" if simde else ""
    kw_cc_library(
        name = name,
        srcs = files[:1],
        alwayslink = True,
        deps = parts("cpu") + parts("leaves" + variant) + [
            name + "_listed",
            name + "_tiles",
            Label("//kernels/cpu:primitives" + variant),
            Label("//kernels:headers"),
        ],
        **kwargs
    )
