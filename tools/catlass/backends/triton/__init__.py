"""Our own attention kernel for Ascend NPUs, which triton-ascend compiles."""

import json
import re
from pathlib import Path
from typing import cast

from ....common.seal import sealed
from ...model import Backend, Plan
from .attention import CHIPS, TritonAttention, family


def render(plan: Plan) -> dict[str, str]:
    """The list that the build compiles, and that a launch chooses from."""
    kernels = [
        {
            "name": kernel.name,
            "dtype": kernel.dtype,
            "head_size": kernel.head_size,
            "queries": kernel.tile[0],
            "keys": kernel.tile[1],
            "buffers": kernel.buffers,
        }
        for kernel in cast(tuple[TritonAttention, ...], plan.kernels)
    ]
    selected = [{"case": choice.fields, "kernel": choice.kernel} for choice in plan.choices]
    text = json.dumps({"kernels": kernels, "selected": selected}, indent=2)
    return {f"{plan.arch}.json": text + "\n"}


def _seal(text: str) -> str:
    """JSON has no comments, so the checksum is its last key."""
    return sealed(text.removesuffix("\n}\n") + ",\n", '  "generated": "{}"\n}')


BACKENDS = tuple(
    Backend(
        archs=(arch,),
        families=(family(arch),),
        spaces_file=Path(__file__).with_name("spaces.yaml"),
        render=render,
        owns=re.compile(rf"{arch}\.json"),
        seal=_seal,
        default_shards=1,
        default_cores=chip.cube_cores,
    )
    for arch, chip in CHIPS.items()
)
