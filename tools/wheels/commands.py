"""What each subcommand does with its flags. Each imports only the libraries that it needs."""

import contextlib
import os
import re
import shlex
import sys
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ..common.command import note
from ..common.diagnostics import (
    Diagnostic,
    Diagnostics,
    Location,
    ToolError,
    UsageError,
    did_you_mean,
)
from ..common.github_flags import connect
from ..common.output import print_rows, progress
from ..common.text import TextFile, read_text
from ..common.writer import write_file, write_files
from .assets import Asset, collect_assets, newest_copies, pinned, read_assets
from .names import parse_name

if TYPE_CHECKING:
    from .pick import Verdict

DEFAULT_ASSETS = "assets.json"
EXAMPLE_ASSETS = Path(__file__).with_name("example") / "assets.json"
MAX_README_BYTES = 32 << 20
NEAREST_WHEELS = 5
ACTIONS_MATRIX_LIMIT = 256


def readme(options: Namespace) -> None:
    from .readme import render_tables, update_readme

    diagnostics = Diagnostics()
    writes = options.update or options.check
    name = options.readme or "README.md"
    if name == "-" and (options.update or "-" in (options.assets or ())):
        raise UsageError("--readme - goes with neither --update nor --assets -")
    bare = not (writes or options.readme or options.assets or options.repo)
    source = None
    if bare and not os.path.lexists(DEFAULT_ASSETS):
        note(f"no {DEFAULT_ASSETS} here, so these are the tables of an example; see --help")
        assets = read_assets(read_text(EXAMPLE_ASSETS), diagnostics)
    else:
        assets = _load_assets(options)
        if writes or options.readme or os.path.lexists(name):
            source = read_text(name, MAX_README_BYTES)
    if not assets:
        note("found no wheels among the assets")
    if source and writes:
        edited = update_readme(source, assets, diagnostics)
        diagnostics.flush()
        _save(source, edited, options.check)
    else:
        tables = render_tables(source, assets, diagnostics)
        diagnostics.flush()
        sys.stdout.write(tables and f"{tables}\n")


def parse(options: Namespace) -> None:
    names: list[str] = []
    for argument in options.names:
        lines = read_text("-").text.split("\n") if argument == "-" else None
        names += [argument] if lines is None else filter(None, map(str.strip, lines))
    if not names:
        raise ToolError("standard input holds no names")
    diagnostics = Diagnostics()
    print_rows([_describe(name, diagnostics) for name in names], options.format)
    diagnostics.flush()


def pick(options: Namespace) -> int:
    from .environment_flags import environment_from
    from .pick import rank

    assets = _require_assets(options)
    if options.requirement:
        assets = _matching(assets, options.requirement)
    environment = environment_from(options)
    note(f"picking for {environment}")
    verdicts = rank(assets, environment)
    best: dict[str, Verdict] = {}
    for verdict in verdicts:
        best.setdefault(verdict.asset.wheel.project, verdict)
    chosen = [verdict for _, verdict in sorted(best.items()) if not verdict.cost]
    if not chosen:
        note("error: no wheel suits; these are the nearest")
        nearest = verdicts[:NEAREST_WHEELS]
        if options.format == "json":
            print_rows([_verdict_row(verdict, options) for verdict in nearest], "json")
        else:
            for verdict in nearest:
                note(f"  {verdict.asset.wheel.name}\n    needs {_obstacles(verdict)}")
        return 1
    for project, verdict in sorted(best.items()):
        if verdict.cost:
            note(f"note: no wheel of {project} suits; the nearest needs {_obstacles(verdict)}")
    rows = [_verdict_row(verdict, options) for verdict in chosen]
    if options.format == "json":
        print_rows(rows, "json")
        return 0
    for row in rows:
        for caveat in row["notes"]:
            note(f"note: {row['name']}: {caveat}")
        print(row["command"])
    return 0


