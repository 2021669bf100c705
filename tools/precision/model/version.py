"""A ROCm release number, and the other ways to name a state of its repositories."""

import re
from dataclasses import dataclass

DEFAULT_BRANCH = "develop"
_VERSION = re.compile(r"(?:rocm-|v)?([0-9]{1,4})\.([0-9]{1,4})(?:\.([0-9]{1,4}))?")


@dataclass(frozen=True, order=True)
class Version:
    major: int
    minor: int
    patch: int

    @classmethod
    def parse(cls, text: str) -> "Version":
        if not (match := _VERSION.fullmatch(text.strip())):
            raise ValueError(f"expected a ROCm version such as 7.2.0, not '{text}'")
        return cls(*(int(part or 0) for part in match.groups()))

    @property
    def series(self) -> str:
        return f"{self.major}.{self.minor}"

    @property
    def tag(self) -> str:
        return f"rocm-{self}"

    def __str__(self) -> str:
        return f"{self.series}.{self.patch}"


@dataclass(frozen=True)
class Ref:
    """A release, a branch or a commit. `name` is what to ask git for, if not a release's tag."""

    version: Version | None = None
    name: str = ""

    @classmethod
    def parse(cls, text: str) -> "Ref":
        text = text.strip()
        if re.fullmatch(r"docs/\d{1,4}\.\d{1,4}\.\d{1,4}", text, re.ASCII):
            return cls(Version.parse(text.removeprefix("docs/")), text)
        try:
            return cls(Version.parse(text))
        except ValueError:
            if not is_ref_name(text) or re.match(r"v?\d+(\.|$)", text[:7] + " " * (len(text) > 6)):
                expected = "a ROCm version such as 7.2.0, a branch or a commit"
                raise ValueError(f"expected {expected}, not '{text}'") from None
        return cls(None, text)

    @property
    def is_commit(self) -> bool:
        return bool(re.fullmatch("[0-9a-f]{7,40}", self.name))

    def __str__(self) -> str:
        return self.name or str(self.version)


def is_ref_name(text: str) -> bool:
    """A cautious part of what git allows; it also keeps a name from passing for a flag."""
    return bool(re.fullmatch(r"\w[\w./+~^-]{0,254}", text, re.ASCII)) and ".." not in text
