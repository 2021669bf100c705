import time

import pytest

from ..command import Parser, make_request
from ..diagnostics import UsageError
from ..github_flags import GitHubSettings
from ..github_results import AccessError, GitHubError, NotFoundError
from . import github_server
from .github_server import Answer

github, other_host = github_server.github, github_server.other_host

TOKEN = "made-up-token"
NOON = {"Date": "Thu, 01 Jan 2026 12:00:00 GMT"}
SPENT = {**NOON, "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1767268840"}


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(time, "sleep", (seconds := []).append)
    return seconds


def connect(url, token=None, cache=None, timeout=30, retries=3):
    return GitHubSettings(token, url, cache, timeout, retries, max_wait=300).connect()


@pytest.fixture
def client(github, tmp_path, waits):
    github.add_file("o/r", "v1", "docs/a b.txt", "hello")
    with connect(github.url, TOKEN, tmp_path) as opened:
        yield opened


def read(client):
    return client.file("o/r", "docs/a b.txt", "v1")


@pytest.mark.parametrize("size", [0, 100, (1 << 20) + 1])
def test_a_file_of_any_size_is_downloaded_once(client, github, size):
    content = b"\xff" * size
    github.add_file("o/r", "release/1", "f", content)
    first = client.file("o/r", "f", "release/1")
    assert first == content
    github.requests.clear()
    assert client.file("o/r", "f", "release/1") == first
    assert {request.status for request in github.requests} == {304}


def test_a_changed_file_or_a_damaged_cache_is_downloaded_again(client, github, tmp_path):
    read(client)
    github.add_file("o/r", "v1", "docs/a b.txt", "new")
    assert read(client) == b"new"
    (entry,) = tmp_path.iterdir()
    assert TOKEN.encode() not in entry.read_bytes()
    entry.write_bytes(entry.read_bytes()[:-4])
    assert read(client) == b"new"


def test_an_unusable_cache_is_only_a_warning(github, tmp_path, capsys):
    github.documents["/repos/o/r/releases/tags/a"] = {"b": 1}
    (tmp_path / "file").touch()
    with connect(github.url, cache=tmp_path / "file") as client:
        assert client.release("o/r", "a") == client.release("o/r", "a") == {"b": 1}
    assert capsys.readouterr().err.count("warning") == 1


def test_only_404_means_absent(client):
    assert client.file("o/r", "missing", "v1") is None
    assert (client.has_ref("o/r", "v1"), client.has_ref("o/r", "v2")) == (True, False)
    with pytest.raises(NotFoundError, match="private"):
        client.release("o/r", "v1+x")
    with pytest.raises(GitHubError, match="is a directory"):
        client.file("o/r", "docs", "v1")


def test_lists_are_paged_also_from_the_cache(client, github):
    releases = github.documents["/repos/o/r/releases"] = [{"id": n} for n in range(250)]
    assert list(client.releases("o/r")) == list(client.releases("o/r")) == releases
    assert [request.status for request in github.requests] == [200] * 3 + [304] * 3


@pytest.mark.parametrize("slow", ["per_page=100", "per_page=100&page=2"])
@pytest.mark.parametrize("status", [502, 504])
def test_pages_shrink_until_the_server_can_build_them(client, github, waits, slow, status):
    releases = github.documents["/repos/o/r/releases"] = [{"id": n} for n in range(135)]
    github.fail(Answer(status), slow)
    github.fail(Answer(status), "per_page=50")
    assert (list(client.releases("o/r")), waits) == (releases, [])


def test_a_list_that_is_too_slow_at_any_size_fails(client, github):
    github.fail(Answer(504))
    with pytest.raises(GitHubError, match=r"per_page=1: HTTP 504.*gave up"):
        list(client.releases("o/r"))


def test_a_list_that_a_422_cuts_short_is_an_error(client, github):
    github.documents["/repos/o/r/releases"] = [{"id": n} for n in range(250)]
    github.fail(Answer(422), "page=3")
    with pytest.raises(GitHubError, match="GitHub lists only the first 200"):
        list(client.releases("o/r"))
    github.fail(Answer(422))
    with pytest.raises(GitHubError, match="HTTP 422"):
        list(client.releases("o/r"))


@pytest.mark.parametrize("links_on_304", [False, True])
def test_a_list_may_grow_and_shrink_behind_a_cached_page(client, github, links_on_304):
    github.links_on_304 = links_on_304
    for count in (100, 101, 200, 201, 100):
        releases = github.documents["/repos/o/r/releases"] = [{"id": n} for n in range(count)]
        assert list(client.releases("o/r")) == releases


