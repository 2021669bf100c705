"""Macros for this repository's Python commands and tests."""

load("@rules_python//python:defs.bzl", "py_binary", "py_test")
load("//third_party:torch.bzl", "requires_torch")

# A module that depends on this one may have another default.
PYTHON_VERSION = "3.11"

# Imports take long enough for a Ctrl-C to land in them.
_ENTRY_POINT = """import sys
try:
    from {} import main
except KeyboardInterrupt:
    sys.exit(130)
main({} + sys.argv[1:])
"""

def _entry_point_impl(ctx):
    ctx.actions.write(ctx.outputs.out, ctx.expand_location(ctx.attr.text, ctx.attr.files))

_entry_point = rule(
    implementation = _entry_point_impl,
    attrs = {"files": attr.label_list(allow_files = True), "out": attr.output(), "text": attr.string()},
)

def py_command(name, module, subcommand = [], files = [], rule = py_binary, **kwargs):
    """A py_binary that calls `main` of a module, which may then use relative imports.

    Args:
      name: the target's name.
      module: the module's full name.
      subcommand: words placed before the user's arguments.
      files: what those words name with $(rlocationpaths).
      rule: py_test, for a command that is a test.
      **kwargs: passed to that rule.
    """
    if native.glob([name + "/**"], allow_empty = True):
        fail("the command {0} would hide the folder {0}/ in its runfiles".format(name))
    main = name + "_entry_point.py"
    _entry_point(
        name = name + "_entry_point",
        out = main,
        files = files,
        text = _ENTRY_POINT.format(module, subcommand),
    )
    rule(name = name, srcs = [main], main = main, python_version = PYTHON_VERSION, **kwargs)

def pytest_test(name, srcs, deps = [], data = [], corpus = False, tags = [], size = "medium", **kwargs):
    """Runs pytest on `srcs`.

    Args:
      name: the target's name.
      srcs: the test files.
      deps: libraries, beyond pytest, Hypothesis and the shared fixtures.
      data: files that the tests read.
      corpus: whether the tests read the folder that KERNELWORKS_CORPUS names.
      tags: passed to py_test.
      size: passed to py_test.
      **kwargs: passed to py_test.
    """
    main = Label("//tools/common:tests/pytest_main.py")
    py_test(
        name = name,
        size = size,
        srcs = srcs + [main],
        main = main,
        python_version = PYTHON_VERSION,
        args = ["$(rootpath {})".format(source) for source in srcs],
        data = data + [Label("//:pyproject.toml")],
        env_inherit = kwargs.pop("env_inherit", []) + (["KERNELWORKS_CORPUS"] if corpus else []),
        tags = tags + (["corpus"] if corpus else []),
        deps = deps + [Label("//tools/common:testing")],
        **kwargs
    )

def torch_test(name, srcs, deps = [], tags = [], **kwargs):
    """Runs pytest on `srcs` in the Python that KERNELWORKS_TORCH_PYTHON names, under --config=torch.

    Args:
      name: the target's name.
      srcs: the test files.
      deps: libraries, beyond pytest and what that Python has.
      tags: passed to py_test.
      **kwargs: passed to py_test.
    """
    main = Label("//tools/common:tests/torch_main.py")
    py_test(
        name = name,
        srcs = srcs + [main],
        main = main,
        python_version = PYTHON_VERSION,
        args = ["$(rootpath {})".format(source) for source in srcs],
        env_inherit = ["KERNELWORKS_TORCH_PYTHON", "PATH"] + kwargs.pop("env_inherit", []),
        tags = tags + ["torch"],
        target_compatible_with = requires_torch(),
        deps = deps + ["@pypi//pytest"],
        **kwargs
    )
