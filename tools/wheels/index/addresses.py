"""Which index a wheel belongs to. Installers know nothing of CUDA, so each kind has its own."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from ..model.assets import Asset
from ..model.facts import Accelerator, Needs, Source
from ..model.versions import newest_first


@lru_cache(maxsize=1024)
def index_name(needs: Needs) -> str:
    parts = []
    if runtime := needs.runtime:
        if runtime.accelerator is Accelerator.CUDA and runtime.version:
            parts.append("cu" + "".join(runtime.version.split(".")[:2]))
        else:
            sdk = f"sdk{runtime.sdk}" if runtime.sdk else ""
            parts.append(f"{runtime.accelerator.value}{runtime.version or sdk}")
    if needs.torch:
        parts.append("torch" + re.sub(r">=(.*)", r"\1andhigher", needs.torch))
    if needs.cxx11abi is not None:
        parts.append(f"cxx11abi{str(needs.cxx11abi).lower()}")
    variants = (word.strip(".") or "_" for word in needs.variants)
    return "-".join([*parts, *needs.gpus, *variants, *needs.hosts]) or "any"


def by_page(assets: Sequence[Asset]) -> dict[tuple[str, str], list[Asset]]:
    """The wheels on the page of each index and distribution.

    A shorter address also serves a distribution for which it can mean only one kind of build.
    """
    pages: dict[tuple[str, str], list[Asset]] = defaultdict(list)
    shorter: dict[tuple[str, str], list[Asset]] = defaultdict(list)
    for asset in assets:
        pages[index_name(asset.needs), asset.wheel.project].append(asset)
        if not asset.wheel.variant:
            shorter[_short_name(asset), asset.wheel.project].append(asset)
    for page, listed in shorter.items():
        if page not in pages and len({index_name(asset.needs) for asset in listed}) == 1:
            pages[page] = listed
    return {page: pages[page] for page in sorted(pages, key=lambda p: (newest_first(p[0]), p))}


def _short_name(asset: Asset) -> str:
    """From the label's accelerator version, torch and ABI alone. Users rely on these too."""
    label, needs = asset.wheel.label, asset.needs
    runtime = label.runtime if label.runtime and label.runtime.version else None
    torch = None if needs.source("torch") is Source.TAG else needs.torch
    return index_name(Needs(runtime, torch=torch, cxx11abi=label.cxx11abi))
