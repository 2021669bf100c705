"""Puts PyTorch models on Kernelworks' operators. See docs/models.md."""

from ._attention import scaled_dot_product_attention
from ._convert import convert

__all__ = ["convert", "scaled_dot_product_attention"]
