"""Kernelworks' operators, on NumPy arrays and PyTorch tensors. See docs/python.md."""

from ..common.native import BINARIES as _BINARIES

try:
    # Generated from each kernels/ops/NAME/ops.yaml, so a new operator needs no edit here.
    from ._operators import *  # type: ignore[import-not-found, unused-ignore]  # noqa: F403
    from ._operators import _library
except ModuleNotFoundError as error:
    if not (error.name or "").startswith(f"{__name__}._operators"):
        raise
    raise ImportError(
        f"{__name__} needs its compiled extension, which a pure-Python install and a source tree "
        "lack; install Kernelworks with its libraries, or depend on //tools/ops:library in Bazel",
        name=__name__,
    ) from None

from ._index_lists import index_list_from_mask as index_list_from_mask
from ._index_lists import random_index_list as random_index_list
from ._quantized import dequantize_weight as dequantize_weight
from ._quantized import pack_quantized as pack_quantized
from ._quantized import quantize_weight as quantize_weight
from ._triton import enable_npu as enable_npu
from ._triton import enable_triton as enable_triton

_library.kw_look_for_libraries_at(bytes(_BINARIES), b"kernelworks")
