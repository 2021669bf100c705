"""Our block-sparse attention kernel, for Ampere and later."""

from dataclasses import dataclass

from ... import axes
from ...model import Rule, budget
from .vocabulary import (
    ATTENTION_AXES,
    ATTENTION_TASK_BYTES,
    DTYPES,
    ELEMENT_BYTES,
    HEAD_SIZE_RULE,
    SM80_SHARED_BYTES,
    STAGES_AXIS,
    THREAD_REGISTERS,
    Named,
    traits,
)

_OPERAND_AND_ADDRESS_REGISTERS = 60
_SPAN_BYTES = 8
_WALK_BYTES = 16


@dataclass(frozen=True)
class Sm80Attention(Named):
    """`tile` is queries, keys. A stage holds one tile of K or of V."""

    dtype: str
    head_size: int
    tile: tuple[int, ...]
    warps: int
    stages: int

    @property
    def template_arguments(self) -> tuple[str | int, ...]:
        return DTYPES[self.dtype], self.head_size, *self.tile, self.warps, self.stages

    @property
    def shared_bytes(self) -> int:
        rows = self.tile[0] + self.stages * self.tile[1]
        small = self.stages * _SPAN_BYTES + self.warps * _WALK_BYTES + ATTENTION_TASK_BYTES
        return rows * self.head_size * ELEMENT_BYTES + small


def _registers(kernel: Sm80Attention) -> int:
    queries, keys = kernel.tile
    accumulators = queries * (kernel.head_size + keys) // (32 * kernel.warps)
    return accumulators + _OPERAND_AND_ADDRESS_REGISTERS


_RULES: tuple[Rule[Sm80Attention], ...] = (
    HEAD_SIZE_RULE,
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


Sm80Attention.AXES = axes.Axes(
    "sm80_attention",
    Sm80Attention,
    (
        *ATTENTION_AXES,
        axes.numbers("warps", "warps", "warps"),
        STAGES_AXIS,
    ),
)


FAMILY = Sm80Attention.AXES.family(
    arch="sm80",
    **traits("attention"),
    rules=_RULES,
)
