"""Finds the Python functions that a command line and an operator list name."""

import functools
import importlib
import importlib.util
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from ...common.diagnostics import ToolError
from ...common.operators.model import Function


def find_target(path: str) -> Any:
    """A module, or something in one."""
    words = path.split(".")
    for count in range(len(words), 0, -1):
        name = ".".join(words[:count])
        try:
            return functools.reduce(getattr, words[count:], importlib.import_module(name))
        except ModuleNotFoundError as error:
            if count == 1 or not f"{name}.".startswith(f"{error.name}."):
                raise ToolError(f"cannot import {path}: {error}") from None
        except Exception as error:
            raise ToolError(f"cannot import {path}: {summary(error)}") from None
    raise AssertionError


def find_function(function: Function) -> Callable[..., Any]:
    """A file beside the list comes first. Raises ImportError if it needs an absent package."""
    module, _, name = function.path.rpartition(".")
    file = Path(function.location.file).parent / f"{module.rpartition('.')[2]}.py"
    try:
        is_beside = file.is_file()
        found = getattr(_loaded(file.absolute()), name) if is_beside else find_target(function.path)
    except ImportError:
        raise
    except Exception as error:
        message = f"cannot load {function.path}: {summary(error)}"
        raise ToolError(message, function.location) from None
    if not callable(found):
        raise ToolError(f"{function.path} is no function", function.location)
    return found  # type: ignore[no-any-return]


@functools.cache
def _loaded(file: Path) -> ModuleType:
    """Under a name of its own, since several lists may each have a reference.py."""
    name = f"{file.stem}_{zlib.crc32(bytes(file))}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec
    assert spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def summary(error: BaseException) -> str:
    said = str(error).strip().partition("\n")[0][:300]
    return said if isinstance(error, ToolError) else f"{type(error).__name__}: {said}"
