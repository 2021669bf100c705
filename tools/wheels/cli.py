"""`kernelworks wheels`. Each command imports only the libraries that it needs."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import NoReturn

from ..common.command import Parser, note, reported, run
from ..common.diagnostics import printable
from ..common.output import Format, print_rows
from ..common.text import read_text
from . import requests

ACTIONS_MATRIX_LIMIT = 256


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    parser = Parser(
        prog="kernelworks wheels",
        description="From a release's assets to README tables, an index, and the right wheel.",
    )
    summary = "merge wheels into the tables of a README's Packages section"
    parser.add_command("readme", _readme, summary, requests.ReadmeRequest)
    summary = "show what wheels' names say"
    parser.add_command("parse", _parse, summary, requests.ParseRequest)
    summary = "print the pip command for the wheel that suits an environment"
    parser.add_command("pick", _pick, summary, requests.PickRequest)
    summary = "write static pages from which pip and uv install"
    parser.add_command("index", _index, summary, requests.IndexRequest)
    summary = "list the cells of a build matrix that have no wheel"
    parser.add_command("missing", _missing, summary, requests.MissingRequest)
    summary = "summarize one release in Markdown"
    parser.add_command("notes", _notes, summary, requests.NotesRequest)
    run(parser, arguments)


def _readme(request: requests.ReadmeRequest) -> None:
    from .front_page.command import readme

    with reported() as diagnostics:
        text = readme(request, diagnostics)
    sys.stdout.write(text)


def _parse(request: requests.ParseRequest) -> None:
    from .parse import describe_all

    with reported() as diagnostics:
        print_rows(describe_all(request.names, diagnostics), request.format)


def _pick(request: requests.PickRequest) -> int:
    from .pick.answer import answer
    from .pick.command import pick

    with reported() as diagnostics:
        environment, choices = pick(request, diagnostics)
    system = environment.platform.system if environment.platform else ""
    as_json = request.format is Format.JSON
    rows, messages, is_decided = answer(choices, request.stated.python, system, not as_json)
    for line in (f"picking for {environment}", *messages):
        note(printable(line))
    if as_json:
        print_rows(rows, request.format)
    else:
        sys.stdout.writelines(f"{row['command']}\n" for row in rows if row["command"])
    return 0 if is_decided else 1


def _index(request: requests.IndexRequest) -> None:
    from .index.command import index

    with reported() as diagnostics:
        site, changes = index(request, diagnostics)
    note(f"{request.output}: {changes}")
    print_rows([{"index": name, "wheels": n} for name, n in site.indexes.items()], request.format)


def _missing(request: requests.MissingRequest) -> int:
    from .missing.coverage import Status, compare
    from .missing.matrix import Axis, read_matrix
    from .sources.load import load_assets

    with reported() as diagnostics:
        matrix = read_matrix(read_text(request.matrix), diagnostics)
        results = compare(matrix, load_assets(request.sources, diagnostics), diagnostics)
    rows: list[dict[str, str | None]] = []
    for cell, status in results.items():
        if request.all or status is Status.MISSING:
            rows.append({axis.value: value for axis, value in cell})
        if request.all:
            rows[-1]["status"] = status.value
    if request.format is Format.TABLE:
        used = set().union(*rows)
        columns = [name for name in (*(axis.value for axis in Axis), "status") if name in used]
        rows = [{name: row.get(name) for name in columns} for row in rows]
    elif len(rows) > ACTIONS_MATRIX_LIMIT and not request.all:
        note(f"warning: GitHub Actions takes at most {ACTIONS_MATRIX_LIMIT} jobs in one matrix")
    print_rows(rows, request.format)
    counts = Counter(results.values())
    note(", ".join(f"{counts[status]} {status.value}" for status in Status))
    return int(counts[Status.MISSING] > 0 and not request.exit_zero)


def _notes(request: requests.NotesRequest) -> None:
    from .notes.command import notes

    with reported() as diagnostics:
        text = notes(request, diagnostics)
    sys.stdout.write(text)
