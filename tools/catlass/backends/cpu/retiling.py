"""A family's rules in C++, with which the library judges a cache tile that was not built."""

import ast
from collections.abc import Set
from typing import cast

from ....common import cpp
from ....common.arithmetic import Expression, parse_expression
from ....common.diagnostics import Location
from ....common.operators.calls import in_cpp
from ...families.instance import Instance

_NOWHERE = Location("<a rule>")


def rules_of_cache(kernel: Instance) -> list[tuple[str, str]] | None:
    """Each condition on `cache`, and what it says. None if the kernel can have no other tile."""
    family = kernel.declaration

    def needs_cache(names: Set[str]) -> bool:
        if "cache" in names:
            return True
        return any(needs_cache(family.values[name].names) for name in names & family.values.keys())

    texts = (p for text in family.texts.values() for p in text.parts if isinstance(p, Expression))
    if "cache" not in family.axes or any(needs_cache(text.names) for text in texts):
        return None

    def settled(node: ast.expr) -> ast.expr:
        """With only numbers left, and the sides of the tile."""
        names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        match node:
            case ast.Tuple():
                pass
            case _ if not needs_cache(names):
                return ast.Constant(parse_expression(ast.unparse(node), _NOWHERE)(kernel.scope))
            case ast.Name(name) if name in family.values:
                return settled(family.values[name].tree)
            case ast.Subscript(ast.Name("cache"), index):
                if isinstance(side := settled(index), ast.Constant):
                    return ast.Name(list(sides)[cast(int, side.value)])
        parts = dict(ast.iter_fields(node))
        for key, part in parts.items():
            if isinstance(part, list):
                parts[key] = [settled(p) if isinstance(p, ast.expr) else p for p in part]
            elif isinstance(part, ast.expr) and key != "func":
                parts[key] = settled(part)
        return type(node)(**parts)

    sides = {f"side{index}": f"cache[{index}]" for index in range(len(kernel["cache"]))}
    rules = []
    for rule in family.rules:
        if rule.formula and needs_cache(rule.formula.names):
            formula = parse_expression(ast.unparse(settled(rule.formula.tree)), _NOWHERE)
            if not (condition := in_cpp(formula, sides)):
                return None
            rules.append((condition, cpp.string_literal(rule.statement)))
    return rules
