"""Reads a label such as `cu128torch2.9cxx11abiTRUE`, which no standard defines."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache

from .facts import VERSIONED, Accelerator, Needs, Runtime
from .gpus import CHIPS, FAMILIES, accelerator_of, read_gpus
from .versions import at_least, numbers

_ACCELERATOR_WORDS = {
    word: accelerator
    for accelerator, words in {
        Accelerator.CUDA: "cuda cublas",
        Accelerator.ROCM: "rocm hipblas hip radeon",
        Accelerator.CANN: "cann npu ascend",
        Accelerator.XPU: "xpu sycl",
        Accelerator.METAL: "metal mps",
        Accelerator.VULKAN: "vulkan",
        Accelerator.CPU: "cpuonly cpu.only cpu nocuda no.cuda nogpu no.gpu",
    }.items()
    for word in words.split()
}
_VARIANTS = r"avx512(?:vnni|bf16)?|avxvnni|avx2?|noavx2?|basic|openblas|tensorcores|triton|debug"
# Builds for accelerators that we cannot probe are variants, which a user must ask for.
OTHER_ACCELERATORS = ("hpu", "gaudi", "tpu", "neuron", "musa", "mlu", "maca", "directml", "opencl")
MACHINES = {"x86_64": r"x86[.+]64(?!.v\d)|amd64|x64", "arm64": "aarch64|arm64"}
SYSTEMS = {"linux": r"(?:many)?linux(?:1|201[04])?", "win": "windows|win", "macosx": "macosx?|osx"}
_HOSTS = {**MACHINES, **SYSTEMS}

# A date or a hash after a dot is not a further number of the version.
_FURTHER = r"\.(?=\d\d?d\d{8}|(?![0-9a-f]{6}))\d\d?(?!\d)"
_NUMBER = rf"(?:\d\.\d\d?(?!\d)|\d\d{_FURTHER})(?:{_FURTHER})?|\d{{1,4}}(?!\d)"
_NOT_IN_A_HASH = r"(?!(?!d\d{8})[a-f]+(?:\d|\b))"
_NEXT = r"cu\d|cuda|cxx|cann|rocm|torch|pytorch|pt\d|sm\d|gfx\d|cpu"
_WORD_END = rf"(?=\b|{_NEXT}|{_VARIANTS}|git|py\d|cp\d|abi|d\d{{8}}|[cr]dna|ascend)"
_CHIP = "|".join(CHIPS.values())
_PIECE = re.compile(
    rf"""
      (?:cuda\.?|cu)(?=\d\d|\d\.)(?P<cuda>{_NUMBER}){_NOT_IN_A_HASH}x?
    | rocm\.?(?P<rocm>{_NUMBER})
    | rocm\.?sdk\.?(?P<sdk>\d{{8}})
    | cann\.?(?P<cann>{_NUMBER})
    | (?:(?:py)?torch\.?|pyt|(?P<short>pt))(?=\d\d|\d\.)(?P<torch>{_NUMBER})(?P<bound>\.?andhigher)?
    | (?:cxx11\.?abi|abi)\.?(?P<abi>true|false|[01](?!\d))
    | (?:nv|ngc)(?P<container>\d\d\.\d\d?)(?!\d)
    | sm\.?(?P<sm>(?:[5-9]|1\d)\d[af]?(?:\.(?:[5-9]|1\d)\d[af]?(?=\b|ptx))*(?:\.?ptx)?){_WORD_END}
    | (?P<gpu>gfx(?:1\d|[6-9])[0-9a-fx]{{0,2}}?)(?:\.(?:dc?gpu|igpu|generic))?{_WORD_END}
    | (?:ascend\.?)?(?P<chip>{_CHIP}|(?<=ascend)[39]\d0){_WORD_END}
    | (?P<number>[39]\d0)\b
    | (?:ascend)?(?P<family>{"|".join(map(re.escape, FAMILIES))}){_WORD_END}
    | (?P<host>{"|".join(_HOSTS.values())}){_WORD_END}
    | (?:python|py|cp)\.?3\.?(?P<python>\d\d?)t?{_WORD_END}
    | (?P<word>{"|".join(map(re.escape, _ACCELERATOR_WORDS))}){_WORD_END}
    | (?P<variant>{_VARIANTS}){_WORD_END}
    | (?P<other>{"|".join(OTHER_ACCELERATORS)})\d*{_WORD_END}
    """,
    re.VERBOSE,
)
# What lies between pieces is passed over whole, so that no piece is found inside a hash or a word.
_FILLER = re.compile(
    rf"""
      (?:git|g)?[0-9a-f]{{6,}}?(?={_NEXT}|triton)
    | git[0-9a-z]*
    | nightly
    | x86.64.v\d
    | v?\d{{1,4}}(?:\.(?!{_CHIP})\d+\b)+
    | \d+(?={_NEXT})
    | [a-z]+?(?=(?:torch|rocm|cuda)\d|cxx11abi)
    | (?:py|cp|post|dev|rc|a|b)\d+a?(?={_NEXT})
    | [0-9a-z]+?(?=(?:torch|rocm|cuda)\d|cxx11abi|cu\d{{3}}(?:\b|torch|pt|cxx))
    | [0-9a-z]+
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
# Versions, dates, commits, and the words around them. `a100`, `b200` and `v100` are GPUs.
_PROVENANCE = re.compile(
    r"""
      (?!v100$)[vrd]?\d+(?:\.\d+|(?:[abt]|rc|alpha|beta|post|dev)\d+z?)*
    | (?:(?<=\d)[ab]|^b|\b[ab](?=\d$))\d+
    | (?:rc|alpha|beta|pre|post|dev|rev|build|nightly|release|version)\d*
    | git[0-9a-f]* | g?(?=.*\d|.{7})[0-9a-f]{6,}
    | commit | sha | dirty | stable | latest | local | wheels? | all | py3 | abi3 | [^0-9a-z]
    """,
    re.VERBOSE,
)

