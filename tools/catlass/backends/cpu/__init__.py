"""Register-tile micro-kernels for x86-64 and Arm CPUs."""

import re
from pathlib import Path

from ...model import Backend
from .families import FAMILIES
from .render import render

BACKEND = Backend(
    archs=("cpu",),
    families=FAMILIES,
    spaces_file=Path(__file__).with_name("spaces.yaml"),
    render=render,
    owns=re.compile(r"cpu/(register_all_kernels|tiles_[a-z0-9_]+_[0-9]+)\.cc"),
    default_shards=2,
    default_cores=1,
)
