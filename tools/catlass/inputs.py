"""Reads what the flags name, and settles on an architecture and its kernels."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..common.diagnostics import Diagnostics, Location, ToolError
from . import manifest
from .catalog import Catalog
from .filters import NameFilter
from .model import Backend, Kernel, ShapeChoice, SpaceEntry
from .selection import read_selection
from .spaces import in_priority_order, read_spaces


@dataclass(frozen=True)
class Sources:
    """Where one architecture's kernels come from. `pinned` are those of selection files."""

    catalog: Catalog
    arch: str
    entries: tuple[SpaceEntry, ...]
    user_entries: tuple[SpaceEntry, ...]
    pinned: tuple[Kernel, ...]
    choices: tuple[ShapeChoice, ...]

    @property
    def backend(self) -> Backend:
        return self.catalog.backends[self.arch]

    def kernels(self, filter_text: str | None, *, users_only: bool = False) -> list[Kernel]:
        """The valid kernels that pass the filter. Finding none is an error."""
        wanted = NameFilter.parse(filter_text or "")
        entries = self.user_entries if users_only else self.entries
        found = manifest.enumerate_kernels(entries, wanted)
        found |= {kernel.name: kernel for kernel in self.pinned if wanted.keeps(kernel.name)}
        manifest.require_matches(found, wanted, entries, self.pinned, self.arch, self.catalog)
        return list(found.values())


def load_sources(
    catalog: Catalog, arch: str | None, space_files: Sequence[str], selection_files: Sequence[str]
) -> Sources:
    """With no `arch`, takes the one that the files are for, else the default."""
    diagnostics = Diagnostics()
    spaces = {path: read_spaces(path, catalog, diagnostics) for path in space_files}
    selections = {path: read_selection(path, catalog, diagnostics) for path in selection_files}
    user_entries = [entry for entries in spaces.values() for entry in entries]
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
    if arch is None:
        arch = named[0] if named and catalog.default_arch not in named else catalog.default_arch
    arch = catalog.arch_spellings[arch]
    for path, names in archs.items():
        if arch not in names:
            message = f"nothing in this file is for {arch}; it is for --arch {names[0]}"
            diagnostics.warning(message, Location(path))
    diagnostics.flush()

    high = [entry for entry in user_entries if entry.family.arch == arch]
    pinned = {
        kernel.name: kernel
        for selection in selections.values()
        for kernel in selection.kernels
        if catalog.family_of(kernel).arch == arch
    }
    choices = [c for s in selections.values() for c in s.choices if c.kernel in pinned]
    # A selection stands for a small library: it replaces the built-in spaces altogether.
    normal = []
    if not pinned:
        built_in = read_spaces(str(catalog.backends[arch].spaces_file), catalog, diagnostics)
        diagnostics.raise_errors()
        normal = [entry for entry in built_in if entry.family.arch == arch]
    entries = tuple(in_priority_order(high, normal))
    return Sources(catalog, arch, entries, tuple(high), tuple(pinned.values()), tuple(choices))
