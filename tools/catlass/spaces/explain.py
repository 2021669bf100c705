"""Says why a kernel is or is not generated."""

from dataclasses import dataclass
from typing import Any

from ...common.diagnostics import ToolError
from ..model import Kernel
from .manifest import near_names
from .sources import Sources


@dataclass(frozen=True)
class Explanation:
    generated: bool
    reason: str
    rules: list[dict[str, Any]]


def unknown_name(text: str, sources: Sources) -> ToolError:
    names = [kernel.name for kernel in sources.kernels(None)]
    nearest = "\n  ".join(near_names(sources.catalog.respell(text), names))
    return ToolError(f"'{text}' is not a kernel name; the nearest for {sources.arch}:\n  {nearest}")


def explain(kernel: Kernel, sources: Sources, filter_text: str | None) -> Explanation:
    family = sources.catalog.family_of(kernel)
    rules = [
        {
            "rule": rule.id,
            "holds": rule.holds(kernel),
            "needs": rule.needs(kernel) if rule.needs else None,
            "capacity": rule.capacity,
            "unit": rule.unit,
            "statement": rule.statement,
        }
        for rule in family.rules
    ]
    holders = [
        entry
        for entry in sources.entries
        if entry.family is family and kernel in entry.space.candidates()
    ]
    if family.arch != sources.arch:
        return Explanation(False, f"it is for {family.arch}, not {sources.arch}", rules)
    if broken := family.broken_rules(kernel):
        return Explanation(False, f"it breaks {', '.join(rule.id for rule in broken)}", rules)
    if not holders and kernel not in sources.pinned:
        return Explanation(False, "it is valid, but in no search space; see --space", rules)
    if not sources.name_filter(filter_text).keeps(kernel.name):
        return Explanation(False, "it is valid, but --kernels leaves it out", rules)
    if not holders:
        origin = "the selection"
    elif holders[0] in sources.user_entries:
        origin = f"the search space at {holders[0].location}"
    else:
        origin = "the built-in search space"
    return Explanation(True, f"it is valid, and in {origin}", rules)
