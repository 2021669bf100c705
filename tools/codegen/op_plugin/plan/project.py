"""The input files together, and what one version makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....common.diagnostics import Diagnostics, did_you_mean
from ..inputs import passed_on
from ..inputs.catalog import GENERATED_SECTIONS, KERNEL_KEYS, Catalog, Entry, Section
from ..inputs.deprecations import Deprecations
from ..releases import Target
from .adapters import Adapter, plan_adapters
from .operators import Operator, select_operators


@dataclass(frozen=True)
class Plan:
    """Everything that is generated for one version."""

    catalog: Catalog
    tag: str
    target: Target
    operators: list[Operator]
    adapters: dict[Operator, Adapter]


def make_plan(
    catalog: Catalog, tag: str, deprecations: Deprecations, target: Target, diagnostics: Diagnostics
) -> Plan:
    catalog.versions.require(tag, diagnostics)
    operators = select_operators(catalog, tag, target, deprecations, diagnostics)
    adapters = plan_adapters(catalog, tag, operators, diagnostics)
    return Plan(catalog, tag, target, operators, adapters)


def require_operators(catalog: Catalog, tags: Sequence[str], diagnostics: Diagnostics) -> None:
    """Refuses an empty result, unless an earlier error explains it."""
    if not diagnostics.has_errors and not any(catalog.kept(t, *GENERATED_SECTIONS) for t in tags):
        message = f"no operator is in {catalog.versions.describe(tags)}"
        advice = "list one with op_api, acl_op or sparse"
        diagnostics.error(f"{message}; {advice}", catalog.versions.location)


def refuse_unused(catalog: Catalog, deprecations: Deprecations, diagnostics: Diagnostics) -> None:
    """Refuses what has no effect in any version, which is how most typos look."""
    names = dict.fromkeys(catalog.operator_names())
    for name, deprecation in deprecations.items():
        if name not in names:
            hint = did_you_mean(name, names) or "; remove it"
            diagnostics.error(f"'{name}' matches no operator{hint}", deprecation.location)
    for entry in catalog.entries:
        name = entry.schema.full_name
        if entry.section is Section.SYMINT and name not in names:
            hint = did_you_mean(name, names) or "; list it under official or custom too"
            message = f"symint marks '{name}', which is no operator{hint}"
            diagnostics.error(message, entry.func.location)
        if entry.delegate and entry.delegate.text not in names:
            hint = did_you_mean(entry.delegate.text, names) or "; list it"
            message = f"'{name}' delegates to '{entry.delegate.text}', which is no operator{hint}"
            diagnostics.error(message, entry.delegate.location)
        _check_idle_keys(entry, diagnostics)


def warn_of_torchgen(catalog: Catalog, tags: Sequence[str], diagnostics: Diagnostics) -> None:
    """torch_npu gives custom entries to torchgen, which accepts less than PyTorch does."""
    for entry in catalog.entries:
        if entry.section is not Section.CUSTOM or entry.kept.isdisjoint(tags):
            continue
        for what, offset in passed_on.torchgen_obstacles(entry.schema):
            diagnostics.warning(f"torch_npu's generator cannot parse {what}", entry.func.at(offset))
        if passed_on.lacks_factory_dispatch(entry.schema, entry.node):
            diagnostics.warning(
                "torch_npu's generator takes this for a factory function, and needs "
                f"'dispatch: {{CompositeExplicitAutograd: {entry.schema.name}}}'",
                entry.func.location,
            )


def _check_idle_keys(entry: Entry, diagnostics: Diagnostics) -> None:
    if not any(key in entry.availability for key in KERNEL_KEYS):
        message = f"'{entry.schema.full_name}' is in no version; add op_api, acl_op or sparse"
        diagnostics.error(message, entry.func.location)
    elif "op_api" not in entry.availability and entry.section in GENERATED_SECTIONS:
        for key in ("gen_opapi", "dvm", "internal_format_opapi"):
            if node := entry.node.keys.get(key):
                # acl_op takes any layout anyway, and op-plugin's own list has such an entry.
                report = diagnostics.warning if key.startswith("internal") else diagnostics.error
                report(f"{key} has no effect without op_api; add it", node.location)
    if entry.recipe and entry.section in (Section.QUANT, Section.SYMINT):
        message = f"gen_opapi is ignored under {entry.section}; it works under official and custom"
        diagnostics.error(message, entry.recipe.key.location)
