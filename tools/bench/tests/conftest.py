import functools
import json
from pathlib import Path

import pytest

from ..cli import main
from ..report import figures


@pytest.fixture
def bench(invoke):
    return functools.partial(invoke, main)


@pytest.fixture
def compare(bench):
    def call(old, new, *flags):
        Path("old").write_text(old)
        Path("new").write_text(new)
        result = bench("compare", "old", "new", "--format=json", *flags)
        return result, json.loads(result.out or "[]")

    return call


@pytest.fixture
def points(bench):
    """The plotted numbers of a text that must be read without a complaint."""

    def read(text, *flags):
        result = bench("speedups", "--format", "json", *flags, stdin=text)
        assert (result.status, result.err) == (0, "")
        return json.loads(result.out)

    return read


@pytest.fixture
def drawn(bench, monkeypatch):
    """The axes that `plot` draws. Making pixels of them is slow, and is tested apart."""

    def draw(text, *flags):
        seen = []
        monkeypatch.setattr(figures, "picture", lambda figure, *_: seen.append(figure) or b"")
        result = bench("plot", *flags, stdin=text)
        assert result.status == 0, result.err
        return seen[0].axes[0]

    return draw