_Pieces = dict[str, list[str]]


@lru_cache(maxsize=1024)
def read_label(label: str) -> Needs:
    return _needs(_pieces(label))


@lru_cache(maxsize=1024)
def read_tag(tag: str) -> Needs:
    """A tag speaks for a whole release, so one that names two of a kind says nothing of either."""
    pieces = _pieces(as_label(tag))
    needs = _needs(pieces)
    if _rival_runtimes(pieces):
        needs = replace(needs, runtime=None, gpus=())
    if len(set(pieces["torch"])) > 1:
        needs = replace(needs, torch=None, other_torch=None)
    return needs


def as_label(tag: str) -> str:
    """Unlike a dot, a tag's hyphen ends a number: `cu12-2.1` is not CUDA 12.2.1."""
    return re.sub(r"(?<=\d)-", "+", tag[:255])


@lru_cache(maxsize=1024)
def unread_words(label: str) -> frozenset[str]:
    """The words that no rule reads, and that are not a version, a date or a commit."""
    return frozenset(_pieces(label)["unread"])


def container_release(label: str) -> str | None:
    """`25.09` of the label in NVIDIA's `2.9.0a0+50eac811a6.nv25.09`."""
    found = _pieces(label)["container"]
    return "{}.{:02}".format(*numbers(found[0])) if found else None


def accelerator_version(accelerator: Accelerator, digits: str) -> str:
    """Puts the dots back: CUDA `128` is 12.8, `92` is 9.2 and `12` stays; ROCm `641` is 6.4.1."""
    if "." in digits:
        return digits
    # ROCm 7.1 ended at 7.1.1, and the minors of two digits begin at 7.10.
    if accelerator is Accelerator.ROCM and re.fullmatch(r"71[2-9]|7\d{3}", digits):
        return ".".join(["7", digits[1:3], *digits[3:]])
    major = 2 if digits[0] in ("12" if accelerator is Accelerator.CUDA else "1") else 1
    return ".".join([digits[:major], *digits[major:]])


def is_container_release(torch: str) -> bool:
    """NVIDIA's containers are numbered by year and month, as in 25.09."""
    return numbers(torch) >= (18,)


def _pieces(label: str) -> _Pieces:
    # Only after a dot is the chip 950 taken for the end of a version.
    text = re.sub("[-_]", ".", re.sub("[-_]950", "+950", label.lower()))
    found: _Pieces = defaultdict(list)
    position = 0
    while position < len(text):
        match = _PIECE.match(text, position) or _FILLER.match(text, position)
        assert match, "the filler takes any character"
        if match.re is _FILLER and not _PROVENANCE.fullmatch(text, position, match.end()):
            found["unread"].append(re.sub("[.+]", "_", match[0]))
        for kind, value in match.groupdict().items():
            if value:
                found[kind].append(value)
        position = match.end()
    return found


