"""What a module's code refers to."""

import functools
import inspect
from typing import Any


def names_in(module: object) -> frozenset[str]:
    """The globals and attributes that the methods of `module` name."""
    kind: Any = type(module)
    return _names_in(kind)


@functools.cache
def _names_in(kind: type) -> frozenset[str]:
    methods = (inspect.unwrap(each) for _, each in inspect.getmembers(kind, inspect.isfunction))
    codes = (method.__code__ for method in methods if hasattr(method, "__code__"))
    return frozenset(name for code in codes for name in code.co_names)
