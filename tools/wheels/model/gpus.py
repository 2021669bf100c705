"""GPU architectures, such as `sm90`, `gfx942` and `910b`, and which of them runs whose code."""

import re

from .facts import Accelerator

# NVIDIA's families stand for the first minor of each major. An `x` stands for any character.
FAMILIES = {
    name: tuple(gpus.split())
    for names, gpus in {
        "volta": "sm70",
        "turing": "sm75",
        "ampere": "sm80",
        "ada": "sm89",
        "hopper": "sm90",
        "blackwell": "sm100 sm120",
        "rdna": "gfx10xx gfx11xx gfx120x",
        "rdna1": "gfx101x",
        "rdna2": "gfx103x",
        "rdna3.5 rdna35": "gfx115x",
        "rdna3": "gfx110x",
        "rdna4 gfx12": "gfx120x",
        "cdna": "gfx908 gfx90a gfx94x gfx950",
        "cdna1 mi100": "gfx908",
        "cdna2 mi200 mi210 mi250 mi250x": "gfx90a",
        "cdna3": "gfx94x",
        "mi300 mi300a mi300x mi325 mi325x": "gfx942",
        "cdna4 mi350 mi350x mi355 mi355x": "gfx950",
        "a2": "910b",
        "a3": "910_93",
        "a5": "950",
    }.items()
    for name in names.split()
}
# Each Ascend chip with the names of its models, such as 910B4 and 910_9391, spelt with dots.
CHIPS = {
    "910b": r"910b(?:\dc?)?",
    "910_93": r"910[.+]?93(?:\d\d)?|910c",
    "950": r"910[.+]?95(?:\d\d)?|950(?:pr|dt)(?:\.\d{3}\w)?",
    "910": r"910a",
    "310p": r"310p\d?",
    "310b": r"310b\d?",
}

_NVIDIA = re.compile(r"sm(?P<major>\d{1,2})(?P<minor>\d)(?P<suffix>[af]?)(?P<ptx>ptx)?")


def read_gpus(word: str) -> tuple[str, ...]:
    """The architectures of a family, a chip's model, or a whole or shortened `gfx` name."""
    if word in FAMILIES:
        return FAMILIES[word]
    if amd := re.fullmatch(r"gfx(1\d|[6-9])([0-9a-fx]{0,2})", word):
        return (f"gfx{amd[1]}{amd[2]:x<2}",)
    if re.fullmatch(r"[39]\d0", word):
        return (word,)
    return tuple(chip for chip, models in CHIPS.items() if re.fullmatch(models, word))


def parse_gpu(text: str) -> str:
    """Reads `sm90`, `sm_90`, `9.0`, `gfx90a:xnack-`, `rdna3` or `Ascend910_9391`."""
    word = re.sub(r"^ascend[-_]?|^compute|:.*|(?<=b4)[-_]1$", "", text.lower().replace(" ", ""))
    if len(named := read_gpus(re.sub("[-_]", ".", word))) == 1:
        return named[0]
    word = "sm" + re.sub("^sm|[_.]", "", word)
    if _NVIDIA.fullmatch(word) and "ascend" not in text.lower():
        return word
    raise ValueError(f"expected a GPU architecture such as sm90, gfx942 or 910b, not '{text}'")


def accelerator_of(gpu: str) -> Accelerator:
    if gpu.startswith("sm"):
        return Accelerator.CUDA
    return Accelerator.ROCM if gpu.startswith("gfx") else Accelerator.CANN


def is_built_for(target: str, gpu: str) -> bool:
    if target.startswith("sm"):
        return target.removesuffix("ptx").rstrip("af") == gpu.removesuffix("ptx").rstrip("af")
    return len(target) == len(gpu) and all(a in (b, "x") for a, b in zip(target, gpu, strict=True))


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
