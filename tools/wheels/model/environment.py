"""The installation that a wheel has to suit."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .facts import CPU, Runtime, Source
from .tags import Platform, Python


@dataclass(frozen=True)
class Environment:
    """A `runtime` of None is unknown, which is not the CPU. A `torch` of None is not installed.

    `container` is the release of the NVIDIA container that torch came with, and `variants` are
    the words that the user asked for.
    """

    python: Python | None = None
    platform: Platform | None = None
    torch: str | None = None
    container: str | None = None
    cxx11abi: bool | None = None
    runtime: Runtime | None = None
    gpus: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    sources: Mapping[str, Source] = field(default_factory=dict)

    def told(self, source: Source, **facts: Any) -> "Environment":
        """With these facts in place of the present ones."""
        return replace(self, sources={**self.sources, **dict.fromkeys(facts, source)}, **facts)

    def __str__(self) -> str:
        torch = f"torch {self.torch}" if self.torch else "no torch"
        if self.container:
            torch = f"torch {self.torch or ''}".strip() + f" of container {self.container}"
        parts = {
            "python": f"Python {self.python}",
            "platform": self.platform and self.platform.heading,
            "torch": torch,
            "runtime": "no accelerator" if self.runtime == CPU else self.runtime,
            "gpus": " and ".join(self.gpus),
            "cxx11abi": self.cxx11abi is not None and f"cxx11abi {str(self.cxx11abi).upper()}",
        }
        by_source: dict[Source, list[str]] = {}
        for fact, text in parts.items():
            if text and fact in self.sources:
                by_source.setdefault(self.sources[fact], []).append(str(text))
        how = {Source.PROBE: " (probed)", Source.ASSUMED: " (assumed)"}
        return "; ".join(", ".join(texts) + how.get(by, "") for by, texts in by_source.items())
