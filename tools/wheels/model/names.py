"""A wheel's file name, split by the standard and then read for what it was built against."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from .facts import Needs, Source
from .gpus import FAMILIES
from .label import MACHINES, SYSTEMS, read_label
from .tags import Platform, python_labels, read_platform
from .versions import numbers

MAX_NAME_LENGTH = 255


@dataclass(frozen=True, slots=True)
class Wheel:
    """`project` is the normalized `distribution`; `local` is spelled as in the file name.

    `label` is what `local` alone says, and `variant` is the last field that PEP 825 adds.
    """

    name: str
    distribution: str
    project: str
    version: Version
    local: str | None
    build: int
    build_tag: str
    python_tag: str
    abi_tag: str
    platform_tags: tuple[str, ...]
    variant: str | None
    label: Needs

    @property
    def title(self) -> str:
        """The name that headings use."""
        third = self.project == "flash-attn-3" and self.version.major == 3
        return "Flash-Attention" if third or self.project == "flash-attn" else self.distribution

    @property
    def full_version(self) -> Version:
        return Version(self.name.split("-")[1])

    @property
    def needs(self) -> Needs:
        """All that the file name says."""
        needs = self.beyond_tags(self.label.adding(read_label(self.build_tag), Source.NAME))
        if self.variant:
            said = read_label(self.variant)
            said = Needs(variants=(self.variant,)) if said == Needs() else said
            needs = needs.adding(said, Source.VARIANT)
        if self.project == "torch-npu":
            torch = ".".join(map(str, self.version.release[:3]))
            return needs.adding(Needs(torch=torch), Source.NAME)
        # As in `cupy-cuda12x`, `jax-rocm7-plugin` and `faiss-cpu`, but not `nvidia-cuda-tools`.
        words = [word for word in self.project.split("-")[1:] if word not in FAMILIES]
        runtime = read_label(".".join(words)).runtime
        if runtime and (runtime.version or read_label(words[-1]).runtime):
            return needs.adding(Needs(runtime), Source.NAME)
        return needs

    def beyond_tags(self, said: Needs) -> Needs:
        """A word for a machine, a system or a Python counts only where the tags allow any."""
        if not said.hosts:
            return said
        any_platform = self.platform_tags == ("any",)
        any_python = "py3" in self.python_tag.split(".")
        hosts = (h for h in said.hosts if (any_platform if h in MACHINES | SYSTEMS else any_python))
        return replace(said, hosts=tuple(hosts))

    @property
    def python_labels(self) -> tuple[str, ...]:
        return python_labels(self.python_tag, self.abi_tag)

    @property
    def platforms(self) -> list[Platform]:
        return [read_platform(tag) for tag in self.platform_tags]

    @property
    def platform_headings(self) -> list[str]:
        """One for each kind of machine; of the tags for one kind, the first speaks for all."""
        headings: dict[tuple[str, str], str] = {}
        for platform in self.platforms:
            headings.setdefault((platform.family, platform.machine), platform.heading)
        return list(headings.values())


def parse_name(name: str) -> Wheel:
    """Raises ValueError, with the reason, for a name that installers refuse."""
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"longer than {MAX_NAME_LENGTH} characters")
    if not name.isprintable() or "/" in name or "\\" in name:
        raise ValueError("a file name cannot hold a slash or a control character")
    parts = name.removesuffix(".whl").split("-")
    variant = parts.pop() if name.endswith(".whl") and _has_variant(parts) else None
    try:
        if len(parts) not in (5, 6) or not name.endswith(".whl"):
            parse_wheel_filename(name)
        # Many names share their first half, or their tags, and the halves are judged apart.
        project, version, build = _standard_fields(f"{'-'.join(parts[:-3])}-py3-none-any.whl")
        _standard_fields(f"a-1-{'-'.join(parts[-3:])}.whl")
    except InvalidWheelFilename as error:
        raise ValueError(_reason(error, parts)) from None
    local = parts[1].partition("+")[2]
    return Wheel(
        name=name,
        distribution=parts[0],
        project=project,
        version=version,
        local=local or None,
        build=build,
        build_tag=parts[2] if len(parts) == 6 else "",
        python_tag=parts[-3].lower(),
        abi_tag=parts[-2].lower(),
        platform_tags=tuple(parts[-1].lower().split(".")),
        variant=variant,
        label=_settle_torch(read_label(local.strip()), parts[-3], parts[-2]),
    )


@lru_cache(maxsize=1024)
def _standard_fields(name: str) -> tuple[str, Version, int]:
    project, version, build, _ = parse_wheel_filename(name)
    return project, Version(version.public), build[0] if build else -1


def _has_variant(parts: list[str]) -> bool:
    """A build tag starts with a digit, and a Python tag never does."""
    if len(parts) < 6 or not parts[1][:1].isdigit():
        return False
    one_more = len(parts) == 6 + parts[2][:1].isdigit()
    tags = re.match(r"[a-z]{2}\d", parts[-4]) and not re.match(r"[a-z]{2}\d", parts[-2])
    return bool(one_more and tags and re.fullmatch(r"[0-9a-z_.]+", parts[-1]))


def _settle_torch(label: Needs, python_tag: str, abi_tag: str) -> Needs:
    """Torch 2.1 ended with Python 3.11, and 2.10 began with Python 3.10."""
    python = re.fullmatch(r"cp3(\d+)", python_tag) if label.other_torch else None
    if not (label.torch and label.other_torch and python):
        return label
    old, recent = sorted((label.torch, label.other_torch), key=numbers)
    if int(python[1]) > 11:
        return replace(label, torch=recent, other_torch=None)
    if int(python[1]) < 10 and abi_tag != "abi3":
        return replace(label, torch=old, other_torch=None)
    return label


def _reason(error: InvalidWheelFilename, parts: list[str]) -> str:
    if len(parts) > 5 and not parts[1][:1].isdigit():
        return "the distribution's name holds a '-', which a wheel must spell '_'"
    reason = str(error).partition(": ")[0].removeprefix("Invalid wheel filename ").strip("()")
    return f"{reason.lower()}; expected NAME-VERSION[+LOCAL][-BUILD]-PYTHON-ABI-PLATFORM.whl"
