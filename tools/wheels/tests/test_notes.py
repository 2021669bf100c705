import json
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.common.diagnostics import Diagnostics
from tools.common.text import TextFile
from tools.wheels.notes import release_notes
from tools.wheels.sources.listing import read_assets

from .support import MARKDOWN, name, page, release, save

TABLE = "| attn | Python | PyTorch | CUDA |\n| ---- | ------ | ------- | ---- |\n"


def entry(tag, pythons="3.12"):
    table = f"{TABLE}| 1.0 | {pythons} | 2.9 | 12.8 |\n"
    return f"### {tag}\n\n[Release]({page(tag)})\n\n#### Linux x86_64\n\n{table}"


def test_release_notes(wheels):
    save(release("v1", name(), name(python="cp39-cp39")))
    assert wheels("notes").out == f"## Linux x86_64\n\n{TABLE}| 1.0 | 3.9, 3.12 | 2.9 | 12.8 |\n"


@given(st.sets(st.tuples(*[st.sampled_from("123")] * 4), min_size=1))
def test_rows_claim_exactly_the_wheels_that_exist(built):
    names = [name(f"cu12{c}torch2.{t}", f"cp31{p}-cp31{p}", of=f"attn-{v}") for v, p, t, c in built]
    assets = read_assets(TextFile("assets", json.dumps(release("v1", *names))), Diagnostics())
    claimed = []
    for line in release_notes(assets).splitlines()[4:]:
        cells = [[value[-1] for value in cell.split(", ")] for cell in line[2:-2].split(" | ")]
        claimed += product(*cells)
    assert sorted(claimed) == sorted(built)


def test_a_new_entry_goes_first_and_a_repeated_one_is_replaced(wheels):
    def page_of(*entries):
        text = "\n".join(["## History\n\nNewest first.\n", *entries, "## Licence"])
        return text.replace("\n", "\r\n").encode()

    path, flags = Path("README.md"), ["--repo", "o/r", "--assets", "assets.json", "--output"]
    noted = entry("v1").replace("####", "A rebuild.\n\n####") + "\nThanks!\n"
    path.write_bytes(page_of(noted))
    save(release("v1", name(), name(python="cp311-cp311")), release("v2", name()))
    assert wheels("notes", "--tag", "v2", *flags, path, "--check").status == 1
    for tag in ("v2", "v1", "v2"):
        assert wheels("notes", "--tag", tag, *flags, path).status == 0
    assert path.read_bytes() == page_of(entry("v2"), noted.replace("3.12", "3.11, 3.12"))
    assert wheels("notes", "--tag", "v1", *flags, path, "--check").status == 0


@pytest.mark.parametrize("remark", ["Needs driver 550.", "Either A | B works.", "| Rebuilt. |"])
def test_a_line_right_under_a_table_stays(wheels, remark):
    save(release("v1", name(), name(python="cp311-cp311")))
    Path("README.md").write_text(f"## History\n\n{entry('v1')}{remark}\n")
    for _ in range(2):
        assert wheels("notes", "--output", "README.md").status == 0
        text = Path("README.md").read_text()
        assert text == f"## History\n\n{entry('v1', '3.11, 3.12')}\n{remark}\n"


def test_the_release_must_be_clear(wheels):
    save(release("v1.0", name()), release("v2.0", name()))
    assert "choose one with --tag" in wheels("notes").err
    assert "did you mean 'v2.0'?" in wheels("notes", "--tag", "2.0").err


def test_one_release_is_fetched_alone(wheels, github):
    github.documents["/repos/o/r/releases/tags/v1"] = release("v1", name())
    result = wheels("notes", "--history", "--tag", "v1", "--repo", "o/r", "--api-url", github.url)
    assert result.out == entry("v1")


def test_markup_in_a_tag_stays_text(wheels):
    save(release("v1|]<script>_a_ #", name()))
    Path("README.md").write_text("## History")
    assert wheels("notes", "--output", "README.md").status == 0
    assert "<h3>v1|]&lt;script&gt;_a_ #</h3>" in MARKDOWN.render(Path("README.md").read_text())
    assert wheels("notes", "--output", "README.md", "--check").status == 0


def test_an_entry_loses_nothing_unless_forced(wheels):
    Path("README.md").write_text(before := f"## History\n\n{entry('v1', '3.11, 3.12')}")
    save(release("v1", name()))
    result = wheels("notes", "--output", "README.md")
    assert (result.status, Path("README.md").read_text()) == (1, before)
    assert "would lose '3.11'" in result.err
    assert wheels("notes", "--output", "README.md", "--force").status == 0
    assert Path("README.md").read_text() == f"## History\n\n{entry('v1')}"
