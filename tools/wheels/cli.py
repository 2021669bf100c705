"""`kernelworks wheels`. Each command imports only the libraries that it needs."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from ..common.command import Parser, reported, run
from . import requests


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    parser = Parser(
        prog="kernelworks wheels",
        description="From a release's assets to README tables, an index, and the right wheel.",
    )

    def add(name: str, module: str, request: type, summary: str) -> None:
        parser.add_command(name, partial(_run, module), summary, request)

    summary = "merge wheels into the tables of a README's Packages section"
    add("readme", ".front_page.command", requests.ReadmeRequest, summary)
    add("parse", ".parse", requests.ParseRequest, "show what wheels' names say")
    summary = "print the pip command for the wheel that suits an environment"
    add("pick", ".pick.command", requests.PickRequest, summary)
    summary = "write static pages from which pip and uv install"
    add("index", ".index.command", requests.IndexRequest, summary)
    summary = "list the cells of a build matrix that have no wheel"
    add("missing", ".missing.command", requests.MissingRequest, summary)
    add("notes", ".notes", requests.NotesRequest, "summarize one release in Markdown")
    run(parser, arguments)


def _run(module: str, request: Any) -> int | None:
    """A module's `run` may flush the diagnostics itself, to put them before its result."""
    with reported() as diagnostics:
        status: int | None = import_module(module, __package__).run(request, diagnostics)
    return status
