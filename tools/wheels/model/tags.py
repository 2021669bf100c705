"""What a wheel's Python and platform tags mean, for a reader and for an installer."""

import re
from dataclasses import dataclass
from functools import lru_cache

from packaging import tags

_PYTHON_TAG = re.compile(r"(cp|py|pp)(\d)(\d*)")
_PLATFORM_TAG = re.compile(
    r"(?P<system>(?P<family>manylinux|musllinux|macosx)_(?P<major>\d{1,3})_(?P<minor>\d{1,3})"
    r"|manylinux(?:1|2010|2014)|[a-z]+)(?:_(?P<machine>.+))?"
)
_OLD_MANYLINUX = {"manylinux1": (2, 5), "manylinux2010": (2, 12), "manylinux2014": (2, 17)}
_MACHINES = {"aarch64": "arm64", "amd64": "x86_64"}


@dataclass(frozen=True, slots=True)
class Python:
    version: tuple[int, int]
    free_threaded: bool = False
    implementation: str = "cp"

    @classmethod
    def parse(cls, text: str) -> "Python":
        """Reads `3.12`, `3.12.4`, `3.13t` or `cp312`."""
        match = re.fullmatch(r"(?:cp(\d)|(\d)\.)(\d{1,2})(?:\.\d+)?(t?)", text)
        if not match:
            raise ValueError(f"expected a Python version such as 3.12 or 3.13t, not '{text}'")
        return cls((int(match[1] or match[2]), int(match[3])), bool(match[4]))

    def may_meet(self, requires_python: str) -> bool:
        """The patch number is not known, so either end of the series will do."""
        from packaging.specifiers import SpecifierSet

        ends = ("{}.{}.{}".format(*self.version, patch) for patch in (0, 99))
        return any(map(SpecifierSet(requires_python).contains, ends))

    def __str__(self) -> str:
        prefix = "" if self.implementation == "cp" else f"{self.implementation} "
        return f"{prefix}{self.version[0]}.{self.version[1]}{'t' * self.free_threaded}"


@dataclass(frozen=True, slots=True)
class Platform:
    """`level` is a version of the C library or of macOS: a wheel's oldest, or a machine's own."""

    family: str
    machine: str
    level: tuple[int, ...] | None
    heading: str

    @property
    def system(self) -> str:
        return "linux" if self.family.endswith("linux") else self.family

    def same_hardware(self, host: "Platform") -> bool:
        universal = self.machine == "universal2" and host.machine in ("arm64", "x86_64")
        same_machine = universal or self.machine == host.machine
        return self.family == "any" or (self.system == host.system and same_machine)

    def runs_on(self, host: "Platform") -> bool:
        """A plain `linux` tag says nothing of the C library, so it is compared on hardware only."""
        if not self.same_hardware(host):
            return False
        if self.level is None or host.level is None:
            return self.family != "musllinux" or host.family == "musllinux"
        return self.family == host.family and self.level <= host.level


@lru_cache(maxsize=256)
def read_platform(tag: str) -> Platform:
    if tag == "any":
        return Platform("any", "", None, "Any platform")
    match = _PLATFORM_TAG.fullmatch("win_x86" if tag == "win32" else tag)
    if not match:
        return Platform(tag, "", None, tag)
    system, machine = match["system"], match["machine"] or ""
    machine = _MACHINES.get(machine, machine)
    if family := match["family"]:
        major, minor = int(match["major"]), int(match["minor"])
        title = f"{family.title()} {major}_{minor}"
        title = f"macOS {major}.{minor}" if family == "macosx" else title
        return Platform(family, machine, (major, minor), f"{title} {machine}".strip())
    title = "Windows" if system == "win" else system.capitalize()
    level = _OLD_MANYLINUX.get(system)
    return Platform("manylinux" if level else system, machine, level, f"{title} {machine}".strip())


def parse_platform(text: str) -> Platform:
    """Reads a tag that a user typed, and refuses one that no wheel could have."""
    platform = read_platform(re.sub("[-.]", "_", text.lower()))
    if text == "any" or (platform.system in ("linux", "win", "macosx") and platform.machine):
        return platform
    raise ValueError(f"expected a platform tag such as linux_x86_64 or win_amd64, not '{text}'")


def heading_key(heading: str) -> str:
    """Equal for the spellings of one platform: `Linux aarch64` and `🐧 Linux arm64`."""
    key = re.sub(r":[a-z_]+:|[^a-z0-9]", "", heading.lower())
    for spelling, machine in _MACHINES.items():
        key = key.replace(spelling, machine.replace("_", ""))
    return key.replace("windows32", "windowsx86")


@lru_cache(maxsize=256)
def python_labels(python_tag: str, abi_tag: str) -> tuple[str, ...]:
    """One label for each Python that the tag sets name, such as `3.13t` or `3.9+ (abi3)`."""
    abis = abi_tag.split(".")
    labels = []
    for tag in python_tag.split("."):
        if not (match := _PYTHON_TAG.fullmatch(tag)):
            labels.append(tag)
            continue
        version = ".".join(filter(None, match.groups()[1:]))
        if stable := [abi for abi in abis if abi.startswith("abi3")]:
            labels.append(f"{version}+ ({', '.join(stable)})")
        elif match[1] == "py":
            labels.append(version if match[2] == "2" else f"{version}+")
        elif match[1] == "pp":
            labels.append(f"PyPy {version}")
        else:
            own = [abi[len(tag) :] for abi in abis if abi.startswith(tag)] or [""]
            labels += [version + "t" * ("t" in flags) for flags in own]
    return tuple(dict.fromkeys(labels))


@lru_cache(maxsize=1024)
def python_rank(python_tag: str, abi_tag: str, python: Python) -> int | None:
    """The tags' place in an installer's order of preference; None if it would refuse them."""
    accepted = _accepted_tags(python)
    pairs = ((tag, abi) for tag in python_tag.split(".") for abi in abi_tag.split("."))
    return min((accepted[pair] for pair in pairs if pair in accepted), default=None)


@lru_cache(maxsize=64)
def _accepted_tags(python: Python) -> dict[tuple[str, str], int]:
    interpreter = f"{python.implementation}{python.version[0]}{python.version[1]}"
    found: list[tags.Tag] = []
    if python.implementation == "cp":
        abi = interpreter + ("t" if python.free_threaded else "m" * (python.version < (3, 8)))
        found += tags.cpython_tags(python.version, [abi], ["any"])
    elif python.implementation == "pp":
        found += tags.generic_tags(interpreter, [f"pypy{interpreter[2:]}_pp73"], ["any"])
    found += tags.compatible_tags(python.version, interpreter, ["any"])
    pairs = dict.fromkeys((tag.interpreter, tag.abi) for tag in found)
    return {pair: rank for rank, pair in enumerate(pairs)}
