"""Kernels for x86-64 and Arm CPUs, with their register tiles unrolled."""

import re

from ....common.instruction_sets import INSTRUCTION_SETS
from ...model import Backend
from .render import render

BACKENDS = (
    Backend(
        archs=("cpu",),
        render=render,
        owns=re.compile(
            r"cpu/(register_all_kernels|tiles_[a-z0-9_]+_[0-9]+|listed_[a-z0-9_]+)\.cc"
        ),
        default_shards=2,
        default_cores=1,
        generate_keys={"source": True, "kernel": True}
        | dict.fromkeys(("leaves", "tile", "tile_source"), False),
        lists="cpu",
        takes_ranges=True,
        needed_values=("isa", "operand"),
        constants={"instruction_sets": INSTRUCTION_SETS},
    ),
)
