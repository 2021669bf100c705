"""A release that is a folder. test_index.py has the commands that open the wheels."""

from pathlib import Path

import pytest

from .support import RELEASES, name, page, readme, release, rows, save

GITHUB = "https://github.com/o/r"


@pytest.fixture(autouse=True)
def folder(wheels):
    Path("dist").mkdir()
    Path("dist", name()).touch()
    Path("dist/attn-1.0.tar.gz").touch()
    Path("README.md").write_text(readme())


@pytest.mark.parametrize(
    ("flags", "link"),
    [
        ([GITHUB, "--tag", "v1+a"], f"{GITHUB}/releases/tag/v1%2Ba"),
        ([f"{GITHUB}.git/", "--tag", "v1"], f"{GITHUB}/releases/tag/v1"),
        ([f"{RELEASES}/download/v1"], page("v1")),
        (
            ["https://example.com/a(1)/"],
            f"https://example.com/a%281%29/{name()}".replace("+", "%2B"),
        ),
    ],
)
def test_a_table_links_to_where_the_files_will_be(wheels, flags, link):
    command = "readme", "--dist", "dist", "--base-url", *flags
    assert wheels(*command, "--update").status == wheels(*command, "--check").status == 0
    found = rows(Path("README.md").read_text())
    assert found == [("Linux x86_64", "attn 1.0", "3.12", "2.9", "12.8", (link,))]


@pytest.mark.parametrize("command", [["readme"], ["notes"], ["notes", "--history"]])
def test_the_folder_gives_what_its_release_will(wheels, command):
    save(release("v1", name()))
    base = f"{RELEASES}/download/v1"
    local = wheels(*command, "--dist", "dist", "--base-url", base, "--tag", "v1")
    assert (local.status, local.out) == (0, wheels(*command).out)


def test_what_has_no_link_needs_no_address(wheels):
    assert "| 1.0 | 3.12 | 2.9 | 12.8 |" in wheels("notes", "--dist", "dist").out
    Path("matrix.yaml").write_text("matrix: {python: [3.12, 3.13]}")
    done = wheels("missing", "--dist", "dist", "--matrix", "matrix.yaml")
    assert (done.status, done.out.split()) == (1, ["python", "3.13"])


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("readme --dist dist --update", 2, "give --base-url"),
        ("notes --dist dist --tag v1 --history", 2, "give --base-url"),
        (f"readme --dist dist --base-url {GITHUB}", 2, "give --tag"),
        ("readme --dist dist --base-url example.com", 2, "http(s)"),
        ("readme --dist dist --base-url https://me:word@example.com", 1, "password"),
        ("readme --tag v1", 2, "--dist"),
        ("index --dist dist --redirects --output site", 2, "--base-url"),
        ("index --dist dist --output site", 1, "not a usable wheel"),
        ("notes --dist absent", 1, "absent: error"),
        ("notes --dist .", 1, "no wheel lies directly"),
    ],
)
def test_what_is_lacking_is_named(wheels, words, status, message):
    done = wheels(*words.split())
    assert (done.status, message in done.err, done.out) == (status, True, "")
    assert Path("README.md").read_text() == readme()


def test_a_misnamed_wheel_stops_the_release(wheels):
    Path("dist/attn (1).whl").touch()
    assert "attn (1).whl: error: " in wheels("notes", "--dist", "dist").err
