"""The table that a request names as a grid of libraries and types, or the changes between two."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..common.diagnostics import Location, ToolError, UnavailableError, UsageError
from ..common.text import decode, input_name, read_bytes, read_text
from .check.checkout import OWN_YAML, default_tag, find_own_files
from .fetch.checkouts import Checkouts
from .fetch.command import fetch_each, releases
from .fetch.layout import Layout, assemble
from .fetch.snapshot import Download, LibraryFiles, is_fetched_folder, read_snapshot
from .fetch.stand_ins import stand_in
from .model.catalog import Catalog
from .model.support_table import SYMBOLS, SupportTable, read_meta, read_support_table
from .model.type_names import TypeNames
from .model.version import Ref
from .requests import MatrixRequest, Origin

Rows = list[dict[str, str | None]]


@dataclass(frozen=True)
class Side:
    """`unread` says why a library's part is missing, and `stand_ins` what is of another ref."""

    table: SupportTable
    unread: dict[str, str] = field(default_factory=dict)
    stand_ins: Collection[str] = ()


def tables_of(request: MatrixRequest, catalog: Catalog) -> list[Side]:
    origin, paths = request.origin, request.tables
    has_refs = origin.previous or origin.current or origin.version
    if len(paths) > 2 or not (paths or has_refs) or (len(paths) == 2 and has_refs):
        raise UsageError("name one or two tables, or give --version, or --previous and --current")
    if not paths:
        return _of_releases(origin, origin.refs(), None, catalog)
    tables = []
    for path in paths:
        is_folder = path != "-" and Path(path).is_dir()
        file = None if is_folder else Download.local(input_name(path), read_bytes(path))
        if file and read_meta(file.as_text()):
            tables += _of_releases(origin, origin.refs() if has_refs else [Ref()], file, catalog)
        elif has_refs:
            return _in_history([Path(path)] if file else _own_files(Path(path)), origin, catalog)
        elif file:
            tables.append(Side(read_support_table(file.as_text(), catalog.names)))
        elif is_fetched_folder(Path(path)):
            found = read_snapshot(Path(path))
            tables.append(_side(Ref.parse(found.version), found.table, found.libraries, catalog))
        else:
            tables.append(_working_copy(_own_files(Path(path)), catalog))
    return tables


def _of_releases(
    origin: Origin, refs: Sequence[Ref], meta_file: Download | None, catalog: Catalog
) -> list[Side]:
    def side(layout: Layout) -> Side:
        libraries = [layout.libraries[tag] for tag in layout.meta or ()]
        files = fetch_each(libraries, lambda library: layout.own_file(library.tag))
        return _side(layout.release.ref, layout.file, files, catalog)

    with releases(origin, catalog) as release:
        return [side(Layout(release(ref), meta_file)) for ref in refs]


def _side(asked: Ref, table: Download, files: Sequence[LibraryFiles], catalog: Catalog) -> Side:
    """`table` is the central file, or the meta file that names `files`."""
    if not (meta := read_meta(table.as_text())):
        central = read_support_table(table.as_text(), catalog.names)
        return Side(central, stand_ins=[stand_in(asked, [table], None)])
    assembled, problems = assemble(files, catalog.names)
    absent = {each.tag: each.reason or "it has no YAML file" for each in files if not each.own}
    others = [stand_in(asked, (each.own, each.source, table), meta) for each in files]
    return Side(assembled, absent | problems, others)


def _own_files(folder: Path) -> list[Path]:
    if not (found := find_own_files(folder)):
        problem = f"no {OWN_YAML} here; name a checkout, or a folder that `fetch` wrote"
        raise ToolError(problem, Location(str(folder)))
    return found


def _working_copy(files: Sequence[Path], catalog: Catalog) -> Side:
    return _joined([read_support_table(read_text(f), catalog.names, default_tag(f)) for f in files])


def _in_history(files: Sequence[Path], origin: Origin, catalog: Catalog) -> list[Side]:
    """The files as their own clone has them at each ref; without --current, as they are now."""
    if origin.previous and not (origin.current or origin.version):
        return [_at_ref(files, origin.previous, catalog), _working_copy(files, catalog)]
    return [_at_ref(files, ref, catalog) for ref in origin.refs()]


def _at_ref(files: Sequence[Path], ref: Ref, catalog: Catalog) -> Side:
    prefixes, tables = ("docs/", "rocm-", "v", ""), []
    names = [ref.name] if ref.name else [f"{prefix}{ref.version}" for prefix in prefixes]
    for file in files:
        if not (root := next((p for p in file.resolve().parents if (p / ".git").exists()), None)):
            problem = "is not in a git clone, so it has no earlier versions"
            raise UsageError(problem, Location(str(file)))
        clones, path = Checkouts(root.parent), file.resolve().relative_to(root).as_posix()
        if not (commit := clones.first_commit(root.name, *names, *(f"origin/{n}" for n in names))):
            problem = f"its clone has no {' or '.join(names)}; run `git fetch --tags` in it"
            raise UnavailableError(problem, Location(str(file)))
        if (content := clones.file(root.name, path, commit)) is not None:
            source = decode(content, f"{ref}:{path}")
            tables.append(read_support_table(source, catalog.names, default_tag(file)))
    if not tables:
        problem = f"does not exist at {ref}, so there is nothing to compare"
        raise ToolError(problem, Location(str(files[0])))
    return _joined(tables)


def _joined(tables: Sequence[SupportTable]) -> Side:
    libraries = {tag: library for table in tables for tag, library in table.libraries.items()}
    return Side(SupportTable(libraries, is_central=False))


def grid(table: SupportTable, names: TypeNames) -> Rows:
    rows = {tag: _symbols(table, tag) for tag in table.libraries}
    types = sorted({name for row in rows.values() for name in row}, key=names.sort_key)
    return [{"library": tag, **dict.fromkeys(types), **row} for tag, row in rows.items()]


def changes(
    previous: SupportTable, current: SupportTable, names: TypeNames, unread: Collection[str]
) -> Rows:
    """A library that one side lacks only because it could not be read has lost nothing."""
    rows: Rows = []
    for tag in sorted({*previous.libraries, *current.libraries}.difference(unread)):
        before, after = _symbols(previous, tag), _symbols(current, tag)
        for name in sorted({*before, *after}, key=names.sort_key):
            if (old := before.get(name)) != (new := after.get(name)):
                change = "changed" if old and new else "added" if new else "removed"
                subject = {"library": tag, "type": name}
                rows.append({**subject, "change": change, "previous": old, "current": new})
    return rows


def _symbols(table: SupportTable, tag: str) -> dict[str, str]:
    return {name: SYMBOLS[level] for name, level in table.levels(tag).items()}
