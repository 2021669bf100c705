"""A wheel in a release, and what its release and the other wheels add to its name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.grouping import grouped
from .facts import VERSIONED, Needs, Source
from .label import as_label, read_tag, unread_words
from .names import Wheel
from .versions import numbers


@dataclass(frozen=True, slots=True)
class Release:
    tag: str = ""
    page: str = ""
    draft: bool = False
    prerelease: bool = False
    published: str = ""


@dataclass(frozen=True, slots=True)
class Asset:
    """`uploaded` is a time in UTC, as text that sorts; empty if the list gives none.

    `path` is the file, for a wheel of `--dist`.
    """

    wheel: Wheel
    address: str
    release: Release
    needs: Needs
    sha256: str | None = None
    size: int | None = None
    uploaded: str = ""
    path: Path | None = None

    @property
    def is_unpublished(self) -> bool:
        return self.address.startswith("file:")

    @property
    def build(self) -> tuple[str, Needs]:
        """Equal for the uploads that can stand in for each other."""
        return self.wheel.name, self.needs

    @property
    def name_words(self) -> frozenset[str]:
        """The variants, and the words of its labels that no rule reads."""
        wheel = self.wheel
        return unread_words(f"{wheel.local or ''}+{wheel.build_tag}") | set(self.needs.variants)

    @property
    def tag_words(self) -> frozenset[str]:
        """The words of its release's tag that no rule reads, other than the package's name."""
        own = self.wheel.project.split("-")
        return unread_words(as_label(self.release.tag)) - {*own, "".join(own)}

    @property
    def words(self) -> frozenset[str]:
        return self.name_words | self.tag_words

    @property
    def recency(self) -> tuple[bool, bool, str, tuple[int, ...]]:
        """A file of `--dist` is the newest. Without dates, the digits of the tags decide."""
        release = self.release
        return not release.prerelease, bool(self.path), self.uploaded, numbers(release.tag)

    def is_same_file(self, other: "Asset") -> bool | None:
        """None if neither a hash nor a size tells."""
        if self.sha256 and other.sha256:
            return self.sha256 == other.sha256
        if self.address == other.address:
            return True
        return False if self.size and other.size and self.size != other.size else None


@dataclass(frozen=True)
class WheelFile:
    """A downloaded asset. It was `renamed` if its metadata lacks the name's local label."""

    path: Path
    sha256: str
    size: int
    metadata: bytes
    needs: Needs
    renamed: bool


def with_context(assets: Sequence[Asset]) -> list[Asset]:
    """Adds what each release's tag says, and reads doubtful digits as a sibling spells them."""
    uploads: dict[str, set[str]] = defaultdict(set)
    for asset in assets:
        uploads[asset.wheel.name].add(asset.sha256 or asset.address)
    tagged = [_with_tag(asset, len(uploads[asset.wheel.name]) > 1) for asset in assets]
    if not any(asset.needs.other_torch for asset in tagged):
        return tagged
    certain = {
        (asset.wheel.project, asset.wheel.version, asset.needs.torch)
        for asset in tagged
        if not asset.needs.other_torch
    }

    def settled(asset: Asset) -> Asset:
        wheel, needs = asset.wheel, asset.needs
        readings = (needs.torch, needs.other_torch) if needs.other_torch else ()
        known = [torch for torch in readings if (wheel.project, wheel.version, torch) in certain]
        if len(known) != 1:
            return asset
        told = Needs(torch=known[0])
        return replace(asset, needs=replace(needs, torch=None).adding(told, Source.SIBLING))

    return list(map(settled, tagged))


def uploads_by_build(assets: Iterable[Asset]) -> list[list[Asset]]:
    """The uploads of each build, the newest first. The builds are in name order."""
    ordered = sorted(assets, key=lambda a: (a.wheel.name, a.recency, a.address, a.sha256 or ""))
    return [uploads[::-1] for uploads in grouped(ordered, lambda asset: asset.build).values()]


def _with_tag(asset: Asset, name_is_reused: bool) -> Asset:
    said = asset.wheel.beyond_tags(read_tag(asset.release.tag))
    if said == _NOTHING:
        return asset
    # A release for CUDA may also hold a pure helper, or the build for macOS.
    system = asset.wheel.platforms[0].system
    impossible = system == "macosx" and said.runtime and said.runtime.accelerator in VERSIONED
    if impossible or (system == "any" and not name_is_reused):
        return asset
    return replace(asset, needs=asset.needs.adding(said, Source.TAG))


_NOTHING = Needs()
