"""Completes what each wheel needs from its metadata, its siblings and PyTorch's habits.

Words that no rule reads, and facts left unsaid, leave a wheel undecided for any user.
"""

import shlex
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.version import Version

from ...common.grouping import grouped
from ..model.assets import Asset
from ..model.facts import Accelerator, Needs, Runtime, Source
from ..model.label import OTHER_ACCELERATORS, is_container_release
from ..model.rules import UNMARKED, Candidate, Difference, Fit, usual_abi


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


class Package:
    """What the wheels of one distribution say between them."""

    def __init__(self, assets: Sequence[Asset], tag: str | None):
        """Whoever asks for release `tag` knows what its words mean, and what the others hold."""
        self._tag_is_given = tag is not None
        self._shared = frozenset.intersection(*(asset.words for asset in assets))
        self._shared -= set(OTHER_ACCELERATORS)
        self._marked: set[bool] = set()
        self._versioned: dict[Accelerator, set[Runtime]] = defaultdict(set)
        self._with_torch: set[Version] = set()
        for asset in (each for each in assets if tag in (None, each.release.tag)):
            if _names_accelerator(asset.needs):
                self._marked.add(_is_for_macos(asset))
            if (runtime := asset.needs.runtime) and (runtime.version or runtime.sdk):
                self._versioned[runtime.accelerator].add(runtime)
            if asset.needs.torch:
                self._with_torch.add(asset.wheel.version)

    def candidates(self, asset: Asset, needs: Needs) -> Iterator[Candidate]:
        """One for each way to read the wheel's digits."""
        doubts = dict(self._doubts(asset, needs))
        for word, reading in _readings(needs):
            text = "the digits of its label can be read in two ways"
            yield Candidate(asset, reading, {**doubts, word: _open(word, text)} if word else doubts)

    def _doubts(self, asset: Asset, needs: Needs) -> Iterator[tuple[str, Difference]]:
        for word in sorted(asset.name_words - self._shared):
            yield word, _open(word, f"marked '{word}', and nothing says that this suits you")
        if not self._tag_is_given:
            flag = f"--tag {shlex.quote(asset.release.tag)}"
            for word in sorted(asset.tag_words - asset.name_words - self._shared):
                text = f"nothing says what '{word}' in its release's tag means"
                yield word, Difference(Fit.OPEN, text, flag=flag)
        if unsaid := self._unsaid(asset, needs):
            sdk = needs.runtime and needs.runtime.sdk
            word = f"rocmsdk{sdk}" if sdk else UNMARKED
            yield word, _open(word, f"other builds say which {unsaid} they are for; it does not")

    def _unsaid(self, asset: Asset, needs: Needs) -> str | None:
        runtime = needs.runtime
        if needs.source("runtime") is Source.METADATA:
            return None
        # Builds for other systems tell nothing of one for macOS, which has none of their GPUs.
        if not _names_accelerator(needs) and _is_for_macos(asset) in self._marked:
            return "accelerator"
        if runtime and not runtime.version and self._versioned[runtime.accelerator] - {runtime}:
            return str(runtime.accelerator)
        # A later version may no longer depend on torch, but one with no mark at all is in doubt.
        beside_torch = asset.wheel.version in self._with_torch if runtime else self._with_torch
        return "torch" if beside_torch and not needs.torch else None


def _names_accelerator(needs: Needs) -> bool:
    return bool(needs.runtime or {"null", *OTHER_ACCELERATORS}.intersection(needs.variants))


def _is_for_macos(asset: Asset) -> bool:
    return asset.wheel.platforms[0].system == "macosx"


def _readings(needs: Needs) -> list[tuple[str, Needs]]:
    if needs.other_torch:
        torches = (needs.torch, needs.other_torch)
        return [(f"torch{torch}", replace(needs, torch=torch)) for torch in torches]
    if (runtime := needs.runtime) and runtime.other_version:
        versions = (runtime.version, runtime.other_version)
        return [(f"rocm{v}", replace(needs, runtime=replace(runtime, version=v))) for v in versions]
    return [("", needs)]


def _open(word: str, text: str) -> Difference:
    return Difference(Fit.OPEN, text, flag=f"--variant {word}")
