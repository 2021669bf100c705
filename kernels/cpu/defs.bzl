"""Compiles sources once for each instruction set."""

load("//kernels:cc.bzl", "kw_cc_library")
load(":instruction_sets.bzl", "INSTRUCTION_SETS")

# Unoptimised, since unrolling its loops over lanes takes minutes.
_SIMDE_FLAGS = ["-DKW_SIMDE", "-O0", "-U_FORTIFY_SOURCE", "-Wno-psabi"]

def _defines(isa):
    row = INSTRUCTION_SETS[isa]
    vectors, lanes, _ = row["vectors"]
    needs = "+".join(["0"] + ["feature::" + name for name in row["features"]])
    return (
        ["KW_ISA=" + isa, "KW_VECTORS_" + vectors, "KW_LANES={}".format(lanes), "KW_NEEDS=" + needs] +
        ["KW_HAS_" + name for name in row["features"]] +
        ["KW_OFFERS_" + name for name in row["operands"]]
    )

def isa_copts(isa, simde = False):
    """With `simde`, x86 intrinsics become portable code, so that any machine can test them."""

    # GCC 12 warns about its own AVX-512 header.
    flags = _SIMDE_FLAGS if simde else INSTRUCTION_SETS[isa]["flags"]
    return flags + ["-Wno-uninitialized"] + ["-D" + define for define in _defines(isa)]

def isa_libraries(name, srcs, deps = [], copts = [], simde = False, **kwargs):
    """A library of sources that are compiled for each instruction set of the architecture.

    Args:
      name: the library's name.
      srcs: a list, or one for each instruction set.
      deps: what the sources include, beyond the vector operations.
      copts: more compiler flags.
      simde: as in isa_copts. Such a library is only for tests.
      **kwargs: passed to cc_library.
    """
    tags = ["manual"] if simde else []
    for isa, row in INSTRUCTION_SETS.items():
        files = srcs if type(srcs) == "list" else srcs[isa]
        kw_cc_library(
            name = name + "_" + isa,
            srcs = select({
                Label("@platforms//cpu:" + row["cpu"]): files,
                "//conditions:default": [],
            }) if row["cpu"] else files,
            copts = isa_copts(isa, simde) + copts,
            tags = tags,
            visibility = ["//visibility:private"],
            deps = deps + [Label(":simd")] + ([Label("@kernelworks_simde//:headers")] if simde else []),
        )
    kw_cc_library(name = name, tags = tags, deps = [name + "_" + isa for isa in INSTRUCTION_SETS], **kwargs)
