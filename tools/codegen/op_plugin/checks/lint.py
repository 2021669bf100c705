"""The `lint` command: every problem of every version, in one run."""

from dataclasses import asdict, replace

from ....common.diagnostics import Diagnostic, Diagnostics, Location
from ...files import load
from ...requests import Lint
from ..inputs.catalog import GENERATED_SECTIONS, Catalog, Section, read_catalog
from ..inputs.deprecations import Deprecations, read_deprecations
from ..inputs.derivatives import Derivatives, read_derivatives
from ..plan.operators import each_once
from ..plan.project import Plan, make_plan, refuse_unused, require_operators, warn_of_torchgen
from .definitions import find_definitions
from .drift import check_drift, read_native_functions
from .sources import check_kernels


def lint(request: Lint, diagnostics: Diagnostics) -> str:
    """Puts every finding into `diagnostics`, and returns the summary line."""
    target = request.target()
    catalog = load(request.ops, read_catalog, diagnostics)
    deprecations = load(request.deprecated, read_deprecations, diagnostics) or {}
    derivatives = load(request.derivatives, read_derivatives, diagnostics)
    native = load(request.native_functions, read_native_functions, diagnostics)
    definitions = None
    with diagnostics.collecting():
        definitions = find_definitions(request.sources) if request.sources else None
    scope = ""
    if catalog and (not request.tag or catalog.versions.require(request.tag, diagnostics)):
        tags = (request.tag,) if request.tag else catalog.versions.tags
        scope = f" in {catalog.versions.describe(tags)}"
        refuse_unused(catalog, deprecations, diagnostics)
        warn_of_torchgen(catalog, tags, diagnostics)
        versions_with: dict[Diagnostic, list[str]] = {}
        for tag in tags:
            plan = make_plan(catalog, tag, deprecations, target, own := Diagnostics())
            for section in (Section.SYMINT, Section.AUTOGRAD):
                each_once(catalog.kept(tag, section), own.warning)
            _check_deprecations(deprecations, plan, own)
            if derivatives:
                _check_derivatives(derivatives, catalog, tag, own)
            if definitions is not None:
                check_kernels(plan, definitions, own)
            for item in own.found:
                versions_with.setdefault(item, []).append(tag)
        # Each problem is reported once, with the versions that have it unless all do.
        for item, affected in versions_with.items():
            suffix = f" [{catalog.versions.describe(affected)}]" * (len(affected) < len(tags))
            diagnostics.extend([replace(item, message=item.message + suffix)])
        require_operators(catalog, tags, diagnostics)
        if native:
            entries = catalog.kept(tags[-1], Section.OFFICIAL, Section.QUANT)
            check_drift(entries, native, diagnostics)
            scope += f"; PyTorch's schemas were compared with {tags[-1]}"
    found = diagnostics.found
    errors = sum(item.severity == "error" for item in found)
    return f"{_count(errors, 'error')} and {_count(len(found) - errors, 'warning')}{scope}"


def _check_deprecations(deprecations: Deprecations, plan: Plan, diagnostics: Diagnostics) -> None:
    """Warns of those whose operator only other versions have."""
    catalog = plan.catalog
    absent = deprecations.keys() - {operator.name for operator in plan.operators} - catalog.faulty
    listed: dict[str, set[str]] = {}
    for entry in catalog.entries if absent else ():
        if entry.schema.full_name in absent and entry.section in GENERATED_SECTIONS and entry.kept:
            listed.setdefault(entry.schema.full_name, set()).update(entry.kept)
    for name, tags in listed.items():
        message = f"'{name}' matches no operator outside {catalog.versions.describe(tags)}"
        advice = "remove it together with the operator"
        diagnostics.warning(f"{message}; {advice}", deprecations[name].location)


def _check_derivatives(
    derivatives: Derivatives, catalog: Catalog, tag: str, diagnostics: Diagnostics
) -> None:
    if tag not in derivatives.versions.tags:
        message = "all_version lacks versions that the operator list has; add them"
        diagnostics.error(message, derivatives.versions.location)
    entries = catalog.kept(tag, *GENERATED_SECTIONS, Section.AUTOGRAD)
    listed = {entry.schema.full_name: entry for entry in entries}
    for derivative in derivatives.entries:
        entry = listed.get(derivative.schema.full_name)
        if tag in derivative.tags and entry and entry.schema != derivative.schema:
            diagnostics.warning(
                f"this schema differs from the operator's, at {entry.func.location}; copy that one",
                derivative.name.location,
            )


def finding_row(item: Diagnostic) -> dict[str, object]:
    place = item.location or Location("")
    return asdict(place) | {"severity": item.severity, "message": item.message}


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
