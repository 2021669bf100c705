"""Makes the operations' Python files, and Triton's host, importable as this module's submodules."""

from ..common.native import SOURCES

__path__ = [str(SOURCES / "ops"), str(SOURCES / "triton")]
