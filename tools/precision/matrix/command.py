"""From a request to the rows of one table, or of the changes between two."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...common.diagnostics import Location, ToolError, UnavailableError, UsageError
from ...common.text import decode, read_bytes, read_text
from ..fetch.checkouts import enclosing_clone
from ..fetch.command import releases
from ..fetch.fetcher import fetch_each
from ..fetch.layout import Layout, assemble
from ..fetch.own_files import OWN_YAML, default_tag, find_own_files
from ..fetch.snapshot import Download, LibraryFiles, is_fetched_folder, read_snapshot
from ..fetch.stand_ins import stand_in, stand_ins
from ..model.catalog import Catalog
from ..model.meta import read_meta
from ..model.support_table import SupportTable, read_support_table
from ..model.version import Ref
from ..requests import MatrixRequest
from .grid import Rows, changes, grid


@dataclass(frozen=True)
class _Table:
    """`unread` says why a library's part is missing, and `stand_ins` what is of another ref."""

    table: SupportTable
    unread: dict[str, str] = field(default_factory=dict)
    stand_ins: tuple[str, ...] = ()


@dataclass(frozen=True)
class Matrix:
    rows: Rows
    is_comparison: bool
    unread: dict[str, str]
    stand_ins: list[str]


def matrix(request: MatrixRequest, catalog: Catalog) -> Matrix:
    tables = _tables(request, catalog)
    unread = {tag: reason for each in tables for tag, reason in each.unread.items()}
    others = sorted({reason for each in tables for reason in each.stand_ins if reason})
    if len(tables) == 1:
        return Matrix(grid(tables[0].table, catalog.names), False, unread, others)
    # A library that one side lacks only because it could not be read has lost nothing.
    rows = changes(tables[0].table, tables[1].table, catalog.names)
    return Matrix([row for row in rows if row["library"] not in unread], True, unread, others)


def _tables(request: MatrixRequest, catalog: Catalog) -> list[_Table]:
    origin, paths = request.origin, request.tables
    has_refs = origin.previous or origin.current or origin.version
    if len(paths) > 2 or not (paths or has_refs) or (len(paths) == 2 and has_refs):
        raise UsageError("name one or two tables, or give --version, or --previous and --current")
    if not paths:
        refs = origin.refs()
        with releases(origin, catalog) as release:
            return [_of_layout(Layout.of(release(ref), catalog), catalog) for ref in refs]
    tables = []
    for path in paths:
        if path != "-" and Path(path).is_dir():
            if not has_refs:
                tables.append(_of_folder(Path(path), catalog))
                continue
            return _in_history(_own_files(Path(path)), request, catalog)
        file = Download("", "<stdin>" if path == "-" else path, "", "", "", read_bytes(path))
        if b"source" in file.content.replace(b"\0", b"") and read_meta(file.as_text()):
            refs = origin.refs() if has_refs else [Ref()]
            with releases(origin, catalog) as release:
                tables += [_of_layout(Layout(release(r), catalog, file), catalog) for r in refs]
        elif has_refs:
            return _in_history([Path(path)], request, catalog)
        else:
            tables.append(_Table(read_support_table(file.as_text(), catalog.names)))
    return tables


def _of_layout(layout: Layout, catalog: Catalog) -> _Table:
    asked, meta = layout.release.ref, layout.meta
    # A meta file that the user named has no ref.
    table = layout.file if layout.file.repository else None
    if layout.central:
        return _Table(layout.central, stand_ins=(stand_in(asked, [table], meta),))
    libraries = [layout.libraries[tag] for tag in meta or ()]
    files = fetch_each(libraries, lambda each: layout.own_file(each.tag))
    others = tuple(stand_in(asked, (each.own, table), meta) for each in files)
    return replace(_assembled(files, catalog), stand_ins=others)


def _assembled(libraries: Sequence[LibraryFiles], catalog: Catalog) -> _Table:
    table, problems = assemble(libraries, catalog.names)
    absent = {each.tag: each.reason or "it has no YAML file" for each in libraries if not each.own}
    return _Table(table, {**absent, **problems})


def _of_folder(folder: Path, catalog: Catalog) -> _Table:
    if not is_fetched_folder(folder):
        return _working_copy(_own_files(folder), catalog)
    snapshot = read_snapshot(folder)
    if snapshot.is_assembled:
        others = tuple(stand_ins(snapshot).values())
        return replace(_assembled(snapshot.libraries, catalog), stand_ins=others)
    other = stand_in(Ref.parse(snapshot.version), [snapshot.table], None)
    return _Table(read_support_table(snapshot.table.as_text(), catalog.names), stand_ins=(other,))


def _own_files(folder: Path) -> list[Path]:
    if not (found := find_own_files(folder)):
        problem = f"no {OWN_YAML} here; name a checkout, or a folder that `fetch` wrote"
        raise ToolError(problem, Location(str(folder)))
    return found


def _working_copy(files: Sequence[Path], catalog: Catalog) -> _Table:
    return _joined(
        [read_support_table(read_text(file), catalog.names, default_tag(file)) for file in files]
    )


def _in_history(files: Sequence[Path], request: MatrixRequest, catalog: Catalog) -> list[_Table]:
    """The files as their own clone has them at each ref; without --current, as they are now."""
    origin = request.origin
    if origin.previous and not (origin.current or origin.version):
        return [_at_ref(files, origin.previous, catalog), _working_copy(files, catalog)]
    return [_at_ref(files, ref, catalog) for ref in origin.refs()]


def _at_ref(files: Sequence[Path], ref: Ref, catalog: Catalog) -> _Table:
    version, tables = ref.version, []
    names = (
        [ref.name]
        if ref.name
        else [f"docs/{version}", f"rocm-{version}", f"v{version}", str(version)]
    )
    for file in files:
        clone, path = enclosing_clone(file)
        if not (commit := clone.commit(*names, *(f"origin/{name}" for name in names))):
            problem = f"its clone has no {' or '.join(names)}; run `git fetch --tags` in it"
            raise UnavailableError(problem, Location(str(file)))
        if found := clone.file(path, commit):
            source = decode(found.content, f"{ref}:{path}")
            tables.append(read_support_table(source, catalog.names, default_tag(file)))
    if not tables:
        raise ToolError(
            f"does not exist at {ref}, so there is nothing to compare", Location(str(files[0]))
        )
    return _joined(tables)


def _joined(tables: Sequence[SupportTable]) -> _Table:
    libraries = {tag: library for table in tables for tag, library in table.libraries.items()}
    return _Table(SupportTable(libraries, is_central=False))