def index(options: Namespace) -> None:
    from .index import MANIFEST, build_site, earlier_files, inspect_wheels

    diagnostics, folder = Diagnostics(), options.output
    assets = _require_assets(options)
    files = inspect_wheels(options.wheels, assets, diagnostics) if options.wheels else {}
    site = build_site(assets, files, options.redirects)
    earlier = earlier_files(folder)
    texts = {folder / path: text for path, text in site.texts.items()}
    copies = {folder / path: source for path, source in site.copies.items()}
    for path in texts.keys() - {*earlier, folder / MANIFEST}:
        if path.is_file() and path.read_bytes() != texts[path].encode():
            problem = "was not written by this command; move it, or choose another --output"
            diagnostics.error(problem, Location(str(path)))
    diagnostics.flush()

    stale = [path for path in earlier if path not in copies]
    changes = write_files(texts, stale=stale, root=folder, dry_run=True)
    # Wheels are large, so they pass through memory one at a time, before any page links them.
    for path, source in progress(list(copies.items()), "copying"):
        copied = write_files({path: source.read_bytes()}, root=folder, dry_run=options.check)
        changes = replace(
            changes,
            written=changes.written + copied.written,
            unchanged=changes.unchanged + copied.unchanged,
        )
    if options.check:
        changes.raise_if_any()
    else:
        write_files(texts, stale=stale, root=folder)
    for path in changes.removed:
        for parent in path.relative_to(folder).parents[:-1]:
            with contextlib.suppress(OSError):
                (folder / parent).rmdir()

    unchecked = [a for a in newest_copies(assets) if a.wheel.local and a.wheel.name not in files]
    if unchecked and not options.redirects:
        note(
            f"note: {len(unchecked)} name(s) have a local label. pip, unlike uv, refuses such a "
            "wheel if it was renamed after its build; --wheels or --redirects works around that"
        )
    note(f"{folder}: {changes}")
    rows = [{"index": page, "wheels": len(listed)} for page, listed in site.pages.items()]
    print_rows(rows, options.format)


def missing(options: Namespace) -> int:
    from .matrix import AXES, compare, read_matrix

    diagnostics = Diagnostics()
    matrix = read_matrix(read_text(options.matrix), diagnostics)
    diagnostics.flush()
    results = compare(matrix, [asset.wheel for asset in newest_copies(_load_assets(options))])
    counts = Counter(status for _, status in results)
    if options.all:
        rows: list[dict[str, Any]] = [{**cell, "status": status} for cell, status in results]
    else:
        rows = [cell for cell, status in results if status == "missing"]
    if options.format == "table":
        columns = [name for name in (*AXES, "status") if any(name in row for row in rows)]
        rows = [{name: row.get(name) for name in columns} for row in rows]
    elif len(rows) > ACTIONS_MATRIX_LIMIT and not options.all:
        note(f"warning: GitHub Actions takes at most {ACTIONS_MATRIX_LIMIT} jobs in one matrix")
    print_rows(rows, options.format)
    note(", ".join(f"{counts[status]} {status}" for status in ("present", "missing", "excluded")))
    return int(counts["missing"] > 0 and not options.exit_zero)


def notes(options: Namespace) -> None:
    from .notes import history_entry, release_notes, update_history

    if options.output == "-" or (options.check and not options.output):
        raise UsageError("--output must name a file, and --check needs --output")
    # The replaced script takes --repo beside --assets, only to spell the release's address.
    if options.assets:
        options.repo = None
    assets = _require_assets(options, options.tag)
    tags = sorted({asset.release.tag for asset in assets})
    if options.tag is None and len(tags) > 1:
        raise UsageError(f"the assets come from {len(tags)} releases; choose one with --tag")
    tag = tags[0] if options.tag is None else options.tag
    if not (assets := [asset for asset in assets if asset.release.tag in (tag, "")]):
        raise ToolError(f"no wheels in release '{tag}'{did_you_mean(tag, tags)}")
    release = replace(assets[0].release, tag=tag)
    if not (options.history or options.output):
        sys.stdout.write(release_notes(assets))
    elif not tag.strip():
        raise UsageError("the assets do not name their release; give --tag")
    elif options.output:
        source = read_text(options.output, MAX_README_BYTES)
        _save(source, update_history(source, release, assets), options.check)
    else:
        sys.stdout.write(history_entry(release, assets))


