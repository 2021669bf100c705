"""Writes the tree that CATLASS's CMake compiles into libcatlass_kernels.so."""

from pathlib import Path
from typing import cast

from ....common.selection import Row
from ....common.templates import template_environment
from ...model import Plan, shard_of
from .families import task
from .kernel import AscendKernel
from .vocabulary import BYTES, CPP_TYPES, FRACTAL_LAYOUTS, PLAIN_KINDS, RECIPES, headers_for


def _keyword(kernel: AscendKernel, choice: Row) -> str:
    """The word by which a caller asks for more than a product. A group count asks for groups."""
    kind = RECIPES[kernel.family].kind
    if kind in ("slice_m", "grouped"):
        return "" if "group_count" in choice.case else "grouped"
    return "" if kind in PLAIN_KINDS else kind


def render(plan: Plan) -> dict[str, str]:
    environment = template_environment(Path(__file__).with_name("templates"))
    environment.globals.update(
        BYTES=BYTES, CPP_TYPES=CPP_TYPES, FRACTAL_LAYOUTS=FRACTAL_LAYOUTS, RECIPES=RECIPES
    )
    kernels = {kernel.name: kernel for kernel in cast(tuple[AscendKernel, ...], plan.kernels)}
    shards: list[dict[str, AscendKernel]] = [{} for _ in range(plan.shards)]
    for name in sorted(kernels):
        shards[shard_of(name, plan.shards)][name] = kernels[name]

    def text(template: str, **values: object) -> str:
        return environment.get_template(template).render(values)

    files = {
        f"gemm/catlass_gemm_kernel_group_{index}.cpp": text(
            "shard.cpp.j2", kernels=shard, headers=headers_for({k.family for k in shard.values()})
        )
        for index, shard in enumerate(shards)
    }
    files["gemm/register_all_gemm_operations.cpp"] = text("register_gemm.cpp.j2", names=kernels)
    files["register_all_kernels_generated.cpp"] = text("register_all.cpp.j2")
    if plan.choices:
        files["selected_kernels.h"] = text(
            "selected_kernels.h.j2",
            choices=plan.choices,
            kernels=kernels,
            task=task,
            keyword=_keyword,
        )
    return files
