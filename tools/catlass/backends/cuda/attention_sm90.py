"""Our block-sparse attention kernel for Hopper, on TMA and wgmma."""

from dataclasses import dataclass

from ... import axes
from ...model import Rule, budget
from .vocabulary import (
    ATTENTION_AXES,
    ATTENTION_TASK_BYTES,
    DTYPES,
    ELEMENT_BYTES,
    HEAD_SIZE_RULE,
    SM90_SHARED_BYTES,
    STAGES_AXIS,
    Named,
    traits,
)

_STAGE_BOOKKEEPING_BYTES = 40  # Four barriers, and the keys that it holds.
_OTHER_BARRIER_BYTES = 48  # Five, and padding.


@dataclass(frozen=True)
class Sm90Attention(Named):
    """`tile` is queries, keys. A stage holds one tile of K and one of V."""

    dtype: str
    head_size: int
    tile: tuple[int, ...]
    stages: int
    schedule: str

    @property
    def template_arguments(self) -> tuple[str | int, ...]:
        schedule = f"AttentionSchedule::k{self.schedule.capitalize()}"
        return DTYPES[self.dtype], self.head_size, *self.tile, self.stages, schedule

    @property
    def shared_bytes(self) -> int:
        rows = self.tile[0] + 2 * self.stages * self.tile[1]
        small = self.stages * _STAGE_BOOKKEEPING_BYTES + _OTHER_BARRIER_BYTES + ATTENTION_TASK_BYTES
        return rows * self.head_size * ELEMENT_BYTES + small


_RULES: tuple[Rule[Sm90Attention], ...] = (
    HEAD_SIZE_RULE,
    Rule(
        "tile",
        "the tile has 64 queries for each of two warp groups, and 64 or 128 keys",
        lambda k: k.tile[0] == 128 and k.tile[1] in (64, 128),
    ),
    Rule("stages", "the ring has 2 stages or more", lambda k: k.stages >= 2),
    budget(
        "shared_memory",
        "Q and the stages fit a block's shared memory",
        lambda k: k.shared_bytes,
        SM90_SHARED_BYTES,
    ),
)

Sm90Attention.AXES = axes.Axes(
    "sm90_attention",
    Sm90Attention,
    (
        *ATTENTION_AXES,
        STAGES_AXIS,
        axes.words("schedule", "schedules", "schedule", ("overlap", "serial")),
    ),
)

FAMILY = Sm90Attention.AXES.family(arch="sm90", **traits("attention"), rules=_RULES)
