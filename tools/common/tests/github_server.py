"""A loopback stand-in for GitHub's REST API, with faults on request.

Import the `github` fixture (and `other_host`, for redirects) into a test module or a conftest.py.
"""

import base64
import contextlib
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import pytest


@dataclass
class Answer:
    """`body` is bytes, or a value to send as JSON. `cut` stops halfway; `hang` sends nothing."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)
    cut: bool = False
    hang: bool = False


@dataclass
class Request:
    target: str
    headers: dict
    status: int


def blob_sha(content):
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


class GitHubServer:
    """Serves `documents` (a list comes in pages) and files, and logs `requests`."""

    def __init__(self):
        self.documents = {}
        self.trees = {}
        self.commits = {}  # For each repository, the time of each SHA on its one branch.
        self.requests = []
        self.links_on_304 = False
        self._faults = []
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.002,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def add_file(self, repository, ref, path, content):
        data = content.encode() if isinstance(content, str) else content
        self.trees.setdefault((repository, ref), {})[path] = data

    def fail(self, answer, matching="", times=None):
        """Answers so to targets that contain `matching`: that many `times`, or for ever.

        `answer` may be a function of the target.
        """
        self._faults.append([matching, answer, times])

    def recover(self):
        self._faults.clear()

    def redirect(self, other, matching="", status=302):
        def moved(target):
            return Answer(status, headers={"Location": other.url + target})

        self.fail(moved, matching)

    def answer(self, target, headers):
        for fault in self._faults:
            matching, answer, times = fault
            if matching in unquote(target) and times != 0:
                fault[2] = times and times - 1
                return answer(target) if callable(answer) else answer
        if "user-agent" not in headers:
            return Answer(403, {"message": "A User-Agent header is required"})
        parts = urlsplit(target)
        answer = self._route(unquote(parts.path), dict(parse_qsl(parts.query)), headers)
        if answer.status == 200:
            answer.headers["ETag"] = f'W/"{blob_sha(_encode(answer.body))}"'
            if headers.get("if-none-match") == answer.headers["ETag"]:
                return Answer(304, headers=answer.headers if self.links_on_304 else {})
        return answer

    def _route(self, path, query, headers):
        if match := re.fullmatch(r"/repos/([^/]+/[^/]+)/contents/?(.*)", path):
            return self._contents(*match.groups(), query.get("ref"), "raw" in headers["accept"])
        if match := re.fullmatch(r"/repos/([^/]+/[^/]+)/commits", path):
            return self._commits(match[1], query["sha"], query.get("until", "9"))
        if path not in self.documents:
            return Answer(404, {"message": "Not Found"})
        if not isinstance(items := self.documents[path], list):
            return Answer(200, items)
        page, size = int(query.get("page", 1)), min(int(query.get("per_page", 30)), 100)
        answer = Answer(200, items[(page - 1) * size : page * size])
        if page * size < len(items):
            following = urlencode({**query, "page": page + 1})
            answer.headers["Link"] = f'<{self.url}{path}?{following}>; rel="next"'
        return answer

    def _commits(self, repository, start, until):
        history = self.commits.get(repository, {})
        until = history.get(start, until)
        earlier = sorted(((time, sha) for sha, time in history.items() if time <= until))
        return Answer(
            200, [{"sha": s, "commit": {"committer": {"date": t}}} for t, s in earlier[-1:]]
        )

    def _contents(self, repository, path, ref, raw):
        if (tree := self.trees.get((repository, ref))) is None:
            return Answer(404, {"message": f"No commit found for the ref {ref}"})
        if (content := tree.get(path)) is None:
            start = f"{path}/" if path else ""
            below = (name[len(start) :].partition("/") for name in tree if name.startswith(start))
            kinds = {name: "dir" if slash else "file" for name, slash, _ in below}
            inside = [{"name": name, "type": kind} for name, kind in sorted(kinds.items())]
            return Answer(200, inside) if inside else Answer(404, {"message": "Not Found"})
        if raw:
            return Answer(200, content)
        entry = {"type": "file", "sha": blob_sha(content), "size": len(content)}
        if len(content) > 1 << 20:
            return Answer(200, {**entry, "encoding": "none", "content": ""})
        encoded = base64.encodebytes(content).decode()
        return Answer(200, {**entry, "encoding": "base64", "content": encoded})


class _Handler(BaseHTTPRequestHandler):
    # One connection then serves all of a client's requests, which is much quicker.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        github = self.server.github
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = github.answer(self.path, headers)
        github.requests.append(Request(self.path, headers, answer.status))
        self.close_connection = answer.cut or answer.hang
        if answer.hang:
            github._closing.wait()
            return
        body = _encode(answer.body)
        with contextlib.suppress(ConnectionError):
            self.send_response_only(answer.status)
            defaults = {"Date": self.date_time_string(), "Content-Length": len(body)}
            for name, value in {**defaults, **answer.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if answer.cut else body)


def _encode(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


@pytest.fixture
def github(monkeypatch, tmp_path_factory):
    """A running server. The user's own token and cache are kept out of the test."""
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    with GitHubServer() as server:
        yield server


@pytest.fixture
def other_host():
    with GitHubServer() as server:
        yield server
