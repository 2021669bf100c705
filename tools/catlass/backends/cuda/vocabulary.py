"""What the CUDA families share: types, layouts, the GPUs' limits, and ways to read keys."""

from typing import Protocol

from ....common.fields import Fields

DTYPES = {"bf16": "KW_BF16", "fp16": "KW_FP16"}
LAYOUTS = {"row": "Layout::kRow", "column": "Layout::kColumn"}
ELEMENT_BYTES = 2

# The most that one block may have on an A100 and an H100. The library checks the actual GPU's.
SM80_SHARED_BYTES = 163 * 1024
SM90_SHARED_BYTES = 227 * 1024
THREAD_REGISTERS = 255

_LARGEST_NUMBER = 999_999
NUMBER = "([1-9][0-9]{0,5})"
DTYPE = f"({'|'.join(DTYPES)})"
LAYOUT = f"({'|'.join(LAYOUTS)})"


class CudaKernel(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def family(self) -> str: ...

    @property
    def shared_bytes(self) -> int: ...

    @property
    def template_arguments(self) -> tuple[str | int, ...]: ...


def numbers(fields: Fields, key: str) -> list[int]:
    return [fields.integer(item, most=_LARGEST_NUMBER) for item in fields.items(key)]


def layout_pairs(fields: Fields) -> list[tuple[str, ...]]:
    return [
        tuple(fields.word(node, "layout", LAYOUTS) for node in row)
        for row in fields.rows("layouts", "A, B")
    ]
