import json
import os
import sys
from dataclasses import dataclass

import pytest

from ..command import Parser, run
from ..diagnostics import Diagnostics, Location, ToolError, UnavailableError
from ..output import Format, print_rows
from ..text import read_text
from .plugin import run_python


def command(handler):
    parser = Parser(prog="tool")
    parser.add_command("show", handler, "shows").add_format()
    return lambda arguments: run(parser, arguments)


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (ToolError("bad \x1b[0m", Location("f", 2, 3)), 1, "f:2:3: error: bad \\x1b[0m\n"),
        (MemoryError(), 1, "error: out of memory; give it less input, or more memory\n"),
        (KeyboardInterrupt(), 130, "interrupted\n"),
        (UnavailableError("down"), 3, "error: down\n"),
        (PermissionError(13, "Permission denied", "f"), 1, "f: error: Permission denied\n"),
    ],
)
def test_errors_become_one_line_and_a_status(invoke, error, status, message):
    def fail(_):
        raise error

    result = invoke(command(fail), "show")
    assert (result.status, result.out, result.err) == (status, "", message)


def test_a_misspelt_command_gets_a_suggestion(invoke):
    result = invoke(command(print), "shwo")
    assert result.status == 2
    assert "did you mean 'show'?" in result.err


def test_paths_are_relative_to_where_the_user_stands(invoke, monkeypatch, tmp_path):
    (tmp_path / "here").mkdir()
    monkeypatch.setenv("BUILD_WORKING_DIRECTORY", str(tmp_path / "here"))
    assert invoke(command(lambda _: print(os.getcwd())), "show").out.endswith("here\n")


def test_rows_as_a_table_and_as_json(invoke):
    rows = [{"name": "昇腾", "n": 5}, {"name": "a", "n": None}, {"name": "b", "n": 100}]
    main = command(lambda options: print_rows(rows, options.format))
    assert invoke(main, "show").out == "name    n\n昇腾    5\na       -\nb     100\n"
    assert json.loads(invoke(main, "show", "--format", "json").out) == rows


@pytest.mark.skipif("TEST_SRCDIR" not in os.environ, reason="only under Bazel")
def test_only_declared_packages_can_be_imported():
    assert sys.version_info[:2] == (3, 11)
    with pytest.raises(ModuleNotFoundError):
        __import__("matplotlib")


def test_flags_become_a_frozen_request(invoke):
    @dataclass(frozen=True)
    class Shared:
        format: Format
        unused: int = 7

    @dataclass(frozen=True)
    class Request:
        shared: Shared
        files: tuple[str, ...]

    seen = []
    parser = Parser(prog="tool")
    show = parser.add_command("show", seen.append, "shows", Request)
    show.add_argument("files", nargs="*")
    show.add_format()
    invoke(lambda words: run(parser, words), "show", "a", "b", "--format", "json")
    assert seen == [Request(Shared(Format.JSON), ("a", "b"))]
    assert seen[0].shared.format is Format.JSON


def test_verbosity(invoke, tmp_path):
    def handler(_):
        diagnostics = Diagnostics()
        diagnostics.warning(read_text("f").text)
        diagnostics.flush()

    (tmp_path / "f").write_text("odd")
    assert invoke(command(handler), "show", "--verbosity", "error").err == ""
    assert "read f: 3 bytes" in invoke(command(handler), "show", "--verbosity", "info").err
    assert invoke(command(handler), "show").err == "warning: odd\n"


def test_a_small_file_needs_little_memory(tmp_path):
    (tmp_path / "f").write_text("small")
    script = """
import resource
from tools.common.text import read_text
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (16 << 20),) * 2)
print(read_text("f").text)
"""
    assert run_python("-c", script, cwd=tmp_path).out == "small\n"


def test_running_out_of_memory_takes_one_line(tmp_path):
    (tmp_path / "f").write_text("- {a: [1, 2]}\n" * 200_000)
    script = """
import resource
from tools.common import command, diagnostics, text, yaml_input
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (32 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
parser = command.Parser()
read = lambda _: yaml_input.parse_yaml(text.read_text("f"), diagnostics.Diagnostics())
parser.add_command("read", read, "")
command.run(parser, ["read"])
"""
    result = run_python("-c", script, cwd=tmp_path)
    assert (result.status, result.err.partition(";")[0]) == (1, "error: out of memory")
