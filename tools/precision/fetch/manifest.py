"""Reads ROCm's `repo` manifests, and finds the libraries that differ between two of them."""

from collections import defaultdict
from collections.abc import Iterable
from xml.etree import ElementTree

from ...common.diagnostics import Location, ToolError
from ...common.text import TextFile
from ..model.catalog import Library, likeliest_first
from ..model.version import Version

# Revisions by lower-case project name. A project can be checked out more than once.
Manifest = dict[str, set[str]]


def read_manifest(source: TextFile) -> Manifest:
    place = Location(source.name)
    if "<!ENTITY" in source.text:
        raise ToolError("a manifest may not define XML entities", place)
    try:
        root = ElementTree.fromstring(source.text.lstrip())
    except ElementTree.ParseError as error:
        raise ToolError(f"invalid XML: {error}", place) from None
    if root.find("include") is not None:
        raise ToolError("<include> is not followed; name the libraries with --libs", place)
    default = next((element.get("revision", "") for element in root.iter("default")), "")
    revisions: Manifest = defaultdict(set)
    for project in root.iter("project"):
        if not (name := project.get("name")):
            raise ToolError("a <project> has no name", place)
        revisions[_project_key(name)].add(project.get("revision") or default)
    if root.tag != "manifest" or not revisions:
        raise ToolError("expected a <manifest> with <project> elements", place)
    return dict(revisions)


def changed_libraries(
    libraries: Iterable[Library], manifests: dict[Version | None, Manifest]
) -> list[Library]:
    """Those added, removed or changed: as a project, or with the repository that holds them."""

    def differs(project: str) -> bool:
        key = _project_key(project)
        return len({frozenset(manifest.get(key, ())) for manifest in manifests.values()}) > 1

    def projects(library: Library) -> list[str]:
        homes = (place for v in manifests for place in likeliest_first(library.sources, v)[:1])
        return [library.component, *(place.repository for place in homes)]

    return [library for library in libraries if any(map(differs, projects(library)))]


def _project_key(name: str) -> str:
    return name.rpartition("/")[2].removesuffix(".git").casefold()
