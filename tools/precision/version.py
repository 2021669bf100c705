"""A ROCm release number."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Version:
    major: int
    minor: int
    patch: int

    @classmethod
    def parse(cls, text: str) -> "Version":
        match = re.fullmatch(
            r"(?:rocm-|v)?([0-9]{1,4})\.([0-9]{1,4})(?:\.([0-9]{1,4}))?", text.strip()
        )
        if not match:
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
