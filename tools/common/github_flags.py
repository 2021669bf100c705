"""The flags of every command that talks to GitHub. Importing this does not import httpx."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from .command import number_from

if TYPE_CHECKING:
    from .github import GitHub

PUBLIC_API = "https://api.github.com"
_DAY = 86_400


@dataclass(frozen=True)
class GitHubSettings:
    """The values of the flags below, as part of a request."""

    token: str | None = field(repr=False)
    api_url: str
    cache_dir: Path | None
    timeout: float
    retries: int
    max_wait: float

    @contextmanager
    def connect(self) -> Iterator["GitHub"]:
        from .github import GitHub

        with (client := GitHub(self)).http:
            yield client


def add_github_flags(parser: argparse.ArgumentParser, *token_aliases: str) -> None:
    add = parser.add_argument_group("GitHub").add_argument
    add(*token_aliases, "--token", help="optional; prefer GITHUB_TOKEN, which `ps` does not show")
    add("--api-url", default=PUBLIC_API, metavar="URL", help="default: %(default)s")
    cache = "where replies are kept (default: kernelworks/github in the user's cache folder)"
    add("--cache-dir", type=Path, metavar="DIR", help=cache)
    silence = "how long the server may stay silent (default: %(default)s)"
    add("--timeout", type=number_from(0.001, _DAY), default=30, metavar="SECONDS", help=silence)
    attempts = "further attempts after a failure, 0 to 10 (default: %(default)s)"
    add("--retries", type=int, choices=range(11), default=3, metavar="N", help=attempts)
    wait = "how long one request may wait for retries and rate limits (default: %(default)s)"
    add("--max-wait", type=number_from(0, _DAY), default=300, metavar="SECONDS", help=wait)
