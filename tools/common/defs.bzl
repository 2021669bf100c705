"""The targets that every tool has."""

load("@rules_python//python:defs.bzl", "py_library")
load("//tools:python.bzl", "py_command", "pytest_test")

def py_tool(name, deps, data = [], users = [], command_data = [], test_deps = [], test_data = [], tested_apart = []):
    """The command `name`, with `library`, `test_support`, `<name>_test` and `corpus_test`.

    Args:
      name: the tool's name, which is also its folder's.
      deps: libraries, beyond //tools/common.
      data: files that it reads, beyond the templates and data in its folder.
      users: other packages that may depend on `library`.
      command_data: programs that the command runs.
      test_deps: libraries that its tests need.
      test_data: files that `<name>_test` reads, beyond tests/data.
      tested_apart: X for each tests/test_X.py that has a target of its own.
    """
    py_library(
        name = "library",
        srcs = native.glob(["**/*.py"], exclude = ["tests/**"]),
        data = data + native.glob(["**/*.j2", "**/*.json", "**/*.yaml"], exclude = ["tests/**"], allow_empty = True),
        visibility = ["//tools:__pkg__"] + users,
        deps = ["//tools/common"] + deps,
    )
    py_command(
        name = name,
        data = command_data,
        module = "tools.{}.cli".format(name),
        visibility = ["//visibility:public"],
        deps = [":library"],
    )
    py_library(
        name = "test_support",
        testonly = True,
        srcs = native.glob(["tests/*.py"], exclude = ["tests/test_*.py"]),
        data = native.glob(["tests/data/*"], allow_empty = True),
        deps = [":library", "//tools/common:testing"] + test_deps,
    )
    others = ["tests/test_{}.py".format(each) for each in ["corpus"] + tested_apart]
    pytest_test(name + "_test", native.glob(["tests/test_*.py"], exclude = others), [":test_support"], test_data)
    pytest_test("corpus_test", ["tests/test_corpus.py"], [":test_support"], corpus = True)
