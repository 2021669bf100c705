"""The columns of a table of wheels, and a wheel's value in each."""

from ..model.assets import Asset
from ..model.facts import VERSIONED
from .document import Document, split_row

ABSENT = "-"
ABI = "CXX11 ABI"
KEY_COLUMNS = ("Python", "PyTorch", *map(str, VERSIONED), "GPU arch", "Variant", ABI)
LINKS = "package"

Key = tuple[str, ...]

_COLUMN_NAMES = {name.lower(): name for name in (*KEY_COLUMNS, LINKS)} | {
    "torch": "PyTorch",
    "abi": ABI,
    "c++ abi": ABI,
    "c++11 abi": ABI,
    "packages": LINKS,
}


def row_keys(asset: Asset) -> list[Key]:
    """The wheel's values for KEY_COLUMNS, once for each Python that it names."""
    needs, runtime = asset.needs, asset.needs.runtime
    versions = [runtime and runtime.accelerator is kind and runtime.version for kind in VERSIONED]
    variants = [str(runtime)] if runtime and not runtime.version else []
    abi = None if needs.cxx11abi is None else str(needs.cxx11abi).upper()
    gpus, words = " ".join(needs.gpus), " ".join([*variants, *needs.variants])
    rest = (needs.torch, *versions, gpus, words, abi)
    return [(python, *(value or ABSENT for value in rest)) for python in asset.wheel.python_labels]


def column_names(header: str, document: Document) -> list[str | None]:
    """Our name for each column of a header line; None for a column that someone added."""
    names: list[str | None] = []
    for cell in split_row(header):
        name = _COLUMN_NAMES.get(document.plain(cell).lower())
        names.append(None if name in names else name)
    return names