def _needs(pieces: _Pieces) -> Needs:
    runtime = next(iter(_runtimes(pieces)), None)
    gpus = _gpus(pieces, runtime)
    # An NPU's torch is a CPU build, so `cpu.910b` is for the NPU.
    if gpus and (not runtime or runtime.accelerator is Accelerator.CPU):
        runtime = Runtime(accelerator_of(gpus[0]))
    torch, other_torch = _torch(pieces, runtime)
    hosts = [h for h in _HOSTS if any(re.fullmatch(_HOSTS[h], word) for word in pieces["host"])]
    return Needs(
        runtime=runtime,
        gpus=tuple(dict.fromkeys(gpus)),
        torch=torch,
        other_torch=other_torch,
        cxx11abi=pieces["abi"][0] in ("true", "1") if pieces["abi"] else None,
        variants=tuple(sorted({*pieces["variant"], *pieces["other"]})),
        hosts=(*hosts, *(f"py3{minor}" for minor in pieces["python"])),
    )


def _gpus(pieces: _Pieces, runtime: Runtime | None) -> list[str]:
    """A family or a bare number counts only where nothing more exact is said."""
    listed = (each.replace(".ptx", "ptx").split(".") for each in pieces["sm"])
    exact = [f"sm{number}" for each in listed for number in each]
    exact += [gpu for word in pieces["gpu"] + pieces["chip"] for gpu in read_gpus(word)]
    kind = runtime.accelerator if runtime else Accelerator.CPU
    bare = [each for each in pieces["number"] if each == "950" or kind is Accelerator.CANN]
    loose = [gpu for word in pieces["family"] + bare for gpu in read_gpus(word)]
    loose = [gpu for gpu in loose if kind in (accelerator_of(gpu), Accelerator.CPU)]
    # An Ascend name is one chip and no family, so it adds to the others.
    return exact + [gpu for gpu in loose if not exact or accelerator_of(gpu) is Accelerator.CANN]


def _runtimes(pieces: _Pieces) -> list[Runtime]:
    """Those with a version first, and the CPU last: an NPU's torch is a CPU build."""
    kinds = {accelerator.value: accelerator for accelerator in VERSIONED}
    versioned = [
        Runtime(
            kinds[kind],
            accelerator_version(kinds[kind], digits),
            f"7.{digits[1:]}" if kind == "rocm" and digits in ("710", "711") else None,
        )
        for kind, found in pieces.items()
        if kind in kinds
        for digits in found
    ]
    dated = [Runtime(Accelerator.ROCM, sdk=date) for date in pieces["sdk"]]
    named = (Runtime(_ACCELERATOR_WORDS[word]) for word in pieces["word"])
    return versioned + dated + sorted(named, key=lambda each: each.accelerator is Accelerator.CPU)


def _rival_runtimes(pieces: _Pieces) -> bool:
    runtimes = {replace(each, sdk=None) for each in _runtimes(pieces)}
    return any(a != b and not a.refines(b) and not b.refines(a) for a in runtimes for b in runtimes)


def _torch(pieces: _Pieces, runtime: Runtime | None) -> tuple[str | None, str | None]:
    """The likelier reading, and the other one if the label allows two."""
    if pieces["container"]:
        return container_release(f"nv{pieces['container'][0]}"), None
    if not pieces["torch"]:
        return None, None
    digits, bound = pieces["torch"][0], ">=" * bool(pieces["bound"])
    if digits not in ("210", "211", "212"):
        return bound + _dotted_torch(digits), None
    # `210` is published for both 2.1.0 and 2.10. Torch 2.1 ended at 2.1.2, CUDA 12.1 and ROCm 5.
    old, recent = bound + ".".join(digits), f"{bound}2.{digits[1:]}"
    if runtime and runtime.version:
        first = "12.2" if runtime.accelerator is Accelerator.CUDA else "6"
        return recent if at_least(runtime.version, first) else old, None
    # Those who write `pt` leave the patch number out.
    return (recent, old) if pieces["short"] else (old, recent)


def _dotted_torch(digits: str) -> str:
    if "." in digits:
        return digits
    if len(digits) == 4 and digits[1] != "1" and "01" <= digits[2:] <= "12":
        return f"{digits[:2]}.{digits[2:]}"
    if len(digits) == 4:
        return f"{digits[0]}.{digits[1:3]}.{digits[3]}"
    if len(digits) == 3 and digits[1] == "1" and (digits[0] == "1" or digits[2] > "2"):
        return f"{digits[0]}.{digits[1:]}"
    return ".".join(digits)
