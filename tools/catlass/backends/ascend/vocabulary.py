"""Facts about Ascend and CATLASS: memories, types, layouts, and what each family is made of."""

from collections.abc import Collection
from typing import NamedTuple

KIB = 1024
ACCUMULATOR_BYTES = 4
ALIGNMENT_BYTES = 32
FRACTAL = 16
# Each buffer is guarded by an event, and two pipes have this many between them.
EVENTS = 8


class Arch(NamedTuple):
    macro_value: int
    l1: int
    l0a: int
    l0b: int
    l0c: int
    ub: int


ARCHS = {
    "a2": Arch(2201, 512 * KIB, 64 * KIB, 64 * KIB, 128 * KIB, 192 * KIB),
    "Ascend950": Arch(3510, 512 * KIB, 64 * KIB, 64 * KIB, 256 * KIB, 248 * KIB),
}

BYTES = {"fp16": 2, "bf16": 2, "fp32": 4, "int8": 1, "uint8": 1, "int32": 4}
CPP_TYPES = {
    "fp16": "half",
    "bf16": "bfloat16_t",
    "fp32": "float32_t",
    "int8": "int8_t",
    "uint8": "uint8_t",
    "int32": "int32_t",
}

FRACTAL_LAYOUTS = ("zN", "nZ")
LAYOUTS = (
    *("RowMajor", "ColumnMajor", *FRACTAL_LAYOUTS),
    *("zZ", "nN", "PaddingRowMajor", "PaddingColumnMajor", "VectorLayout"),
)


class Stages(NamedTuple):
    """How many buffers a pipeline keeps in each memory."""

    l1: int = 2
    l0a: int = 2
    l0b: int = 2
    l0c: int = 1


class Policy(NamedTuple):
    """A dispatch policy. `stages` are those of CATLASS's own generator."""

    cpp: str
    stages: Stages = Stages()
    least_l1_stages: int = 1

    @property
    def takes_stages(self) -> bool:
        return "{l1}" in self.cpp


# One tile is loaded ahead, into an L1 buffer of its own.
_AHEAD = "1, {l1}, {l0a}, {l0b}, {l0c}"
_PINGPONG = Policy("MmadAtlasA2Pingpong<{unit_flag}>")
_PRELOAD = Policy("MmadAtlasA2Preload<{unit_flag}, true>")
_ASYNC = Policy(f"MmadAtlasA2PreloadAsync<{_AHEAD}, {{unit_flag}}, true>", Stages(l0a=4), 2)
_CALLBACK = Policy(f"MmadAtlasA2PreloadAsyncWithCallback<{_AHEAD}, false, true>", Stages(), 2)
_TLA = Policy(
    "MmadPingpong<Arch::Ascend950, {unit_flag}, false, {l0c}, false, {l1}, {l1}, {l0a}, {l0b}>"
)


class Recipe(NamedTuple):
    """`kind` names the macro in instances.j2 that spells the family's kernel type.

    `header` is that of the kernel, and `tiles` those of its epilogue's steps, if it has one.
    """

    kind: str
    policy: Policy
    operation: str
    header: str
    tiles: tuple[str, ...] = ()
    arch: str = "a2"
    pads: str = ""

    @property
    def wrapper(self) -> str:
        return f"{self.operation}GemmOperation"

    @property
    def headers(self) -> list[str]:
        tiles = (f"epilogue/tile/tile_{name}" for name in self.tiles)
        epilogue = ("epilogue/block/block_epilogue", "epilogue/dispatch_policy", *tiles)
        own = (*epilogue, "gemm/gemm_type") if self.tiles else ()
        return [f"catlass/{name}.hpp" for name in (*own, f"gemm/kernel/{self.header}")]


_OPTIMIZED = Recipe("optimized", _PRELOAD, "OptimizedMatmul", "optimized_matmul")
_DEQUANTIZING = ("broadcast_mul", "broadcast_one_blk", "swizzle")

RECIPES = {
    "00_basic_matmul": Recipe("basic", _PINGPONG, "BasicMatmul", "basic_matmul"),
    "02_grouped_matmul_slice_m": Recipe(
        "slice_m", _ASYNC, "GroupedMatmulSliceM", "grouped_matmul_slice_m"
    ),
    "06_optimized_matmul_padding_ab": _OPTIMIZED._replace(pads="ab"),
    "06_optimized_matmul_padding_a_only": _OPTIMIZED._replace(pads="a"),
    "06_optimized_matmul_padding_b_only": _OPTIMIZED._replace(pads="b"),
    "06_optimized_matmul_without_padding": _OPTIMIZED,
    "08_grouped_matmul": Recipe("grouped", _ASYNC, "GroupedMatmul", "grouped_matmul"),
    "12_quant_matmul": Recipe(
        "quant", _CALLBACK, "QuantMatmul", "quant_matmul_multistage_workspace", _DEQUANTIZING
    ),
    "27_matmul_gelu": Recipe(
        "gelu", _PINGPONG, "MatmulGelu", "matmul_activation", ("copy", "elemwise_gelu")
    ),
    "43_ascend950_basic_matmul": Recipe(
        "tla", _TLA, "BasicMatmul950", "basic_matmul_tla", arch="Ascend950"
    ),
}

# As CATLASS 1.2.0 and 1.2.1 have them.
OLD_FAMILY_NAMES = {"basic_matmul": "00_basic_matmul", "grouped_matmul": "08_grouped_matmul"}
PLAIN_KINDS = ("basic", "optimized", "tla")

COMMON_HEADERS = (
    "catlass/library/operation.h",
    "catlass/library/manifest.h",
    "catlass/catlass.hpp",
    "catlass/arch/arch.hpp",
    "catlass/layout/layout.hpp",
    "catlass/gemm/block/block_mmad.hpp",
    "catlass/gemm/block/block_swizzle.hpp",
    "catlass/gemm/dispatch_policy.hpp",
    "catlass/gemm_coord.hpp",
    "catlass/gemm/device/device_gemm.hpp",
    "gemm_operation.h",
)


def headers_for(families: Collection[str]) -> list[str]:
    """In a fixed order, because CATLASS's headers do not all include what they use."""
    own = (header for name in RECIPES if name in families for header in RECIPES[name].headers)
    return list(dict.fromkeys([*COMMON_HEADERS, *own]))
