"""Turns recipes into adapters, and checks them on the way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from ....common.diagnostics import Diagnostics, did_you_mean
from ....common.schema.model import Kind
from ....common.yaml_input import Snippet
from ..inputs.catalog import Catalog, Section
from ..inputs.recipe import Recipe
from .launcher import Launcher
from .operators import Operator

MAX_INHERITANCE = 16


@dataclass(frozen=True)
class Forwarder:
    """An inplace kernel that calls an out kernel on `self`."""

    operator: Operator
    callee: str
    outputs = ()
    returned = "self"


Adapter = Forwarder | Launcher
# Versions share most of their launchers, which `lint` then works out once.
_launcher = cache(Launcher)


def plan_adapters(
    catalog: Catalog, tag: str, operators: Sequence[Operator], diagnostics: Diagnostics
) -> dict[Operator, Adapter]:
    """The adapters that the recipes of `catalog` ask for, in input order."""
    recipes = _active_recipes(catalog, tag, operators, diagnostics)
    adapters: dict[Operator, Adapter] = {}
    for operator, recipe in recipes.values():
        chain = [(operator, recipe)]
        while inherit := chain[-1][1].inherit:
            if (target := recipes.get(inherit.text)) and len(chain) <= MAX_INHERITANCE:
                chain.append(target)
                continue
            if target:
                message = f"structured_inherit goes in a circle, or over {MAX_INHERITANCE} steps"
                advice = "name the operator that has the exec"
                diagnostics.error(f"{message}; {advice}", (recipe.inherit or inherit).location)
            elif inherit.text not in catalog.faulty:
                diagnostics.error(_missing_target(inherit, catalog, recipes), inherit.location)
            break
        else:
            if operator.schema.kind is Kind.INPLACE and len(chain) > 1:
                adapters[operator] = _forward(operator, recipe, chain[1][0], diagnostics)
            else:
                inherited_at = recipe.inherit.scalar.location if recipe.inherit else None
                adapters[operator] = launcher = _launcher(operator, chain[-1][1], inherited_at)
                diagnostics.extend(launcher.problems.found)
    return adapters


def _active_recipes(
    catalog: Catalog, tag: str, operators: Sequence[Operator], diagnostics: Diagnostics
) -> dict[str, tuple[Operator, Recipe]]:
    by_name = {operator.name: operator for operator in operators}
    recipes: dict[str, tuple[Operator, Recipe]] = {}
    for entry in catalog.kept(tag, Section.OFFICIAL, Section.CUSTOM, Section.AUTOGRAD):
        if not entry.recipe or not entry.has("op_api", tag):
            continue
        name = entry.schema.full_name
        operator = by_name.get(name)
        is_same = operator and (operator.entry is entry or operator.schema == entry.schema)
        if not operator or not is_same or not operator.is_declared:
            if entry.section is Section.AUTOGRAD:
                diagnostics.error(
                    "gen_opapi is ignored here; also list this schema under official or custom",
                    entry.recipe.key.location,
                )
        elif name not in recipes:
            recipes[name] = operator, entry.recipe
        elif entry.section is Section.AUTOGRAD:
            diagnostics.error(
                f"'{name}' already has a gen_opapi at {recipes[name][1].key.location}; keep one",
                entry.recipe.key.location,
            )
    return recipes


def _missing_target(inherit: Snippet, catalog: Catalog, available: Iterable[str]) -> str:
    if inherit.text in catalog.names:
        return f"'{inherit.text}' has no gen_opapi with an active op_api to inherit; add them"
    return f"unknown operator '{inherit.text}'{did_you_mean(inherit.text, available)}"


def _forward(
    operator: Operator, recipe: Recipe, target: Operator, diagnostics: Diagnostics
) -> Forwarder:
    expected = len(operator.schema.arguments) + 1
    if len(target.schema.out_arguments) != 1 or len(target.schema.arguments) != expected:
        diagnostics.error(
            f"'{operator.name}' passes its arguments and then 'self' to '{target.name}', "
            f"which must therefore take {expected}, the last being its only out argument",
            (recipe.inherit or recipe.key).location,
        )
    return Forwarder(operator, f"op_api::{target.signature.name}")
