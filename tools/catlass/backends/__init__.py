"""Each package here turns a list of kernels into one kind of hardware's sources."""

import importlib
import pkgutil

from ..model import Backend

_PACKAGES = sorted(found.name for found in pkgutil.iter_modules(__path__) if found.ispkg)
_MODULES = [importlib.import_module(f".{name}", __name__) for name in _PACKAGES]

# By architecture. The first is the default.
BACKENDS: dict[str, Backend] = {
    arch: backend for module in _MODULES for backend in module.BACKENDS for arch in backend.archs
}
ARCH_SPELLINGS = {
    spelling: arch
    for backend in BACKENDS.values()
    for spelling, arch in {**{arch: arch for arch in backend.archs}, **backend.arch_aliases}.items()
}
