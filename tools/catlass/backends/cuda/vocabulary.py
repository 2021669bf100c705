"""What the CUDA families share: types, layouts, the GPUs' limits, and axes."""

from typing import Protocol

from ....common.fields import Fields
from ... import axes

DTYPES = {"bf16": "KW_BF16", "fp16": "KW_FP16"}
LAYOUTS = {"row": "Layout::kRow", "column": "Layout::kColumn"}
ELEMENT_BYTES = 2

# The most that one block may have on an A100 and an H100. The library checks the actual GPU's.
SM80_SHARED_BYTES = 163 * 1024
SM90_SHARED_BYTES = 227 * 1024
THREAD_REGISTERS = 255


class CudaKernel(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def family(self) -> str: ...

    @property
    def shared_bytes(self) -> int: ...

    @property
    def template_arguments(self) -> tuple[str | int, ...]: ...


def _layout_pairs(fields: Fields) -> list[tuple[str, ...]]:
    return [
        tuple(fields.word(node, "layout", LAYOUTS) for node in row)
        for row in fields.rows("layouts", "A, B")
    ]


DTYPE_AXIS = axes.words("dtype", "dtypes", "dtype", DTYPES)
STAGES_AXIS = axes.numbers("stages", "stages", "stages")
GEMM_AXES = (
    DTYPE_AXIS,
    axes.Axis(
        "layouts",
        "layouts",
        "_".join([f"(?:{'|'.join(LAYOUTS)})"] * 2),
        _layout_pairs,
        "_".join,
        lambda text: tuple(text.split("_")),
    ),
    axes.tiles("tile", "tiles", "MxNxK"),
)
