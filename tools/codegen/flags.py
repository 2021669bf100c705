"""The types of the values that flags take."""

import keyword

from ..common import cpp
from .op_plugin.inputs.versions import tag_of


def tag(version: str) -> str:
    if tag := tag_of(version):
        return tag
    raise ValueError(f"expected a PyTorch version such as 2.7.1, not '{version}'")


def module_name(text: str) -> str:
    if text.isascii() and text.isidentifier() and not keyword.iskeyword(text):
        return text
    raise ValueError(f"'{text}' cannot be imported; use letters, digits and '_'")


def truth(text: str) -> bool:
    if text.lower() not in ("true", "1", "false", "0", ""):
        raise ValueError(f"expected True or False, not '{text}'")
    return text.lower() in ("true", "1")


def namespace(text: str) -> str:
    if not (text.isascii() and text.isidentifier()) or text in cpp.RESERVED:
        raise ValueError(f"expected a C++ name for torch.ops, not '{text}'")
    if text in ("_", "aten", "prim", "prims"):
        raise ValueError(f"the namespace '{text}' is PyTorch's; choose another")
    return text
