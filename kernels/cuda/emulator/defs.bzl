"""Builds device code for the host, under AddressSanitizer and UndefinedBehaviorSanitizer."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//kernels:cc.bzl", "kw_cc_library")
load("//third_party/cuda:defs.bzl", "requires_cuda")

_SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

def sanitized_library(name, copts = [], **kwargs):
    kw_cc_library(
        name = name,
        testonly = True,
        copts = _SANITIZERS + ["-O1", "-g1", "-fno-strict-aliasing"] + copts,
        linkopts = _SANITIZERS,
        target_compatible_with = requires_cuda(),
        **kwargs
    )

_TRY = """cat "$1" "$2" >"$3"
errors=$("${@:4}" "$3" 2>&1) && exit
echo "The emulator cannot take these CUDA kernels: $(grep -i -m1 error: <<<"$errors")"
: >"$3"
"""

def _emulated_if_possible_impl(ctx):
    compiler = find_cc_toolchain(ctx)
    contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps]
    output = ctx.actions.declare_file(ctx.label.name + ".cc")
    arguments = ctx.actions.args().add_all([compiler.compiler_executable, "-std=c++17", "-I.", "-c", "-o", "/dev/null"])
    for each in contexts:
        arguments.add_all(depset(transitive = [each.quote_includes, each.includes, each.system_includes]), before_each = "-I")
    ctx.actions.run_shell(
        command = _TRY,
        arguments = [file.path for file in ctx.files.srcs + [output]] + [arguments],
        inputs = depset(ctx.files.srcs, transitive = [each.headers for each in contexts] + [compiler.all_files]),
        outputs = [output],
        mnemonic = "TryEmulation",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([output]))]

emulated_if_possible = rule(
    doc = "A source with the kernels and their registration if a host compiler takes them, and else with none.",
    implementation = _emulated_if_possible_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "srcs": attr.label_list(allow_files = True),
    },
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(),
)
