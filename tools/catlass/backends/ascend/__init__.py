"""CATLASS GEMM instances for Ascend NPUs."""

import re
from functools import partial
from pathlib import Path

from ...model import Backend, Family
from .estimate import estimate
from .kernel import AscendKernel, parse_name, respell
from .render import render
from .rules import rules_for
from .spaces import KEYS, read_space
from .upstream import wrote
from .vocabulary import ARCHS, OLD_FAMILY_NAMES, PLAIN_KINDS, RECIPES

_FAMILIES = tuple(
    Family(
        name=name,
        arch=recipe.arch,
        operation="gemm",
        input_dtype=lambda kernel: kernel.dtypes[0],
        task=AscendKernel.task,
        rules=rules_for(recipe),
        parse_name=partial(parse_name, name),
        space_keys=KEYS,
        read_space=partial(read_space, name),
        estimate=estimate,
        plain_matmul=recipe.kind in PLAIN_KINDS,
    )
    for name, recipe in RECIPES.items()
)
_BACKEND = Backend(
    archs=tuple(ARCHS),
    arch_aliases={"AtlasA2": "a2"},
    families=_FAMILIES,
    files=(Path(__file__).with_name("spaces.yaml"),),
    render=render,
    owns=re.compile(
        r"register_all_kernels_generated\.cpp|selected_kernels\.h"
        r"|gemm/(register_all_gemm_operations|catlass_gemm_kernel_group_[0-9]+)\.cpp"
    ),
    default_shards=64,
    default_cores=24,
    family_aliases=OLD_FAMILY_NAMES,
    respell=respell,
    wrote=wrote,
)
BACKENDS = (_BACKEND,)
