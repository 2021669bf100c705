"""The four commands. Each takes its parsed flags and returns the exit status."""

import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from ..common.command import make_request, note
from ..common.diagnostics import Diagnostic, Diagnostics, UsageError, did_you_mean
from ..common.github_flags import GitHubSettings
from ..common.output import print_rows
from ..common.text import decode, read_text
from .audit import Audit, audit_file, audit_snapshot, short_path
from .catalog import Catalog, Library, load_catalog
from .checkouts import Checkouts
from .exceptions import Accepted, read_exceptions
from .fetch import Fetcher, fetch_table
from .matrix import changes, grid
from .patch import make_patch
from .release import Release
from .report import print_markdown_table, print_report, summary
from .snapshot import Snapshot, Status, mark_unfinished, read_snapshot, write_snapshot
from .support_table import SupportTable, read_support_table
from .version import Version


def fetch(options: Namespace) -> int:
    snapshot, table = _download(options, _catalog(options))
    folder = options.output_dir or Path(tempfile.mkdtemp(prefix="precision-"))
    write_snapshot(folder, snapshot, table)
    for library in snapshot.libraries:
        message = f"{library.tag}: {library.reason}"
        if library.status is Status.FAILED:
            note(str(Diagnostic(message)))
        elif library.status is Status.NOT_FOUND:
            note(str(Diagnostic(message, severity="warning")))
    statuses = [library.status for library in snapshot.libraries]
    counts = [f"{statuses.count(s)} {s.replace('_', ' ')}" for s in Status if s in statuses]
    note(f"ROCm {snapshot.version}: {', '.join(counts) or 'no library changed'}")
    print(folder)
    return 3 if Status.FAILED in statuses else 0


def check(options: Namespace) -> int:
    _check_report_flags(options)
    catalog = _catalog(options)
    if options.folder and not options.source:
        snapshot = read_snapshot(options.folder)
        if options.library:
            fetched = {library.tag: library for library in snapshot.libraries}
            _require_tag(options.library, list(fetched))
            chosen = replace(fetched[options.library], in_scope=True)
            snapshot = replace(snapshot, libraries=(chosen,))
        return _check_snapshot(options, snapshot, catalog)
    if options.folder or not (options.library and options.source and options.yaml):
        raise UsageError("name a fetched folder, or else give --library, --source and --yaml")
    table = read_support_table(read_text(options.yaml), catalog.names)
    _require_tag(
        options.library, [*table.libraries, *(catalog.libraries if table.is_central else ())]
    )
    result = audit_file(options.library, options.source, table, catalog)
    return _report(options, result, catalog, _patch_path(options.yaml))


def audit(options: Namespace) -> int:
    _check_report_flags(options)
    catalog = _catalog(options)
    snapshot, table = _download(options, catalog)
    if options.output_dir:
        write_snapshot(options.output_dir, snapshot, table)
    return _check_snapshot(options, snapshot, catalog)


def matrix(options: Namespace) -> int:
    catalog = _catalog(options)
    if options.previous or options.current or options.version:
        if options.tables:
            raise UsageError("name either files or versions, not both")
        versions = _versions(options)
        with _releases(options) as release:
            tables = [fetch_table(release(version), catalog)[1] for version in versions]
    elif len(options.tables) in (1, 2):
        tables = [_local_table(path, catalog) for path in options.tables]
    else:
        raise UsageError("name one or two tables, or give --version, or --previous and --current")
    if len(tables) == 1:
        rows = grid(tables[0], catalog.names)
    elif not (rows := changes(tables[0], tables[1], catalog.names)):
        note("nothing changed")
    if options.format == "markdown":
        print_markdown_table(rows)
    else:
        print_rows(rows, options.format)
    return 0


def _catalog(options: Namespace) -> Catalog:
    return load_catalog(read_text(options.config) if options.config else None)


def _require_tag(tag: str, known: list[str]) -> None:
    if tag not in known:
        raise UsageError(f"no library '{tag}' here{did_you_mean(tag, dict.fromkeys(known))}")


