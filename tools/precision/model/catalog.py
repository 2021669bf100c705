"""The libraries, where their sources are in each version, and the spellings of types."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from ...common.diagnostics import Diagnostics, did_you_mean
from ...common.fields import Reader, open_versioned
from ...common.text import TextFile, read_text
from ...common.yaml_input import Mapping, Node, Scalar, parse_yaml, to_plain
from .type_names import Aliases, TypeNames, spelling_key
from .version import Version

TAG = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")

_MONOREPO = "ROCm/rocm-libraries"
_DATA = Path(__file__).parent / "data"
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Place:
    repository: str
    path: str
    since: Version | None = None


@dataclass(frozen=True)
class Library:
    """`component` is its name in ROCm's manifest."""

    tag: str
    component: str
    sources: tuple[Place, ...] = ()
    aliases: Aliases = field(default_factory=dict)


@dataclass(frozen=True)
class Catalog:
    table: tuple[Place, ...]
    libraries: dict[str, Library]
    names: TypeNames

    def names_for(self, tag: str) -> TypeNames:
        library = self.libraries.get(tag)
        return self.names.within(library.aliases) if library else self.names


def likeliest_first(places: Sequence[Place], version: Version | None) -> list[Place]:
    """A branch or a commit has no version, and is taken to be recent."""
    return sorted(places, key=lambda place: bool(version and place.since and place.since > version))


def is_plain_path(path: str) -> bool:
    """Whether a path stays below the folder that it is relative to, on any system."""
    parts = path.split("/")
    return path.isprintable() and not re.search(r"[\\:]", path) and not {"", ".", ".."} & {*parts}


def load_catalog(config: str | None = None) -> Catalog:
    """The built-in catalog. The sources and aliases of the file `config` come before its own."""
    return extend(_built_in(), read_text(config)) if config else _built_in()


@cache
def _built_in() -> Catalog:
    types, config = (
        to_plain(parse_yaml(read_text(_DATA / name), Diagnostics()))
        for name in ("types.yaml", "libraries.yaml")
    )
    aliases: dict[str, tuple[str, ...]] = {spelling_key(name): () for name in types["ignored"]}
    for name, spellings in {**types["tracked"], **types["untracked"]}.items():
        aliases.update({spelling_key(spelling): (name,) for spelling in (name, *spellings)})
    listed = config["libraries"].items()
    config["libraries"] = {name.lower(): _spelt_out(name, **library) for name, library in listed}
    empty = Catalog((), {}, TypeNames(tuple(types["tracked"]), aliases))
    return extend(empty, TextFile("libraries.yaml", json.dumps(config)))


def _spelt_out(
    name: str, page: str = "", newer_page: str = "", moved: str = "7.0", **library: Any
) -> dict[str, Any]:
    """An entry of the built-in file, as `--config` would have it."""
    usual = [
        {"repository": _MONOREPO, "path": f"projects/{name.lower()}/{path}", "since": since}
        for path, since in ((newer_page, "7.3"), (page, moved))
        if path
    ]
    usual += [{"repository": f"ROCm/{name}", "path": page}] if page else []
    return {"component": name, **library, "sources": [*usual, *library.get("sources", ())]}


def extend(base: Catalog, source: TextFile) -> Catalog:
    diagnostics = Diagnostics()
    fields = open_versioned(source, diagnostics, "table", "libraries", "types", "aliases")
    top = fields.own.values
    types = map(base.names.canonical, fields.texts(top.get("types"), "types"))
    added = [name for name in types if name not in base.names.tracked]
    known = {**base.names.aliases, **{spelling_key(name): (name,) for name in added}}
    names = TypeNames((*base.names.tracked, *added), known)
    names = TypeNames(names.tracked, {**known, **_aliases(top.get("aliases"), names, fields)})

    libraries = dict(base.libraries)
    for tag, node in fields.entries(top.get("libraries"), "a mapping of tags to libraries").items():
        if not TAG.fullmatch(tag) or not isinstance(node, Mapping):
            fields.error(f"'{tag}' must be a tag of letters, digits and '-', with a mapping", node)
            continue
        node.reject_unknown_keys(("component", "sources", "aliases"), diagnostics)
        old = libraries.get(tag, Library(tag, tag))
        libraries[tag] = Library(
            tag,
            fields.required_text(node, "component") if "component" in node.keys else old.component,
            _places(node.values.get("sources"), fields) + old.sources,
            {**old.aliases, **_aliases(node.values.get("aliases"), names, fields)},
        )
        # A library of the meta file or of a checkout may need aliases alone.
        if not libraries[tag].sources and "aliases" not in node.keys:
            hint = did_you_mean(tag, base.libraries)
            diagnostics.error(f"the new library '{tag}' needs 'sources'{hint}", node.location)
    table = _places(top.get("table"), fields) + base.table
    diagnostics.raise_errors()
    return Catalog(table, dict(sorted(libraries.items())), names)


def _aliases(node: Node | None, names: TypeNames, fields: Reader) -> Aliases:
    aliases = {}
    for name, value in fields.entries(node, "a mapping of names to types").items():
        what = f"the type of '{name}'"
        one = isinstance(value, Scalar)
        targets = [fields.text(value, what)] if one else fields.texts(value, what)
        for target in filter(None, targets):
            if not names.resolve(target):
                hint = did_you_mean(target, names.tracked)
                fields.diagnostics.error(f"unknown type '{target}'{hint}", value.location)
        aliases[spelling_key(name)] = tuple(map(names.canonical, targets))
    return aliases


def place_of(record: Mapping, repository_key: str, fields: Reader, root: str = "") -> Place:
    """`root` is what a path may start with."""
    repository = fields.required_text(record, repository_key)
    if repository and not _REPOSITORY.fullmatch(repository):
        fields.error(f"'{repository_key}' must look like OWNER/NAME", record.values[repository_key])
    path = fields.required_text(record, "path")
    if path and not is_plain_path(path.lstrip(root)):
        fields.error("'path' must lead from the repository's root, with '/'", record.values["path"])
    return Place(repository, path.lstrip(root))


def _places(node: Node | None, fields: Reader) -> tuple[Place, ...]:
    places = []
    for record in fields.records(node, "places", "", "repository", "path", "since"):
        place = place_of(record, "repository", fields)
        since = fields.text(record.values.get("since"), "a version")
        with fields.diagnostics.catching(record.values.get("since", record).location):
            place = replace(place, since=Version.parse(since)) if since else place
        places.append(place)
    return tuple(places)
