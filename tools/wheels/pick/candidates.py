"""Completes what each wheel needs from its metadata, its siblings and PyTorch's habits."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from ..model.assets import Asset
from ..model.facts import Accelerator, Needs, Source
from ..model.label import is_container_release
from ..model.rules import Candidate, usual_abi
from ..model.tags import read_platform


def candidates(assets: Sequence[Asset], metadata: Mapping[str, Needs]) -> list[Candidate]:
    glibcs: dict[Hashable, list[tuple[int, ...]]] = defaultdict(list)
    beside: dict[Hashable, set[Accelerator]] = defaultdict(set)
    marked_by_tag = set()
    for asset in assets:
        platforms = asset.wheel.platforms
        if levels := [p.level for p in platforms if p.family == "manylinux" and p.level]:
            glibcs[_twins(asset)].append(min(levels))
        if asset.needs.runtime:
            for group in (_family(asset), _line(asset)):
                beside[group].add(asset.needs.runtime.accelerator)
            marked_by_tag.add(asset.wheel.name)

    found = []
    for asset in assets:
        needs, platforms = asset.needs, asset.wheel.platforms
        if asset.address in metadata:
            needs = needs.adding(metadata[asset.address], Source.METADATA)
        # auditwheel only measures a build, so its twin's tag is true of the plain file too.
        if all(p.family == "linux" for p in platforms) and (
            levels := glibcs.get(_twins(asset), [])
        ):
            needs = needs.adding(Needs(glibc=min(levels)), Source.SIBLING)
        torch = needs.torch or ">="
        if platforms[0].system == "linux" and torch[0] != ">" and not is_container_release(torch):
            abi = usual_abi(torch, needs.runtime, platforms[0])
            needs = needs.adding(Needs(cxx11abi=abi), Source.ASSUMED)
        marked = beside.get(_family(asset)) or beside.get(_line(asset), set())
        others = frozenset(() if needs.runtime else marked)
        found.append(Candidate(asset, needs, others, asset.wheel.name in marked_by_tag))
    return found


def _line(asset: Asset) -> Hashable:
    platform = read_platform(asset.wheel.platform_tags[0])
    return asset.wheel.project, platform.system, platform.machine


def _family(asset: Asset) -> Hashable:
    return _line(asset), asset.wheel.version


def _twins(asset: Asset) -> Hashable:
    wheel = asset.wheel
    return _family(asset), wheel.local, wheel.python_tag, wheel.abi_tag, asset.needs
