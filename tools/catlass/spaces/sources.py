"""Reads what the flags name, and settles on an architecture and its kernels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...common.diagnostics import Diagnostics, Location, ToolError, UsageError
from ...common.selection import Row
from ...common.text import read_text
from ..backends import ARCH_SPELLINGS, BACKENDS
from ..catalog import Catalog, catalog
from ..model import Backend, Kernel, Plan, SpaceEntry
from ..requests import Scope
from ..tuning.selection_file import read_selection
from . import manifest
from .filters import NameFilter
from .reading import in_priority_order, read_entries, read_spaces


@dataclass(frozen=True)
class Sources:
    """Where one architecture's kernels come from. `pinned` are those of selection files."""

    catalog: Catalog
    arch: str
    filter_text: str | None
    entries: Sequence[SpaceEntry]
    user_entries: Sequence[SpaceEntry]
    pinned: Sequence[Kernel]
    choices: Sequence[Row]

    @property
    def backend(self) -> Backend:
        return BACKENDS[self.arch]

    @property
    def has_users_files(self) -> bool:
        return bool(self.user_entries or self.pinned)

    @property
    def wanted(self) -> NameFilter:
        return NameFilter.parse(self.catalog.respell(self.filter_text or ""))

    @property
    def planned(self) -> "Sources":
        """With no filter, a plan has what the user's files name, else the back end's default."""
        if self.filter_text is not None:
            return self
        if self.has_users_files:
            return replace(self, entries=self.user_entries)
        return replace(self, filter_text=",".join(self.catalog.usual.get(self.arch, ())))

    @cached_property
    def kernels(self) -> list[Kernel]:
        """The valid kernels that pass the filter. Each of its terms must match one."""
        wanted, diagnostics = self.wanted, Diagnostics()
        found = self._matching(wanted)
        idle = [term for term in wanted.wanted if not any(map(term.matches, found))]
        names = list(self._matching(NameFilter())) if idle else []
        for term in idle:
            if not any(map(term.matches, names)):
                hint = manifest.hint(term.text, names, self.arch, self.catalog)
                diagnostics.error(f"no {self.arch} kernel matches '{term.text}'; {hint}")
        diagnostics.raise_errors()
        if not found:
            raise ToolError("the exclusions in --kernels leave no kernel")
        return list(found.values())

    def _matching(self, wanted: NameFilter) -> dict[str, Kernel]:
        pinned = {kernel.name: kernel for kernel in self.pinned if wanted.keeps(kernel.name)}
        return manifest.enumerate_kernels(self.entries, wanted) | pinned

    def plan(self, shards: int | None = None) -> Plan:
        # Operator lists may have nothing for an architecture, and still need its files.
        is_empty = self.catalog.library and not (self.entries or self.pinned)
        kernels = [] if is_empty else self.planned.kernels
        manifest.refuse_too_many(kernels)
        names = {kernel.name for kernel in kernels}
        choices = tuple(choice for choice in self.choices if choice.kernel in names)
        if self.choices and not choices:
            raise ToolError("--kernels leaves out every kernel of the selection")
        shards = shards or self.backend.default_shards
        families = {family.name: family for family in map(self.catalog.family_of, kernels)}
        served = (name for f in families.values() for name in (f.operation, *f.also_serves))
        operations = {name: self.catalog.operations[name] for name in served}
        if spare := {kernel.name for kernel in self.pinned} & names:
            spare -= manifest.enumerate_kernels(self.user_entries, NameFilter()).keys()
        rest = choices, self.catalog.library, operations, tuple(sorted(spare))
        return Plan(self.arch, tuple(kernels), shards, *rest)


def built_in_spaces(known: Catalog, arch: str) -> list[SpaceEntry]:
    entries = read_entries(known.spaces, known, diagnostics := Diagnostics())
    diagnostics.raise_errors()
    return [entry for entry in entries if entry.family.arch == arch]


def load_sources(scope: Scope, known: Catalog | None = None) -> Sources:
    known = known or catalog(scope.families, scope.ops)
    spaces, selections, diagnostics = {}, {}, Diagnostics()
    for path in scope.space:
        with diagnostics.collecting():
            spaces[path] = read_spaces(read_text(path), known, diagnostics)
    for path in scope.selection:
        with diagnostics.collecting():
            selections[path] = read_selection(read_text(path), known, diagnostics)
    # A space for a listed family replaces the list's own, as it would a built-in one.
    user_entries = in_priority_order([e for each in spaces.values() for e in each], known.listed)
    with diagnostics.collecting():
        manifest.check_spaces(user_entries, diagnostics)
    diagnostics.raise_errors()

    archs = {path: [entry.family.arch for entry in spaces[path]] for path in spaces}
    archs |= {p: [known.family_of(k).arch for _, k in rows] for p, rows in selections.items()}
    arch = ARCH_SPELLINGS[scope.arch] if scope.arch else _implied_arch(archs.values(), known)
    built = {arch, *(ARCH_SPELLINGS[other] for other in scope.other_arch)}
    for path, names in archs.items():
        if built.isdisjoint(names):
            message = f"nothing in this file is for {arch}; it is for --arch {names[0]}"
            diagnostics.error(message, Location(path))
    diagnostics.raise_errors()

    high = [entry for entry in user_entries if entry.family.arch == arch]
    rows = [pair for rows in selections.values() for pair in rows]
    pinned = {row.kernel: kernel for row, kernel in rows if known.family_of(kernel).arch == arch}
    choices = [row for row, _ in rows if row.kernel in pinned]
    # A selection stands for a small library: it replaces the built-in spaces altogether.
    normal = [] if pinned or (known.library and not scope.space) else built_in_spaces(known, arch)
    entries = in_priority_order(high, normal)
    return Sources(known, arch, scope.kernels, entries, high, list(pinned.values()), choices)


def _implied_arch(of_files: Iterable[Sequence[str]], known: Catalog) -> str:
    """The one that the files are for, else the default."""
    named = list(dict.fromkeys(arch for archs in of_files for arch in archs))
    default = next(iter(BACKENDS))
    if not named:
        return known.listed[0].family.arch if known.listed else default
    if len(named) > 1 and default not in named:
        raise UsageError(f"these files are for {' and '.join(named)}; choose one with --arch")
    return named[0] if len(named) == 1 else default
