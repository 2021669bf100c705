"""The input files together, and what one version makes of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..common.diagnostics import Diagnostics, ToolError, did_you_mean
from ..common.text import TextFile, read_text
from .adapters import Adapter, plan_adapters
from .catalog import GENERATED_SECTIONS, KERNEL_KEYS, Catalog, Entry
from .deprecations import Deprecation
from .operators import Operator, select_operators

MAX_INPUT_BYTES = 64 << 20

Content = TypeVar("Content")


@dataclass(frozen=True)
class Plan:
    """Everything that is generated for one version."""

    tag: str
    operators: list[Operator]
    adapters: list[Adapter]


def load(
    path: str | None, read: Callable[[TextFile, Diagnostics], Content], diagnostics: Diagnostics
) -> Content | None:
    """Reads a file, if there is one. An unreadable file does not hide the others' errors."""
    if path is None:
        return None
    try:
        return read(read_text(path, MAX_INPUT_BYTES), diagnostics)
    except ToolError as error:
        diagnostics.extend(error.diagnostics)
        return None


def make_plan(
    catalog: Catalog,
    tag: str,
    deprecations: Mapping[str, Deprecation],
    diagnostics: Diagnostics,
    *,
    extension: bool = False,
) -> Plan:
    if not catalog.versions.require(tag, diagnostics):
        return Plan(tag, [], [])
    operators = select_operators(catalog, tag, deprecations, diagnostics, extension=extension)
    return Plan(tag, operators, plan_adapters(catalog, tag, operators, diagnostics))


def require_operators(catalog: Catalog, tags: Sequence[str], diagnostics: Diagnostics) -> None:
    """Refuses an empty result, unless an earlier error explains it."""
    if not diagnostics.has_errors and not any(catalog.kept(t, *GENERATED_SECTIONS) for t in tags):
        diagnostics.error(
            f"no operator is in {catalog.versions.describe(tags)}; "
            "list one with op_api, acl_op or sparse",
            catalog.versions.location,
        )


def warn_of_unused(
    catalog: Catalog, deprecations: Mapping[str, Deprecation], diagnostics: Diagnostics
) -> None:
    """Points out what has no effect in any version, which is how most typos look."""
    names = dict.fromkeys(catalog.operator_names())
    for name, deprecation in deprecations.items():
        if name not in names:
            hint = did_you_mean(name, names) or "; remove it"
            diagnostics.warning(f"'{name}' matches no operator{hint}", deprecation.location)
    for entry in catalog.entries:
        name = entry.schema.full_name
        if entry.section == "symint" and name not in names:
            hint = did_you_mean(name, names) or "; list it under official or custom too"
            diagnostics.warning(
                f"symint marks '{name}', which is no operator{hint}", entry.func.location
            )
        if entry.delegate and entry.delegate.text not in names:
            hint = did_you_mean(entry.delegate.text, names) or "; list it"
            diagnostics.warning(
                f"'{name}' delegates to '{entry.delegate.text}', which is no operator{hint}",
                entry.delegate.location,
            )
        _warn_of_idle_keys(entry, diagnostics)


def _warn_of_idle_keys(entry: Entry, diagnostics: Diagnostics) -> None:
    if not any(key in entry.availability for key in KERNEL_KEYS):
        diagnostics.warning(
            f"'{entry.schema.full_name}' is in no version; add op_api, acl_op or sparse",
            entry.func.location,
        )
    elif "op_api" not in entry.availability and entry.section in GENERATED_SECTIONS:
        for key in ("gen_opapi", "dvm", "internal_format_opapi"):
            if node := entry.node.keys.get(key):
                diagnostics.warning(f"{key} has no effect without op_api; add it", node.location)
    if entry.recipe and entry.section in ("quant", "symint"):
        diagnostics.warning(
            f"gen_opapi is ignored under {entry.section}; it works under official and custom",
            entry.recipe.key.location,
        )
