"""Compiles CUDA sources with the pinned nvcc, one action for each."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")

_CODE = {
    # Machine code for 8.x with less shared memory, Hopper and Blackwell too, and PTX for the rest.
    "sm80": "arch=compute_80,code=[sm_80,sm_86,sm_90,sm_100,compute_80]",
    "sm90": "arch=compute_90a,code=sm_90a",
}

def _sm80_resources(_os, _inputs):
    return {"cpu": 1, "memory": 800}

def _sm90_resources(_os, _inputs):
    return {"cpu": 1, "memory": 3600}

def _nvcc_objects_impl(ctx):
    compiler = find_cc_toolchain(ctx)
    toolkit = ctx.executable._nvcc.owner.workspace_root
    inputs = depset(
        ctx.files.hdrs + ctx.files._toolkit + [ctx.file._compiler_identity],
        transitive = [compiler.all_files],
    )
    objects = []
    for source in ctx.files.srcs:
        output = ctx.actions.declare_file("{}/{}.pic.o".format(ctx.label.name, source.basename))
        arguments = ctx.actions.args()
        arguments.add_all(["-x", "cu", "-std=c++17", "-O3", "-DNDEBUG", "--expt-relaxed-constexpr"])
        arguments.add("-gencode=" + _CODE[ctx.attr.arch])
        arguments.add("-ccbin", compiler.compiler_executable)
        arguments.add("-Xcompiler=-fPIC,-fvisibility=hidden,-Wno-psabi")
        arguments.add_all([".", Label(":BUILD.bazel").workspace_root or "."], format_each = "-I%s", uniquify = True)
        arguments.add("-isystem", toolkit + "/cutlass")

        # Otherwise symbols are named after the process id, and after random numbers.
        arguments.add_all(["--objdir-as-tempdir", "--frandom-seed", output.short_path])
        arguments.add_all(["-c", source, "-o", output])
        ctx.actions.run(
            executable = ctx.executable._nvcc,
            arguments = [arguments],
            inputs = depset([source], transitive = [inputs]),
            outputs = [output],
            mnemonic = "Nvcc",
            progress_message = "Compiling %s for %s" % (source.short_path, ctx.attr.arch),
            resource_set = _sm90_resources if ctx.attr.arch == "sm90" else _sm80_resources,
            use_default_shell_env = True,
        )
        objects.append(output)
    return [DefaultInfo(files = depset(objects))]

nvcc_objects = rule(
    doc = "Position-independent objects, for the `srcs` of a cc_library.",
    implementation = _nvcc_objects_impl,
    attrs = {
        "arch": attr.string(mandatory = True, values = _CODE.keys()),
        "hdrs": attr.label_list(allow_files = True, doc = "Every header that they include, beyond the toolkit's."),
        "srcs": attr.label_list(allow_files = [".cc"]),
        "_compiler_identity": attr.label(default = "@kernelworks_host//:compiler.txt", allow_single_file = True),
        "_nvcc": attr.label(
            default = "@kernelworks_cuda//:bin/nvcc",
            allow_single_file = True,
            executable = True,
            cfg = "exec",
        ),
        "_toolkit": attr.label(default = "@kernelworks_cuda//:compiler"),
    },
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(),
)