def test_pages_that_loop_are_refused(client, github):
    github.fail(Answer(200, [1], {"Link": '</again>; rel="next"'}))
    with pytest.raises(GitHubError, match="loop"):
        list(client.releases("o/r"))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Answer(500), [0.5, 1]),
        (Answer(503, headers={"Retry-After": "7"}), [7, 7]),
        (Answer(200, {"sha": "x" * 50}, cut=True), [0.5, 1]),
        (Answer(200, b"<html>Sign in</html>"), [0.5, 1]),
        (Answer(429, headers={**SPENT, "Retry-After": "3"}), [3, 3]),
        (Answer(429, headers={**NOON, "Retry-After": "Thu, 01 Jan 2026 12:00:09 GMT"}), [9, 9]),
        (Answer(403, headers=SPENT), [41, 41]),
        (Answer(403, {"message": "You have exceeded a secondary rate limit"}), [60, 120]),
        (Answer(429), [60, 120]),
        (Answer(503, headers={"Retry-After": f"Thu, 01 Jan {'9' * 20} 12:00:09 GMT"}), [0.5, 1]),
        (Answer(500, b"[" * 100_000), [0.5, 1]),
        (Answer(200, {"sha": "a", "size": 5, "encoding": "base64", "content": "aGVs"}), [0.5, 1]),
    ],
)
def test_setbacks_are_waited_out(client, github, waits, answer, expected):
    github.fail(answer, times=2)
    assert read(client) == b"hello"
    assert waits == expected


@pytest.mark.parametrize(
    ("answer", "error", "words", "attempts"),
    [
        (Answer(401, {"message": f"Bad credentials {TOKEN}"}), AccessError, "token is wrong", 1),
        (Answer(403, headers={"x-ratelimit-remaining": "9"}), GitHubError, "no permission", 1),
        (Answer(429, headers={"Retry-After": "3000"}), AccessError, "past --max-wait", 1),
        (Answer(502), GitHubError, "HTTP 502", 4),
        (Answer(302, headers={"Location": "/round"}), GitHubError, "redirects", 6),
        (Answer(200, {"type": "submodule"}), GitHubError, "is a submodule", 1),
    ],
)
def test_failures_are_named_and_bounded(client, github, answer, error, words, attempts):
    github.fail(answer)
    with pytest.raises(error, match=words) as raised:
        read(client)
    assert TOKEN not in str(raised.value)
    assert len(github.requests) == attempts


def test_a_silent_server_times_out(github):
    github.fail(Answer(hang=True))
    impatient = connect(github.url, timeout=0.05, retries=0)
    with impatient as client, pytest.raises(GitHubError, match="timed out"):
        client.release("o/r", "a")


def test_a_short_large_file_is_not_accepted(client, github):
    github.fail(Answer(200, {"sha": "a", "size": 9, "encoding": "none", "content": ""}), times=1)
    with pytest.raises(GitHubError, match="got 5 of 9 bytes"):
        read(client)


@pytest.mark.parametrize("status", [301, 302, 307])
def test_the_token_does_not_follow_a_redirect(client, github, other_host, status):
    other_host.add_file("o/r", "v1", "docs/a b.txt", "moved")
    github.redirect(other_host, status=status)
    assert read(client) == b"moved"
    assert github.requests[0].headers["authorization"] == f"Bearer {TOKEN}"
    assert "authorization" not in other_host.requests[0].headers


def test_the_token_does_not_follow_a_link(client, github, other_host):
    other_host.documents["/more"] = [2]
    github.fail(Answer(200, [1], {"Link": f'<{other_host.url}/more>; rel="next"'}))
    assert list(client.releases("o/r")) == [1, 2]
    assert "authorization" not in other_host.requests[0].headers


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("127.0.0.1", None),
        ("http://me:secret@127.0.0.1", None),
        ("http://127.0.0.1", "secret\nwords"),
        ("http://example.invalid", "secret"),
    ],
)
def test_bad_settings_are_refused_before_any_request(url, token):
    with pytest.raises(UsageError) as raised, connect(url, token):
        pass
    assert "secret" not in str(raised.value)


def test_flags_take_the_token_from_the_environment(github, monkeypatch):
    github.documents["/api/v3/repos/o/r/releases/tags/a"] = {}
    parser = Parser().add_command("fetch", None, "", GitHubSettings)
    monkeypatch.setenv("GITHUB_TOKEN", "environment\n")
    for flags in ([], ["-t", "flag"]):
        options = parser.parse_args(["--api-url", f"{github.url}/api/v3/", *flags])
        with make_request(GitHubSettings, options).connect() as client:
            client.release("o/r", "a")
    assert [(r.headers["authorization"], r.status) for r in github.requests] == [
        ("Bearer environment", 200),
        ("Bearer flag", 304),
    ]
