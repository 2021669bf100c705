import json
from dataclasses import dataclass

import pytest

from ...common.tests import github_server
from ..cli import main
from .samples import central, write

github, other_host = github_server.github, github_server.other_host


@dataclass
class Checked:
    status: int
    rows: list
    err: str

    def column(self, key):
        return {row["type"]: row[key] for row in self.rows if row["type"]}

    @property
    def says(self):
        return self.column("source_says")

    @property
    def gaps(self):
        return [row["reason"] for row in self.rows if row["verdict"] == "not_checked"]


@pytest.fixture
def precision(invoke):
    return lambda *arguments, **options: invoke(main, *arguments, **options)


@pytest.fixture
def report(precision):
    """Runs a command for its JSON report."""

    def run(*arguments):
        result = precision(*arguments, "--format", "json")
        return Checked(result.status, json.loads(result.out or "[]"), result.err)

    return run


@pytest.fixture
def check(report):
    """Checks a source's text against a table that has `types` for the library."""

    def run(source, types=None, *flags, name="page.rst", tag="rocprim"):
        table = write("table.yaml", central({tag: types or {}}))
        return report(
            "check", "--library", tag, "--source", write(name, source), "--yaml", table, *flags
        )

    return run
