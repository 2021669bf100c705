"""Turns on triton-ascend's interpreter. Import this before the kernel, and lower nothing after."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import numpy as np
import triton.language as tl
from triton.runtime import interpreter
from triton.triton_patch.language import standard

# The logarithm of an empty row's total is meant to be -inf.
np.seterr(divide="ignore")

# The interpreter knows only upstream's maximum, and takes the fork's one element at a time.
tl.standard._elementwise_max = standard._elementwise_max_default

_patch_tensor = interpreter._patch_lang_tensor


def _patch_loop_bounds(tensor):
    """NumPy 2.4 refuses int() of a vector with one element."""
    _patch_tensor(tensor)
    tensor.__index__ = lambda self: self.handle.data.item()


interpreter._patch_lang_tensor = _patch_loop_bounds

# It works in place. Its copies to the host would close the gaps that the strides speak of.
interpreter.GridExecutor._init_args_hst = lambda _, arguments, keywords: (arguments, keywords)
interpreter.GridExecutor._restore_args_dev = lambda *_: None
interpreter.RESERVED_KWS.append("multibuffer")
