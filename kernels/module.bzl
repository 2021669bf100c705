"""From an operator list with families to a tested, tuned Python module. See docs/own-kernels.md."""

load("@rules_python//python:defs.bzl", "py_binary", "py_test")
load("//kernels/cuda:defs.bzl", "cuda_sources", "listed_cuda_kernels")
load("//kernels/cuda/emulator:defs.bzl", "emulated_if_possible")
load("//kernels/triton:defs.bzl", "triton_library")
load("//third_party:triton.bzl", "if_triton")
load("//third_party/cuda:defs.bzl", "CUDA_LABEL", "if_cuda", "requires_cuda")
load("//tools:python.bzl", "py_command")
load("//tools/codegen:defs.bzl", "dlpack_library")
load("//tools/module:wheel.bzl", "module_wheel")
load(":cc.bzl", "kw_cc_library", "kw_shared_library")
load(":defs.bzl", "cpu_sources", "listed_cpu_kernels")

def kernel_module(name, ops, srcs, py_srcs = [], deps = [], py_deps = [], copts = [], version = "0.1.0", **kwargs):
    """The Python module `<name>`, with `<name>_test`, `<name>_bench`, `<name>_tune` and `<name>_wheel`.

    Args:
      name: the name of the library and of its module.
      ops: the operator list, or a filegroup of several.
      srcs: the families' sources and what they include. A `.cu` or `.cuh` file adds the CUDA library,
        a `.py` file the Triton library, and a `.cc` file is compiled once, as in dlpack_library.
      py_srcs: the Python files of references, peers and gradients.
      deps: C++ libraries that the CPU kernels need.
      py_deps: Python libraries, beyond NumPy.
      copts: more compiler flags for the CPU kernels.
      version: the wheel's, without a label.
      **kwargs: passed to py_library.
    """
    compiled = [file for file in srcs if file.endswith((".cc", ".cpp"))]
    in_triton = [file for file in srcs if file.endswith(".py")]
    included = [file for file in srcs if file not in compiled + in_triton]
    has_cuda = any([file.endswith((".cu", ".cuh")) for file in srcs])
    selection = name + "_tuned_{device}.yaml"

    def tuned(*devices):
        return native.glob([selection.format(device = device) for device in devices], allow_empty = True)

    kw_cc_library(name = name + "_srcs", textual_hdrs = included, deps = deps)
    files = cpu_sources(name + "_cpu_sources", 1, [ops], selections = tuned("cpu"))
    listed_cpu_kernels(name + "_kernels", files, [name + "_srcs"], copts)
    kw_cc_library(name = name + "_cpu", srcs = files[:1], alwayslink = True, deps = [name + "_kernels", Label("//kernels/cpu")])

    cuda = "lib{}_cuda.so".format(name)
    if has_cuda:
        files = cuda_sources(name, "sm80", 1, [ops], selections = tuned("cuda"), other_archs = ["triton"])
        kw_shared_library(
            name = cuda,
            srcs = [files[0], listed_cuda_kernels(name + "_cuda_kernels", files, included)],
            deps = [Label("//kernels/cuda:device"), Label("@kernelworks_cuda//:runtime")],
            target_compatible_with = requires_cuda(),
        )
        emulated_module(name, [ops], [name + "_srcs"])
    libraries = if_cuda([cuda]) if has_cuda else []
    if in_triton:
        triton_library(name + "_triton", ops = [ops], selections = tuned("cuda", "rocm", "npu"), other_archs = ["sm80"])
        native.genrule(name = name + "_host", srcs = [Label("//kernels/triton:host.py")], outs = [name + "_triton.py"], cmd = "cp $< $@")
        libraries += in_triton + [name + "_host", "lib{}_triton.so".format(name)]

    dlpack_library(
        name = name,
        ops = ops,
        srcs = compiled,
        copts = copts,
        deps = [name + "_cpu", name + "_srcs", Label("//kernels/python:library")],
        data = libraries + kwargs.pop("data", []),
        py_srcs = py_srcs,
        py_deps = py_deps + [Label("@pypi//numpy")],
        **kwargs
    )
    folder = native.package_name() + "/" if native.package_name() else ""
    module_commands(name, (folder + name).replace("/", "."), ops, folder + selection, [name], has_cuda and ":lib" + name, has_triton = bool(in_triton))
    module_wheel(
        name = name + "_wheel",
        module = name,
        srcs = [name + "_files"] + py_srcs + libraries,
        version = version,
        label = if_cuda(CUDA_LABEL, "cpu") if has_cuda else "cpu",
    )

def emulated_module(name, ops, deps):
    """`lib<name>_emulated.so`: the lists' CUDA kernels on the host, or none if they do not compile there.

    Args:
      name: the module's.
      ops: the operator lists.
      deps: libraries with the families' sources.
    """
    deps = deps + [Label("//kernels/cuda/emulator:plain")]
    files = cuda_sources(name + "_emulated", "sm80", 1, ops)
    emulated_if_possible(name = name + "_emulated", srcs = [files[-1], files[0]], deps = deps, target_compatible_with = requires_cuda())
    kw_shared_library(
        name = "lib{}_emulated.so".format(name),
        srcs = [name + "_emulated"],
        copts = ["-fno-strict-aliasing", "-Wno-unknown-pragmas", "-iquote."],
        deps = deps,
        target_compatible_with = requires_cuda(),
    )

def module_commands(name, module, ops, selection, deps, cuda = None, data = [], has_triton = False):
    """`<name>_test`, `<name>_bench` and `<name>_tune`.

    Args:
      name: their prefix.
      module: the module's full name.
      ops: the operator list, or a filegroup of several.
      selection: the file for `_tune` to write, from the workspace's root, with `{device}` in it.
      deps: the module's library.
      cuda: the label of its CUDA library, up to `_cuda.so`, if it has one.
      data: more files.
      has_triton: whether its test needs Triton's interpreter.
    """
    for action, rule in [("test", py_test), ("bench", py_binary), ("tune", py_binary)]:
        libraries = ["_cuda.so"] + (["_emulated.so"] if action == "test" else [])
        py_command(
            name = "{}_{}".format(name, action),
            rule = rule,
            module = "tools.module.commands",
            subcommand = [action, module, selection, "$(rlocationpaths {})".format(ops)],
            files = [ops],
            data = data + [ops] + (if_cuda([cuda + suffix for suffix in libraries]) if cuda else []),
            deps = deps + [Label("//tools/module:commands")] + (if_triton([Label("@kernelworks_triton//triton")]) if has_triton and action == "test" else []),
            **({"env_inherit": ["KERNELWORKS_TORCH_PYTHON"]} if action == "test" else {})
        )
