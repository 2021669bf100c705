"""From search spaces to the list of valid, wanted kernels."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence

from ...common.diagnostics import Diagnostics, ToolError, nearest
from ..catalog import Catalog
from ..model import Kernel, SpaceEntry
from .filters import NameFilter

MAX_CANDIDATES = 2_000_000
MAX_KERNELS = 10_000


def check_spaces(entries: Sequence[SpaceEntry], diagnostics: Diagnostics) -> None:
    refuse_huge_spaces(entries)
    for entry in entries:
        if not any(valid_kernels(entry)):
            diagnostics.error(f"this entry yields no kernel: {_why_empty(entry)}", entry.location)


def refuse_huge_spaces(entries: Sequence[SpaceEntry]) -> None:
    total = sum(entry.space.size for entry in entries)
    if total > MAX_CANDIDATES:
        largest = max(entries, key=lambda entry: entry.space.size)
        raise ToolError(
            f"the search spaces hold {total:,} candidates, {largest.space.size:,} of them in this "
            f"entry, and the limit is {MAX_CANDIDATES:,}; narrow a range or raise its step",
            largest.location,
        )


def valid_kernels(entry: SpaceEntry) -> Iterable[Kernel]:
    kernels: Iterable[Kernel] = entry.space.candidates()
    for rule in entry.family.rules:
        kernels = filter(rule.holds, kernels)
    return kernels


def _why_empty(entry: SpaceEntry) -> str:
    """Names the rules that leave it without a kernel."""
    remaining = list(entry.space.candidates())
    first, causes = remaining[0], []
    total = len(remaining)
    # A rule that no candidate passes is the whole story; otherwise several share the blame.
    fatal = [rule for rule in entry.family.rules if not any(map(rule.holds, remaining))]
    for rule in fatal:
        cause = f"rule '{rule.id}' rejects all {total:,} ({rule.statement}"
        if rule.needs:
            cause += f"; the smallest needs {rule.needs(first):,} {rule.unit}"
            cause += f" of {rule.capacity:,}" if rule.capacity else ""
        causes.append(cause + ")")
    for rule in () if fatal else entry.family.rules:
        kept = list(filter(rule.holds, remaining))
        if rejected := len(remaining) - len(kept):
            causes.append(f"rule '{rule.id}' rejects {rejected:,} of {total:,} ({rule.statement})")
        remaining = kept
    return "; ".join(causes)


def may_match(entry: SpaceEntry, wanted: NameFilter) -> bool:
    return wanted.may_keep_like(kernel.name for kernel in entry.space.representatives())


def enumerate_kernels(entries: Iterable[SpaceEntry], wanted: NameFilter) -> dict[str, Kernel]:
    """Kernels by name, in order, each once. Spaces that cannot match are not enumerated."""
    found: dict[str, Kernel] = {}
    for entry in entries:
        if may_match(entry, wanted):
            named = ((kernel.name, kernel) for kernel in valid_kernels(entry))
            found.update(pair for pair in named if wanted.keeps(pair[0]))
    return found


def refuse_too_many(kernels: Sequence[Kernel]) -> None:
    if len(kernels) > MAX_KERNELS:
        counts = Counter(kernel.family for kernel in kernels)
        lines = "".join(f"\n  {family}: {count:,}" for family, count in counts.items())
        raise ToolError(
            f"{len(kernels):,} kernels are more than the limit of {MAX_KERNELS:,}; "
            f"narrow --kernels or the search space{lines}"
        )


def near_names(text: str, names: Sequence[str], count: int = 3) -> list[str]:
    """Names that hold most of `text`. Counting trigrams first spares difflib thousands of them."""
    text = text.casefold()[:300]
    trigrams = {text[start : start + 3] for start in range(len(text) - 2)}

    def shared(name: str) -> tuple[int, int]:
        return -sum(map(name.casefold().__contains__, trigrams)), abs(len(name) - len(text))

    def likeness(name: str) -> float:
        return difflib.SequenceMatcher(None, text, name.casefold()).ratio()

    return sorted(sorted(names, key=shared)[:40], key=likeness, reverse=True)[:count]


def hint(text: str, names: Sequence[str], arch: str, catalog: Catalog) -> str:
    """Why a term of a filter matches none of the `names`."""
    if kernel := catalog.parse_name(text):
        family = catalog.family_of(kernel)
        if family.arch == arch:
            nearest_names = "\n  ".join(near_names(text, names))
            return f"`explain` says why not. The nearest are:\n  {nearest_names}"
        return f"it needs --arch {family.arch}"
    if (meant := catalog.arch_meant_by(text)) and meant != arch:
        return f"try --arch {meant}"
    bare = text.strip("*")
    if others := [f.arch for f in catalog.families.values() if bare in f.name and f.arch != arch]:
        return f"try --arch {others[0]}"
    families = [name for name, family in catalog.families.items() if family.arch == arch]
    if absent := [f for f in families if bare in f]:
        return f"the checkout or the selection has no {absent[0]}"
    if (close := nearest(bare, families, 3)) and not any(f"{name}_" in bare for name in families):
        return "did you mean " + " or ".join(f"'{name}'" for name in close) + "?"
    return "the nearest are:\n  " + "\n  ".join(near_names(bare, names))
