"""What a module's code refers to."""

import functools
import inspect


@functools.cache
def names_in(kind: type) -> frozenset[str]:
    """The globals and attributes that the methods of a class name."""
    methods = (inspect.unwrap(each) for _, each in inspect.getmembers(kind, inspect.isfunction))
    codes = (method.__code__ for method in methods if hasattr(method, "__code__"))
    return frozenset(name for code in codes for name in code.co_names)
