"""Reads what the flags name, and settles on an architecture and its kernels."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from ...common.diagnostics import Diagnostics, Location, ToolError, UsageError
from ...common.selection import Row
from ...common.text import read_text
from ..catalog import Catalog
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
    entries: tuple[SpaceEntry, ...]
    user_entries: tuple[SpaceEntry, ...]
    pinned: tuple[Kernel, ...]
    choices: tuple[Row, ...]

    @property
    def backend(self) -> Backend:
        return self.catalog.backends[self.arch]

    @property
    def has_users_files(self) -> bool:
        return bool(self.user_entries or self.pinned)

    def is_users_only(self, filter_text: str | None) -> bool:
        return filter_text is None and self.has_users_files

    def filter_in_force(self, filter_text: str | None) -> str | None:
        """With no filter, a plan has what the user's files name, else the back end's default."""
        if filter_text is None and not self.has_users_files:
            return ",".join(self.catalog.usual.get(self.arch, ())) or None
        return filter_text

    def name_filter(self, text: str | None) -> NameFilter:
        return NameFilter.parse(self.catalog.respell(text or ""))

    def within(self, families: Collection[str]) -> "Sources":
        """Without the built-in spaces of any other family."""
        kept = (e for e in self.entries if e.family.name in families or e in self.user_entries)
        return replace(self, entries=tuple(kept))

    def plan(self, filter_text: str | None, shards: int | None = None) -> Plan:
        users_only = self.is_users_only(filter_text)
        # Operator lists may have nothing for an architecture, and still need its files.
        is_empty = self.catalog.library and not (self.entries or self.pinned)
        kernels = (
            []
            if is_empty
            else self.kernels(self.filter_in_force(filter_text), users_only=users_only)
        )
        manifest.refuse_too_many(kernels)
        names = {kernel.name for kernel in kernels}
        choices = tuple(choice for choice in self.choices if choice.kernel in names)
        if self.choices and not choices:
            raise ToolError("--kernels leaves out every kernel of the selection")
        shards = shards or self.backend.default_shards
        families = {family.name: family for family in map(self.catalog.family_of, kernels)}
        served = (name for f in families.values() for name in (f.operation, *f.also_serves))
        operations = {name: self.catalog.operations[name] for name in served}
        spare = {kernel.name for kernel in self.pinned} & names
        if spare:
            spare -= manifest.enumerate_kernels(self.user_entries, self.name_filter(None)).keys()
        rest = choices, self.catalog.library, operations, tuple(sorted(spare))
        return Plan(self.arch, tuple(kernels), shards, *rest)

    def kernels(self, filter_text: str | None, *, users_only: bool = False) -> list[Kernel]:
        """The valid kernels that pass the filter. Finding none is an error."""
        wanted = self.name_filter(filter_text)
        entries = self.user_entries if users_only else self.entries
        found = manifest.enumerate_kernels(entries, wanted)
        found |= {kernel.name: kernel for kernel in self.pinned if wanted.keeps(kernel.name)}
        manifest.require_matches(found, wanted, entries, self.pinned, self.arch, self.catalog)
        return list(found.values())


def built_in_spaces(catalog: Catalog, arch: str) -> list[SpaceEntry]:
    diagnostics = Diagnostics()
    entries = read_entries(catalog.spaces, catalog, diagnostics)
    diagnostics.raise_errors()
    return [entry for entry in entries if entry.family.arch == arch]


def load_sources(catalog: Catalog, scope: Scope) -> Sources:
    """With no architecture given, takes the one that the files are for, else the default."""
    arch, spaces, selections, diagnostics = scope.arch, {}, {}, Diagnostics()
    for path in scope.space:
        with diagnostics.collecting():
            spaces[path] = read_spaces(read_text(path), catalog, diagnostics)
    for path in scope.selection:
        with diagnostics.collecting():
            selections[path] = read_selection(read_text(path), catalog, diagnostics)
    user_entries = [entry for entries in spaces.values() for entry in entries]
    # A space for a listed family replaces the list's own, as it would a built-in one.
    user_entries = in_priority_order(user_entries, catalog.listed)
    try:
        manifest.refuse_huge_spaces(user_entries)
    except ToolError as error:
        raise ToolError([*diagnostics.found, *error.diagnostics]) from None
    for entry in user_entries:
        manifest.report_if_empty(entry, diagnostics)
    diagnostics.raise_errors()

    archs = {path: [entry.family.arch for entry in spaces[path]] for path in spaces}
    archs |= {p: [catalog.family_of(k).arch for k in s.kernels] for p, s in selections.items()}
    named = list(dict.fromkeys(name for names in archs.values() for name in names))
    if arch is None and not named and catalog.listed:
        arch = catalog.listed[0].family.arch
    if arch is None and len(named) > 1 and catalog.default_arch not in named:
        raise UsageError(f"these files are for {' and '.join(named)}; choose one with --arch")
    if arch is None:
        arch = named[0] if len(named) == 1 else catalog.default_arch
    arch = catalog.arch_spellings[arch]
    built = {arch, *(catalog.arch_spellings[other] for other in scope.other_arch)}
    for path, names in archs.items():
        if built.isdisjoint(names):
            message = f"nothing in this file is for {arch}; it is for --arch {names[0]}"
            diagnostics.error(message, Location(path))
    diagnostics.raise_errors()

    high = [entry for entry in user_entries if entry.family.arch == arch]
    pinned = {
        kernel.name: kernel
        for selection in selections.values()
        for kernel in selection.kernels
        if catalog.family_of(kernel).arch == arch
    }
    choices = [c for s in selections.values() for c in s.choices if c.kernel in pinned]
    # A selection stands for a small library: it replaces the built-in spaces altogether.
    normal = (
        [] if pinned or (catalog.library and not scope.space) else built_in_spaces(catalog, arch)
    )
    entries = tuple(in_priority_order(high, normal))
    return Sources(catalog, arch, entries, tuple(high), tuple(pinned.values()), tuple(choices))
