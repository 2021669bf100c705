"""Kernels for NVIDIA GPUs: one source for each, in numbered slots, and their registration."""

import re

from ....common.diagnostics import ToolError
from ....common.native import SOURCES
from ....common.templates import Templates
from ...model import Backend, Plan
from ..listed import split, template_values
from ..preferences import preferences


def render(plan: Plan) -> dict[str, str]:
    """Slots fill in order, so a kernel added at the end of a space recompiles no other."""
    kernels, listed = split(plan)
    if len(kernels) > plan.shards:
        raise ToolError(
            f"{len(kernels):,} {plan.arch} kernels need a slot each, and there are {plan.shards}; "
            f'raise slots["{plan.arch}"] of cuda_kernel_library (here, --shards), '
            "or narrow the search space"
        )
    text = Templates(SOURCES / "cuda/templates", SOURCES / "runtime/templates").render
    files = {
        f"{plan.arch}/slot_{slot}.cu.cc": text("slot.cu.cc", kernels=kernels[slot : slot + 1])
        for slot in range(plan.shards)
    }
    values = template_values(plan, listed)
    if plan.library:
        files[f"{plan.arch}/listed.cu.cc"] = text("listed.cu.cc", **values)
    files[f"{plan.arch}/register_kernels.cc"] = text(
        "register.cc",
        **values,
        arch=plan.arch,
        headers=sorted({kernel.include("host_source") for kernel in kernels}),
        kernels=kernels,
        preferences=preferences(plan),
    )
    return files


# One for each architecture, so that generating one leaves the other's files alone.
BACKENDS = tuple(
    Backend(
        archs=(arch,),
        render=render,
        owns=re.compile(rf"{arch}/(register_kernels|(slot_[0-9]+|listed)\.cu)\.cc"),
        default_shards=16,
        default_cores=multiprocessors,
        generate_keys=dict.fromkeys(("source", "kernel", "host_source", "description"), True),
        needed_values=("shared_bytes",),
        hardware="cuda",
        takes_ranges=True,
        lists="cuda" if arch == "sm80" else "",
    )
    for arch, multiprocessors in (("sm80", 108), ("sm90", 132))
)
