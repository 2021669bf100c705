"""The benchmark driver, over a linked library."""

load("//kernels:cc.bzl", "kw_cc_binary")

def benchmark_binaries(name, deps, **kwargs):
    """`kernel_bench`, and the two released programs that are it with the operation filled in.

    Args:
      name: a filegroup of all three.
      deps: the library.
      **kwargs: passed to cc_binary.
    """
    programs = {"attention_bench": "attention_main", "gemm_bench": "gemm_main", "kernel_bench": "main"}
    for program, main in programs.items():
        kw_cc_binary(name = program, deps = deps + [Label(":" + main)], **kwargs)
    native.filegroup(name = name, srcs = programs.keys())
