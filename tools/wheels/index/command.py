"""From a request to a written site."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...common.command import note
from ...common.diagnostics import Diagnostics, ToolError
from ...common.output import print_rows
from ..model.assets import Asset, uploads_by_build
from ..requests import IndexRequest
from ..sources.downloads import load_files
from ..sources.load import refuse_secrets, require_assets
from .folder import write_site
from .site import build_site


def run(request: IndexRequest, diagnostics: Diagnostics) -> None:
    assets = list(_told_apart(require_assets(request.sources, diagnostics)))
    refuse_secrets(assets)
    files = load_files(request.wheels, assets, diagnostics)
    newest = [_newest(uploads) for uploads in uploads_by_build(assets)]
    unread = [asset for asset in newest if asset.address not in files]
    if request.copy_all and unread:
        raise ToolError(f"{_some(unread)} are not in --wheels to copy; download them")
    site = build_site(newest, files, request)
    changes = write_site(site, assets, request)
    if request.check:
        changes.raise_if_any()
    # The pages are right whatever the wheels hold, so this finding does not hold them back.
    doubtful = [a for a in unread if a.wheel.variant or (a.wheel.local and not request.not_renamed)]
    if doubtful and not request.redirects:
        raise ToolError(
            f"the site is not ready for pip: {_some(doubtful)} have a label in their name, and pip "
            "refuses a variant's, or one that was added after the build. Run again with "
            "--wheels FOLDER or --redirects; or with --not-renamed, if each local label is also "
            "in the wheel's metadata"
        )
    diagnostics.flush()
    note(f"{request.output}: {changes}")
    print_rows([{"index": name, "wheels": n} for name, n in site.indexes.items()], request.format)


def _told_apart(assets: Sequence[Asset]) -> Iterator[Asset]:
    """Files of one name are different builds if their tags differ in a word that no rule reads."""
    for uploads in uploads_by_build(assets):
        if len(uploads) == 1 or all(each.is_same_file(uploads[0]) for each in uploads):
            yield from uploads
            continue
        shared = frozenset.intersection(*(each.tag_words for each in uploads))
        for each in uploads:
            variants = (*each.needs.variants, *sorted(each.tag_words - shared))
            yield replace(each, needs=replace(each.needs, variants=variants))


def _newest(uploads: list[Asset]) -> Asset:
    """A page can list a name once."""
    newest, *older = uploads
    for other in older:
        if other.recency == newest.recency and not other.is_same_file(newest):
            raise ToolError(
                f"nothing tells whether {newest.address} or {other.address} is the later upload; "
                "list the assets with their dates, or leave one out"
            )
    return newest


def _some(assets: Sequence[Asset]) -> str:
    return f"{len(assets)} wheel(s), such as {assets[0].wheel.name},"
