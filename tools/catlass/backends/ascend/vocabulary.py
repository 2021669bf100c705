"""Facts about Ascend and CATLASS: memories, types, layouts, and what each family is made of."""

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

ROW_MAJOR, COLUMN_MAJOR = "RowMajor", "ColumnMajor"
FRACTAL_LAYOUTS = ("zN", "nZ")
LAYOUTS = (
    *(ROW_MAJOR, COLUMN_MAJOR, *FRACTAL_LAYOUTS),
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
    """`kind` names the macro in instances.j2 that spells the family's kernel type."""

    kind: str
    policy: Policy
    wrapper: str
    headers: tuple[str, ...]
    arch: str = "a2"
    pads: str = ""


def _optimized(pads: str) -> Recipe:
    headers = ("gemm/kernel/optimized_matmul",)
    return Recipe("optimized", _PRELOAD, "OptimizedMatmulGemmOperation", headers, pads=pads)


_EPILOGUE = ("epilogue/block/block_epilogue", "epilogue/dispatch_policy")

RECIPES = {
    "00_basic_matmul": Recipe(
        "basic", _PINGPONG, "BasicMatmulGemmOperation", ("gemm/kernel/basic_matmul",)
    ),
    "02_grouped_matmul_slice_m": Recipe(
        "slice_m",
        _ASYNC,
        "GroupedMatmulSliceMGemmOperation",
        ("gemm/kernel/grouped_matmul_slice_m",),
    ),
    "06_optimized_matmul_padding_ab": _optimized("ab"),
    "06_optimized_matmul_padding_a_only": _optimized("a"),
    "06_optimized_matmul_padding_b_only": _optimized("b"),
    "06_optimized_matmul_without_padding": _optimized(""),
    "08_grouped_matmul": Recipe(
        "grouped", _ASYNC, "GroupedMatmulGemmOperation", ("gemm/kernel/grouped_matmul",)
    ),
    "12_quant_matmul": Recipe(
        "quant",
        _CALLBACK,
        "QuantMatmulGemmOperation",
        (
            *_EPILOGUE,
            "epilogue/tile/tile_broadcast_mul",
            "epilogue/tile/tile_broadcast_one_blk",
            "epilogue/tile/tile_swizzle",
            "gemm/gemm_type",
            "gemm/kernel/quant_matmul_multistage_workspace",
        ),
    ),
    "27_matmul_gelu": Recipe(
        "gelu",
        _PINGPONG,
        "MatmulGeluGemmOperation",
        (
            *_EPILOGUE,
            "epilogue/tile/tile_copy",
            "epilogue/tile/tile_elemwise_gelu",
            "gemm/gemm_type",
            "gemm/kernel/matmul_activation",
        ),
    ),
    "43_ascend950_basic_matmul": Recipe(
        "tla",
        _TLA,
        "BasicMatmul950GemmOperation",
        ("gemm/kernel/basic_matmul_tla",),
        arch="Ascend950",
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


def headers_for(families: set[str]) -> list[str]:
    """In a fixed order, because CATLASS's headers do not all include what they use."""
    own = (
        f"catlass/{h}.hpp" for name in RECIPES if name in families for h in RECIPES[name].headers
    )
    return list(dict.fromkeys([*COMMON_HEADERS, *own]))
