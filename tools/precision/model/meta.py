"""Reads the meta file, from which ROCm's docs build assembles the table."""

import posixpath
from dataclasses import dataclass

from ...common.diagnostics import Diagnostics, Location
from ...common.fields import Reader
from ...common.text import TextFile
from ...common.yaml_input import Mapping, Scalar, is_null
from .catalog import Place, is_plain_path, place_of
from .support_table import is_meta, library_records, library_tag, parse_table
from .version import is_ref_name

META_NAME = "precision-support-meta.yaml"


@dataclass(frozen=True)
class MetaLibrary:
    """`own` is the library's YAML file, and `page` the one that its `doc_link` names."""

    own: Place
    page: Place | None
    default_branch: str
    tag_prefix: str


Meta = dict[str, MetaLibrary]


def read_meta(source: TextFile) -> Meta | None:
    """None if the file is a table with the types in it."""
    fields = Reader(diagnostics := Diagnostics())
    root = parse_table(source, diagnostics)
    if not isinstance(root, Mapping) or "library_groups" not in root.keys:
        return None
    if not is_meta(records := library_records(root, fields)):
        return None
    meta: Meta = {}
    tags: dict[str, Location] = {}
    for record in records:
        tag = library_tag(record, tags, fields)
        block = fields.mapping(fields.required(record, "source"), "a mapping with repo and path")
        if tag and block:
            meta[tag] = _library(record, block, fields)
    diagnostics.raise_errors()
    return meta


def _library(record: Mapping, block: Mapping, fields: Reader) -> MetaLibrary:
    own = place_of(block, "repo", fields, root="/")
    branch, prefix = (_optional(block, key) for key in ("default_branch", "tag_prefix"))
    for key, text in (("default_branch", branch), ("tag_prefix", prefix)):
        if text and not is_ref_name(text):
            fields.error(f"'{text}' cannot be part of a git ref", block.values[key])

    # A link is `project:page`, and its page is relative to the library's docs folder.
    head, docs, _ = f"/{own.path}".rpartition("/docs/")
    name = _optional(record, "doc_link").rpartition(":")[2].partition("#")[0].lstrip("/")
    page = posixpath.join(head, "docs", f"{name}.rst").lstrip("/")
    linked = Place(own.repository, page) if docs and name and is_plain_path(page) else None
    return MetaLibrary(own, linked, branch, prefix)


def _optional(mapping: Mapping, key: str) -> str:
    node = mapping.values.get(key)
    return node.text.strip() if isinstance(node, Scalar) and not is_null(node) else ""
