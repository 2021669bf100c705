"""The commands that write files: `generate`, and each of its stages alone."""

import argparse
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from ...common.command import note
from ...common.diagnostics import Diagnostics, ToolError, UsageError
from ...common.writer import write_files
from ..files import load
from . import placement
from .inputs.catalog import Catalog, read_catalog
from .inputs.deprecations import read_deprecations
from .inputs.derivatives import read_derivatives
from .inputs.filtered import filter_catalog, read_filtered
from .placement import DERIVATIVES_FILE, OPERATORS_FILE
from .plan.adapters import plan_adapters
from .plan.project import Plan, make_plan, require_operators, warn_of_unused
from .render import Renderer, render_yaml


def generate(options: argparse.Namespace) -> None:
    tag, diagnostics = options.tag, Diagnostics()
    derivatives = _filter_derivatives(options.derivatives, tag, diagnostics)
    catalog, plan = load_plan(options, diagnostics)
    renderer = _renderer(options)
    files = {
        OPERATORS_FILE: render_yaml(filter_catalog(catalog, tag)),
        **derivatives,
        **renderer.dispatch_files(plan.operators),
        **renderer.adapter_files(plan.adapters),
    }

    def place(name: str) -> Path:
        return placement.place_in_tree(name, tag) if options.op_plugin_tree else Path(name)

    old_derivatives = options.output_dir / place(DERIVATIVES_FILE)
    write_outputs(
        {place(name): text for name, text in files.items()},
        options,
        f"{len(plan.operators)} operators and {len(plan.adapters)} adapters",
        inputs=[options.ops, options.deprecated, options.derivatives],
        stale=[old_derivatives] if placement.is_our_yaml(old_derivatives) else [],
    )


def filter_stage(options: argparse.Namespace) -> None:
    catalog, plan = load_plan(options, Diagnostics())
    files = {Path(OPERATORS_FILE): render_yaml(filter_catalog(catalog, options.tag))}
    write_outputs(files, options, f"{len(plan.operators)} operators", inputs=[options.ops])


def derivatives_stage(options: argparse.Namespace) -> None:
    diagnostics = Diagnostics()
    files = _filter_derivatives(options.derivatives, options.tag, diagnostics)
    diagnostics.flush()
    write_outputs(_flat(files), options, "derivatives", inputs=[options.derivatives])


def dispatch_stage(options: argparse.Namespace) -> None:
    diagnostics = Diagnostics()
    plan = _load_filtered(options, diagnostics)
    diagnostics.flush()
    files = _flat(_renderer(options).dispatch_files(plan.operators))
    inputs = [options.filtered, options.deprecated]
    write_outputs(files, options, f"{len(plan.operators)} operators", inputs=inputs)


def adapter_stage(options: argparse.Namespace) -> None:
    tag, diagnostics = options.tag, Diagnostics()
    catalog = load(options.ops, partial(read_catalog, target=tag), diagnostics)
    operators = _load_filtered(options, diagnostics).operators
    if not catalog or not catalog.versions.require(tag, diagnostics) or diagnostics.has_errors:
        raise ToolError(diagnostics.found)
    filtered = {operator.schema for operator in operators if operator.op_api}
    for entry in catalog.kept(tag, "official", "custom"):
        if entry.recipe and entry.has("op_api", tag) and entry.schema not in filtered:
            diagnostics.error(
                f"{options.filtered} has no op_api kernel with this schema; "
                f"run gen_op_plugin_functions again for {tag}",
                entry.func.location,
            )
    adapters = plan_adapters(catalog, tag, operators, diagnostics)
    diagnostics.flush()
    files = _flat(_renderer(options).adapter_files(adapters))
    write_outputs(
        files, options, f"{len(adapters)} adapters", inputs=[options.filtered, options.ops]
    )


def load_plan(options: argparse.Namespace, diagnostics: Diagnostics) -> tuple[Catalog, Plan]:
    """Reads `--ops` and `--deprecated` for one version, by default the newest. Errors raise."""
    catalog = load(options.ops, partial(read_catalog, target=options.tag), diagnostics)
    deprecations = load(options.deprecated, read_deprecations, diagnostics) or {}
    if not catalog:
        raise ToolError(diagnostics.found)
    warn_of_unused(catalog, deprecations, diagnostics)
    tag = options.tag or catalog.versions.tags[-1]
    plan = make_plan(catalog, tag, deprecations, diagnostics, extension=is_extension(options))
    require_operators(catalog, [plan.tag], diagnostics)
    diagnostics.flush()
    return catalog, plan


def is_extension(options: argparse.Namespace) -> bool:
    switch = os.environ.get("ACLNN_EXTENSION_SWITCH", "")
    if options.extension or switch.upper() in ("TRUE", "ON", "1"):
        return True
    if switch.upper() in ("FALSE", "OFF", "0", ""):
        return False
    raise UsageError(f"ACLNN_EXTENSION_SWITCH is '{switch}'; set it to TRUE or FALSE, or unset it")


def _load_filtered(options: argparse.Namespace, diagnostics: Diagnostics) -> Plan:
    catalog = load(options.filtered, partial(read_filtered, tag=options.tag), diagnostics)
    deprecations = load(options.deprecated, read_deprecations, diagnostics) or {}
    if not catalog:
        raise ToolError(diagnostics.found)
    warn_of_unused(catalog, {}, diagnostics)
    extension = is_extension(options)
    plan = make_plan(catalog, options.tag, deprecations, diagnostics, extension=extension)
    require_operators(catalog, [plan.tag], diagnostics)
    return plan


def _filter_derivatives(path: str | None, tag: str, diagnostics: Diagnostics) -> dict[str, str]:
    derivatives = load(path, partial(read_derivatives, target=tag), diagnostics)
    if not derivatives or not derivatives.versions.require(tag, diagnostics):
        return {}
    return {DERIVATIVES_FILE: render_yaml(derivatives.filter(tag))}


def _renderer(options: argparse.Namespace) -> Renderer:
    return Renderer(None if options.unsharded else options.shards, is_extension(options))


def _flat(files: Mapping[str, str]) -> dict[Path, str]:
    return {Path(name): text for name, text in files.items()}


def write_outputs(
    relative: Mapping[Path, str],
    options: argparse.Namespace,
    summary: str,
    inputs: Iterable[str | None],
    stale: Iterable[Path] = (),
) -> None:
    files = {options.output_dir / path: text for path, text in relative.items()}
    stale = [*stale, *placement.stale_sources(files)]
    listed = placement.outputs_list(files)
    if options.outputs_list not in (None, "-"):
        list_path = Path(options.outputs_list)
        if list_path.resolve() in {path.resolve() for path in (*files, *stale)}:
            raise UsageError(f"--outputs-list names the generated file {list_path}; choose another")
        files[list_path] = listed
    placement.protect_inputs([*files, *stale], filter(None, inputs))
    pretend = options.check or options.dry_run
    changes = write_files(files, stale=stale, root=options.output_dir, dry_run=pretend)
    if options.check:
        changes.raise_if_any()
    if options.outputs_list == "-":
        print(listed, end="")
    elif options.dry_run:
        print(*sorted(map(str, files)), sep="\n")
    if not options.quiet:
        version = f"{options.tag}: " if options.tag else ""
        note(f"{version}{summary}; files: {changes}{' (dry run)' if options.dry_run else ''}")
