"""Puts PyTorch models on Kernelworks' operators. See docs/models.md."""

# First, since the others cannot be imported with every version.
from . import _versions  # noqa: F401
from ._attention import scaled_dot_product_attention
from ._convert import convert, revert
from ._flex import flex_attention
from ._summary import summary

__all__ = ["convert", "flex_attention", "revert", "scaled_dot_product_attention", "summary"]
