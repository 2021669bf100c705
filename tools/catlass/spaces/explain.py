"""Says why a kernel is or is not generated."""

from dataclasses import replace
from typing import Any

from ...common.diagnostics import ToolError
from ..model import Kernel
from .manifest import near_names
from .sources import Sources


def unknown_name(text: str, sources: Sources) -> ToolError:
    names = [kernel.name for kernel in replace(sources, filter_text=None).kernels]
    nearest = "\n  ".join(near_names(sources.catalog.respell(text), names))
    return ToolError(f"'{text}' is not a kernel name; the nearest for {sources.arch}:\n  {nearest}")


def explain(kernel: Kernel, sources: Sources) -> dict[str, Any]:
    rules = [
        {
            "rule": rule.id,
            "holds": rule.holds(kernel),
            "needs": rule.needs(kernel) if rule.needs else None,
            "capacity": rule.capacity,
            "unit": rule.unit,
            "statement": rule.statement,
        }
        for rule in sources.catalog.family_of(kernel).rules
    ]
    generated, reason = _verdict(kernel, sources)
    return {"name": kernel.name, "generated": generated, "reason": reason, "rules": rules}


def _verdict(kernel: Kernel, sources: Sources) -> tuple[bool, str]:
    family = sources.catalog.family_of(kernel)
    if family.arch != sources.arch:
        return False, f"it is for {family.arch}, not {sources.arch}"
    if broken := family.broken_rules(kernel):
        return False, f"it breaks {', '.join(rule.id for rule in broken)}"
    holders = (e for e in sources.entries if e.family is family and kernel in e.space.candidates())
    if not (holder := next(holders, None)) and kernel not in sources.pinned:
        return False, "it is valid, but in no search space; see --space"
    if not sources.wanted.keeps(kernel.name):
        return False, "it is valid, but --kernels leaves it out"
    if holder and holder in sources.user_entries:
        return True, f"it is valid, and in the search space at {holder.location}"
    return True, f"it is valid, and in the {'built-in search space' if holder else 'selection'}"
