"""The one table of what makes a wheel suit an environment."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import lru_cache
from urllib.parse import unquote

from . import gpus
from .assets import Asset
from .environment import Environment
from .facts import CPU, VERSIONED, Accelerator, Needs, Runtime, Source
from .label import MACHINES, SYSTEMS, is_container_release
from .tags import Platform, python_rank
from .versions import agree, at_least, dotted, numbers


class Fit(IntEnum):
    """From the best to the worst."""

    EXACT = auto()
    NEAR = auto()  # It runs, but nothing says that it was built for this.
    OPEN = auto()  # It depends on something that was not given, or is not understood.
    REFUSED = auto()


@dataclass(frozen=True)
class Difference:
    """`distance` is how hard it is to change. `flag` would decide, or would take the wheel."""

    fit: Fit
    text: str
    distance: float = 0
    flag: str = ""


@dataclass(frozen=True)
class Candidate:
    """`doubts` are what the package's other wheels leave open, by the word that settles each."""

    asset: Asset
    needs: Needs
    doubts: Mapping[str, Difference] = field(default_factory=dict)

    @property
    def words(self) -> set[str]:
        """What `--variant` can name."""
        return {*self.asset.words, *self.doubts, *[UNMARKED] * (self.needs.runtime is None)}


UNMARKED = "unmarked"

Differences = Iterator[Difference]
Rule = Callable[[Candidate, Environment], Differences]


@lru_cache(maxsize=1024)
def usual_abi(torch: str, runtime: Runtime | None, platform: Platform | None) -> bool | None:
    """The C++ ABI of PyTorch's own Linux builds; None where these facts do not tell."""
    if at_least(torch, "2.7"):
        return True
    on_arm = platform is not None and platform.machine == "arm64"
    if not at_least(torch, "2.6"):
        return None if on_arm else False
    if on_arm or (runtime and runtime.accelerator is Accelerator.XPU):
        return True
    if runtime is None:
        return None
    first = {Accelerator.CUDA: "12.6", Accelerator.ROCM: "6.2"}.get(runtime.accelerator)
    if first is None:
        return False
    version = runtime.version or ""
    return None if len(numbers(version)) < 2 and agree(version, first) else at_least(version, first)


def check_python(candidate: Candidate, environment: Environment) -> Differences:
    wheel, python = candidate.asset.wheel, environment.python
    if python is None:
        return
    wanted = candidate.needs.requires_python
    if python_rank(wheel.python_tag, wheel.abi_tag, python) is None:
        yield Difference(Fit.REFUSED, f"Python {', '.join(wheel.python_labels)}, not {python}", 3)
    elif wanted and not python.may_meet(wanted):
        yield Difference(Fit.REFUSED, f"Python {wanted}, not {python} (from its metadata)", 3)


def check_platform(candidate: Candidate, environment: Environment) -> Differences:
    wheel, host = candidate.asset.wheel, environment.platform
    if host is None:
        return
    tags = [platform for platform in wheel.platforms if platform.same_hardware(host)]
    if not tags:
        yield Difference(Fit.REFUSED, f"{wheel.platform_headings[0]}, not {host.heading}", 20)
        return
    oldest = min(tags, key=lambda p: (not p.runs_on(host), not p.level, p.level or ()))
    if glibc := candidate.needs.glibc:
        oldest = Platform("manylinux", oldest.machine, glibc, oldest.heading)
    library = {"manylinux": "glibc", "musllinux": "musl", "macosx": "macOS"}
    needed = f"{library.get(oldest.family)} {dotted(oldest.level)} or newer"
    origin = _origin(candidate.needs, "glibc")
    if not oldest.runs_on(host):
        present = f"{library.get(host.family, 'glibc')} {dotted(host.level)}".strip()
        yield Difference(Fit.REFUSED, f"{needed}, not {present}{origin}", 6)
    elif oldest.level and not host.level:
        yield Difference(Fit.EXACT, f"needs {needed}{origin}")
    elif oldest.family == "linux":
        fit = Fit.NEAR if host.level else Fit.EXACT
        yield Difference(fit, "its name does not say which glibc it needs")


