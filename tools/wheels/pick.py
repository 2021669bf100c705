"""Weighs wheels against an environment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .assets import Asset, newest_copies
from .environment import Environment
from .label import ACCELERATORS, Label, is_container_release, torch_suits
from .names import Wheel
from .tags import python_rank
from .versions import agree, at_least, numbers


@dataclass(frozen=True)
class Difference:
    """`cost` is how hard it is to change; at 0 the wheel suits, and the user is only told."""

    text: str
    cost: float = 0


@dataclass(frozen=True)
class Verdict:
    asset: Asset
    differences: tuple[Difference, ...]

    @property
    def cost(self) -> float:
        return sum(difference.cost for difference in self.differences)


def rank(assets: Sequence[Asset], environment: Environment) -> list[Verdict]:
    """Every wheel, the best first: those that suit, and then the nearest."""
    verdicts = [
        Verdict(asset, tuple(_differences(asset.wheel, environment)))
        for asset in newest_copies(assets)
    ]
    verdicts.sort(key=lambda verdict: _preference(verdict, environment), reverse=True)
    return verdicts


def _preference(verdict: Verdict, environment: Environment) -> tuple[object, ...]:
    wheel = verdict.asset.wheel
    needs = wheel.needs
    levels = [p.level or () for p in wheel.platforms if p.runs_on(environment.platform)]
    return (
        -verdict.cost,
        # A name that promises to fit beats one that says nothing, even of a newer version.
        (needs.torch is not None) + (needs.accelerator is not None),
        not wheel.version.is_prerelease,
        wheel.version,
        -len(verdict.differences),
        needs.torch is not None and not needs.torch.startswith(">="),
        numbers(needs.torch or "")[:2],
        numbers(needs.accelerator_version or ""),
        numbers(needs.torch or ""),
        needs.cxx11abi is not None,
        -(python_rank(wheel.python_tag, wheel.abi_tag, environment.python) or 0),
        max(levels, default=()),
        wheel.build,
        verdict.asset.recency[0],
        # Of two variants, such as `.post2` and `.post4`, the later.
        numbers(wheel.local or ""),
        -len(wheel.name),
    )


def _differences(wheel: Wheel, environment: Environment) -> Iterator[Difference]:
    yield from _platform(wheel, environment)
    if python_rank(wheel.python_tag, wheel.abi_tag, environment.python) is None:
        labels = ", ".join(wheel.python_labels)
        yield Difference(f"Python {labels}, not {environment.python}", 3)
    yield from _torch(wheel.needs, environment)
    yield from _accelerator(wheel.needs, environment)
    yield from _abi(wheel.needs, environment)


def _platform(wheel: Wheel, environment: Environment) -> Iterator[Difference]:
    host = environment.platform
    candidates = [platform for platform in wheel.platforms if platform.same_hardware(host)]
    if not candidates:
        yield Difference(f"{wheel.platform_headings[0]}, not {host.heading}", 20)
        return
    oldest = min(candidates, key=lambda p: (not p.runs_on(host), p.level or ()))
    library = {"manylinux": "glibc", "musllinux": "musl", "macosx": "macOS"}
    needed = f"{library.get(oldest.family)} {_dotted(oldest.level)} or newer"
    if not oldest.runs_on(host):
        present = f"{library.get(host.family, 'glibc')} {_dotted(host.level)}".strip()
        yield Difference(f"{needed}, not {present}", 6)
    elif oldest.level and not host.level:
        yield Difference(f"needs {needed}")
    elif oldest.family == "linux":
        yield Difference("its name does not say which glibc it needs")


def _torch(needs: Label, environment: Environment) -> Iterator[Difference]:
    wanted, installed = needs.torch, environment.torch
    if wanted is None:
        return
    if is_container_release(wanted):
        if not (environment.container and agree(wanted, environment.container)):
            yield Difference(f"the torch of NVIDIA container {wanted}", 5)
    elif installed is None:
        yield Difference(f"torch {wanted}, and there is none", 2)
    elif not torch_suits(wanted, installed, 2):
        yield Difference(f"torch {wanted}, not {installed}", 2 + _distance(wanted, installed))
    elif not torch_suits(wanted, installed):
        yield Difference(f"built for torch {wanted}, not {installed}")


def _accelerator(needs: Label, environment: Environment) -> Iterator[Difference]:
    wanted, present = needs.accelerator_version, environment.accelerator_version
    if needs.accelerator is None or wanted is None:
        if environment.accelerator:
            yield Difference("its name does not say which accelerator it was built for")
        return
    text = f"{ACCELERATORS[needs.accelerator]} {wanted}"
    if present is None:
        yield Difference(f"{text}, and there is no accelerator", 8)
    elif needs.accelerator != environment.accelerator:
        yield Difference(f"{text}, not {environment.accelerator_text}", 12)
    elif agree(wanted, present, 2):
        return
    # Within one major version, a CUDA runtime runs what was built against an older one.
    elif needs.accelerator == "cuda" and agree(wanted, present, 1) and at_least(present, wanted):
        yield Difference(f"built for {text}, which CUDA {present} can run")
    else:
        yield Difference(f"{text}, not {present}", 1 + _distance(wanted, present))


def _abi(needs: Label, environment: Environment) -> Iterator[Difference]:
    """The flag belongs to libstdc++, so it means nothing outside Linux."""
    if needs.cxx11abi is None or environment.platform.system != "linux":
        return
    wanted, present = needs.cxx11abi, environment.cxx11abi
    if present is None:
        present = _usual_abi(environment)
        yield Difference(f"assumed cxx11abi {str(present).upper()}; --cxx11abi sets it")
    if wanted != present:
        yield Difference(f"cxx11abi {str(wanted).upper()}, not {str(present).upper()}", 2.5)


def _usual_abi(environment: Environment) -> bool:
    """PyTorch's own Linux builds changed in 2.7, and in 2.6 for CUDA 12.6 and ROCm 6.2.4."""
    torch = environment.torch
    if torch is None or environment.container or at_least(torch, "2.7"):
        return True
    first = {"cuda": "12.6", "rocm": "6.2"}.get(environment.accelerator or "")
    recent = bool(first and at_least(environment.accelerator_version or "0", first))
    return at_least(torch, "2.6") and recent


def _distance(first: str, second: str) -> float:
    """Below 1, and larger for versions further apart."""
    a, b = ((*numbers(text), 0, 0) for text in (first, second))
    return 1 - 1 / (1 + abs((a[0] - b[0]) * 100 + a[1] - b[1]))


def _dotted(level: tuple[int, ...] | None) -> str:
    return ".".join(map(str, level or ()))
