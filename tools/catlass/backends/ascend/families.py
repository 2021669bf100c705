from functools import partial

from ...model import Family
from .estimate import estimate
from .kernel import AscendKernel, parse_name
from .rules import rules_for
from .spaces import KEYS, read_space
from .vocabulary import PLAIN_KINDS, RECIPES


def task(kernel: AscendKernel) -> str:
    """Includes the output type, which the tuner's C column does not give for every family."""
    recipe = RECIPES[kernel.family]
    operation = "matmul" if recipe.kind in PLAIN_KINDS else recipe.kind
    return f"{recipe.arch} {operation} {kernel.dtypes[2]}"


FAMILIES = tuple(
    Family(
        name=name,
        arch=recipe.arch,
        operation="gemm",
        input_dtype=lambda kernel: kernel.dtypes[0],
        task=task,
        rules=rules_for(recipe),
        parse_name=partial(parse_name, name),
        space_keys=KEYS,
        read_space=partial(read_space, name),
        estimate=estimate,
        plain_matmul=recipe.kind in PLAIN_KINDS,
    )
    for name, recipe in RECIPES.items()
)
