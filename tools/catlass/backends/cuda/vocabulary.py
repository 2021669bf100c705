"""What the CUDA families share: types, layouts, the GPUs' limits, and axes."""

from typing import Any, ClassVar, Protocol

from ....common.fields import Fields
from ... import axes
from ...model import Rule

DTYPES = {"bf16": "KW_BF16", "fp16": "KW_FP16", "fp32": "KW_FP32"}
LAYOUTS = {"row": "Layout::kRow", "column": "Layout::kColumn"}
ELEMENT_BYTES = 2  # Of the types that tensor cores take.
ATTENTION_TASK_BYTES = 88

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


class Named:
    """A kernel whose family and name follow from its axes, which are set once its class exists."""

    AXES: ClassVar[axes.Axes[Any]]

    @property
    def family(self) -> str:
        return self.AXES.family_name

    @property
    def name(self) -> str:
        return self.AXES.name(self)


def traits(operation: str) -> dict[str, Any]:
    """Kernels of either architecture compete, and each is compiled for one dtype."""
    return {
        "operation": operation,
        "task": lambda _: f"cuda {operation}",
        "input_dtype": lambda kernel: kernel.dtype,
    }


def _layout_pairs(fields: Fields) -> list[tuple[str, ...]]:
    return [
        tuple(fields.word(node, "layout", LAYOUTS) for node in row)
        for row in fields.rows("layouts", "A, B")
    ]


DTYPE_AXIS = axes.words("dtype", "dtypes", "dtype", ("bf16", "fp16"))
STAGES_AXIS = axes.numbers("stages", "stages", "stages")
ATTENTION_AXES = (
    DTYPE_AXIS,
    axes.numbers("head_size", "head_sizes", "d"),
    axes.tiles("tile", "tiles", "QxK"),
)
HEAD_SIZE_RULE: Rule[Any] = Rule(
    "head_size", "the head size is 64 or 128", lambda k: k.head_size in (64, 128)
)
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
