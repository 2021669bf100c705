"""From a request to a snapshot."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ...common.diagnostics import nearest
from ..model.catalog import Catalog
from ..model.support_table import SupportTable
from ..model.version import Ref
from ..requests import Origin, Scope
from .checkouts import Checkouts
from .fetcher import Fetcher, require_known
from .layout import assemble
from .release import Release
from .snapshot import Snapshot
from .writing import mark_unfinished


@contextmanager
def releases(origin: Origin, catalog: Catalog) -> Iterator[Callable[[Ref], Release]]:
    # GitHub Enterprise Server has its API below its pages. Any other server is a mirror.
    host, enterprise, _ = origin.github.api_url.partition("/api/v3")
    web_url = host if enterprise else "https://github.com"
    with ExitStack() as stack:
        local = origin.checkouts
        store = Checkouts(local) if local else stack.enter_context(origin.github.connect())
        yield lambda ref: Release(ref, store, web_url, catalog)


def download(scope: Scope, catalog: Catalog) -> tuple[Snapshot, SupportTable]:
    *previous, current = scope.origin.refs()
    # A meta file may name a library that we do not know, but a tag in the wrong case is a slip.
    slips = [tag for tag in scope.tags if tag.lower() in nearest(tag, catalog.libraries)]
    require_known(slips, list(catalog.libraries))
    with releases(scope.origin, catalog) as release:
        if scope.output_dir:
            mark_unfinished(scope.output_dir, f"ROCm {current}; run `fetch` again")
        fetcher = Fetcher(catalog, release(current))
        central = fetcher.layout.central
        if not previous:
            snapshot = fetcher.explicit(scope.tags)
        else:
            choose = fetcher.by_content if scope.sha_filter else fetcher.by_manifest
            snapshot = choose(release(previous[0]))
    return snapshot, central or assemble(snapshot.libraries, catalog.names)[0]
