"""Kernels in Triton: the library that launches them, and their objects. See docs/triton.md."""

load("//kernels:cc.bzl", "kw_shared_library")
load("//third_party:triton.bzl", "requires_hivm", "requires_triton")
load("//tools/catlass:defs.bzl", "generated_kernels")

_HUAWEIS = {"triton910b": "@kernelworks_bishengir", "triton950": "@kernelworks_bishengir_950"}

def _sources(name, arch, **kwargs):
    outs = [arch + ".json", arch + "/register_kernels.cc"]
    return generated_kernels(name, arch, outs, 1, **kwargs)

def triton_library(name, archs = ["triton"], deps = [], other_archs = [], **kwargs):
    """`lib<name>.so`, which chooses among the kernels. Building it takes no Triton.

    Args:
      name: the library's.
      archs: `triton` for GPUs, and `triton910b`.
      deps: the host's side of the kernels.
      other_archs: those that a file may be for instead.
      **kwargs: passed to generated_kernels.
    """
    kw_shared_library(
        name = "lib{}.so".format(name),
        srcs = [_sources("{}_{}_sources".format(name, arch), arch, other_archs = archs + other_archs, **kwargs)[1] for arch in archs],
        copts = ["-O1"],  # A launch takes far longer than anything here.
        deps = deps + [Label(":device")],
    )

def triton_objects(name, chip, slots, kernels = None, whole = False, target_compatible_with = [], **kwargs):
    """A genrule of `<name>/<slot>.hsaco`, `.cubin` or `.hivm.mlir`, and their `index.json`.

    Args:
      name: the genrule's name.
      chip: such as `gfx942`, `sm90` or `triton910b`.
      slots: the most functions that it can hold.
      kernels: a name filter. For a GPU, by default the chip.
      whole: whether to compile the helpers too, which makes it a manual target.
      target_compatible_with: what the objects need, beyond a build that has the compiler.
      **kwargs: passed to generated_kernels.
    """
    if chip in _HUAWEIS:
        arch, suffix, needs = chip, "hivm.mlir", requires_hivm()
        tools = [Label(":compile_for_ascend")] + [Label(_HUAWEIS[chip] + target) for target in ("//:compiler", "//:files")]
        flags = "--compiler=$(execpath {})".format(tools[1])
    else:
        arch, suffix, needs = "triton", ("hsaco" if chip.startswith("gfx") else "cubin"), requires_triton()
        tools, flags, kernels = [Label(":compile_for_gpus")], "", kernels or chip
    tags = ["manual"] if whole else []
    listed = _sources(name + "_sources", arch, kernels = kernels, other_archs = ["triton", "triton910b"], tags = tags, **kwargs)[0]
    native.genrule(
        name = name,
        srcs = [listed],
        outs = [name + "/index.json"] + ["{}/{}.{}".format(name, slot, suffix) for slot in range(slots)],
        cmd = "$(execpath {}) {} $(execpath {}) $(OUTS)".format(tools[0], flags + " --helpers" * int(whole), listed),
        message = "Compiling Triton for " + chip,
        tags = tags,
        target_compatible_with = needs + target_compatible_with,
        tools = tools,
    )
