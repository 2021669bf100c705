"""The back ends and families taken together: finds any of them, or a kernel, by its name."""

import functools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..common.cases import Operation, operation_of, read_operation
from ..common.diagnostics import Diagnostics
from ..common.fields import open_versioned
from ..common.native import SOURCES
from ..common.operators.entries import load_library
from ..common.operators.model import Library
from ..common.text import read_text
from ..common.yaml_input import Mapping, Node, Scalar
from .backends import backends
from .families.listed import entries_of
from .families.reading import read_family
from .model import Backend, Family, Kernel, SpaceEntry

_OUR_FILES = ("*/families.yaml", "ops/*/cases.yaml", "ops/*/*/families.yaml")
# CUTLASS's spellings. As a mere substring, `f16` would select bf16.
_SHORT_FLOAT = re.compile(r"(?<![A-Za-z?\]])f(?=16|32)")


class Catalog:
    """The first back end's first architecture is the default.

    `spaces` are the built-in ones, and `usual` filters them when nothing else is asked for.
    """

    def __init__(self, backends: Iterable[Backend]):
        self.operations: dict[str, Operation] = {}
        self.backends: dict[str, Backend] = {}
        self.families: dict[str, Family[Any]] = {}
        self.spaces: list[Node] = []
        self.library: Library | None = None
        self.listed: list[SpaceEntry] = []
        self.usual: dict[str, list[str]] = {}
        self.arch_spellings: dict[str, str] = {}
        self.family_aliases: dict[str, str] = {}
        for backend in backends:
            self.family_aliases |= backend.family_aliases
            self.backends |= dict.fromkeys(backend.archs, backend)
            self.arch_spellings |= {arch: arch for arch in backend.archs}
            self.arch_spellings |= backend.arch_aliases
            self.families |= {family.name: family for family in backend.families}
        self.default_arch = next(iter(self.backends))

    def declare(self, paths: Iterable[str | Path]) -> None:
        """Any of these files may use what another declares. Raises ToolError."""
        diagnostics = Diagnostics()
        found: dict[str, dict[str, Node]] = {"operations": {}, "traits": {}, "families": {}}
        for path in paths:
            with diagnostics.collecting():
                top = open_versioned(read_text(path), diagnostics, *found, "spaces", "usual")
                self.spaces += top.items("spaces") if "spaces" in top else []
                for arch, node in top.entries(top.get("usual"), "a filter for each arch").items():
                    self.usual.setdefault(arch, []).append(top.text(node, "a filter of names"))
                for key, nodes in found.items():
                    for name, node in top.entries(top.get(key), f"{key} by name").items():
                        if nodes.setdefault(name, node) is not node:
                            top.error(f"'{name}' is already at {nodes[name].location}", node)
        for name, node in found["operations"].items():
            self.operations[name] = read_operation(node, diagnostics)
        for name, node in found["families"].items():
            with diagnostics.collecting():
                known = found["traits"], self.backends, self.operations
                if family := read_family(name, node, *known, diagnostics):
                    self.families[name] = family
        diagnostics.raise_errors()

    def add_lists(self, paths: Sequence[str]) -> None:
        """An operator of theirs takes the place of ours with its name. Raises ToolError."""
        self.library = load_library(paths)
        for operator in self.library.operators:
            entries = list(entries_of(operator, list(self.backends.values())))
            self.operations |= {each.family.operation: operation_of(operator) for each in entries}
            self.families |= {entry.family.name: entry.family for entry in entries}
            self.listed += entries
        names = {entry.family.name for entry in self.listed}
        self.spaces = [node for node in self.spaces if _family_named(node) not in names]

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


def _family_named(space: Node) -> str:
    named = space.values.get("family") if isinstance(space, Mapping) else None
    return named.text if isinstance(named, Scalar) else ""


def catalog(families: Sequence[str] = (), ops: Sequence[str] = ()) -> Catalog:
    """Ours, with what these files of families and these operator lists declare."""
    found = _with_files(families) if families or ops else _ours()
    if ops:
        found.add_lists(ops)
    return found


@functools.cache
def _ours() -> Catalog:
    return _with_files(())


def _with_files(paths: Sequence[str]) -> Catalog:
    found = Catalog(known := backends())
    own = (path for backend in known for path in backend.files)
    beside_kernels = (path for pattern in _OUR_FILES for path in sorted(SOURCES.glob(pattern)))
    found.declare([*own, *beside_kernels, *paths])
    return found
