"""Generates kernel instances and their registration code from tile search spaces.

With no command it generates, so that CATLASS's CMake can call it as it calls code_generator.py.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..common.command import Parser, note, run
from ..common.diagnostics import Diagnostics, UsageError
from ..common.output import Format, print_rows
from ..common.seal import is_sealed
from ..common.selection import TUNER_COLUMNS, Pick, render_selection
from ..common.writer import write_file
from .backends.ascend.checkout import convert, in_checkout
from .backends.ascend.type_check import type_check
from .backends.ascend.vocabulary import ARCHS
from .catalog import catalog
from .generated import write_generated
from .model import Problem
from .requests import Check, Convert, Explain, Generate, Rank, Select, Show
from .spaces.explain import explain, unknown_name
from .spaces.sources import load_sources
from .tuning.rank import rank
from .tuning.selection import read_timings, select


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words and words[0].startswith("--") and words[0] != "--help":
        words.insert(0, "generate")
    parser = Parser(prog="kernelworks catlass", description=__doc__)
    parser.add_command("generate", _generate, "write sources", Generate)
    parser.add_command("list", _list, "print kernel names", Show)
    parser.add_command("count", _count, "count kernels by family", Show)
    parser.add_command("explain", _explain, "say why a kernel is or is not generated", Explain)
    parser.add_command("rank", _rank, "shortlist kernels for a shape, by an estimate", Rank)
    parser.add_command("select", _select, "choose few kernels from tuner results", Select)
    parser.add_command("convert", _convert, "turn CATLASS's scripts into YAML", Convert)
    parser.add_command("check", _check, "type-check the sources, without the device", Check)
    run(parser, words)


def _generate(request: Generate) -> None:
    sources = in_checkout(load_sources(request), request.catlass_dir, request.workspace_dir)
    plan = sources.plan(request.shards)
    changes = write_generated(sources.backend, plan, request)
    if request.check:
        changes.raise_if_any()
    if not request.quiet:
        folder = request.workspace_dir / "generated"
        note(f"{len(plan.kernels):,} {plan.arch} kernels in {folder}: {changes}")


def _list(request: Show) -> None:
    sources = load_sources(request)
    if request.format is Format.JSON:
        rows = [{"name": k.name, "family": k.family, "arch": sources.arch} for k in sources.kernels]
        print_rows(rows, Format.JSON)
    else:
        print("\n".join(kernel.name for kernel in sources.kernels))


def _count(request: Show) -> None:
    counts = Counter(kernel.family for kernel in load_sources(request).kernels)
    rows = [{"family": family, "kernels": count} for family, count in counts.items()]
    if request.format is not Format.JSON:
        rows.append({"family": "total", "kernels": counts.total()})
    print_rows(rows, request.format)


def _explain(request: Explain) -> None:
    known = catalog(request.families, request.ops)
    if (kernel := known.parse_name(request.name)) is None:
        scope = replace(request, arch=known.arch_meant_by(request.name) or request.arch)
        raise unknown_name(request.name, load_sources(scope, known))
    scope = replace(request, arch=request.arch or known.family_of(kernel).arch)
    found = explain(kernel, load_sources(scope, known))
    if request.format is Format.JSON:
        print_rows([found], Format.JSON)
    else:
        verdict = "is generated" if found["generated"] else "is not generated"
        print(f"{kernel.name}\n{verdict}: {found['reason']}.\n")
        print_rows(found["rules"], Format.TABLE)


def _rank(request: Rank) -> None:
    sources = load_sources(request)
    cores = request.cores or sources.backend.default_cores
    problem = Problem(request.m, request.n, request.k, cores, request.groups)
    rows = rank(sources, problem, request.top)
    note(f"An estimate for {cores} cores, not a measurement: time the shortlist on the device.")
    if request.format is Format.NAMES:
        print(",".join(str(row["name"]) for row in rows))
    else:
        print_rows(rows, request.format)


def _select(request: Select) -> None:
    diagnostics = Diagnostics()
    rows = read_timings(request.files, request.peer, diagnostics)
    picks = select(rows, request.margin, catalog(request.families, request.ops), diagnostics)
    diagnostics.flush()
    about = "Written by `kernelworks catlass select`. Generate from it with --selection."
    if request.output or request.format is not Format.JSON:
        _save(render_selection(picks, about, request.margin), request)
    if request.output or request.format is Format.JSON:
        print_rows(list(map(_shown, picks)), request.format)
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
    _save(convert(request.files, catalog()), request)


def _save(text: str, request: Select | Convert) -> None:
    if path := request.output:
        write_file(path, text, inputs=request.files, replaceable=is_sealed, force=request.force)
    else:
        print(text, end="")


def _check(request: Check) -> None:
    sources = load_sources(request)
    if sources.arch not in ARCHS:
        advice = "are checked by building them; see docs/catlass.md"
        raise UsageError(f"{sources.arch} kernels {advice}")
    print(type_check(in_checkout(sources, request.catlass_dir, None).plan(), request))
