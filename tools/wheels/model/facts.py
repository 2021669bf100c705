"""The facts that tell one build from another, and where each of them came from."""

from dataclasses import dataclass, field, fields, replace
from enum import Enum
from functools import lru_cache
from typing import Any

from .versions import agree, numbers


class Accelerator(Enum):
    """A build that is marked as for no accelerator is for the CPU."""

    CUDA = "cuda"
    ROCM = "rocm"
    CANN = "cann"
    XPU = "xpu"
    METAL = "metal"
    VULKAN = "vulkan"
    CPU = "cpu"

    def __str__(self) -> str:
        return {"rocm": "ROCm", "metal": "Metal", "vulkan": "Vulkan"}.get(self.value, self.name)

    @property
    def flag(self) -> str:
        return f"--{self.value}" + " VERSION" * (self in VERSIONED)


VERSIONED = (Accelerator.CUDA, Accelerator.ROCM, Accelerator.CANN)


class Source(Enum):
    NAME = "name"
    VARIANT = "variant"
    TAG = "tag"
    METADATA = "metadata"
    SIBLING = "sibling"
    FLAG = "flag"
    PROBE = "probe"
    ASSUMED = "assumed"


@dataclass(frozen=True, slots=True)
class Runtime:
    """`other_version` is a second reading of the digits. `sdk` dates a snapshot of ROCm."""

    accelerator: Accelerator
    version: str | None = None
    other_version: str | None = None
    sdk: str | None = None

    def __str__(self) -> str:
        detail = self.version or (self.sdk and f"SDK {self.sdk}")
        return f"{self.accelerator} {detail}" if detail else str(self.accelerator)

    def refines(self, other: "Runtime") -> bool:
        """CUDA 12.4 says more than CUDA 12, and nothing against it."""
        ours, theirs = self.version or "", other.version or ""
        longer = len(numbers(ours)) > len(numbers(theirs))
        return self.accelerator is other.accelerator and longer and agree(ours, theirs)


CPU = Runtime(Accelerator.CPU)


@dataclass(frozen=True, slots=True)
class Needs:
    """What a wheel was built for, beyond its tags. An absent fact is None or empty.

    `torch` may be a lower bound (`>=2.9.0`) or an NVIDIA container's release (`25.09`), and
    `other_torch` is a second reading of its digits. `variants` are words such as `avx2`, and
    `hosts` are machines, systems and Pythons, such as `arm64`, `win` and `py311`.
    """

    runtime: Runtime | None = None
    gpus: tuple[str, ...] = ()
    torch: str | None = None
    cxx11abi: bool | None = None
    variants: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    glibc: tuple[int, ...] = ()
    requires_python: str = ""
    other_torch: str | None = None
    sources: tuple[tuple[str, Source], ...] = field(default=(), compare=False)

    def source(self, fact: str) -> Source:
        """The wheel's name, unless the fact was added from elsewhere."""
        return dict(self.sources).get(fact, Source.NAME)

    def adding(self, other: "Needs", source: Source) -> "Needs":
        """Takes from `other` the facts that are absent here, so an earlier source wins."""
        return _combine(self, self.sources, other, source)


_FACTS = [each.name for each in fields(Needs) if each.name not in ("other_torch", "sources")]


@lru_cache(maxsize=4096)
def _combine(
    needs: Needs, sources: tuple[tuple[str, Source], ...], other: Needs, source: Source
) -> Needs:
    absent = (None, (), "")
    new: dict[str, Any] = {
        fact: getattr(other, fact)
        for fact in _FACTS
        if getattr(needs, fact) in absent and getattr(other, fact) not in absent
    }
    if needs.runtime and other.runtime:
        if other.runtime.refines(needs.runtime):
            new["runtime"] = other.runtime
        elif other.runtime.accelerator is not needs.runtime.accelerator:
            new.pop("gpus", None)
    sources = (*sources, *((fact, source) for fact in new))
    if "torch" in new:
        new["other_torch"] = other.other_torch
    return replace(needs, sources=sources, **new)
