"""Each back end owns its rules, search spaces and templates."""

import functools

from ..catalog import Catalog
from . import ascend, cpu, cuda, triton


@functools.cache
def catalog() -> Catalog:
    return Catalog([ascend.BACKEND, cpu.BACKEND, *cuda.BACKENDS, *triton.BACKENDS])
