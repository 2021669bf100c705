"""Generates kernel instances and their registration code from tile search spaces.

With no command it generates, so that CATLASS's CMake can call it as it calls code_generator.py.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..common.command import Parser, note, positive_int, run
from ..common.diagnostics import Diagnostics, ToolError, UsageError
from ..common.output import print_rows
from ..common.writer import write_file, write_files
from . import manifest
from .backends import catalog
from .explain import explain
from .inputs import Sources, load_sources
from .model import CheckOptions, Plan, Problem
from .selection import read_timings, render_selection, select

MAX_SHARDS = 1024


def _sources(options: argparse.Namespace) -> Sources:
    return load_sources(catalog(), options.arch, options.space, options.selection)


def _plan(options: argparse.Namespace, sources: Sources) -> Plan:
    if options.kernels is None and (sources.user_entries or sources.pinned):
        kernels = sources.kernels(None, users_only=True)
    else:
        default = sources.backend.default_filters.get(sources.arch)
        kernels = sources.kernels(default if options.kernels is None else options.kernels)
    manifest.refuse_too_many(kernels)
    names = {kernel.name for kernel in kernels}
    choices = tuple(choice for choice in sources.choices if choice.kernel in names)
    shards = getattr(options, "shards", None) or sources.backend.default_shards
    if shards > MAX_SHARDS:
        raise UsageError(f"--shards is at most {MAX_SHARDS}")
    return Plan(sources.arch, tuple(kernels), shards, choices)


def _generate(options: argparse.Namespace) -> None:
    sources = _sources(options)
    plan = _plan(options, sources)
    folder = options.workspace_dir / "generated"
    files = {folder / path: text for path, text in sources.backend.render(plan).items()}
    owns = sources.backend.owns.fullmatch
    stale = [p for p in folder.rglob("*") if owns(p.relative_to(folder).as_posix()) and p.is_file()]
    changes = write_files(files, stale=stale, root=options.workspace_dir, dry_run=options.check)
    if options.check:
        changes.raise_if_any()
    if not options.quiet:
        note(f"{len(plan.kernels):,} {plan.arch} kernels in {folder}: {changes}")


def _list(options: argparse.Namespace) -> None:
    sources = _sources(options)
    kernels = sources.kernels(options.kernels)
    if options.format == "json":
        rows = [{"name": k.name, "family": k.family, "arch": sources.arch} for k in kernels]
        print_rows(rows, "json")
    else:
        print("\n".join(kernel.name for kernel in kernels))


def _count(options: argparse.Namespace) -> None:
    counts = Counter(kernel.family for kernel in _sources(options).kernels(options.kernels))
    rows = [{"family": family, "kernels": count} for family, count in counts.items()]
    if options.format != "json":
        rows.append({"family": "total", "kernels": counts.total()})
    print_rows(rows, options.format)


def _explain(options: argparse.Namespace) -> None:
    known = catalog()
    if (kernel := known.parse_name(options.name)) is None:
        names = [kernel.name for kernel in _sources(options).kernels(None)]
        nearest = "\n  ".join(manifest.near_names(options.name, names))
        raise ToolError(f"'{options.name}' is not a kernel name; the nearest are:\n  {nearest}")
    options.arch = options.arch or known.family_of(kernel).arch
    found = explain(kernel, _sources(options), options.kernels)
    if options.format == "json":
        print_rows([{"name": kernel.name, **vars(found)}], "json")
    else:
        print(f"{kernel.name}\nis {'' if found.generated else 'not '}generated: {found.reason}.\n")
        print_rows(found.rules, "table")


def _rank(options: argparse.Namespace) -> None:
    sources = _sources(options)
    cores = options.cores or sources.backend.default_cores
    problem = Problem(options.m, options.n, options.k, cores, options.group_count)
    # Costs of different operations do not compare, so unless told otherwise rank plain matmuls.
    own = bool(sources.user_entries or sources.pinned)
    ranked = []
    for kernel in sources.kernels(options.kernels, users_only=own and not options.kernels):
        family = sources.catalog.family_of(kernel)
        wanted = options.kernels or own or family.plain_matmul
        if wanted and family.estimate and (estimate := family.estimate(kernel, problem)):
            ranked.append((estimate, kernel.name))
    if not ranked:
        raise ToolError("none of these kernels is a GEMM that accepts this shape; widen --kernels")
    ranked = sorted(ranked, key=lambda pair: (pair[0].cost, pair[0].bytes_moved))[: options.top]
    note(f"An estimate for {cores} cores, not a measurement: time the shortlist on the device.")
    if options.format == "names":
        print(",".join(name for _, name in ranked))
        return
    rows = [
        {
            "name": name,
            "bytes_moved": estimate.bytes_moved,
            "padding_waste": round(estimate.padding_waste, 3),
            "occupancy": round(estimate.occupancy, 3),
            "estimated_cost": round(estimate.cost / ranked[0][0].cost, 3),
        }
        for estimate, name in ranked
    ]
    print_rows(rows, options.format)


def _select(options: argparse.Namespace) -> None:
    diagnostics = Diagnostics()
    rows = read_timings(options.files, diagnostics)
    picks = select(rows, options.margin, catalog(), diagnostics)
    diagnostics.flush()
    text = render_selection(picks, options.margin)
    if options.output:
        write_file(options.output, text)
    if options.output or options.format == "json":
        print_rows([pick.row() for pick in picks], options.format)
    else:
        print(text, end="")
    count = len({pick.kernel for pick in picks})
    failed = sum(row.median_us is None for row in rows)
    note(
        f"kernels: {count}, within {options.margin * 100:g}% of the best on every shape; "
        f"shapes: {len(picks)}; failed or refused rows ignored: {failed}"
    )


def _check(options: argparse.Namespace) -> None:
    sources = _sources(options)
    if sources.backend.check is None:
        raise UsageError(
            f"{sources.arch} kernels are checked by building them; see docs/catlass.md"
        )
    settings = CheckOptions(
        options.compiler, options.catlass_dir, options.headers_dir, options.jobs
    )
    print(sources.backend.check(_plan(options, sources), settings))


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
    add("--kernels", metavar="FILTER", help="comma list of substrings and globs; !TERM excludes")
    add("--space", metavar="FILE", action="append", default=[], help="search spaces, in YAML")
    add("--selection", metavar="FILE", action="append", default=[], help="a file from `select`")
    return command


def _parser() -> Parser:
    parser = Parser(prog="kernelworks catlass", description=__doc__)

    add = _add_source_flags(parser.add_command("generate", _generate, "write sources")).add_argument
    add("--workspace-dir", type=Path, required=True, metavar="DIR", help="gets generated/")
    add("--shards", type=positive_int, metavar="N", help="how many files share the kernels")
    add("--check", action="store_true", help="write nothing; exit 1 if a file would change")
    add("--quiet", action="store_true", help="print only problems")

    _add_source_flags(parser.add_command("list", _list, "print kernel names")).add_format()
    _add_source_flags(parser.add_command("count", _count, "count kernels by family")).add_format()

    command = parser.add_command("explain", _explain, "say why a kernel is or is not generated")
    _add_source_flags(command).add_argument("name", metavar="NAME")
    command.add_format()

    command = parser.add_command("rank", _rank, "shortlist kernels for a shape, by an estimate")
    add = _add_source_flags(command).add_argument
    for name in "mnk":
        add(f"--{name}", type=positive_int, required=True)
    add("--cores", type=positive_int, help="default: those of a typical device")
    add("--group_count", type=positive_int, default=128, help="of equal size (default: 128)")
    add("--top", type=positive_int, default=20, metavar="N", help="default: 20")
    command.add_format("names")

    command = parser.add_command("select", _select, "choose few kernels from tuner results")
    add = command.add_argument
    add("files", nargs="+", metavar="FILE", help="a tuner CSV, or a benchmark's --json file")
    add("--margin", type=_margin, default=0.05, help="allowed loss on any shape (default: 5%%)")
    add("--output", "-o", type=Path, metavar="FILE", help="default: standard output")
    command.add_format()

    command = parser.add_command("check", _check, "type-check the sources, without the device")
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
