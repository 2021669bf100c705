"""Each back end owns its rules, search spaces and templates."""

import functools
from pathlib import Path

from ..catalog import Catalog
from ..tuning.operations import read_operations
from . import ascend, cpu, cuda, triton


@functools.cache
def catalog() -> Catalog:
    backends = [ascend.BACKEND, cpu.BACKEND, *cuda.BACKENDS, *triton.BACKENDS]
    return Catalog(backends, read_operations(Path(__file__).with_name("operations.yaml")))
