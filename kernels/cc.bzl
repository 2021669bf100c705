"""The compiler settings that all of this project's C++ shares."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

# Optimised in every compilation mode: a dependent project's default is -O0.
COPTS = ["-std=c++17", "-O2", "-Wall", "-Wextra", "-Werror=switch", "-fvisibility=hidden", "-fvisibility-inlines-hidden"]

# Only what is marked KW_API leaves a library, and the pool's threads outlive any dlclose.
LIBRARY_LINKOPTS = ["-Wl,-z,nodelete", "-Wl,--no-undefined", "-Wl,-Bsymbolic"]

_EXPORTS = Label(":exports.map")
_IDENTITY = Label("@kernelworks_host//:compiler_identity")

def kw_cc_library(name, copts = [], deps = [], **kwargs):
    cc_library(name = name, copts = COPTS + copts, linkstatic = True, deps = deps + [_IDENTITY], **kwargs)

def kw_cc_binary(name, copts = [], deps = [], **kwargs):
    cc_binary(name = name, copts = COPTS + copts, deps = deps + [_IDENTITY, Label("//kernels/runtime:cxx_library")], **kwargs)

def kw_shared_library(name, deps, linkopts = [], **kwargs):
    kw_cc_binary(
        name = name,
        additional_linker_inputs = [_EXPORTS],
        linkopts = LIBRARY_LINKOPTS + ["-Wl,-soname," + name, "-Wl,--version-script=$(location {})".format(_EXPORTS)] + linkopts,
        linkshared = True,
        deps = deps,
        **kwargs
    )
