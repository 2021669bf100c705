import re
import runpy
from pathlib import Path

import pytest
import torch
import transformers

from .. import _versions

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("package", "version"),
    [(torch, "2.3.1+cpu"), (torch, "3.0.0a0"), (transformers, "4.57.6"), (transformers, "5.3.0")],
)
def test_another_version_is_refused_with_the_range(monkeypatch, package, version):
    # transformers may have put another object in its own place since it was imported.
    monkeypatch.setattr(f"{package.__name__}.__version__", version)
    message = rf"needs {package.__name__}>=[\d.]+,<[\d.]+, and this is {re.escape(version)}"
    with pytest.raises(ImportError, match=message):
        runpy.run_path(_versions.__file__)


def test_the_extra_declares_the_ranges():
    for package, (lowest, beyond) in _versions.RANGES.items():
        assert f'"{package}>={lowest},<{beyond}"' in (ROOT / "pyproject.toml").read_text()
