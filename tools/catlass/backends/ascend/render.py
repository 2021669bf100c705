"""Writes the tree that CATLASS's CMake compiles into libcatlass_kernels.so."""

from pathlib import Path
from typing import cast

from ....common.selection import Row
from ....common.templates import Templates
from ...model import Plan, shard_of
from . import vocabulary
from .kernel import AscendKernel
from .vocabulary import PLAIN_KINDS, RECIPES


def _keyword(kernel: AscendKernel, choice: Row) -> str:
    """The word by which a caller asks for more than a product. A group count asks for groups."""
    kind = RECIPES[kernel.family].kind
    if kind in ("slice_m", "grouped"):
        return "" if "group_count" in choice.case else "grouped"
    return "" if kind in PLAIN_KINDS else kind


def render(plan: Plan) -> dict[str, str]:
    templates = Templates(Path(__file__).with_name("templates"))
    templates.environment.globals.update(vars(vocabulary))
    kernels = {kernel.name: kernel for kernel in cast(tuple[AscendKernel, ...], plan.kernels)}
    shards: list[dict[str, AscendKernel]] = [{} for _ in range(plan.shards)]
    for name in sorted(kernels):
        shards[shard_of(name, plan.shards)][name] = kernels[name]

    files = {
        f"gemm/catlass_gemm_kernel_group_{index}.cpp": templates.render("shard.cpp", kernels=shard)
        for index, shard in enumerate(shards)
    }
    for path in ("gemm/register_all_gemm_operations.cpp", "register_all_kernels_generated.cpp"):
        files[path] = templates.render(Path(path).name, names=kernels)
    if plan.choices:
        values = {"choices": plan.choices, "kernels": kernels, "keyword": _keyword}
        files["selected_kernels.h"] = templates.render("selected_kernels.h", **values)
    return files
