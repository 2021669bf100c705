"""The benchmark driver, over a linked library."""

load("//kernels:cc.bzl", "kw_cc_binary")
load("//kernels:defs.bzl", "every")

def benchmark_binaries(name, operations, deps, prefix = "", **kwargs):
    """`kernel_bench`, and for each operation `NAME_bench`, which is it with that name filled in.

    Args:
      name: a filegroup of them all.
      operations: their names.
      deps: the library.
      prefix: of each program's name.
      **kwargs: passed to cc_binary.
    """
    programs = {"kernel": "nullptr"} | {each: "'\"{}\"'".format(each) for each in operations}
    for program, operation in programs.items():
        kw_cc_binary(
            name = prefix + program + "_bench",
            srcs = [Label(":main.cc")],
            local_defines = ["KW_OPERATION=" + operation],
            deps = deps + [every("workload")],
            **kwargs
        )
    native.filegroup(name = name, srcs = [prefix + program + "_bench" for program in programs])
