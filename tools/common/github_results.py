"""What the GitHub client raises. Importing this does not import httpx."""

from .diagnostics import UnavailableError


class GitHubError(UnavailableError):
    """One request failed for good."""


class AccessError(GitHubError):
    """Every other request would fail too: no connection, a bad token, or a spent rate limit."""


class NotFoundError(GitHubError):
    """The server answered 404, which it also does for private repositories."""
