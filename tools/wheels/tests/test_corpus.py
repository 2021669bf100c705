"""A real publisher's README and assets, and wheel names of many publishers."""

import csv
import json
import re
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from tools.common.command import Parser, make_request
from tools.common.diagnostics import Diagnostics
from tools.wheels.model.rules import Fit
from tools.wheels.pick.candidates import candidates
from tools.wheels.pick.choice import choose
from tools.wheels.pick.environment import environment_from
from tools.wheels.requests import Sources, StatedFacts
from tools.wheels.sources.load import load_assets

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
def test_the_update_is_that_of_the_publisher_s_script(wheels, corpus, assets):
    folder = corpus / "wheels"
    expected = (folder / "readme-after.md").read_text(encoding="utf-8")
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


def test_a_standalone_page_gets_back_the_rows_that_were_taken_out(wheels, corpus, all_assets):
    whole = (corpus / "wheels/packages-later-format.md").read_text(encoding="utf-8").splitlines()
    single = [line for line in whole if line.count("[Download") == 1]
    taken = set(single[3::7])
    Path("README.md").write_text("".join(f"{line}\n" for line in whole if line not in taken))
    assert wheels("readme", "--update").status == 0
    after = Path("README.md").read_text(encoding="utf-8").splitlines()
    assert len(taken) > 150
    assert sorted(after) == sorted(whole)
    # The publisher mixes the rows of 3.13t with those of 3.13, which we put after them.
    assert [a for a in after if "t | " not in a] == [b for b in whole if "t | " not in b]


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
        assert {field: as_text(ours[field]) for field in row} == row


def its_user(wheel):
    """The flags that state all of an environment that `wheel`, a row of `parse`, was built for."""
    python = wheel["python_label"].removesuffix("+ (abi3)").replace("3+", "3.12")
    platform = re.sub("^any$", "linux_x86_64", wheel["platform_tags"][0])
    flags = ["--python-version", python, "--platform", platform]
    flags += ["--glibc", "2.39"] * ("linux" in platform)
    torch, kind = (wheel["torch"] or "2.9").removeprefix(">="), wheel["accelerator"]
    if wheel["distribution"] == "torch_npu":
        return [*flags, "--torch", wheel["version"], "--cann", "8.0"]
    flags += ["--torch", torch, f"--{kind or 'cuda'}", wheel["accelerator_version"] or "12.8"]
    if wheel["cxx11abi"] is not None:
        flags += ["--cxx11abi", str(wheel["cxx11abi"])]
    return flags


def parsed(wheels, names):
    rows = json.loads(wheels("parse", "--format", "json", *names).out)
    return [row for row in rows if row["valid"]]


def test_pick_decides_for_the_user_of_every_asset(wheels, all_assets):
    """Through the functions under the command, which would read the list again for each user."""
    found = candidates(load_assets(Sources(None, ()), Diagnostics()), {}, None)
    by_version = defaultdict(list)
    for each in found:
        by_version[str(each.asset.wheel.version)].append(each)
    parser = Parser().add_command("pick", None, "", StatedFacts)
    names = parsed(wheels, {name for files in all_assets.values() for name in files})
    for wheel in names:
        stated = make_request(StatedFacts, parser.parse_args(its_user(wheel)))
        (choice,) = choose(by_version[wheel["version"]], environment_from(stated))
        picked = choice.verdicts[0].asset.wheel
        assert choice.fit < Fit.OPEN, wheel["name"]
        assert (picked.local, picked.abi_tag) == (wheel["local"], wheel["abi_tag"])
    assert len(names) > 2000


def test_pick_takes_each_publisher_s_wheel_for_its_user(wheels, corpus):
    names = parsed(wheels, [row["name"] for row in read_tsv(corpus / "wheels/names.tsv")])
    for wheel in names:
        save(release("v1", wheel["name"]))
        assert wheels("pick", *its_user(wheel)).status == 0, wheel["name"]
    save(release("v1", *(wheel["name"] for wheel in names)))
    for wheel in names:
        flags = [f"{wheel['distribution']}=={wheel['version']}", *its_user(wheel)]
        flags += ["--variant", "triton"] * ("triton" in (wheel["local"] or ""))
        flags += ["--variant", "unmarked"] * (
            wheel["distribution"] != "torch_npu" and not wheel["accelerator"]
        )
        assert wheels("pick", *flags).status == 0, wheel["name"]
    assert len(names) == 42
