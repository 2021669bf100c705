"""An Ascend kernel's description and its name."""

import re
from typing import NamedTuple

from .vocabulary import BYTES, LAYOUTS, OLD_FAMILY_NAMES, PLAIN_KINDS, RECIPES, Stages

_USUAL_STAGES = {name: recipe.policy.stages for name, recipe in RECIPES.items()}


class AscendKernel(NamedTuple):
    """`layouts` and `dtypes` are those of A, B and the output."""

    family: str
    layouts: tuple[str, ...]
    dtypes: tuple[str, ...]
    m: int
    n: int
    k: int
    l0_m: int
    l0_n: int
    l0_k: int
    stages: Stages
    swizzle: tuple[int, int]

    @property
    def name(self) -> str:
        family, (la, lb, lc), (a, b, c), m, n, k, l0_m, l0_n, l0_k, stages, swizzle = self
        # The tuner reads the last three fields, so the stages go before them.
        own = "" if stages == _USUAL_STAGES[family] else "_stages{}x{}x{}x{}".format(*stages)
        return (
            f"catlass_gemm_{family}_{a}x{la}_{b}x{lb}_{c}x{lc}{own}"
            f"_{m}x{n}x{k}_{l0_m}x{l0_n}x{l0_k}_swizzle{swizzle[0]}x{swizzle[1]}"
        )

    def task(self) -> str:
        """Includes the output type, which the tuner's C column does not give for every family."""
        recipe = RECIPES[self.family]
        operation = "matmul" if recipe.kind in PLAIN_KINDS else recipe.kind
        return f"{recipe.arch} {operation} {self.dtypes[2]}"


_OPERAND = f"_({'|'.join(BYTES)})x({'|'.join(LAYOUTS)})"
_SIZE = "([1-9][0-9]{0,8})"
_STAGES = "(?:_stages([1-9]x[1-9]x[1-9]x[1-9]))?"
_AFTER_FAMILY = _OPERAND * 3 + _STAGES + f"_{_SIZE}x{_SIZE}x{_SIZE}" * 2 + f"_swizzle{_SIZE}x([01])"
_OLD_FAMILY = re.compile(f"(?<=gemm_)({'|'.join(OLD_FAMILY_NAMES)})")


def respell(text: str) -> str:
    return _OLD_FAMILY.sub(lambda old: OLD_FAMILY_NAMES[old[0]], text)


def parse_name(family: str, name: str) -> AscendKernel | None:
    if not (found := re.fullmatch(f"catlass_gemm_{family}{_AFTER_FAMILY}", name)):
        return None
    words = found.groups()
    m, n, k, l0_m, l0_n, l0_k, offset, direction = map(int, words[7:])
    tiles = m, n, k, l0_m, l0_n, l0_k
    stages = Stages(*map(int, words[6].split("x"))) if words[6] else _USUAL_STAGES[family]
    return AscendKernel(family, words[1:6:2], words[0:6:2], *tiles, stages, (offset, direction))
