"""Ascend libraries from search spaces: the host model, and the device build."""

load("//kernels:cc.bzl", "kw_shared_library")
load("//tools/catlass:defs.bzl", "generated_kernels")

_ARCH_NUMBERS = {"a2": "2201", "Ascend950": "3510"}

_CHECKOUT_INCLUDES = ["tools/library/include", "tools/library/src", "include", "examples/common"]
_CANN_INCLUDES = ["include", "asc/include"]
_COMPILE_FLAGS = """
-x asc -std=c++17 -fPIC -O2 -DL2_CACHE_HINT -D_GLIBCXX_USE_CXX11_ABI=1
-Wno-macro-redefined -Wno-ignored-attributes -Wno-unused-value
-Xhost-start -fstack-protector-strong -Xhost-end
"""
_LINK_FLAGS = "-shared -Wno-unused-command-line-argument -Wl,-z,relro,-z,now -Wl,-z,noexecstack -s"
_LIBRARIES = """
ascendc_runtime runtime profapi mmpa ascend_dump c_sec error_manager ascendcl tiling_api nnopbase
platform m dl
"""

def _words(text):
    return [word for word in text.replace("\n", " ").split(" ") if word]

def _bisheng_library_impl(ctx):
    if not ctx.files.toolchain:
        fail("{} needs --config=ascend".format(ctx.label))
    root = ctx.attr.toolchain.label.workspace_root or ctx.attr.toolchain.label.package
    number = _ARCH_NUMBERS[ctx.attr.arch]
    arch_flags = ["--npu-arch=dav-" + number, "-DCATLASS_ARCH=" + number]
    includes = ["-I{}/catlass/{}".format(root, folder) for folder in _CHECKOUT_INCLUDES]
    includes += ["-I{}/cann/{}".format(root, folder) for folder in _CANN_INCLUDES]
    manifest = [file for file in ctx.files.toolchain if file.basename == "manifest.cpp"]

    def bisheng(arguments, inputs, output):
        ctx.actions.run(
            executable = ctx.executable.compiler,
            arguments = arguments + ["-o", output.path],
            inputs = inputs + ctx.files.toolchain,
            outputs = [output],
            mnemonic = "Bisheng",
            use_default_shell_env = True,
        )
        return output

    objects = [
        bisheng(
            _words(_COMPILE_FLAGS) + arch_flags + includes + ["-c", source.path],
            [source],
            ctx.actions.declare_file("{}/{}.o".format(ctx.label.name, source.basename)),
        )
        for source in ctx.files.srcs + manifest
    ]
    library = bisheng(
        _words(_LINK_FLAGS) + arch_flags + [file.path for file in objects] +
        ["-L{}/cann/lib64".format(root)] + ["-l" + name for name in _words(_LIBRARIES)],
        objects,
        ctx.actions.declare_file(ctx.label.name + "/libcatlass_kernels.so"),
    )
    return [DefaultInfo(files = depset([library]))]

bisheng_library = rule(
    doc = "Builds generated sources into `<name>/libcatlass_kernels.so`, which CATLASS's tuner loads.",
    implementation = _bisheng_library_impl,
    attrs = {
        "arch": attr.string(values = _ARCH_NUMBERS.keys(), mandatory = True),
        "compiler": attr.label(
            default = "@kernelworks_ascend//:bisheng",
            allow_single_file = True,
            executable = True,
            cfg = "exec",
        ),
        "srcs": attr.label_list(allow_files = [".cpp"]),
        "toolchain": attr.label(
            doc = "Files under `cann/` and `catlass/` of the label's package.",
            default = "@kernelworks_ascend//:files",
            allow_files = True,
        ),
    },
)

def npu_kernel_library(name, arch, spaces = [], selections = [], kernels = None, shards = 2, **kwargs):
    """Generates CATLASS instances, and builds the same sources in two ways.

    `libkernelworks_<name>.so` is the host model. `<name>_device` needs `--config=ascend`.

    Args:
      name: the prefix of the targets' names.
      arch: `a2` or `Ascend950`.
      spaces: search-space files.
      selections: files written by `select`.
      kernels: a name filter.
      shards: how many files share the kernels.
      **kwargs: passed to both libraries.
    """
    files = ["register_all_kernels_generated.cpp", "gemm/register_all_gemm_operations.cpp"]
    files += ["gemm/catlass_gemm_kernel_group_{}.cpp".format(shard) for shard in range(shards)]
    sources = generated_kernels(
        name = name + "_sources",
        arch = arch,
        outs = files,
        shards = shards,
        spaces = spaces,
        selections = selections,
        kernels = kernels,
    )
    for source in sources:
        # For the model, every header of CATLASS's is the stand-ins.
        native.genrule(
            name = source + "_for_model",
            srcs = [source],
            outs = [source + ".cc"],
            cmd = "sed 's/^#include \".*/#include \"kernel_types.h\"/' $< >$@",
        )
    kw_shared_library(
        name = "libkernelworks_{}.so".format(name),
        srcs = [source + ".cc" for source in sources],
        deps = [Label("//kernels/ops/gemm:host_model")],
        **kwargs
    )
    bisheng_library(
        name = name + "_device",
        arch = arch,
        srcs = sources,
        target_compatible_with = select({
            Label("//kernels/npu:ascend"): [],
            "//conditions:default": [Label("//third_party:needs_config_ascend")],
        }),
        **kwargs
    )
