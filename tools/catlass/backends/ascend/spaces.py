"""One entry of a search-space file. The short form is the long one with keys left out."""

import itertools
from typing import Any

from ....common.arithmetic import round_up
from ....common.fields import Fields
from ...model import Space
from .kernel import AscendKernel
from .vocabulary import ALIGNMENT_BYTES, BYTES, EVENTS, FRACTAL, LAYOUTS, RECIPES, Stages

KEYS = ("dtypes", "layouts", "l1", "l0", "step", "stages", "swizzle", "swizzles")


def read_space(family: str, fields: Fields) -> Space:
    dtypes = fields.word_rows("dtypes", "A, B, output", "dtype", BYTES)
    layouts = fields.word_rows("layouts", "A, B, output", "layout", LAYOUTS)
    if "swizzle" in fields and "swizzles" in fields:
        fields.error("give 'swizzle' or 'swizzles', not both")
    pairs = fields.rows("swizzles" if "swizzles" in fields else "swizzle", "offset, direction")
    swizzles = [(fields.integer(by, most=65535), fields.integer(way, 0, 1)) for by, way in pairs]
    step = _step(fields)
    l1 = fields.section("l1", "m", "n", "k")
    l0 = fields.section("l0", "m", "n", "k") if "l0" in fields else None
    m, m_offset = _shared_side("m", l1, l0, step)
    n, n_offset = _shared_side("n", l1, l0, step)
    first_k, last_k = l1.span("k")
    if l0 and "k" in l0:
        first_l0_k, last_l0_k = l0.span("k")
    else:
        alignment = ALIGNMENT_BYTES // min((BYTES[row[0]] for row in dtypes), default=1)
        first_l0_k = round_up(max(first_k // 4, 1), alignment)
        last_l0_k = max(last_k // 4, first_l0_k)

    def build(layout: Any, dtype: Any, m: int, n: int, k: int, *rest: Any) -> AscendKernel:
        return AscendKernel(family, layout, dtype, m, n, k, m + m_offset, n + n_offset, *rest)

    k, l0_k = range(first_k, last_k + 1, step), range(first_l0_k, last_l0_k + 1, step)
    return Space((layouts, dtypes, m, n, k, l0_k, _stages(family, fields), swizzles), build)


def _stages(family: str, fields: Fields) -> list[Stages]:
    """One mapping or several. A memory that is left out keeps the family's usual count."""
    policy = RECIPES[family].policy
    if not (node := fields.get("stages")):
        return [policy.stages]
    found: dict[Stages, None] = {}
    for item in fields.items("stages"):
        if not fields.mapping(item, "a mapping, such as {l0a: 2, l0b: 4}"):
            continue
        counts = Fields(item, fields.diagnostics, fields)
        counts.allow_only(*Stages._fields)
        spans = [
            counts.span(memory, EVENTS) if memory in counts else (usual, usual)
            for memory, usual in policy.stages._asdict().items()
        ]
        ranges = (range(first, last + 1) for first, last in spans)
        found |= dict.fromkeys(itertools.starmap(Stages, itertools.product(*ranges)))
    if not policy.takes_stages and found.keys() - {policy.stages}:
        free = ", ".join(name for name, recipe in RECIPES.items() if recipe.policy.takes_stages)
        fields.error(f"CATLASS fixes the stages of {family}; they can be set for {free}", node)
    return list(found)


def _step(fields: Fields) -> int:
    step = fields.integer(node := fields.get("step"), least=FRACTAL)
    if step % FRACTAL:
        fields.error(f"the step must be a multiple of {FRACTAL}, and is {step}", node)
    return step


def _shared_side(key: str, l1: Fields, l0: Fields | None, step: int) -> tuple[range, int]:
    """The values of L1's side, and how far L0's is from them: 0 unless they cannot be equal."""
    first, last = l1.span(key)
    l0_first, l0_last = l0.span(key) if l0 and key in l0 else (first, last)
    shared = range(max(first, l0_first), min(last, l0_last) + 1, step)
    if shared and (first - l0_first) % step == 0:
        return shared, 0
    return range(first, first + 1), l0_first - first
