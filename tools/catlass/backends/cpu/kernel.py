"""The table of CPU families, and a kernel of one: its operand type, instruction set and tiles."""

from enum import Enum
from functools import partial
from typing import NamedTuple

from ... import axes
from .instruction_sets import DTYPES, INSTRUCTION_SETS


class TileKind(Enum):
    """Each is a macro of micro_kernels.j2, and has a struct of arguments in C++."""

    PANEL = "Panel"
    FUSED = "Fused"
    STREAM = "Stream"
    DOT = "Dot"
    TINY = "Tiny"


class Algorithm(NamedTuple):
    """A C++ class of `kernels/<folder>/cpu/kernels.h`, and what its constructor is given.

    `dtypes` are the operand types of its tiles. With `any_dtype` a space names one; otherwise it
    is the instruction set's first. `leaves` names a table that each instruction set defines.
    """

    operation: str
    folder: str
    cpp_class: str
    cache_form: str = ""
    tile: TileKind | None = None
    dtypes: tuple[str, ...] = ("fp32",)
    any_dtype: bool = False
    leaves: str = ""


def _attention(operation: str, cpp_class: str) -> Algorithm:
    tile, dtypes = TileKind.PANEL, ("fp32", "bf16")
    return Algorithm(operation, "attention", cpp_class, "QxK", tile, dtypes, leaves="Attention")


def _skinny_linear(tile: TileKind) -> Algorithm:
    return Algorithm("linear", "linear", "SkinnyLinear", "MxNxK", tile, leaves="Linear")


_FLOATS = ("fp32", "fp16", "bf16")

ALGORITHMS = {
    "cpu_gemm_packed": Algorithm("gemm", "gemm", "PackedGemm", "MxNxK", TileKind.PANEL),
    "cpu_gemm_stream": Algorithm("gemm", "gemm", "StreamGemm", "MxNxK", TileKind.STREAM),
    "cpu_gemm_dot": Algorithm("gemm", "gemm", "DotGemm", "MxNxK", TileKind.DOT),
    "cpu_gemm_tiny": Algorithm("gemm", "gemm", "TinyGemm", "MxNxK", TileKind.TINY),
    "cpu_gemm_fused": Algorithm(
        "gemm", "gemm", "FusedGemm", "MxNxK", TileKind.FUSED, _FLOATS, True
    ),
    "cpu_grouped_matmul": Algorithm("grouped_matmul", "gemm", "EachGroup"),
    "cpu_linear": Algorithm(
        "linear", "linear", "FusedLinear", "MxNxK", TileKind.FUSED, DTYPES, True
    ),
    "cpu_linear_dot": _skinny_linear(TileKind.DOT),
    "cpu_linear_stream": _skinny_linear(TileKind.STREAM),
    "cpu_pack_weight": Algorithm("pack_weight", "linear", "WeightPacker", dtypes=DTYPES),
    "cpu_attention": _attention("attention", "ForwardAttention"),
    "cpu_attention_decode": _attention("attention", "DecodeAttention")._replace(tile=None),
    "cpu_attention_backward": _attention("attention_backward", "BackwardAttention"),
    "cpu_select_blocks": _attention("select_blocks", "SampledSelection"),
}


class CpuKernel(NamedTuple):
    """`cache` is M, N, K for a product, and queries, keys for attention."""

    family: str
    isa: str
    cache: tuple[int, ...] = ()
    registers: tuple[int, ...] = ()
    dtype: str = ""

    @property
    def name(self) -> str:
        return AXES[self.family].name(self)

    @property
    def algorithm(self) -> Algorithm:
        return ALGORITHMS[self.family]

    @property
    def operand(self) -> str:
        return self.dtype or INSTRUCTION_SETS[self.isa].operands[0]

    @property
    def rows(self) -> int:
        return self.registers[0]

    @property
    def columns(self) -> int:
        return self.registers[1]

    @property
    def vectors(self) -> int:
        """Accumulators in one row of the register tile. A dot tile has one for each column."""
        is_dot = self.algorithm.tile is TileKind.DOT
        return self.columns // (1 if is_dot else INSTRUCTION_SETS[self.isa].lanes)


def _axes_of(family: str, algorithm: Algorithm) -> axes.Axes[CpuKernel]:
    listed = [axes.words("dtype", "dtypes", "dtype", algorithm.dtypes)] * algorithm.any_dtype
    listed.append(axes.words("isa", "isa", "instruction set", INSTRUCTION_SETS))
    if algorithm.cache_form:
        listed.append(axes.tiles("cache", "cache_tiles", algorithm.cache_form))
    if algorithm.tile:
        listed.append(axes.tiles("registers", "register_tiles", "MxN"))
    nesting = ("dtype", "isa", "registers", "cache")
    return axes.Axes(family, partial(CpuKernel, family), tuple(listed), nesting)


AXES = {family: _axes_of(family, algorithm) for family, algorithm in ALGORITHMS.items()}