def _load_assets(options: Namespace, tag: str | None = None) -> list[Asset]:
    """Reads every source. Of a repository, it asks only for release `tag`, if that is given."""
    diagnostics, assets = Diagnostics(), []
    for name in dict.fromkeys(options.assets or ([] if options.repo else [DEFAULT_ASSETS])):
        try:
            assets += read_assets(read_text(name), diagnostics)
        except ToolError as error:
            diagnostics.extend(error.diagnostics)
    if not options.assets and diagnostics.has_errors and not os.path.lexists(DEFAULT_ASSETS):
        hint = "name the assets with --assets FILE or --repo OWNER/NAME"
        diagnostics.extend([Diagnostic(hint, Location(DEFAULT_ASSETS), "note")])
    diagnostics.flush()
    if repo := options.repo:
        with connect(options) as github:
            releases = github.release(repo, tag) if tag else list(github.releases(repo))
        assets += collect_assets([releases], repo, diagnostics)
        diagnostics.flush()
    return assets


def _require_assets(options: Namespace, tag: str | None = None) -> list[Asset]:
    if not (assets := _load_assets(options, tag)):
        raise ToolError("found no wheels among the assets")
    return assets


def _save(source: TextFile, edited: str, check: bool) -> None:
    if edited == source.raw:
        print(f"{source.name} is up to date")
    elif check:
        raise ToolError("out of date; run again without --check", Location(source.name))
    else:
        write_file(Path(source.name), source.encode(edited))
        print(f"updated {source.name}")


def _describe(argument: str, diagnostics: Diagnostics) -> dict[str, Any]:
    path = re.split("[?#]", argument)[0] if "://" in argument else argument
    name = unquote(re.split(r"[/\\]", path)[-1])
    wheel = None
    try:
        wheel = parse_name(name)
    except ValueError as error:
        diagnostics.error(f"'{name}': {error}")
    label = wheel.label if wheel else None
    return {
        "name": name,
        "valid": wheel is not None,
        "distribution": wheel and wheel.distribution,
        "version": wheel and str(wheel.version),
        "local": wheel and wheel.local,
        "python_tag": wheel and wheel.python_tag,
        "abi_tag": wheel and wheel.abi_tag,
        "platform_tags": wheel and wheel.platform_tags,
        "python_label": wheel and ", ".join(wheel.python_labels),
        "accelerator": label and label.accelerator,
        "accelerator_version": label and label.accelerator_version,
        "torch": label and label.torch,
        "cxx11abi": label and label.cxx11abi,
    }


def _matching(assets: list[Asset], text: str) -> list[Asset]:
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise UsageError(f"'{text}' is not a requirement such as 'flash-attn>=2.8'") from None
    project = canonicalize_name(requirement.name)
    if not (named := [asset for asset in assets if asset.wheel.project == project]):
        projects = sorted({asset.wheel.project for asset in assets})
        raise ToolError(f"no wheels of '{project}'{did_you_mean(project, projects)}")
    accepts = requirement.specifier.contains
    if found := [a for a in named if accepts(a.wheel.name.split("-")[1], prereleases=True)]:
        return found
    versions = ", ".join(map(str, sorted({a.wheel.version for a in named}, reverse=True)))
    raise ToolError(f"no wheel matches '{text}'; the versions are {versions}")


def _obstacles(verdict: "Verdict") -> str:
    return "; ".join(difference.text for difference in verdict.differences if difference.cost)


def _verdict_row(verdict: "Verdict", options: Namespace) -> dict[str, Any]:
    asset = verdict.asset
    pip = [options.python, "-m", "pip"] if options.python else ["pip"]
    words = [*pip, "install", pinned(asset.address, asset.sha256)]
    return {
        "name": asset.wheel.name,
        "release": asset.release.tag,
        "url": asset.address,
        "sha256": asset.sha256,
        "suits": not verdict.cost,
        "command": None if verdict.cost else shlex.join(words),
        "differences": [difference.text for difference in verdict.differences if difference.cost],
        "notes": [difference.text for difference in verdict.differences if not difference.cost],
    }
