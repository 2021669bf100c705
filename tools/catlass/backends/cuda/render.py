"""Writes one source for each instance, in numbered slots, and their registration."""

from pathlib import Path
from typing import NamedTuple, cast

from ....common.diagnostics import ToolError
from ....common.templates import template_environment
from ...model import Plan
from ..preferences import preferences
from .vocabulary import CudaKernel


class Source(NamedTuple):
    header: str
    template: str
    operation: str

    @property
    def folder(self) -> str:
        return self.operation.lower()


_SOURCES = {
    "sm80_gemm": Source("gemm_sm80.h", "Sm80Gemm", "Gemm"),
    "sm90_gemm": Source("gemm_sm90.h", "Sm90Gemm", "Gemm"),
    "sm80_skinny": Source("gemm_skinny.h", "SkinnyGemm", "Gemm"),
    "sm80_simt": Source("gemm_simt.h", "SimtGemm", "Gemm"),
    "sm80_attention": Source("attention_sm80.h", "Sm80Attention", "Attention"),
    "sm90_attention": Source("attention_sm90.h", "Sm90Attention", "Attention"),
}


def render(plan: Plan) -> dict[str, str]:
    """Slots fill in order, so a kernel added at the end of a space recompiles no other."""
    kernels = cast(tuple[CudaKernel, ...], plan.kernels)
    if len(kernels) > plan.shards:
        raise ToolError(
            f"{len(kernels):,} {plan.arch} kernels need a slot each, and there are {plan.shards}; "
            f'raise slots["{plan.arch}"] of cuda_kernel_library (here, --shards), '
            "or narrow the search space"
        )
    environment = template_environment(Path(__file__).with_name("templates"))
    instances = [(kernel, _SOURCES[kernel.family]) for kernel in kernels]
    files = {
        f"{plan.arch}/slot_{slot}.cu.cc": environment.get_template("slot.cu.cc.j2").render(
            instances=instances[slot : slot + 1]
        )
        for slot in range(plan.shards)
    }
    files[f"{plan.arch}/register_kernels.cc"] = environment.get_template("register.cc.j2").render(
        arch=plan.arch, instances=instances, preferences=preferences(plan)
    )
    return files
