"""Generates kernel instances and their registration code from tile search spaces.

With no command it generates, so that CATLASS's CMake can call it as it calls code_generator.py.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..common.command import Parser, note, positive_int, run
from ..common.diagnostics import Diagnostics, UsageError
from ..common.output import Format, print_rows
from ..common.seal import is_sealed, sealed
from ..common.selection import TUNER_COLUMNS, Pick, render_selection
from ..common.writer import write_file
from .catalog import catalog
from .generated import write_generated
from .model import Problem
from .requests import Check, Convert, Generate, Rank, Scope, Select, Show
from .spaces.explain import explain, unknown_name
from .spaces.manifest import MAX_SHARDS
from .spaces.scripts import convert, in_checkout
from .spaces.sources import Sources, load_sources
from .tuning.rank import rank
from .tuning.selection import read_timings, select


def _sources(scope: Scope) -> Sources:
    return load_sources(catalog(scope.families, scope.ops), scope)


def _generate(request: Generate) -> None:
    scope = request.scope
    sources = in_checkout(
        _sources(scope), scope.kernels, request.catlass_dir, request.workspace_dir
    )
    plan = sources.plan(scope.kernels, request.shards)
    changes = write_generated(sources.backend, plan, request)
    if request.check:
        changes.raise_if_any()
    if not request.quiet:
        folder = request.workspace_dir / "generated"
        note(f"{len(plan.kernels):,} {plan.arch} kernels in {folder}: {changes}")


def _list(request: Show) -> None:
    sources = _sources(request.scope)
    kernels = sources.kernels(request.scope.kernels)
    if request.format is Format.JSON:
        rows = [{"name": k.name, "family": k.family, "arch": sources.arch} for k in kernels]
        print_rows(rows, Format.JSON)
    else:
        print("\n".join(kernel.name for kernel in kernels))


def _count(request: Show) -> None:
    kernels = _sources(request.scope).kernels(request.scope.kernels)
    counts = Counter(kernel.family for kernel in kernels)
    rows = [{"family": family, "kernels": count} for family, count in counts.items()]
    if request.format is not Format.JSON:
        rows.append({"family": "total", "kernels": counts.total()})
    print_rows(rows, request.format)


def _explain(request: Show) -> None:
    known, scope = catalog(request.scope.families, request.scope.ops), request.scope
    if (kernel := known.parse_name(request.name)) is None:
        arch = known.arch_meant_by(request.name) or scope.arch
        raise unknown_name(request.name, _sources(replace(scope, arch=arch)))
    sources = _sources(replace(scope, arch=scope.arch or known.family_of(kernel).arch))
    found = explain(kernel, sources, scope.kernels)
    if request.format is Format.JSON:
        print_rows([{"name": kernel.name, **vars(found)}], Format.JSON)
    else:
        print(f"{kernel.name}\nis {'' if found.generated else 'not '}generated: {found.reason}.\n")
        print_rows(found.rules, Format.TABLE)


def _rank(request: Rank) -> None:
    sources = _sources(request.scope)
    cores = request.cores or sources.backend.default_cores
    problem = Problem(request.m, request.n, request.k, cores, request.group_count)
    rows = rank(sources, request.scope.kernels, problem, request.top)
    note(f"An estimate for {cores} cores, not a measurement: time the shortlist on the device.")
    if request.format is Format.NAMES:
        print(",".join(str(row["name"]) for row in rows))
    else:
        print_rows(rows, request.format)


def _select(request: Select) -> None:
    diagnostics = Diagnostics()
    rows = read_timings(request.files, request.peers, diagnostics)
    picks = select(rows, request.margin, catalog(request.families, request.ops), diagnostics)
    diagnostics.flush()
    about = "Written by `kernelworks catlass select`. Generate from it with --selection."
    text = render_selection(picks, about, request.margin)
    if request.output:
        _save(request.output, text, request.files, request.force)
    if request.output or request.format is Format.JSON:
        print_rows(list(map(_shown, picks)), request.format)
    else:
        print(text, end="")
    count = len({pick.kernel for pick in picks})
    failed = sum(row.median_us is None for row in rows)
    note(
        f"kernels: {count}, within {request.margin * 100:g}% of the best on every shape; "
        f"shapes: {len(picks)}; failed or refused rows ignored: {failed}"
    )


def _shown(pick: Pick) -> dict[str, object]:
    fields: dict[str, object] = {"operation": pick.operation, **pick.case}
    if pick.is_implied:
        fields = {name.lower(): pick.case.get(name, 0) for name in TUNER_COLUMNS}
    times = {"duration_us": pick.duration_us, "best_us": pick.best_us}
    return fields | {"kernel": pick.kernel} | {key: round(us or 0, 3) for key, us in times.items()}


def _convert(request: Convert) -> None:
    upstream = next(b.upstream for b in catalog().backends.values() if b.upstream)
    text = sealed(convert(request.paths, upstream, catalog()), "# {}")
    if request.output:
        _save(request.output, text, request.paths, request.force)
    else:
        print(text, end="")


def _save(path: Path, text: str, inputs: Sequence[str], force: bool) -> None:
    write_file(path, text, inputs=inputs, replaceable=is_sealed, force=force)


def _check(request: Check) -> None:
    sources = _sources(request.scope)
    if (check := sources.backend.check) is None:
        raise UsageError(
            f"{sources.arch} kernels are checked by building them; see docs/catlass.md"
        )
    sources = in_checkout(sources, request.scope.kernels, request.options.catlass_dir, None)
    print(check(sources.plan(request.scope.kernels), request.options))


def _shards(text: str) -> int:
    if (count := positive_int(text)) > MAX_SHARDS:
        raise argparse.ArgumentTypeError(f"{count} is above the limit of {MAX_SHARDS}")
    return count


def _margin(text: str) -> float:
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value < (1000 if text.endswith("%") else 1):
        raise argparse.ArgumentTypeError(f"expected a share such as 5% or 0.05, not '{text}'")
    return value


def _add_source_flags(command: Parser) -> Parser:
    add = command.add_argument
    add("--arch", choices=list(catalog().arch_spellings), help="default: that of the files, or a2")
    add(
        "--other-arch",
        choices=list(catalog().arch_spellings),
        metavar="ARCH",
        action="append",
        default=[],
        help="another architecture of the same library, which a file may be for instead",
    )
    add(
        "--kernels",
        metavar="FILTER",
        help="comma list of substrings and globs; !TERM excludes; or all",
    )
    add("--space", metavar="FILE", action="append", default=[], help="search spaces, in YAML")
    add("--selection", metavar="FILE", action="append", default=[], help="a file from `select`")
    return _add_families(command)


def _add_families(command: Parser) -> Parser:
    summary = "families or operations of your own, in YAML"
    command.add_argument("--families", metavar="FILE", action="append", default=[], help=summary)
    summary = "an operator list whose entries have families"
    command.add_argument("--ops", metavar="FILE", action="append", default=[], help=summary)
    return command


def _parser() -> Parser:
    parser = Parser(prog="kernelworks catlass", description=__doc__)

    command = parser.add_command("generate", _generate, "write sources", Generate)
    add = _add_source_flags(command).add_argument
    add("--workspace-dir", type=Path, required=True, metavar="DIR", help="gets generated/")
    add(
        "--catlass-dir", type=Path, metavar="DIR", help="default: the checkout around the workspace"
    )
    add("--shards", type=_shards, metavar="N", help="how many files share the kernels")
    add("--check", action="store_true", help="write nothing; exit 1 if a file would change")
    add("--quiet", action="store_true", help="print only problems")
    command.add_force()

    _add_source_flags(parser.add_command("list", _list, "print kernel names", Show)).add_format()
    _add_source_flags(
        parser.add_command("count", _count, "count kernels by family", Show)
    ).add_format()

    command = parser.add_command(
        "explain", _explain, "say why a kernel is or is not generated", Show
    )
    _add_source_flags(command).add_argument("name", metavar="NAME")
    command.add_format()

    command = parser.add_command(
        "rank", _rank, "shortlist kernels for a shape, by an estimate", Rank
    )
    add = _add_source_flags(command).add_argument
    for name in "mnk":
        add(f"--{name}", type=positive_int, required=True)
    add("--cores", type=positive_int, help="default: those of a typical device")
    add("--group_count", type=positive_int, default=128, help="of equal size (default: 128)")
    add("--top", type=positive_int, default=20, metavar="N", help="default: 20")
    command.add_format("names")

    command = parser.add_command("select", _select, "choose few kernels from tuner results", Select)
    add = _add_families(command).add_argument
    add("files", nargs="+", metavar="FILE", help="a tuner CSV, or a benchmark's --json file")
    add("--margin", type=_margin, default=0.05, help="allowed loss on any shape (default: 5%%)")
    add(
        "--peer",
        dest="peers",
        action="append",
        default=[],
        metavar="NAME",
        help="an implementation that is not your own, and so is never chosen",
    )
    add("--output", "-o", type=Path, metavar="FILE", help="default: standard output")
    command.add_force()
    command.add_format()

    command = parser.add_command("convert", _convert, "turn CATLASS's scripts into YAML", Convert)
    add = command.add_argument
    add("paths", nargs="+", metavar="PATH", help="search_space_config.py, or a checkout")
    add("--output", "-o", type=Path, metavar="FILE", help="default: standard output")
    command.add_force()

    command = parser.add_command(
        "check", _check, "type-check the sources, without the device", Check
    )
    add = _add_source_flags(command).add_argument
    add("--catlass-dir", type=Path, metavar="DIR", help="a CATLASS checkout (level 3)")
    add("--headers-dir", type=Path, metavar="DIR", help="ascend-catlass-dsl's headers (level 2)")
    add("--compiler", metavar="PATH", help="default: clang++, else c++")
    add("--jobs", type=positive_int, default=os.cpu_count() or 1, metavar="N")
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words and words[0].startswith("--") and words[0] != "--help":
        words.insert(0, "generate")
    run(_parser(), words)
