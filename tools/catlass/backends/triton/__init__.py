"""Kernels written in Triton. They need no source of ours, only a list of their constants."""

import json
import re
from typing import cast

from ....common.seal import sealed
from ...families.instance import Instance
from ...model import Backend, Plan


def render(plan: Plan) -> dict[str, str]:
    """The list that the build compiles, and that a launch chooses from."""
    kernels = [
        {"name": kernel.name, "options": kernel.declaration.options}
        | {axis: kernel[axis] for axis in kernel.declaration.axes}
        for kernel in cast(tuple[Instance, ...], plan.kernels)
    ]
    selected = [{"case": choice.case, "kernel": choice.kernel} for choice in plan.choices]
    text = json.dumps({"kernels": kernels, "selected": selected}, indent=2)
    return {f"{plan.arch}.json": text + "\n"}


def _seal(text: str) -> str:
    """JSON has no comments, so the checksum is its last key."""
    return sealed(text.removesuffix("\n}\n") + ",\n", '  "generated": "{}"\n}')


BACKENDS = tuple(
    Backend(
        archs=(arch,),
        render=render,
        owns=re.compile(rf"{arch}\.json"),
        seal=_seal,
        default_shards=1,
        default_cores=cube_cores,
        generate_keys={},
    )
    for arch, cube_cores in (("triton910b", 24), ("triton950", 32))
)
