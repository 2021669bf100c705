import pytest

from .. import __version__
from ..cli import TOOLS, main
from ..common.tests.plugin import run_python


def test_version(invoke):
    assert invoke(main, "--version").out == f"kernelworks {__version__}\n"


def test_a_misspelt_tool_gets_a_suggestion(invoke):
    result = invoke(main, "weels")
    assert result.status == 2
    assert "did you mean 'wheels'?" in result.err


@pytest.mark.parametrize("tool", TOOLS)
def test_help_needs_no_heavy_package(tool):
    result = run_python("-X", "importtime", "-m", main.__module__.split(".")[0], tool, "--help")
    assert result.status == 0
    assert result.out.startswith(f"usage: kernelworks {tool}")
    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert "absl.logging" in imported
    assert not imported & {"docutils", "httpx", "matplotlib", "numpy", "pandas"}
