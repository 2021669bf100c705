"""cc_tests whose every dependency is compiled with a sanitizer."""

load("@rules_cc//cc:defs.bzl", "cc_test")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//kernels:cc.bzl", "COPTS")

_COPT = "//command_line_option:copt"

# Tracking scopes keeps unrolled tiles in memory, and makes them many times as slow to compile.
def _flags(sanitizer):
    return ["-fsanitize=" + sanitizer, "-fno-sanitize-recover=all", "-fno-sanitize-address-use-after-scope"]

_with_sanitizer = transition(
    implementation = lambda settings, attr: {_COPT: settings[_COPT] + _flags(attr.sanitizer)},
    inputs = [_COPT],
    outputs = [_COPT],
)

_sanitized_library = rule(
    implementation = lambda ctx: [ctx.attr.library[0][CcInfo]],
    attrs = {
        "library": attr.label(cfg = _with_sanitizer, providers = [CcInfo]),
        "sanitizer": attr.string(),
    },
)

def sanitized_test(name, library, sanitizer, **kwargs):
    """Runs the `main` that `library` defines under `-fsanitize=<sanitizer>`."""
    _sanitized_library(
        name = name + "_library",
        testonly = True,
        library = library,
        sanitizer = sanitizer,
        tags = ["manual"],
    )
    cc_test(
        name = name,
        srcs = [Label(":fixed_addresses.cc")],
        copts = COPTS,
        linkopts = _flags(sanitizer),
        linkstatic = True,
        deps = [name + "_library", Label("@kernelworks_host//:compiler_identity")],
        **kwargs
    )
