"""GPU architectures, such as `sm90`, `gfx942` and `910b`, and which of them runs whose code."""

import re

from .facts import Accelerator

# A family's name stands for each major architecture in it, at its first minor.
FAMILIES = {
    "volta": ("sm70",),
    "turing": ("sm75",),
    "ampere": ("sm80",),
    "ada": ("sm89",),
    "hopper": ("sm90",),
    "blackwell": ("sm100", "sm120"),
}

_NVIDIA = re.compile(r"sm(?P<major>\d{1,2})(?P<minor>\d)(?P<suffix>[af]?)(?P<ptx>ptx)?")


def parse_gpu(text: str) -> str:
    """Reads `sm90`, `sm_90`, `9.0`, `gfx90a:xnack-` or `Ascend910B`."""
    word = re.sub(r"^ascend|^compute|:.*|[ _.]", "", text.lower())
    word = (
        f"sm{word}" if re.fullmatch(r"\d{2,3}[af]?", word) and word not in ("310", "910") else word
    )
    if _NVIDIA.fullmatch(word) or re.fullmatch(r"gfx\d{2,3}[0-9a-f]", word):
        return word
    if chip := re.fullmatch(r"([39]10[bcp]?)\d?", word):
        return chip[1]
    raise ValueError(f"expected a GPU architecture such as sm90, 8.6 or gfx942, not '{text}'")


def accelerator_of(gpu: str) -> Accelerator:
    if gpu.startswith("sm"):
        return Accelerator.CUDA
    return Accelerator.ROCM if gpu.startswith("gfx") else Accelerator.CANN


def is_built_for(target: str, gpu: str) -> bool:
    """In `gfx110x`, the `x` stands for any last character."""
    if target.startswith("sm"):
        return target.removesuffix("ptx").rstrip("af") == gpu.removesuffix("ptx").rstrip("af")
    return target == gpu or (target.endswith("x") and target[:-1] == gpu[:-1])


def runs_on(target: str, gpu: str) -> bool:
    """NVIDIA's code also runs on later minors of its major, unless it is marked `a`.

    The driver compiles plain PTX for any later GPU.
    """
    built, present = _NVIDIA.fullmatch(target), _NVIDIA.fullmatch(gpu)
    if not (built and present) or built["suffix"] == "a":
        return is_built_for(target, gpu)
    if built["ptx"] and not built["suffix"]:
        return int(built["major"] + built["minor"]) <= int(present["major"] + present["minor"])
    return built["major"] == present["major"] and built["minor"] <= present["minor"]
