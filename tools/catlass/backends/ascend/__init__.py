"""CATLASS GEMM instances for Ascend NPUs."""

import re
from pathlib import Path

from ...model import Backend
from .families import FAMILIES
from .kernel import respell
from .render import render
from .type_check import type_check
from .upstream import CATLASS
from .vocabulary import ARCHS, OLD_FAMILY_NAMES

_BACKEND = Backend(
    archs=tuple(ARCHS),
    arch_aliases={"AtlasA2": "a2"},
    families=FAMILIES,
    files=(Path(__file__).with_name("spaces.yaml"),),
    render=render,
    owns=re.compile(
        r"register_all_kernels_generated\.cpp|selected_kernels\.h"
        r"|gemm/(register_all_gemm_operations|catlass_gemm_kernel_group_[0-9]+)\.cpp"
    ),
    default_shards=64,
    default_cores=24,
    check=type_check,
    family_aliases=OLD_FAMILY_NAMES,
    respell=respell,
    upstream=CATLASS,
)
BACKENDS = (_BACKEND,)
