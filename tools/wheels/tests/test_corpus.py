"""A real publisher's README and assets, and wheel names of many publishers."""

import csv
import json
import re
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from .support import release, rows, save

RELEASES = "https://github.com/mjun0812/flash-attention-prebuild-wheels/releases"


def read_tsv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture
def all_assets(corpus, wheels):
    names = defaultdict(list)
    for row in read_tsv(corpus / "wheels/all-assets.tsv"):
        names[row["tag"]].append(row["name"])
    save(*(release(tag, *files, base=RELEASES) for tag, files in names.items()))
    return names


@pytest.mark.parametrize("assets", ["assets.json", "releases-rest.json"])
def test_the_update_matches_but_for_the_order_of_post_releases(wheels, corpus, assets):
    folder = corpus / "wheels"
    expected, swaps = re.subn(
        r"(?s)(#### \S+ 2\.7\.4\n.*?)(#### \S+ 2\.7\.4\.post1\n.*?)(?=####)",
        r"\2\1",
        (folder / "readme-after.md").read_text(encoding="utf-8"),
    )
    assert swaps == 1
    shutil.copyfile(folder / "readme-before.md", "README.md")
    for verdict in ("updated README.md\n", "README.md is up to date\n"):
        result = wheels("readme", "--assets", folder / assets, "--update")
        assert (result.out, result.err) == (verdict, "")
        assert Path("README.md").read_bytes() == expected.encode()


def test_every_asset_has_the_row_that_its_publisher_gave_it(wheels, corpus, all_assets):
    published = (corpus / "wheels/packages-later-format.md").read_text(encoding="utf-8")
    links = [
        (row[0][2:], *row[1:-1], link.split("/")[-2])
        for row in rows(published, ("h2", "h3"))
        for link in row[-1]
    ]
    assert len(links) == sum(map(len, all_assets.values())) == 3567
    result = wheels("readme")
    assert result.err == ""
    ours = {(*row[:-1], link) for row in rows(result.out) for link in row[-1]}
    assert ours == {(*link[:-1], f"{RELEASES}/tag/{link[-1]}") for link in links}


def test_a_standalone_page_loses_nothing(wheels, corpus, all_assets):
    shutil.copyfile(source := corpus / "wheels/packages-later-format.md", "README.md")
    assert wheels("readme", "--update").status == 0
    before, after = (path.read_text(encoding="utf-8") for path in (source, Path("README.md")))
    assert sorted(after.splitlines()) == sorted(before.splitlines())


def test_names(wheels, corpus):
    def as_text(value):
        if isinstance(value, list):
            return ",".join(value)
        return {None: "-", True: "true", False: "false"}.get(value, value)

    expected = read_tsv(corpus / "wheels/names.tsv")
    found = json.loads(wheels("parse", "--format", "json", *(row["name"] for row in expected)).out)
    for row, ours in zip(expected, found, strict=True):
        del row["origin"]
        ours["valid"] = "yes" if ours["valid"] else "no"
        assert {field: as_text(value) for field, value in ours.items()} == row
