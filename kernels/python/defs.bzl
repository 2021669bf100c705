"""Python extensions on CPython's stable ABI."""

load("//kernels:cc.bzl", "kw_cc_binary")

def python_extension(name, linkopts = [], deps = [], **kwargs):
    """Makes `<name>.abi3.so`. Python's own symbols stay undefined until it is imported."""
    kw_cc_binary(
        name = name + ".abi3.so",
        # A thread pool outlives any dlclose, and another library's kw_run must not replace ours.
        linkopts = ["-Wl,-z,nodelete", "-Wl,-Bsymbolic"] + linkopts,
        linkshared = True,
        deps = deps + [Label("//kernels/python:call")],
        **kwargs
    )
