import json
from pathlib import Path

import pytest

from tools.common.tests.github_server import Answer
from tools.common.tests.mutation import check_mutants
from tools.wheels.index.folder import read_manifest
from tools.wheels.model.assets import with_context
from tools.wheels.sources.listing import read_assets

from .support import address, name, page, release, rows, save

ONE = release("v1+x", name(), html_url=page("v1%2Bx"), name="A release")
GH = {"assets": [{"name": name(), "url": address("v1+x", name()), "apiUrl": "https://x/1"}]}
ROW = ("Linux x86_64", "attn 1.0", "3.12", "2.9", "12.8", (page("v1%2Bx"),))


@pytest.mark.parametrize(
    "text",
    [
        *map(json.dumps, (GH, ONE, [ONE], ONE["assets"], [[ONE], []])),
        json.dumps({"repository": "o/r", "releases": [ONE]}),
        json.dumps([ONE]) + json.dumps([ONE]),
        json.dumps(GH["assets"][0]) + "\n" + json.dumps(GH["assets"][0]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_every_shape_gives_the_same_row(wheels, text, encoding):
    result = wheels("readme", "--assets", "-", stdin=text.encode(encoding))
    assert (result.status, result.err, rows(result.out)) == (0, "", [ROW])


def test_several_files(wheels):
    for tag in ("v1.9", "v1.10", "v1.2"):
        save(release(tag, name()), path=tag)
    result = wheels("readme", "--assets", "v1.9", "v1.10", "--assets", "v1.2")
    assert rows(result.out)[0][-1] == (page("v1.10"), page("v1.9"), page("v1.2"))


def test_each_skipped_asset_is_reported_with_its_reason(wheels):
    names = [name(of=f"attn-{n}") for n in range(2)]
    first = release("v1", *names, "broken.whl", "sums.txt")
    first["assets"][1]["state"] = "starter"
    save(first, release("v2", name(), draft=True))
    result = wheels("readme")
    assert (result.status, [row[1] for row in rows(result.out)]) == (0, ["attn 0"])
    line = Path("assets.json").read_text().splitlines().index('    "name": "broken.whl",') + 1
    assert f"assets.json:{line}: warning: skipped 'broken.whl' of v1: wrong number" in result.err
    for reason in ("not finished", "is a draft", "not a wheel: sums.txt"):
        assert reason in result.err


@pytest.mark.parametrize("url", ["javascript:alert(1)", "https://x/repos/o/r/releases/assets/3"])
def test_a_wheel_with_no_download_address_is_an_error(wheels, url):
    save(release("v1", name()), {"name": name(of="attn-2"), "url": url})
    result = wheels("readme")
    assert (result.status, result.out) == (1, "")
    assert "no http(s) download address" in result.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ('{\n"assets": [,]}', "assets.json:2:12: error: invalid JSON"),
        ("```json\n[]\n```", "remove the Markdown fence"),
        ("// saved\n[]", "remove the comment"),
        ("[" * 100_000, "nests too deeply"),
        ('{"message": "Not Found"}', "an error reply, not a release: Not Found"),
        ('{"tag_name": "v1", "name": "v1"}', "did not find a list of 'assets' at the top level"),
        ('{"assets": [{"name": 3}]}', "an asset with a 'name' at .assets[0]"),
        ("[" + "1," * 200_000 + "1]", "the limit of 200,000 releases and assets"),
    ],
    ids=range(9),
)
def test_bad_json(wheels, text, message):
    Path("assets.json").write_text(text)
    result = wheels("readme")
    assert (result.status, result.out) == (1, "")
    assert message in result.err


def test_damaged_json_gives_a_result_or_a_located_error():
    listing = release("v1-cu128", name(), name("pt210cpu"), published_at="2026-01-02T03:04:05Z")
    listing["assets"][0] |= {"size": 5, "created_at": "0001-01-01T00:00:00+01:00"}
    text = json.dumps(listing, indent=1)
    check_mutants(lambda source, found: with_context(read_assets(source, found)), text, 1000)
    manifest = json.dumps({"format_version": 1, "files": ["index.html", "a/index.json"]})
    check_mutants(lambda source, _: read_manifest(source), manifest)


def test_repo_reads_every_page(wheels, github):
    github.documents["/repos/o/r/releases"] = [release(f"v{n}", name()) for n in range(205)]
    result = wheels("readme", "--repo", "o/r", "--api-url", github.url)
    assert rows(result.out)[0][-1] == tuple(page(f"v{n}") for n in reversed(range(205)))
    assert len(github.requests) == 3


def test_a_failed_page_changes_nothing(wheels, github):
    github.documents["/repos/o/r/releases"] = [release(f"v{n}", name()) for n in range(101)]
    github.fail(Answer(500), "page=2")
    Path("README.md").write_text("## Packages\n")
    result = wheels("readme", "--update", "--repo", "o/r", "--api-url", github.url, "--retries", 0)
    assert (result.status, Path("README.md").read_text()) == (3, "## Packages\n")


@pytest.mark.parametrize(
    "listed",
    [
        {"url": "https://ci:hunter2@example.com/{}"},
        {"url": "https://hunter2@example.com/{}"},
        {"url": "https://ci:a/hunter2@example.com/{}"},
        {"url": "https://example.com/{}?private_token=hunter2"},
        {"url": "https://example.com/{}?a=1&X-Amz-Signature=hunter2"},
        {"url": "https://example.com/{}", "page": "https://ci:hunter2@example.com/v1"},
    ],
)
def test_no_password_is_published(wheels, listed):
    asset = {"name": name(""), "url": listed["url"].format(name(""))}
    save({"tag_name": "v1", "html_url": listed.get("page"), "assets": [asset]})
    Path("README.md").write_text(before := "## Packages\n\n## History\n")
    for words in ("readme", "readme --update", "notes --output README.md", "index --output site"):
        result = wheels(*words.split())
        assert (result.status, result.out, Path("README.md").read_text()) == (1, "", before)
        assert "holds a user, a password" in result.err
        assert "hunter2" not in result.err
    assert not Path("site").exists()


def test_an_at_sign_in_a_path_is_no_password(wheels):
    save({"name": name(), "url": f"http://127.0.0.1:8000/attn@1.0/{name()}?download=1"})
    assert "/attn@1.0/" in wheels("readme").out
