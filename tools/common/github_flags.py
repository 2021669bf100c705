"""The flags of every command that talks to GitHub. Importing this does not import httpx."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .command import flag, number_from

if TYPE_CHECKING:
    from .github import GitHub

_DAY = 86_400
_CACHE = "where replies are kept (default: kernelworks/github in the user's cache folder)"
_SILENCE = "how long the server may stay silent (default: %(default)s)"
_ATTEMPTS = "further attempts after a failure, 0 to 10 (default: %(default)s)"
_WAIT = "how long one request may wait for retries and rate limits (default: %(default)s)"


# No repr, which would show the token.
@dataclass(frozen=True, repr=False)
class GitHubSettings:
    TITLE = "GitHub"

    token: str | None = flag("prefer GITHUB_TOKEN, which `ps` does not show", name="-t --token")
    api_url: str = flag("default: %(default)s", "URL", default="https://api.github.com")
    cache_dir: Path | None = flag(_CACHE, "DIR")
    timeout: float = flag(_SILENCE, "SECONDS", type=number_from(0.001, _DAY), default=30)
    retries: int = flag(_ATTEMPTS, "N", type=int, choices=range(11), default=3)
    max_wait: float = flag(_WAIT, "SECONDS", type=number_from(0, _DAY), default=300)

    @contextmanager
    def connect(self) -> Iterator["GitHub"]:
        from .github import GitHub

        with (client := GitHub(self)).http:
            yield client