def _versions(options: Namespace) -> list[Version]:
    if bool(options.previous) == bool(options.version):
        raise UsageError("give either --previous with --current, or --version")
    if bool(options.previous) != bool(options.current):
        raise UsageError("--previous and --current go together")
    return [options.version] if options.version else [options.previous, options.current]


def _named_libraries(options: Namespace, catalog: Catalog) -> list[Library]:
    tags = [tag.strip() for tag in (options.libs or "").split(",") if tag.strip()]
    if options.version and options.sha_filter:
        raise UsageError("--sha-filter compares two versions; give --previous and --current")
    if options.version and not tags:
        raise UsageError("--version needs --libs, with tags or 'all'")
    if options.previous and options.libs is not None:
        raise UsageError("--libs goes with --version; --previous chooses the libraries itself")
    return catalog.select(list(catalog.libraries) if tags == ["all"] else tags)


@contextmanager
def _releases(options: Namespace) -> Iterator[Callable[[Version], Release]]:
    # GitHub Enterprise Server has its API below its pages. Any other server is a mirror.
    host, enterprise, _ = options.api_url.partition("/api/v3")
    web_url = host if enterprise else "https://github.com"
    warnings = Diagnostics()
    with ExitStack() as stack:
        local = options.checkouts
        store = (
            Checkouts(local)
            if local
            else stack.enter_context(make_request(GitHubSettings, options).connect())
        )
        stack.callback(warnings.flush)
        yield lambda version: Release(version, store, web_url, warnings)


def _download(options: Namespace, catalog: Catalog) -> tuple[Snapshot, SupportTable]:
    versions = _versions(options)
    libraries = _named_libraries(options, catalog)
    with _releases(options) as release:
        if options.output_dir:
            mark_unfinished(options.output_dir, f"ROCm {versions[-1]}; run `fetch` again")
        fetcher = Fetcher(catalog, release(versions[-1]))
        if options.version:
            return fetcher.explicit(libraries), fetcher.table
        for tag in fetcher.table.libraries:
            if tag not in catalog.libraries:
                message = f"{tag} is in the table, but has no known source; add it with --config"
                note(str(Diagnostic(message, severity="warning")))
        choose = fetcher.by_content if options.sha_filter else fetcher.by_manifest
        return choose(release(options.previous)), fetcher.table


def _local_table(path: str, catalog: Catalog) -> SupportTable:
    if Path(path).is_dir():
        return _fetched_table(read_snapshot(Path(path)), catalog)
    return read_support_table(read_text(path), catalog.names)


def _fetched_table(snapshot: Snapshot, catalog: Catalog) -> SupportTable:
    return read_support_table(decode(snapshot.table.content, snapshot.table.path), catalog.names)


def _check_report_flags(options: Namespace) -> None:
    if options.patch and options.format != "table":
        raise UsageError("--patch prints a diff; leave out --format")
    files = (getattr(options, "source", None), options.yaml, options.exceptions, options.config)
    if files.count("-") > 1:
        raise UsageError("only one file can come from standard input")


def _check_snapshot(options: Namespace, snapshot: Snapshot, catalog: Catalog) -> int:
    if options.yaml:
        table = read_support_table(read_text(options.yaml), catalog.names)
        url, path = "", _patch_path(options.yaml)
    else:
        table, url, path = (
            _fetched_table(snapshot, catalog),
            snapshot.table.url,
            snapshot.table.path,
        )
    return _report(options, audit_snapshot(snapshot, table, url, catalog), catalog, path)


def _patch_path(path: str) -> str:
    return short_path(Path(path)).lstrip("/")


def _report(options: Namespace, result: Audit, catalog: Catalog, table_path: str) -> int:
    exceptions: list[Accepted] = []
    if options.exceptions:
        tags = {*catalog.libraries, *result.table.libraries}
        exceptions = read_exceptions(read_text(options.exceptions), sorted(tags), catalog.names)
    result.settle(exceptions)
    if options.patch:
        diff, warnings = make_patch(result.table, result.outcomes, catalog.names, table_path)
        result.warnings += warnings
        sys.stdout.buffer.write(diff)
    else:
        print_report(result, options.format)
    for warning in (*result.warnings, *result.stale):
        note(str(warning))
    if options.patch or options.format != "table":
        note(summary(result))
    return result.exit_status
