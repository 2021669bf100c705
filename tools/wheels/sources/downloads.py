"""Reads the wheels that have been downloaded: their hashes and their metadata."""

import hashlib
import lzma
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Sequence
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from ...common.diagnostics import Diagnostics, Location
from ...common.output import progress
from ..model.assets import Asset, WheelFile, uploads_by_build
from ..model.facts import Accelerator, Needs, Runtime
from ..model.label import read_label
from ..model.names import Wheel

MAX_METADATA_BYTES = 16 << 20
_RUNTIME_PACKAGES = {"torch-npu": Accelerator.CANN, "rocm": Accelerator.ROCM}

# zipfile passes on what its decompressors raise, and has RuntimeError for what it cannot do.
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError)


def load_files(
    folder: Path | None, assets: Sequence[Asset], diagnostics: Diagnostics
) -> dict[str, WheelFile]:
    """By address: those of `--dist`, and those in `folder` or in a folder of it for their tag."""
    claims: dict[Path, list[Asset]] = defaultdict(list)
    if folder:
        present = {path.name for path in folder.iterdir()}
        for asset, *_ in uploads_by_build(asset for asset in assets if not asset.path):
            own = folder / asset.release.tag.replace("/", "_") / asset.wheel.name
            if own.parent.name in present and own.exists():
                claims[own].append(asset)
            elif asset.wheel.name in present:
                claims[folder / asset.wheel.name].append(asset)
    if folder and not claims:
        diagnostics.error("holds none of the listed wheels", Location(str(folder)))
    claims.update({asset.path: [asset] for asset in assets if asset.path})
    files = {}
    for path, claimants in progress(list(claims.items()), "reading"):
        try:
            file = read_wheel(path, claimants[0].wheel)
            files.update({asset.address: file for asset in _owners(file, claimants)})
        except (*_DAMAGE, ValueError) as error:
            diagnostics.error(f"not a usable wheel: {error}", Location(str(path)))
    diagnostics.raise_errors()
    return files


def read_wheel(path: Path, wheel: Wheel) -> WheelFile:
    with zipfile.ZipFile(path) as archive:
        found = [n for n in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", n)]
        if len(found) != 1:
            raise ValueError(f"it has {len(found)} METADATA files")
        with archive.open(found[0]) as entry:
            metadata = entry.read(MAX_METADATA_BYTES + 1)
    if len(metadata) > MAX_METADATA_BYTES:
        raise ValueError(f"its METADATA is past the limit of {MAX_METADATA_BYTES >> 20} MiB")
    fields = BytesHeaderParser().parsebytes(metadata)
    version = Version(str(fields.get("Version", "")))
    if version not in (wheel.full_version, wheel.version):
        raise ValueError(f"its metadata gives the version {version}, which its name does not")
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    requirements = [str(line) for line in fields.get_all("Requires-Dist", [])]
    needs = _needs(requirements, str(fields.get("Requires-Python", "")), wheel)
    renamed = version != wheel.full_version
    return WheelFile(path, digest.hexdigest(), path.stat().st_size, metadata, needs, renamed)


def _owners(file: WheelFile, claimants: list[Asset]) -> list[Asset]:
    """Which of the builds that have the file's name it is."""
    if owners := [asset for asset in claimants if asset.sha256 == file.sha256]:
        return owners
    owners = [asset for asset in claimants if not asset.sha256]
    if not owners:
        tags = " or ".join(asset.release.tag for asset in claimants)
        raise ValueError(f"its hash is not that of the asset in release {tags}")
    if len(owners) > 1:
        tags = ", ".join(asset.release.tag for asset in owners)
        raise ValueError(
            f"releases {tags} each have one so named; put it in a folder named by its tag"
        )
    return owners


def _needs(requirements: list[str], python: str, wheel: Wheel) -> Needs:
    """A pinned torch is the one that it was built against, and a vendor's packages tell whose."""
    torch = runtime = None
    system = wheel.platforms[0].system
    place = {
        "platform_system": {"win": "Windows", "macosx": "Darwin"}.get(system, "Linux"),
        "sys_platform": {"win": "win32", "macosx": "darwin"}.get(system, "linux"),
        "platform_machine": "aarch64" if "aarch64" in wheel.platform_tags[0] else "x86_64",
    }
    for line in requirements:
        try:
            requirement = Requirement(line)
            if requirement.marker and not requirement.marker.evaluate(place):
                continue
        except (InvalidRequirement, ValueError, KeyError):
            continue  # The installer judges these; they only tell us less.
        name = canonicalize_name(requirement.name)
        pins = [each.version for each in requirement.specifier if each.operator == "=="]
        if name == "torch" and pins and (number := re.match(r"\d+(\.\d+){1,2}", pins[0])):
            torch, runtime = number[0], read_label(pins[0].partition("+")[2]).runtime or runtime
        elif cuda := re.fullmatch(r"nvidia-.+-cu(\d\d)", name):
            runtime = runtime or Runtime(Accelerator.CUDA, cuda[1])
        elif name in _RUNTIME_PACKAGES:
            runtime = runtime or Runtime(_RUNTIME_PACKAGES[name])
    try:
        SpecifierSet(python)
    except InvalidSpecifier:
        python = ""
    return Needs(runtime=runtime, torch=torch, requires_python=python)
