"""The commands that describe operators: `list`, `explain` and `diff`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...common.diagnostics import Diagnostics, ToolError, did_you_mean
from ...common.output import format_table
from ..files import load
from ..requests import Diff, Explain, Listing
from .inputs.catalog import GENERATED_SECTIONS, Catalog, read_catalog
from .loading import load_plan
from .plan.launcher import Launcher
from .plan.operators import Operator, Route
from .plan.project import Plan, make_plan

Row = dict[str, Any]

_TABLE_COLUMNS = ("operator", "section", "route", "adapter", "dvm", "sparse", "deprecated")


class Answer(NamedTuple):
    """The same facts twice: as rows, and as lines for reading."""

    rows: list[Row]
    lines: Iterable[object]
    summary: str = ""


def list_operators(request: Listing, diagnostics: Diagnostics) -> Answer:
    plan = load_plan(request, request.tag, diagnostics)
    rows = [_facts(operator, plan) for operator in plan.operators]
    return Answer(rows, [format_table([{key: row[key] for key in _TABLE_COLUMNS} for row in rows])])


def explain(request: Explain, diagnostics: Diagnostics) -> Answer:
    plan = load_plan(request, request.tag, diagnostics)
    wanted = request.operator.rpartition("::")[2].removeprefix("torch_npu.")
    if not (found := [operator for operator in plan.operators if wanted in _spellings(operator)]):
        diagnostics.error(_why_absent(wanted, plan.catalog, plan.tag))
    rows = [
        _facts(operator, plan) | {"calls": [{"when": w, "then": t} for w, t in _calls(operator)]}
        for operator in found
    ]
    return Answer(rows, ["\n\n".join("\n".join(_explanation(each, plan)) for each in found)])


def diff(request: Diff, diagnostics: Diagnostics) -> Answer:
    target = request.target()
    if not (catalog := load(request.ops, read_catalog, diagnostics)):
        raise ToolError(diagnostics.found)
    plans = [make_plan(catalog, tag, {}, target, diagnostics) for tag in (request.old, request.new)]
    old, new = ({operator.name: operator for operator in plan.operators} for plan in plans)
    rows, lines = [], []
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name), new.get(name)
        schemas = [str(operator.schema) if operator else None for operator in (before, after)]
        changes: dict[str, Iterable[str | None]] = {"removed" if before else "added": schemas}
        if before and after:
            declarations = [operator.signature.declaration() for operator in (before, after)]
            signatures = declarations if before.schema == after.schema else schemas
            changes = {"signature": signatures, "route": map(_route, (before, after), plans)}
        for change, (was, now) in changes.items():
            if was != now:
                rows.append({"operator": name, "change": change, "from": was, "to": now})
                lines.append(f"{change:<10}{name}")
                lines += [f"  {sign} {text}" for sign, text in (("-", was), ("+", now)) if text]
    count = len({row["operator"] for row in rows})
    return Answer(rows, lines, f"{request.old} to {request.new}: {count} operators differ")


def _spellings(operator: Operator) -> tuple[str, ...]:
    return operator.name, operator.schema.name, operator.signature.name


def _facts(operator: Operator, plan: Plan) -> Row:
    adapter = plan.adapters.get(operator)
    return {
        "operator": operator.name,
        "section": str(operator.entry.section),
        "schema": str(operator.schema),
        "declaration": operator.signature.declaration() if operator.is_declared else None,
        "route": str(operator.route),
        "adapter": adapter and adapter.callee,
        "dvm": operator.dvm,
        "sparse": operator.sparse,
        "deprecated": operator.deprecation is not None,
        "exposed": operator.exposed,
        "line": operator.entry.func.scalar.location.line,
    }


def _route(operator: Operator, plan: Plan) -> str:
    adapter = plan.adapters.get(operator)
    parts = {
        str(operator.route): True,
        "dvm": operator.dvm,
        "sparse": operator.sparse,
        f"impl_name {operator.impl_name}": operator.entry.impl_name,
        f"adapter {adapter and adapter.callee}": adapter,
    }
    return ", ".join(part for part, present in parts.items() if present)


def _why_absent(wanted: str, catalog: Catalog, tag: str) -> str:
    entries = [e for e in catalog.entries if wanted in (e.schema.full_name, e.schema.name)]
    if not entries:
        return f"unknown operator '{wanted}'{did_you_mean(wanted, catalog.operator_names())}"
    if tags := {t for e in entries if e.section in GENERATED_SECTIONS for t in e.kept}:
        return f"'{wanted}' is not in {tag}, only in {catalog.versions.describe(tags)}"
    return f"'{wanted}' is listed under {entries[0].section}, and gets no C++ in any version"


def _explanation(operator: Operator, plan: Plan) -> Iterator[str]:
    yield f"{operator.name} in {plan.tag} ({operator.entry.section}, {operator.location})"
    yield f"  schema   {operator.schema}"
    if operator.is_declared:
        yield f"  C++      {operator.signature.declaration()}"
    if operator.warning:
        yield f"  warns    once: {' '.join(operator.warning.split())}"
    yield f"  route    {operator.route}"
    for condition, outcome in _calls(operator):
        yield f"    {condition}: {outcome}"
    if adapter := plan.adapters.get(operator):
        yield f"  adapter  the op_api kernel is generated, and calls {adapter.callee}"
    if isinstance(adapter, Launcher):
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
