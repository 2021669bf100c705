"""The back ends taken together: finds an architecture, a family, or a kernel by its name."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from .model import Backend, Family, Kernel
from .tuning.operations import Operation

# CUTLASS's spellings. As a mere substring, `f16` would select bf16.
_SHORT_FLOAT = re.compile(r"(?<![A-Za-z?\]])f(?=16|32)")


class Catalog:
    """The first back end's first architecture is the default."""

    def __init__(self, backends: Iterable[Backend], operations: Mapping[str, Operation]):
        self.operations = operations
        self.backends: dict[str, Backend] = {}
        self.families: dict[str, Family[Any]] = {}
        self.arch_spellings: dict[str, str] = {}
        self.family_aliases: dict[str, str] = {}
        for backend in backends:
            self.family_aliases |= backend.family_aliases
            self.backends |= dict.fromkeys(backend.archs, backend)
            self.arch_spellings |= {arch: arch for arch in backend.archs}
            self.arch_spellings |= backend.arch_aliases
            for family in backend.families:
                if self.families.setdefault(family.name, family) is not family:
                    raise ValueError(f"family {family.name} is registered twice")
        self.default_arch = next(iter(self.backends))

    def respell(self, text: str) -> str:
        """A name, or a part of one, with other generators' spellings replaced by ours."""
        for backend in self.backends.values():
            text = backend.respell(text)
        return _SHORT_FLOAT.sub("fp", text)

    def arch_meant_by(self, text: str) -> str | None:
        """The architecture that a mistaken name tells, by a word of its own or by a family."""
        words = re.split("[^a-z0-9]+", text.casefold())
        named = (arch for word in words for arch in self.backends if word == arch.casefold())
        text = self.respell(text)
        implied = (family.arch for name, family in self.families.items() if name in text)
        return next(named, None) or next(implied, None)

    def parse_name(self, name: str) -> Kernel | None:
        """The kernel's own name may be spelt otherwise."""
        return self._exactly(name) or self._exactly(self.respell(name))

    def _exactly(self, name: str) -> Kernel | None:
        for family in self.families.values():
            kernel: Kernel | None = family.parse_name(name)
            if kernel is not None and kernel.name == name:
                return kernel
        return None

    def family_of(self, kernel: Kernel) -> Family[Any]:
        return self.families[kernel.family]
