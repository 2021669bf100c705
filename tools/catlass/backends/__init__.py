"""Each package here turns a list of kernels into one kind of hardware's sources."""

import importlib
import pkgutil

from ..model import Backend


def backends() -> list[Backend]:
    packages = (found.name for found in pkgutil.iter_modules(__path__) if found.ispkg)
    modules = (importlib.import_module(f".{name}", __name__) for name in sorted(packages))
    return [backend for module in modules for backend in module.BACKENDS]
