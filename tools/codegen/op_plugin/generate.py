"""The files of `generate`, and of each of its stages alone."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...common.diagnostics import Diagnostics, ToolError, UsageError
from ..files import Generated, load
from ..ownership import has_banner
from ..requests import CppStage, FilterStage, Generate, Stage
from . import placement
from .inputs.catalog import Section, read_catalog
from .inputs.derivatives import Derivatives, read_derivatives
from .inputs.filtered import filter_catalog
from .loading import load_plan
from .placement import DERIVATIVES_FILE, FUSION_HEADER, OPERATORS_FILE
from .plan.adapters import plan_adapters
from .plan.library import plan_library
from .plan.project import Plan, warn_of_torchgen
from .releases import check_destination
from .render import Renderer, render_yaml

_OPTIONAL_FILES = (DERIVATIVES_FILE, FUSION_HEADER, *placement.LIBRARY_FILES)


def generate(request: Generate, diagnostics: Diagnostics) -> Generated:
    tag = request.tag
    derivatives = _load_derivatives(request, diagnostics)
    plan = load_plan(request, tag, diagnostics)
    renderer = _renderer(request, plan)
    files = {
        OPERATORS_FILE: render_yaml(filter_catalog(plan.catalog, tag)),
        **({DERIVATIVES_FILE: render_yaml(derivatives.filter(tag))} if derivatives else {}),
        **renderer.dispatch_files(plan.operators),
        **renderer.adapter_files(plan.adapters.values()),
    }
    summary = f"{len(plan.operators)} operators and {len(plan.adapters)} adapters"
    if request.register:
        if not plan.target.extension:
            raise UsageError("--register needs --extension; torch_npu registers op-plugin itself")
        library = plan_library(request.register, plan, derivatives, diagnostics)
        files |= renderer.library_files(library)
        summary += f", {len(library.defined)} in torch.ops.{library.namespace}"
        summary += f", {sum(bool(item.adapter) for item in library.defined)} with a Meta kernel"
    else:
        warn_of_torchgen(plan.catalog, [tag], diagnostics)
    return _placed(files, request, _for_release(summary, plan), *_OPTIONAL_FILES)


def filter_stage(request: FilterStage, diagnostics: Diagnostics) -> Generated:
    plan = load_plan(request, request.tag, diagnostics)
    warn_of_torchgen(plan.catalog, [plan.tag], diagnostics)
    files = {OPERATORS_FILE: render_yaml(filter_catalog(plan.catalog, request.tag))}
    return _placed(files, request, f"{len(plan.operators)} operators")


def derivatives_stage(request: Stage, diagnostics: Diagnostics) -> Generated:
    derivatives = _load_derivatives(request, diagnostics)
    if not derivatives:
        raise ToolError(diagnostics.found)
    files = {DERIVATIVES_FILE: render_yaml(derivatives.filter(request.tag))}
    return _placed(files, request, "derivatives")


def dispatch_stage(request: CppStage, diagnostics: Diagnostics) -> Generated:
    plan = load_plan(request, request.tag, diagnostics)
    files = _renderer(request, plan).dispatch_files(plan.operators)
    summary = _for_release(f"{len(plan.operators)} operators", plan)
    return _placed(files, request, summary, FUSION_HEADER)


def adapter_stage(request: CppStage, diagnostics: Diagnostics) -> Generated:
    tag = request.tag
    catalog = load(request.ops, partial(read_catalog, target=tag), diagnostics)
    plan = load_plan(request, tag, diagnostics)
    if not catalog or not catalog.versions.require(tag, diagnostics):
        raise ToolError(diagnostics.found)
    filtered = {operator.schema for operator in plan.operators if operator.op_api}
    for entry in catalog.kept(tag, Section.OFFICIAL, Section.CUSTOM):
        if entry.recipe and entry.has("op_api", tag) and entry.schema not in filtered:
            message = f"{request.filtered} has no op_api kernel with this schema"
            advice = f"run gen_op_plugin_functions again for {tag}"
            diagnostics.error(f"{message}; {advice}", entry.func.location)
    plan = replace(plan, adapters=plan_adapters(catalog, tag, plan.operators, diagnostics))
    diagnostics.raise_errors()
    files = _renderer(request, plan).adapter_files(plan.adapters.values())
    return _placed(files, request, _for_release(f"{len(plan.adapters)} adapters", plan))


def _load_derivatives(request: Stage, diagnostics: Diagnostics) -> Derivatives | None:
    read = partial(read_derivatives, target=request.tag)
    found = load(request.derivatives, read, diagnostics)
    return found if found and found.versions.require(request.tag, diagnostics) else None


def _renderer(request: CppStage, plan: Plan) -> Renderer:
    check_destination(request.output.output_dir / FUSION_HEADER, plan.target.release)
    return Renderer(request.shard_count(plan.target.release), plan.target)


def _for_release(summary: str, plan: Plan) -> str:
    return f"{summary}, for op-plugin {plan.target.release}"


def _placed(files: Mapping[str, str], request: Stage, summary: str, *optional: str) -> Generated:
    """`optional` are files that other flags give, and that go if an earlier run wrote them."""

    def place(name: str) -> Path:
        return placement.place_in_tree(name, request.tag) if request.op_plugin_tree else Path(name)

    root, placed = request.output.output_dir, {place(name): text for name, text in files.items()}
    stale = [path for path in map(place, optional) if has_banner(root / path)]
    return Generated(
        placed,
        f"{request.tag}: {summary}",
        request.paths,
        stale=stale + placement.stale_sources(root, placed),
        for_reading=[path for path in placed if path.name.endswith(placement.FOR_READING)],
    )
