import pytest

from .. import __version__, benchmark
from ..cli import TOOLS, main
from ..common.tests.plugin import run_python


def test_version(invoke):
    assert invoke(main, "--version").out == f"kernelworks {__version__}\n"


def test_a_misspelt_tool_gets_a_suggestion(invoke):
    result = invoke(main, "weels")
    assert result.status == 2
    assert "did you mean 'wheels'?" in result.err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("config", 2, "--cflags"),
        ("config --libs", 3, "pip"),
        ("absent_bench", 3, "no absent_bench"),
    ],
)
def test_what_is_not_installed_is_named(invoke, words, status, message):
    result = invoke(main, *words.split())
    assert (result.status, result.out, message in result.err) == (status, "", True)


@pytest.mark.parametrize("tool", TOOLS)
def test_help_needs_no_heavy_package(tool):
    result = run_python("-X", "importtime", "-m", main.__module__.split(".")[0], tool, "--help")
    assert result.status == 0
    assert result.out.startswith(f"usage: kernelworks {tool}")
    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert "absl.logging" in imported
    assert not imported & {"docutils", "httpx", "matplotlib", "numpy"}


def test_the_benchmark_times_only_a_peer_that_writes_the_same(invoke, tmp_path):
    (tmp_path / "ops.yaml").write_text(
        "all_version: [v2.7]\ncustom:\n- {func: 'f(Tensor x) -> Tensor', op_api: v2.7}\n"
    )
    done = invoke(benchmark.main, "generate", "--rounds=1", "--peer=/bin/true")
    assert (done.status, done.out.split()[3::3]) == (0, ["ours", "peer"])
    done = invoke(benchmark.main, "generate", "--rounds=1", "--peer=/bin/sh -c ': >ops.yaml'")
    assert (done.status, "different lines" in done.err) == (1, True)
