"""The commands that describe operators: `list`, `explain` and `diff`."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...common.diagnostics import Diagnostics, ToolError, did_you_mean
from ...common.output import Format
from ..files import load
from ..requests import Describe, Diff
from .inputs.catalog import GENERATED_SECTIONS, Catalog, read_catalog
from .loading import load_plan
from .plan.adapters import Adapter, Forwarder
from .plan.operators import Operator, Route
from .plan.project import Plan, make_plan
from .releases import choose_target

Row = dict[str, Any]

_TABLE_COLUMNS = ("operator", "section", "route", "adapter", "dvm", "sparse", "deprecated")


def list_operators(request: Describe, diagnostics: Diagnostics) -> list[Row]:
    _, plan = load_plan(request.inputs, request.target, request.tag, diagnostics)
    rows = [_facts(operator, adapter) for operator, adapter in _with_adapters(plan)]
    if request.format is Format.TABLE:
        return [{column: row[column] for column in _TABLE_COLUMNS} for row in rows]
    return rows


def explain(request: Describe, diagnostics: Diagnostics) -> tuple[list[Row], str]:
    """The same facts twice: as rows, and as text for reading."""
    catalog, plan = load_plan(request.inputs, request.target, request.tag, diagnostics)
    wanted = request.operator.rpartition("::")[2].removeprefix("torch_npu.")
    found = [pair for pair in _with_adapters(plan) if wanted in _spellings(pair[0])]
    if not found:
        diagnostics.error(_why_absent(wanted, catalog, plan.tag))
    rows = [
        _facts(*pair) | {"calls": [{"when": w, "then": t} for w, t in _calls(pair[0])]}
        for pair in found
    ]
    return rows, "\n\n".join("\n".join(_explanation(*pair, plan.tag)) for pair in found)


def diff(request: Diff, diagnostics: Diagnostics) -> list[Row]:
    target = choose_target(request.target, request.inputs.in_checkout)
    if not (catalog := load(request.inputs.ops, read_catalog, diagnostics)):
        raise ToolError(diagnostics.found)
    plans = [make_plan(catalog, tag, {}, target, diagnostics) for tag in (request.old, request.new)]
    old, new = ({pair[0].name: pair for pair in _with_adapters(plan)} for plan in plans)
    rows = []
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name), new.get(name)
        schemas = [pair and str(pair[0].schema) for pair in (before, after)]
        changes: dict[str, Sequence[str | None]] = {"removed" if before else "added": schemas}
        if before and after:
            declarations = [pair[0].signature.declaration() for pair in (before, after)]
            signatures = declarations if before[0].schema == after[0].schema else schemas
            routes = _route_summary(*before), _route_summary(*after)
            changes = {"signature": signatures, "route": routes}
        rows += [
            {"operator": name, "change": change, "from": was, "to": now}
            for change, (was, now) in changes.items()
            if was != now
        ]
    return rows


def diff_lines(rows: list[Row]) -> Iterator[str]:
    for row in rows:
        yield f"{row['change']:<10}{row['operator']}"
        for sign, text in (("-", row["from"]), ("+", row["to"])):
            if text:
                yield f"  {sign} {text}"


def _with_adapters(plan: Plan) -> list[tuple[Operator, Adapter | None]]:
    return [(operator, plan.adapters.get(operator)) for operator in plan.operators]


def _spellings(operator: Operator) -> tuple[str, ...]:
    return operator.name, operator.schema.name, operator.signature.name


def _callee(adapter: Adapter) -> str:
    if isinstance(adapter, Forwarder):
        return f"op_api::{adapter.target.signature.name}"
    return adapter.recipe.function


def _facts(operator: Operator, adapter: Adapter | None) -> dict[str, Any]:
    return {
        "operator": operator.name,
        "section": str(operator.entry.section),
        "schema": str(operator.schema),
        "declaration": operator.signature.declaration() if operator.is_declared else None,
        "route": str(operator.route),
        "adapter": _callee(adapter) if adapter else None,
        "dvm": operator.dvm,
        "sparse": operator.sparse,
        "deprecated": operator.deprecation is not None,
        "exposed": operator.exposed,
        "line": operator.entry.func.scalar.location.line,
    }


def _route_summary(operator: Operator, adapter: Adapter | None) -> str:
    parts = {
        str(operator.route): True,
        "dvm": operator.dvm,
        "sparse": operator.sparse,
        f"impl_name {operator.impl_name}": operator.entry.impl_name,
        f"adapter {_callee(adapter) if adapter else ''}": adapter,
    }
    return ", ".join(part for part, present in parts.items() if present)


def _why_absent(wanted: str, catalog: Catalog, tag: str) -> str:
    entries = [e for e in catalog.entries if wanted in (e.schema.full_name, e.schema.name)]
    if not entries:
        return f"unknown operator '{wanted}'{did_you_mean(wanted, catalog.operator_names())}"
    if tags := {t for e in entries if e.section in GENERATED_SECTIONS for t in e.kept}:
        return f"'{wanted}' is not in {tag}, only in {catalog.versions.describe(tags)}"
    return f"'{wanted}' is listed under {entries[0].section}, and gets no C++ in any version"


def _explanation(operator: Operator, adapter: Adapter | None, tag: str) -> Iterator[str]:
    yield f"{operator.name} in {tag} ({operator.entry.section}, {operator.location})"
    yield f"  schema   {operator.schema}"
    if operator.is_declared:
        yield f"  C++      {operator.signature.declaration()}"
    if operator.warning:
        yield f"  warns    once: {' '.join(operator.warning.split())}"
    yield f"  route    {operator.route}"
    for condition, outcome in _calls(operator):
        yield f"    {condition}: {outcome}"
    if adapter:
        yield f"  adapter  the op_api kernel is generated, and calls {_callee(adapter)}"
    if adapter and not isinstance(adapter, Forwarder):
        fallback = f"acl_op::{operator.signature.name}"
        if tensor := adapter.recipe.integral_identity:
            yield f"    if {tensor.text} has an integer dtype: {fallback} instead"
        if adapter.compatibility:
            yield f"    if CANN lacks {' or '.join(adapter.compatibility)}: {fallback} instead"
        for branch in adapter.branches:
            yield f"    if {branch.tensor} is a CPU scalar: {branch.call[0]} instead"


def _calls(operator: Operator) -> Iterator[tuple[str, str]]:
    """Each condition in the order that the dispatcher tests it, and what then happens."""
    name, tensors = operator.impl_name, operator.format_checked
    op_api = f"calls op_api::{name}"
    if operator.fuses:
        op_api += f", or lazy_fusion::{name} while lazy fusion is on"
    acl_op = f"calls acl_op::{name}"
    base = f"{', '.join(tensors)} {'has' if len(tensors) == 1 else 'all have'} a base layout"
    conditions = " and ".join(["JIT is off"] * operator.falls_back + [base] * bool(tensors))
    if operator.route is Route.SKIPPED and (delegate := operator.entry.delegate):
        yield "always", f"PyTorch calls {delegate.text}; nothing is generated"
    elif operator.route is Route.NONE:
        yield "for dense tensors", "nothing is defined"
    elif operator.route is Route.ACL_OP:
        yield "on an aclnn-only device", "fails, as there is no aclnn kernel"
        yield "else", acl_op
    else:
        any_layout = ", with any layout" * (operator.route is Route.BOTH_ANY_FORMAT)
        yield f"if {conditions}{any_layout}" if conditions else "always", op_api
        if operator.route is Route.BOTH_CHECKED:
            yield "else, on an aclnn-only device", "fails"
        if conditions:
            refusal = "fails, as the kernel supports no private layout"
            yield "else", acl_op if operator.falls_back else refusal
    if operator.sparse and operator.is_declared:
        yield f"through {operator.signature.name}_sparse", f"calls sparse::{name}_sparse"
