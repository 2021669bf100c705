"""From a request to the text that `readme` prints."""

import os
from dataclasses import replace
from pathlib import Path

from ...common.diagnostics import Diagnostic, Diagnostics
from ...common.text import read_text
from ..markdown.editing import MAX_README_BYTES, edit_file
from ..requests import ReadmeRequest
from ..sources.load import DEFAULT_ASSETS, require_addresses, require_assets
from .section import render_tables, update_readme

EXAMPLE_ASSETS = Path(__file__).parents[1] / "example" / "assets.json"


def run(request: ReadmeRequest, diagnostics: Diagnostics) -> None:
    sources, name = request.sources, request.readme or "README.md"
    edits = request.update or request.check
    is_bare = not (edits or request.readme or sources.assets or sources.repo or sources.dist)
    if is_example := request.example and is_bare and not os.path.lexists(DEFAULT_ASSETS):
        message = f"no {DEFAULT_ASSETS} here, so these are the tables of an example; see --help"
        diagnostics.extend([Diagnostic(message, severity="note")])
        sources = replace(sources, assets=(str(EXAMPLE_ASSETS),))
    assets = require_assets(sources, diagnostics)
    require_addresses(assets)
    if edits:
        text = edit_file(name, lambda file: update_readme(file, assets, diagnostics), request.check)
    else:
        has_readme = not is_example and (request.readme or os.path.lexists(name))
        source = read_text(name, MAX_README_BYTES) if has_readme else None
        text = f"{render_tables(source, assets, diagnostics)}\n"
    diagnostics.flush()
    print(text, end="")
