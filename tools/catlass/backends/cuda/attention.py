"""Our block-sparse attention kernel, for Ampere and later."""

import re
from typing import NamedTuple

from ....common.fields import Fields
from ...model import Family, Rule, Space, budget
from .vocabulary import (
    DTYPE,
    DTYPES,
    ELEMENT_BYTES,
    NUMBER,
    SM80_SHARED_BYTES,
    THREAD_REGISTERS,
    numbers,
)

_OPERAND_AND_ADDRESS_REGISTERS = 60
_SPAN_BYTES = 8
_TASK_BYTES = 64


class Sm80Attention(NamedTuple):
    """`tile` is queries, keys. A stage holds one tile of K or of V."""

    dtype: str
    head_size: int
    tile: tuple[int, ...]
    warps: int
    stages: int

    @property
    def family(self) -> str:
        return "sm80_attention"

    @property
    def name(self) -> str:
        return "sm80_attention_{}_d{}_{}x{}_warps{}_stages{}".format(
            self.dtype, self.head_size, *self.tile, self.warps, self.stages
        )

    @property
    def template_arguments(self) -> tuple[str | int, ...]:
        return DTYPES[self.dtype], self.head_size, *self.tile, self.warps, self.stages

    @property
    def shared_bytes(self) -> int:
        rows = self.tile[0] + self.stages * self.tile[1]
        return rows * self.head_size * ELEMENT_BYTES + self.stages * _SPAN_BYTES + _TASK_BYTES


def _registers(kernel: Sm80Attention) -> int:
    queries, keys = kernel.tile
    accumulators = queries * (kernel.head_size + keys) // (32 * kernel.warps)
    return accumulators + _OPERAND_AND_ADDRESS_REGISTERS


_RULES: tuple[Rule[Sm80Attention], ...] = (
    Rule("head_size", "the head size is 64 or 128", lambda k: k.head_size in (64, 128)),
    Rule(
        "warps",
        "there are 4 or 8 warps, and each has 16 or 32 of the tile's queries",
        lambda k: k.warps in (4, 8) and k.tile[0] in (16 * k.warps, 32 * k.warps),
    ),
    Rule("tile", "the tile has 32, 64 or 128 keys", lambda k: k.tile[1] in (32, 64, 128)),
    Rule("stages", "the ring has 2 to 8 stages", lambda k: 2 <= k.stages <= 8),
    budget(
        "registers",
        "the scores and the output fit a thread's registers",
        _registers,
        THREAD_REGISTERS,
        "registers",
    ),
    budget(
        "shared_memory",
        "Q and the stages fit a block's shared memory",
        lambda k: k.shared_bytes,
        SM80_SHARED_BYTES,
    ),
)


def _parse_name(name: str) -> Sm80Attention | None:
    sizes = f"d{NUMBER}_{NUMBER}x{NUMBER}_warps{NUMBER}_stages{NUMBER}"
    if not (found := re.fullmatch(f"sm80_attention_{DTYPE}_{sizes}", name)):
        return None
    head_size, queries, keys, warps, stages = map(int, found.groups()[1:])
    return Sm80Attention(found[1], head_size, (queries, keys), warps, stages)


def _read_space(fields: Fields) -> Space:
    axes = (
        fields.words("dtypes", "dtype", DTYPES),
        numbers(fields, "head_sizes"),
        fields.shapes("tiles", "QxK"),
        numbers(fields, "warps"),
        numbers(fields, "stages"),
    )
    return Space(axes, Sm80Attention)


FAMILY = Family(
    name="sm80_attention",
    arch="sm80",
    task=lambda _: "cuda attention",
    rules=_RULES,
    parse_name=_parse_name,
    space_keys=("dtypes", "head_sizes", "tiles", "warps", "stages"),
    read_space=_read_space,
)
