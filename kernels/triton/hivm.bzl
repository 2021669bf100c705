"""Instances of a Triton kernel, from search spaces to HIVM."""

load("//third_party:hivm.bzl", "requires_hivm")
load("//tools/catlass:defs.bzl", "generated_kernels")

_COMPILERS = {"triton910b": "@kernelworks_bishengir", "triton950": "@kernelworks_bishengir_950"}

def hivm_modules(name, arch, compile, slots, spaces, selections = [], target_compatible_with = []):
    """A filegroup of `<name>/<slot>.hivm.mlir`, whose first lines name their kernels.

    `<name>_sources` is the list of those kernels, and needs no compiler.

    Args:
      name: the filegroup's name.
      arch: `triton910b` or `triton950`.
      compile: the kernel's program that compiles one instance.
      slots: the most kernels that it can hold. A slot that is left over is an empty file.
      spaces: search-space files.
      selections: files written by `select`.
      target_compatible_with: what the modules need, beyond a build that has the compiler.
    """
    kernels = generated_kernels(name + "_sources", arch, [arch + ".json"], 1, spaces, selections)
    compiler, files = [Label(_COMPILERS[arch] + target) for target in ("//:compiler", "//:files")]
    for slot in range(slots):
        native.genrule(
            name = "{}_{}".format(name, slot),
            srcs = kernels,
            outs = ["{}/{}.hivm.mlir".format(name, slot)],
            cmd = "$(execpath {}) --compiler=$(execpath {}) ".format(compile, compiler) +
                  "--kernels=$< --slot={} --slots={} --output=$@".format(slot, slots),
            message = "Compiling to HIVM",
            target_compatible_with = requires_hivm() + target_compatible_with,
            tools = [compile, compiler, files],
            visibility = ["//visibility:private"],
        )
    native.filegroup(name = name, srcs = ["{}_{}".format(name, slot) for slot in range(slots)])
