"""The tiles of kernels/attention/ascend/kernel.py, and what they need of a core's memories.

The formulas count the large buffers that bishengir-compile keeps alive together. Those of UB are
estimates, so the `tile` rule lets through only the tiles on which a test compares them with it.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

from ... import axes
from ...model import Family, Rule, budget

_KIB = 1024
_OPERAND_BYTES, _SUM_BYTES = 2, 4


class TritonAttention(NamedTuple):
    """`tile` is queries, keys. `buffers` is how many of each operand L1 holds."""

    arch: str
    dtype: str
    head_size: int
    tile: tuple[int, ...]
    buffers: int

    @property
    def family(self) -> str:
        return _axes(self.arch).family_name

    @property
    def name(self) -> str:
        return _axes(self.arch).name(self)

    @property
    def products(self) -> tuple[int, int]:
        """The elements of the scores, and of the output."""
        queries, keys = self.tile
        return queries * keys, queries * self.head_size

    @property
    def key_elements(self) -> int:
        return self.tile[1] * self.head_size


def _l1(kernel: TritonAttention) -> int:
    """Q and the weights have the shapes of the two products. V takes the place of K."""
    return (sum(kernel.products) + kernel.key_elements) * _OPERAND_BYTES


def _doubled_l1(kernel: TritonAttention) -> int:
    """K and V, which take turns, get by with three buffers."""
    if kernel.buffers == 1:
        return _l1(kernel)
    return 2 * _l1(kernel) + kernel.key_elements * _OPERAND_BYTES


def _l0c(kernel: TritonAttention) -> int:
    return max(kernel.products) * _SUM_BYTES


def _ub_of_a2(kernel: TritonAttention) -> int:
    """Two vector cores share the queries. The softmax and the rescaling each take four tiles."""
    return (4 * max(kernel.products) + min(kernel.products)) * _SUM_BYTES // 2


def _ub_of_950(kernel: TritonAttention) -> int:
    """Its vector functions are fused, and keep two tiles of each product."""
    return 2 * sum(kernel.products) * _SUM_BYTES


class Chip(NamedTuple):
    """The memories' sizes are the compiler's."""

    cube_cores: int
    ub_bytes: int
    l1_bytes: int
    l0c_bytes: int
    ub_needed: Callable[[TritonAttention], int]
    queries: tuple[int, ...]
    keys: tuple[int, ...]
    head_sizes: tuple[int, ...]
    buffers: tuple[int, ...]


CHIPS = {
    "triton910b": Chip(
        *(24, 192 * _KIB, 512 * _KIB, 128 * _KIB, _ub_of_a2),
        queries=(16, 32, 64, 128, 256),
        keys=(64, 128, 256, 512),
        head_sizes=(64, 128, 256, 512),
        buffers=(1, 2),
    ),
    "triton950": Chip(
        *(32, 248 * _KIB, 512 * _KIB, 256 * _KIB, _ub_of_950),
        queries=(64, 128),
        keys=(64, 128, 256),
        head_sizes=(64, 128),
        buffers=(1,),
    ),
}


def _one_of(values: tuple[int, ...]) -> str:
    return " or ".join(", ".join(map(str, values)).rsplit(", ", 1))


def _rules(chip: Chip) -> tuple[Rule[TritonAttention], ...]:
    return (
        Rule(
            "head_size",
            f"the head size is {_one_of(chip.head_sizes)}; smaller heads are padded",
            lambda k: k.head_size in chip.head_sizes,
        ),
        Rule(
            "tile",
            f"the tile has {_one_of(chip.queries)} queries, and {_one_of(chip.keys)} keys",
            lambda k: k.tile[0] in chip.queries and k.tile[1] in chip.keys,
        ),
        Rule("buffers", f"buffers is {_one_of(chip.buffers)}", lambda k: k.buffers in chip.buffers),
        budget("ub", "the scores and the output fit UB", chip.ub_needed, chip.ub_bytes),
        budget("l1", "Q, the weights, and K or V fit L1", _l1, chip.l1_bytes),
        budget("l0c", "each product fits L0C", _l0c, chip.l0c_bytes),
        budget(
            "double_buffering",
            "the second buffers fit L1, or the compiler would drop them",
            _doubled_l1,
            chip.l1_bytes,
        ),
    )


@functools.cache
def _axes(arch: str) -> axes.Axes[TritonAttention]:
    return axes.Axes(
        f"{arch}_attention",
        functools.partial(TritonAttention, arch),
        (
            axes.words("dtype", "dtypes", "dtype", ("bf16", "fp16")),
            axes.numbers("head_size", "head_sizes", "d"),
            axes.tiles("tile", "tiles", "QxK"),
            axes.numbers("buffers", "buffers", "buffers", default=max(CHIPS[arch].buffers)),
        ),
    )


def family(arch: str) -> Family[TritonAttention]:
    return _axes(arch).family(
        arch=arch,
        operation="attention",
        input_dtype=lambda kernel: kernel.dtype,
        task=lambda _: f"{arch} attention",
        rules=_rules(CHIPS[arch]),
    )
