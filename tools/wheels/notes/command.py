"""From a request to the text that `notes` prints."""

from dataclasses import replace
from functools import partial

from ...common.diagnostics import Diagnostics, ToolError, UsageError, did_you_mean
from ...common.text import readable_name
from ..markdown.editing import edit_file
from ..requests import NotesRequest
from ..sources.load import require_addresses, require_assets
from .summary import history_entry, release_notes, update_history


def notes(request: NotesRequest, diagnostics: Diagnostics) -> str:
    # The replaced script takes --repo beside --assets, only to spell the release's address.
    sources = request.sources
    sources = replace(sources, repo=None) if sources.assets or sources.dist else sources
    asked = sources.tag and readable_name(sources.tag)
    assets = require_assets(sources, diagnostics, asked)
    tags = sorted({asset.release.tag for asset in assets})
    if asked is None and len(tags) > 1:
        raise UsageError(f"the assets come from {len(tags)} releases; choose one with --tag")
    tag = tags[0] if asked is None else asked
    if not (assets := [asset for asset in assets if asset.release.tag in (tag, "")]):
        raise ToolError(f"no wheels in release '{tag}'{did_you_mean(tag, tags)}")
    if not (request.history or request.output):
        return release_notes(assets)
    require_addresses(assets)
    if not tag.strip():
        raise UsageError("the assets do not name their release; give --tag")
    release = replace(assets[0].release, tag=tag)
    if assets[0].path and release.page == assets[0].address:
        release = replace(release, page=release.page.rpartition("/")[0] + "/")
    if not request.output:
        return history_entry(release, assets)
    edit = partial(update_history, release=release, assets=assets, force=request.force)
    return edit_file(request.output, edit, request.check)
