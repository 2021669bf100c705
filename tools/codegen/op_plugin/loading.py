"""Reads a command's input files into the plan for one version."""

from functools import partial

from ...common.diagnostics import Diagnostics, ToolError
from ..files import load
from ..requests import ForTarget
from .inputs.catalog import read_catalog
from .inputs.deprecations import read_deprecations
from .inputs.filtered import read_filtered
from .plan.project import Plan, make_plan, refuse_unused, require_operators


def load_plan(inputs: ForTarget, tag: str | None, diagnostics: Diagnostics) -> Plan:
    """Reads the list, filtered or else whole, for one version or the newest. Errors raise."""
    if inputs.filtered and tag:
        catalog = load(inputs.filtered, partial(read_filtered, tag=tag), diagnostics)
    else:
        catalog = load(inputs.ops, partial(read_catalog, target=tag), diagnostics)
    target = inputs.target()
    deprecations = load(inputs.deprecated, read_deprecations, diagnostics) or {}
    if not catalog:
        raise ToolError(diagnostics.found)
    # A filtered list lacks the operators of other versions, which its entries may name.
    if not inputs.filtered:
        refuse_unused(catalog, deprecations, diagnostics)
    plan = make_plan(catalog, tag or catalog.versions.tags[-1], deprecations, target, diagnostics)
    require_operators(catalog, [plan.tag], diagnostics)
    diagnostics.raise_errors()
    return plan
