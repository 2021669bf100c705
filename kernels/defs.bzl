"""Kernel libraries from search spaces."""

load("//kernels/backends/cpu:library.bzl", "cpu_library")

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
    cpu_library(name, spaces, selections, kernels, shards, **kwargs)
