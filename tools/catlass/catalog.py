"""The back ends taken together: finds an architecture, a family, or a kernel by its name."""

from collections.abc import Iterable
from typing import Any

from .model import Backend, Family, Kernel


class Catalog:
    """The first back end's first architecture is the default."""

    def __init__(self, backends: Iterable[Backend]):
        self.backends: dict[str, Backend] = {}
        self.families: dict[str, Family[Any]] = {}
        self.arch_spellings: dict[str, str] = {}
        for backend in backends:
            self.backends |= dict.fromkeys(backend.archs, backend)
            self.arch_spellings |= {arch: arch for arch in backend.archs}
            self.arch_spellings |= backend.arch_aliases
            for family in backend.families:
                if self.families.setdefault(family.name, family) is not family:
                    raise ValueError(f"family {family.name} is registered twice")
        self.default_arch = next(iter(self.backends))

    def parse_name(self, name: str) -> Kernel | None:
        for family in self.families.values():
            kernel: Kernel | None = family.parse_name(name)
            if kernel is not None and kernel.name == name:
                return kernel
        return None

    def family_of(self, kernel: Kernel) -> Family[Any]:
        return self.families[kernel.family]
