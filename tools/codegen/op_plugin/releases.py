"""What differs between op-plugin's releases, and which of them a checkout is."""

import enum
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.diagnostics import Location, ToolError, UsageError

DEFAULT_SHARDS = 32
FUSION_SWITCH = "_TORCH_NPU_ENABLE_DVM"
EXTENSION_SWITCH = "ACLNN_EXTENSION_SWITCH"


class Fusion(enum.Enum):
    NEVER = enum.auto()
    ON_REQUEST = enum.auto()
    ALWAYS = enum.auto()


@dataclass(frozen=True)
class Sign:
    """A file below `op_plugin/`, and a text in it. None is the generator's, which users delete."""

    path: str
    text: str = ""

    def is_in(self, folder: Path) -> bool:
        file = folder / self.path
        return file.is_file() and (not self.text or self.text.encode() in file.read_bytes())


@dataclass(frozen=True)
class Release:
    """The defaults are master's. `sign` is what this release has and the ones before it lack."""

    names: tuple[str, ...]
    sign: Sign
    fusion: Fusion = Fusion.ALWAYS
    shards: int | None = DEFAULT_SHARDS
    tensor_list_ref_operators: tuple[str, ...] = ("_scaled_mm_v2", "_scaled_grouped_mm_v2")
    skips_delegates: bool = True
    has_extension_mode: bool = True

    def __str__(self) -> str:
        return " or ".join(self.names)


_CHECKOUT = Sign("CMakeLists.txt", "OPS_PLUGIN_SRCS")
_FUSION = Sign("ops/dvm/lazy_fusion_kernel.h")
_FUSION_ON_REQUEST = Sign("CMakeLists.txt", FUSION_SWITCH)
_TENSOR_LIST_REF = Sign("ops/opapi/ScaledMmV2KernelNpuOpApi.cpp", "ITensorListRef")

# Each row says how a release differs from the one above it.
MASTER = Release(("master",), Sign("CMakeLists.txt", "OpInterfaceEverything.cpp"))
_26_1 = replace(
    MASTER,
    names=("26.1.0",),
    sign=_FUSION,
    fusion=Fusion.ON_REQUEST,
    shards=None,
    tensor_list_ref_operators=(),
)
_26_0 = replace(
    _26_1,
    names=("26.0.0",),
    sign=Sign("include/npu_cpp_extension.h"),
    fusion=Fusion.NEVER,
    skips_delegates=False,
)
_7_2 = replace(
    _26_0, names=("7.2.0", "7.3.0"), sign=Sign("config/deprecated.yaml"), has_extension_mode=False
)
RELEASES = (MASTER, _26_1, _26_0, _7_2)

SUPPORTED = ", ".join(name for row in RELEASES[::-1] for name in row.names)


@dataclass(frozen=True)
class Target:
    """What the output is built in. `fuses` says that dispatchers call lazy-fusion kernels."""

    release: Release = MASTER
    extension: bool = False
    fuses: bool = True

    @property
    def declares_fusion(self) -> bool:
        """Master compiles its fusion kernels even when nothing calls them."""
        return self.fuses or self.release.fusion is Fusion.ALWAYS


def release_named(text: str) -> Release:
    """Reads `26.1.0`, `26.1`, `v7.3.0` or `master`."""
    name = text.strip().lower().removeprefix("v")
    for row in RELEASES:
        if {name, f"{name}.0"} & set(row.names):
            return row
    raise ValueError(f"expected one of {SUPPORTED}, not '{text}'")


def choose_target(named: Release | None, extension: bool, inputs: Iterable[str | None]) -> Target:
    """The release that is named, else that of the checkout around an input, else master."""
    folder = next(filter(None, map(_checkout_around, inputs)), None)
    release = named or (_release_of(folder) if folder else MASTER)
    extension = _is_on(os.environ.get(EXTENSION_SWITCH, "")) or extension
    if extension and not release.has_extension_mode:
        raise ToolError(f"op-plugin {release} has no extension mode; use 26.0.0 or later")
    # op-plugin's build reads this too, and knows no other spelling.
    if (switch := os.environ.get(FUSION_SWITCH, "")) not in ("", "0", "1"):
        raise UsageError(f"{FUSION_SWITCH} is '{switch}'; set it to 0 or 1, or unset it")
    fuses = {Fusion.NEVER: False, Fusion.ON_REQUEST: switch == "1", Fusion.ALWAYS: switch != "0"}
    return Target(release, extension, fuses[release.fusion])


def check_destination(file: Path, release: Release) -> None:
    """A checkout builds only what was generated for its own release."""
    folder = _checkout_around(str(file))
    if folder and (found := _release_of(folder)).names != release.names:
        message = f"this checkout is op-plugin {found}, and the output is for {release}"
        advice = f"give --op-plugin-release {found.names[0]}, or another output folder"
        raise ToolError(f"{message}; {advice}", Location(str(folder)))


def _is_on(switch: str) -> bool:
    if switch.upper() not in ("TRUE", "ON", "1", "FALSE", "OFF", "0", ""):
        raise UsageError(f"{EXTENSION_SWITCH} is '{switch}'; set it to TRUE or FALSE, or unset it")
    return switch.upper() in ("TRUE", "ON", "1")


def _checkout_around(path: str | None) -> Path | None:
    """The `op_plugin/` folder of the checkout that holds `path`, or the target of that link."""
    if path is None or path == "-":
        return None
    parents = (*Path(os.path.abspath(path)).parents, *Path(os.path.realpath(path)).parents)
    folders = (parent / "op_plugin" for parent in parents)
    return next((folder for folder in folders if _CHECKOUT.is_in(folder)), None)


def _release_of(folder: Path) -> Release:
    """torch_npu pins commits between releases, so what changed on its own is asked on its own."""
    row = next((row for row in RELEASES if row.sign.is_in(folder)), None)
    if row is None:
        message = f"op-plugin 7.1.0 and older route calls differently; use one of {SUPPORTED}"
        raise ToolError(message, Location(str(folder)))
    fusion = Fusion.ON_REQUEST if _FUSION_ON_REQUEST.is_in(folder) else Fusion.ALWAYS
    fusion = fusion if _FUSION.is_in(folder) else Fusion.NEVER
    operators = row.tensor_list_ref_operators
    if Sign(_TENSOR_LIST_REF.path).is_in(folder):
        operators = MASTER.tensor_list_ref_operators if _TENSOR_LIST_REF.is_in(folder) else ()
    return replace(row, fusion=fusion, tensor_list_ref_operators=operators)
