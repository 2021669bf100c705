"""An adapter, as its template needs it: every name and expression is resolved."""

from dataclasses import dataclass

from .operators import Operator


@dataclass(frozen=True)
class Local:
    name: str
    expression: str


@dataclass(frozen=True)
class DeviceCopy:
    name: str
    parameter: str
    device: str


@dataclass(frozen=True)
class Output:
    """A tensor to allocate with `options`, or without them an out argument to check."""

    name: str
    size: str
    dtype: str
    options: str | None


@dataclass(frozen=True)
class ScalarBranch:
    tensor: str
    scalar: str
    function: str
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class NameRule:
    """`local` holds the merged dimension names, when there are several sources."""

    result: str
    sources: tuple[str, ...]
    local: str | None


@dataclass(frozen=True)
class Forwarder:
    """An inplace kernel that calls an out kernel on `self`."""

    operator: Operator
    target: Operator


@dataclass(frozen=True)
class Launcher:
    """A kernel that prepares its results and calls an aclnn function."""

    operator: Operator
    integral_identity: str | None
    compatibility: tuple[str, ...]
    new_params: tuple[Local, ...]
    copies: tuple[DeviceCopy, ...]
    names: tuple[NameRule, ...]
    sizes: tuple[Local, ...]
    dtypes: tuple[Local, ...]
    outputs: tuple[Output, ...]
    inputs: tuple[str, ...]
    branches: tuple[ScalarBranch, ...]
    function: str
    arguments: tuple[str, ...]
    returned: str


Adapter = Forwarder | Launcher