def check_host(candidate: Candidate, environment: Environment) -> Differences:
    platform, python, hosts = environment.platform, environment.python, candidate.needs.hosts
    if not (hosts and platform and python):
        return
    for present, named in (
        (platform.machine, [host for host in hosts if host in MACHINES]),
        (platform.system, [host for host in hosts if host in SYSTEMS]),
        ("py{}{}".format(*python.version), [host for host in hosts if host.startswith("py")]),
    ):
        if named and present not in named:
            origin = _origin(candidate.needs, "hosts")
            yield Difference(Fit.REFUSED, f"{' or '.join(named)}, not {present}{origin}", 20)


def check_torch(candidate: Candidate, environment: Environment) -> Differences:
    needs, installed = candidate.needs, environment.torch
    if (wanted := needs.torch) is None:
        return
    origin = _origin(needs, "torch")
    bounded = wanted.startswith(">=")
    if is_container_release(wanted):
        if not (environment.container and agree(wanted, environment.container)):
            yield Difference(Fit.REFUSED, f"the torch of NVIDIA container {wanted}{origin}", 5)
    elif installed is None:
        yield Difference(Fit.REFUSED, f"torch {wanted}, and there is none", 2)
    elif not (at_least(installed, wanted) if bounded else agree(wanted, installed, 2)):
        distance = 2 + _distance(wanted, installed)
        yield Difference(Fit.REFUSED, f"torch {wanted}, not {installed}{origin}", distance)
    elif environment.container:
        text = f"built for PyTorch's own {wanted}, not that of container {environment.container}"
        yield Difference(Fit.OPEN, text, flag=f"--torch {installed}")
    elif not bounded and not agree(wanted, installed):
        yield Difference(Fit.NEAR, f"built for torch {wanted}, not {installed}{origin}")


def check_accelerator(candidate: Candidate, environment: Environment) -> Differences:
    wanted, present = candidate.needs.runtime, environment.runtime
    if candidate.asset.wheel.variant == "null":
        wanted = wanted or CPU
    if wanted is None:
        if present not in (None, CPU):
            yield Difference(Fit.NEAR, "its name does not say which accelerator it was built for")
        return
    kind, origin = wanted.accelerator, _origin(candidate.needs, "runtime")
    stated = environment.sources.get("runtime") is Source.FLAG
    if present is None:
        text = "no accelerator" if wanted == CPU else wanted
        yield Difference(Fit.OPEN, f"built for {text}{origin}", flag=kind.flag)
    elif wanted == CPU and present != CPU:
        text = f"a CPU-only installation, not {present}{origin}"
        yield Difference(Fit.REFUSED, text, 4, kind.flag)
    elif wanted == CPU:
        if environment.gpus and not candidate.needs.torch:
            text = f"a CPU build{origin}, though there is a GPU"
            yield Difference(Fit.OPEN, text, flag=kind.flag)
    elif present == CPU:
        if kind is not Accelerator.METAL or stated:
            text = f"{wanted}, and there is no accelerator{origin}"
            yield Difference(Fit.REFUSED, text, 8, "" if stated else kind.flag)
    elif kind is not present.accelerator:
        flag = kind.flag if kind is Accelerator.VULKAN else ""
        yield Difference(Fit.REFUSED, f"{wanted}, not {present}{origin}", 12, flag)
    elif kind in VERSIONED:
        yield from _accelerator_version(wanted, present, origin)


def _accelerator_version(built: Runtime, runtime: Runtime, origin: str) -> Differences:
    kind, wanted, present = built.accelerator, built.version, runtime.version
    if built.sdk and runtime.sdk:
        if built.sdk != runtime.sdk:
            text = f"built for {built}{origin}, which may be another ROCm than SDK {runtime.sdk}"
            yield Difference(Fit.OPEN, text, flag=kind.flag)
    elif wanted is None:
        yield Difference(Fit.NEAR, f"nothing says which {kind} it was built for", 1)
    elif present is None:
        yield Difference(Fit.OPEN, f"built for {built}{origin}", flag=kind.flag)
    elif not agree(wanted, present, 1 if kind is Accelerator.CUDA else 2):
        distance = 1 + _distance(wanted, present)
        yield Difference(Fit.REFUSED, f"{built}, not {present}{origin}", distance)
    elif not agree(wanted, present, 2) and not at_least(present, wanted):
        text = f"built for {built}{origin}, whose libraries or driver {present} may lack"
        yield Difference(Fit.OPEN, text, _distance(wanted, present), f"--cuda {wanted}")
    elif not agree(wanted, present):
        text = f"built for {built}{origin}, which {runtime} can run"
        yield Difference(Fit.NEAR, text, _distance(wanted, present))


