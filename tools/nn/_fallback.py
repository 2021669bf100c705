"""The warnings that say what does not run on our kernels."""

import contextlib
import warnings
from collections.abc import Iterator
from weakref import WeakKeyDictionary

import torch

_warned: set[str] = set()
# For `summary`: why a module's latest call fell back.
latest_obstacle: WeakKeyDictionary[torch.nn.Module, str] = WeakKeyDictionary()


def _warn(message: str) -> None:
    if message not in _warned:
        _warned.add(message)
        warnings.warn(f"kernelworks.nn: {message}", stacklevel=3)


# Under torch.compile it warns while tracing, and leaves nothing in the graph.
warn_once = torch.compiler.assume_constant_result(_warn)


def warn_of_fallback(operator: str, obstacle: str) -> None:
    warn_once(f"{operator} runs on PyTorch's own operator, because of {obstacle}")


def record(module: torch.nn.Module, operator: str, obstacle: str | None) -> None:
    """Notes how a module's call went, and warns if it falls back."""
    if obstacle:
        warn_of_fallback(operator, obstacle)
    if torch.compiler.is_compiling():
        return
    if obstacle:
        latest_obstacle[module] = obstacle
    elif latest_obstacle:
        latest_obstacle.pop(module, None)


@contextlib.contextmanager
def unrecorded(module: torch.nn.Module) -> Iterator[None]:
    """For a trial, whose calls say nothing of the user's."""
    earlier = set(_warned)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
    _warned.intersection_update(earlier)
    for part in module.modules():
        latest_obstacle.pop(part, None)
