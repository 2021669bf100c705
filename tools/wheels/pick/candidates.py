"""Completes what each wheel needs from its metadata, its siblings and PyTorch's habits."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from ...common.grouping import grouped
from ..model.assets import Asset
from ..model.facts import Needs, Source
from ..model.label import is_container_release
from ..model.rules import Candidate, usual_abi
from .doubts import Package


def candidates(
    assets: Sequence[Asset], metadata: Mapping[str, Needs], tag: str | None
) -> list[Candidate]:
    """Those of release `tag`, if that is given."""
    glibcs: dict[Hashable, list[tuple[int, ...]]] = defaultdict(list)
    for asset in assets:
        platforms = asset.wheel.platforms
        if levels := [p.level for p in platforms if p.family == "manylinux" and p.level]:
            glibcs[_twins(asset)].append(min(levels))
    projects = grouped(assets, lambda asset: asset.wheel.project)
    packages = {project: Package(wheels, tag) for project, wheels in projects.items()}

    found: list[Candidate] = []
    for asset in (each for each in assets if tag in (None, each.release.tag)):
        needs, platforms = asset.needs, asset.wheel.platforms
        if asset.address in metadata:
            needs = needs.adding(metadata[asset.address], Source.METADATA)
        # auditwheel only measures a build, so its twin's tag is true of the plain file too.
        if all(p.family == "linux" for p in platforms) and (twins := glibcs.get(_twins(asset))):
            needs = needs.adding(Needs(glibc=min(twins)), Source.SIBLING)
        found += map(_with_usual_abi, packages[asset.wheel.project].candidates(asset, needs))
    return found


def _with_usual_abi(candidate: Candidate) -> Candidate:
    needs, platform = candidate.needs, candidate.asset.wheel.platforms[0]
    torch = needs.torch or ">="
    if platform.system != "linux" or torch[0] == ">" or is_container_release(torch):
        return candidate
    abi = Needs(cxx11abi=usual_abi(torch, needs.runtime, platform))
    return replace(candidate, needs=needs.adding(abi, Source.ASSUMED))


def _twins(asset: Asset) -> Hashable:
    wheel = asset.wheel
    build = wheel.project, wheel.version, wheel.local, wheel.python_tag, wheel.abi_tag
    return build, wheel.platforms[0].machine, asset.needs
