"""Reads a local version label, such as `cu128torch2.9cxx11abiTRUE`, which no standard defines."""

import re
from dataclasses import dataclass
from functools import lru_cache

from .versions import agree, at_least, numbers

ACCELERATORS = {"cuda": "CUDA", "rocm": "ROCm", "cann": "CANN"}

# A date or a hash after a dot is not a further number of the version.
_FURTHER = r"\.(?=\d\d?d\d{8}|(?![0-9a-f]{6}))\d\d?(?!\d)"
_NUMBER = rf"(?:\d\.\d\d?(?!\d)|\d\d{_FURTHER})(?:{_FURTHER})?|\d{{1,4}}(?!\d)"
_NOT_IN_A_HASH = r"(?!(?!d\d{8})[a-f]+(?:\d|\b))"
_PIECE = re.compile(
    rf"""
      (?:cuda\.?|cu)(?=\d\d|\d\.)(?P<cuda>{_NUMBER}){_NOT_IN_A_HASH}
    | rocm\.?(?P<rocm>{_NUMBER})
    | cann\.?(?P<cann>{_NUMBER})
    | (?:(?:py)?torch\.?|pyt|pt)(?=\d\d|\d\.)(?P<torch>{_NUMBER})(?P<bound>\.?andhigher)?
    | (?:cxx11\.?abi|abi)\.?(?P<abi>true|false|[01](?!\d))
    """,
    re.VERBOSE,
)
# What lies between pieces is passed over whole, so that no piece is found inside a hash or a word.
_FILLER = re.compile(
    r"""
      (?:git|g)?[0-9a-f]{6,}?(?=cu\d|cuda|cxx|cann|rocm|torch|pytorch|pt\d)
    | git[0-9a-z]*
    | (?:triton|nightly|cpu|xpu)
    | [a-z]+?(?=(?:torch|rocm|cuda)\d|cxx11abi)
    | (?:sm|py|cp|post|dev|rc|a|b)\d+a?(?=cu\d|cuda|cxx|cann|rocm|torch|pytorch|pt\d)
    | [0-9a-z]+?(?=(?:torch|rocm|cuda)\d|cxx11abi|cu\d{3}(?:\b|torch|pt|cxx))
    | [0-9a-z]+
    | .
    """,
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Label:
    """What a wheel was built against. A lower bound on torch is written `>=2.9.0`."""

    accelerator: str | None = None
    accelerator_version: str | None = None
    torch: str | None = None
    cxx11abi: bool | None = None


@lru_cache(maxsize=1024)
def read_label(local: str) -> Label:
    text = re.sub("[-_]", ".", local.lower())
    found: dict[str, str] = {}
    position = 0
    while position < len(text):
        match = _PIECE.match(text, position) or _FILLER.match(text, position)
        assert match, "the filler takes any character"
        for kind, value in match.groupdict().items():
            if value:
                found.setdefault(kind, value)
        position = match.end()

    accelerator = next((kind for kind in found if kind in ACCELERATORS), None)
    version = accelerator_version(accelerator, found[accelerator]) if accelerator else None
    torch = None
    if "torch" in found:
        recent = bool(version and at_least(version, "12.2" if accelerator == "cuda" else "6"))
        torch = (">=" if "bound" in found else "") + _torch_version(found["torch"], recent)
    abi = found["abi"] in ("true", "1") if "abi" in found else None
    return Label(accelerator, version, torch, abi)


def accelerator_version(accelerator: str, digits: str) -> str:
    """Puts the dots back: CUDA `128` is 12.8, `92` is 9.2 and `12` stays; ROCm `641` is 6.4.1."""
    if "." in digits:
        return digits
    major = 2 if digits[0] in ("12" if accelerator == "cuda" else "1") else 1
    return ".".join([digits[:major], *digits[major:]])


def is_container_release(torch: str) -> bool:
    """NVIDIA's containers are numbered by year and month, as in 25.09."""
    return numbers(torch) >= (18,)


def torch_suits(built_for: str, installed: str, depth: int | None = None) -> bool:
    if built_for.startswith(">="):
        return at_least(installed, built_for) and not is_container_release(installed)
    return agree(built_for, installed, depth)


def _torch_version(digits: str, recent_accelerator: bool) -> str:
    if "." in digits:
        return digits
    if len(digits) == 4 and digits[1] != "1" and "01" <= digits[2:] <= "12":
        return f"{digits[:2]}.{digits[2:]}"
    if len(digits) == 4:
        return f"{digits[0]}.{digits[1:3]}.{digits[3]}"
    # `210` is published for both 2.1.0 and 2.10. Torch 2.1 ended at 2.1.2, CUDA 12.1 and ROCm 5.
    two_digit_minor = len(digits) == 3 and digits[1] == "1"
    if two_digit_minor and (digits[0] == "1" or digits[2] > "2" or recent_accelerator):
        return f"{digits[0]}.{digits[1:]}"
    return ".".join(digits)
