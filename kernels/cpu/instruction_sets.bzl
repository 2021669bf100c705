"""Each instruction set's flags. They apply to that set's sources alone, never to a whole library."""

load("//kernels:cc.bzl", "kw_cc_library")

_X86 = Label("@platforms//cpu:x86_64")
_ARM = Label("@platforms//cpu:aarch64")

INSTRUCTION_SETS = {
    # GCC 12 warns about its own AVX-512 header.
    "avx512": struct(cpu = _X86, copts = ["-mavx512f", "-mfma", "-mf16c", "-Wno-uninitialized"]),
    "avx2": struct(cpu = _X86, copts = ["-mavx2", "-mfma", "-mf16c"]),
    "neon": struct(cpu = _ARM, copts = []),
    "portable": struct(cpu = None, copts = []),
}

def isa_copts(isa):
    return INSTRUCTION_SETS[isa].copts + ["-DKW_ISA=" + isa, "-DKW_ISA_" + isa.upper()]

def isa_library(name, isa, srcs, **kwargs):
    """A library compiled for one instruction set, and empty on other architectures."""
    cpu = INSTRUCTION_SETS[isa].cpu
    kw_cc_library(
        name = name,
        srcs = select({cpu: srcs, "//conditions:default": []}) if cpu else srcs,
        copts = isa_copts(isa),
        deps = [Label("//kernels/cpu:simd")],
        **kwargs
    )
