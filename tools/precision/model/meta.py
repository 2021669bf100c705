"""Reads the meta file, from which ROCm's docs build assembles the table."""

import posixpath
from dataclasses import dataclass

from ...common.diagnostics import Diagnostics, Location
from ...common.fields import Reader
from ...common.text import TextFile
from ...common.yaml_input import Mapping, Scalar, is_null
from .catalog import REPOSITORY, Place, is_plain_path
from .support_table import is_meta, library_records, library_tag, parse_table
from .version import is_ref_name

META_NAME = "precision-support-meta.yaml"


@dataclass(frozen=True)
class MetaLibrary:
    """`own` is the library's YAML file, and `page` the one that its `doc_link` names."""

    tag: str
    name: str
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
            meta[tag] = _library(tag, record, block, fields)
    diagnostics.raise_errors()
    return meta


def _library(tag: str, record: Mapping, block: Mapping, fields: Reader) -> MetaLibrary:
    repository = fields.required_text(block, "repo")
    if repository and not REPOSITORY.fullmatch(repository):
        fields.error("'repo' must look like OWNER/NAME", block.values["repo"])
    path = fields.required_text(block, "path").lstrip("/")
    if "path" in block.keys and not is_plain_path(path):
        fields.error("'path' must lead from the repository's root, with '/'", block.values["path"])
    branch, prefix = (_optional(block, key) for key in ("default_branch", "tag_prefix"))
    for key, text in (("default_branch", branch), ("tag_prefix", prefix)):
        if text and not is_ref_name(text):
            fields.error(f"'{text}' cannot be part of a git ref", block.values[key])

    # A link is `project:page`, and its page is relative to the library's docs folder.
    head, docs, _ = f"/{path}".rpartition("/docs/")
    name = _optional(record, "doc_link").rpartition(":")[2].partition("#")[0].lstrip("/")
    page = posixpath.join(head, "docs", f"{name}.rst").lstrip("/")
    has_page = docs and name and is_plain_path(page)
    return MetaLibrary(
        tag,
        _optional(record, "name") or tag,
        Place(repository, path),
        Place(repository, page) if has_page else None,
        branch,
        prefix,
    )


def _optional(mapping: Mapping, key: str) -> str:
    node = mapping.values.get(key)
    return node.text.strip() if isinstance(node, Scalar) and not is_null(node) else ""
