"""Generates and compiles the C++ for a list of operator schemas."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_library")
load("//kernels/python:defs.bzl", "python_extension")

_HEADERS = [
    "AclOpsInterface.h",
    "OpApiInterface.h",
    "OpInterface.h",
    "SparseOpsInterface.h",
]
_SOURCE_STEMS = ["OpInterface", "ops/opapi/StructKernelNpuOpApi"]

def _major_and_minor(torch_version):
    major, _, rest = torch_version.lstrip("v").partition(".")
    minor = rest.replace("+", ".").replace("a", ".").replace("rc", ".").partition(".")[0]
    if not (major.isdigit() and minor.isdigit()):
        fail("torch_version: expected a version such as \"2.7.1\", not {}".format(repr(torch_version)))
    return int(major), int(minor)

def operator_library(
        name,
        ops,
        torch_version,
        deprecated = None,
        derivatives = None,
        shards = 32,
        extension = False,
        srcs = [],
        hdrs = [],
        includes = [],
        op_plugin_release = "master",
        lazy_fusion = None,
        register = None,
        **kwargs):
    """A cc_library of generated dispatchers and adapters, included as "op_plugin/OpInterface.h".

    `<name>_generated` holds every generated file, the filtered YAML too, and needs no compiler.

    Args:
      name: the library's name.
      ops: the operator list.
      torch_version: the PyTorch version to generate for, such as "2.7.1".
      deprecated: deprecated.yaml, if any.
      derivatives: derivatives.yaml, if any.
      shards: how many source files of each kind to compile.
      extension: whether to generate for an out-of-tree operator package.
      srcs: more sources, such as the kernels.
      hdrs: more headers.
      includes: more include folders.
      op_plugin_release: the release whose headers and kernels are in `deps`, such as "26.1.0".
      lazy_fusion: True or False, in place of _TORCH_NPU_ENABLE_DVM. By default, as the release has.
      register: with `extension`, a namespace of torch.ops to register the operators in.
      **kwargs: passed to cc_library. `deps` must provide ATen and the torch_npu headers.
    """
    if type(shards) != "int" or shards < 1:
        fail("shards: expected a whole number above 0, not {}".format(repr(shards)))
    if register and not extension:
        fail("register: needs extension = True")
    major, minor = _major_and_minor(torch_version)
    root = name + "_files"
    prefix = root + "/op_plugin/"
    release = op_plugin_release.lower().lstrip("v")
    declares_fusion = release == "master" or (lazy_fusion and release.startswith("26.1"))
    headers = [prefix + header for header in _HEADERS + (["DvmOpsInterface.h"] if declares_fusion else [])]
    sources = ["{}{}_{}.cpp".format(prefix, stem, n) for stem in _SOURCE_STEMS for n in range(shards)]
    sources += [prefix + "OpLibrary.cpp", prefix + "OpLibraryNpu.cpp"] if register else []
    others = [prefix + stem + "Everything.cpp" for stem in _SOURCE_STEMS] + [
        "{}config/v{}r{}/{}.yaml".format(prefix, major, minor, stem)
        for stem in ["op_plugin_functions"] + (["derivatives"] if derivatives else [])
    ]

    inputs = {"deprecated": deprecated, "derivatives": derivatives, "ops": ops}
    inputs = {flag: label for flag, label in inputs.items() if label}
    tool = Label("//tools/codegen")
    native.genrule(
        name = name + "_generated",
        srcs = inputs.values(),
        outs = headers + sources + others,
        cmd = " ".join([
            "_TORCH_NPU_ENABLE_DVM=" + ("" if lazy_fusion == None else "1" if lazy_fusion else "0"),
            "$(execpath {}) generate --quiet --op-plugin-tree".format(tool),
            "--op-plugin-release '{}'".format(release),
            "--output-dir '$(RULEDIR)/{}'".format(root),
            "--torch-version {}.{} --shards {}".format(major, minor, shards),
        ] + ["--{} $(execpath {})".format(flag, label) for flag, label in inputs.items()] + (
            ["--extension"] if extension else []
        ) + (["--register '{}'".format(register)] if register else [])),
        message = "Generating operators",
        tools = [tool],
        **{key: kwargs[key] for key in ["tags", "testonly", "visibility"] if key in kwargs}
    )

    # The functions have hidden visibility, so they cannot cross into a shared library of their own.
    kwargs.setdefault("linkstatic", True)
    if register:
        # Nothing refers to a registration, so a linker would drop it.
        kwargs.setdefault("alwayslink", True)
    cc_library(
        name = name,
        srcs = sources + srcs,
        hdrs = headers + hdrs,
        includes = [root] + includes,
        **kwargs
    )

def dlpack_library(name, ops, srcs = [], deps = [], copts = [], py_srcs = [], py_deps = [], **kwargs):
    """A py_library with the module `<name>`, whose functions are the operators of a list.

    `<name>_files` holds the generated and compiled files that the module is made of.

    Args:
      name: the name of the library and of its module.
      ops: the operator list, or a filegroup of several.
      srcs: the kernels, which include "<package>/<name>.h".
      deps: C++ libraries that the kernels need.
      copts: more compiler flags.
      py_srcs: more Python files, such as those that `backward` names.
      py_deps: Python libraries.
      **kwargs: passed to py_library.
    """
    common = {key: kwargs[key] for key in ["tags", "testonly", "visibility"] if key in kwargs}
    cpp = [name + suffix for suffix in [".h", "_dispatch.cc", "_native.cc"]]
    python = [name + ".py", name + "_torch.py"]
    extension = name + "_native.abi3.so"
    tool = Label("//tools/codegen")
    native.genrule(
        name = name + "_generated",
        srcs = [ops],
        outs = cpp + python,
        cmd = "$(execpath {}) dlpack --quiet --ops $(SRCS) --name {} --output-dir $(RULEDIR)".format(tool, name),
        message = "Generating operators",
        tools = [tool],
        **common
    )
    python_extension(name = name + "_native", srcs = cpp + srcs, copts = copts, deps = deps, **common)
    native.filegroup(name = name + "_files", srcs = python + [extension], **common)
    py_library(
        name = name,
        srcs = python + py_srcs,
        data = [extension] + kwargs.pop("data", []),
        deps = py_deps,
        **kwargs
    )