def check_gpu(candidate: Candidate, environment: Environment) -> Differences:
    if not (targets := candidate.needs.gpus):
        return
    built, origin = " or ".join(targets), _origin(candidate.needs, "gpus")
    if not environment.gpus:
        yield Difference(Fit.OPEN, f"built for {built}{origin}", flag="--gpu ARCH")
    for gpu in environment.gpus:
        if not any(gpus.runs_on(target, gpu) for target in targets):
            yield Difference(Fit.REFUSED, f"GPU {built}, not {gpu}{origin}", 10)
        elif not any(gpus.is_built_for(target, gpu) for target in targets):
            yield Difference(Fit.NEAR, f"built for {built}{origin}, which {gpu} can run")


def check_abi(candidate: Candidate, environment: Environment) -> Differences:
    needs, platform = candidate.needs, environment.platform
    wanted, present = needs.cxx11abi, environment.cxx11abi
    # The flag belongs to libstdc++, so it means nothing outside Linux.
    if wanted is None or (platform and platform.system != "linux"):
        return
    text = f"cxx11abi {str(wanted).upper()}"
    is_stated = needs.source("cxx11abi") is not Source.ASSUMED
    if present is None:
        if is_stated:
            yield Difference(Fit.OPEN, f"built for {text}", flag="--cxx11abi true|false")
        return
    if is_stated and environment.sources.get("cxx11abi") is Source.ASSUMED:
        yield Difference(Fit.EXACT, f"assumed cxx11abi {str(present).upper()}; --cxx11abi sets it")
    if wanted != present:
        origin = _origin(needs, "cxx11abi")
        yield Difference(Fit.REFUSED, f"{text}, not {str(present).upper()}{origin}", 2.5)


def check_variant(candidate: Candidate, environment: Environment) -> Differences:
    asked, runtime = set(environment.variants), candidate.needs.runtime
    if asked and (lacking := asked - candidate.words):
        yield Difference(Fit.REFUSED, f"another --variant than {', '.join(sorted(lacking))}", 7)
    if runtime and runtime.sdk and environment.runtime and environment.runtime.sdk == runtime.sdk:
        asked.add(f"rocmsdk{runtime.sdk}")
    yield from (doubt for word, doubt in candidate.doubts.items() if word not in asked)


def check_file_name(candidate: Candidate, _: Environment) -> Differences:
    asset, wheel = candidate.asset, candidate.asset.wheel
    in_address = unquote(asset.address.partition("?")[0]).rpartition("/")[2]
    if wheel.variant or not in_address.endswith(".whl"):
        plain = wheel.name.replace(f"-{wheel.variant}.whl", ".whl")
        text = f"another name for pip: save {asset.address} as {plain}, and install that"
        yield Difference(Fit.REFUSED, text, 0.5)


# Each with why it refuses a wheel.
RULES: dict[Rule, str] = {
    check_platform: "platform: code for another machine or a newer C library cannot load",
    check_python: "python: installers refuse a wheel whose tags or metadata name another",
    check_host: "host: its publisher built it for another machine, system or Python",
    check_torch: "torch: torch's C++ interface changes with each minor version",
    check_accelerator: "accelerator: a wheel links to one accelerator's libraries, and a CPU "
    "build leaves a GPU idle",
    check_gpu: "gpu: kernels compiled for another architecture cannot launch",
    check_abi: "cxx11abi: with the other C++ ABI, the import fails with undefined symbols",
    check_variant: "variant: only the user knows which variant is wanted",
    check_file_name: "file name: pip goes by the name in the address, and knows no variants",
}

_ORIGINS = {
    Source.VARIANT: " (from its variant label)",
    Source.TAG: " (from its release's tag)",
    Source.METADATA: " (from its metadata)",
    Source.SIBLING: " (from a sibling file)",
    Source.ASSUMED: " (as in PyTorch's own build of that version)",
}


def _origin(needs: Needs, fact: str) -> str:
    return _ORIGINS.get(needs.source(fact), "")


def _distance(first: str, second: str) -> float:
    """Below 1, and larger for versions further apart."""
    a, b = ((*numbers(text), 0, 0) for text in (first, second))
    return 1 - 1 / (1 + abs((a[0] - b[0]) * 100 + a[1] - b[1]))
