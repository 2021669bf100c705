"""Makes the Python files of each operation's folder importable, as this module's submodules."""

from ..common.native import SOURCES

__path__ = [str(SOURCES / "ops")]
