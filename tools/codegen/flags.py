"""Flags that several codegen commands share, and the types of their values."""

import keyword
import os
from functools import partial
from pathlib import Path

from ..common import cpp
from ..common.command import Parser, positive_int
from .op_plugin import releases
from .op_plugin.inputs.versions import tag_of

MAX_SHARDS = 4096


def add_inputs(command: Parser, derivatives: bool) -> None:
    summary = "the operator list: op_plugin_functions.yaml"
    command.add_argument("--ops", metavar="FILE", required=True, help=summary)
    command.add_argument("--deprecated", metavar="FILE", help="deprecated.yaml")
    if derivatives:
        command.add_argument("--derivatives", metavar="FILE", help="derivatives.yaml")


def add_version(command: Parser, *flags: str) -> None:
    default = os.environ.get("PYTORCH_VERSION") or None
    add = partial(command.add_argument, dest="tag", metavar="V", type=tag, default=default)
    add(*flags, required=default is None, help="such as 2.7.1 (default: $PYTORCH_VERSION)")


def add_output(command: Parser, *flags: str) -> None:
    command.add_argument(
        *flags, dest="output_dir", metavar="DIR", type=Path, required=True, help="made if missing"
    )


def add_cpp_options(command: Parser) -> None:
    add = command.add_mutually_exclusive_group().add_argument
    summary = "source files of each kind (default: as the release has, 32 on master)"
    add("--shards", metavar="N", type=partial(positive_int, most=MAX_SHARDS), help=summary)
    summary = "one source file of each kind, as op-plugin has up to release 26.1"
    add("--unsharded", action="store_true", help=summary)
    add_target(command)


def add_target(command: Parser) -> None:
    add = command.add_argument
    summary = "for an out-of-tree operator package; also ACLNN_EXTENSION_SWITCH=TRUE"
    add("--extension", action="store_true", help=summary)
    summary = f"{releases.SUPPORTED} (default: that of the checkout around the list, else master)"
    add("--op-plugin-release", dest="release", metavar="R", type=_release, help=summary)
    command.set_defaults(
        extension_switch=os.environ.get(releases.EXTENSION_SWITCH, ""),
        fusion_switch=os.environ.get(releases.FUSION_SWITCH, ""),
    )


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


def _release(text: str) -> releases.Release:
    if release := releases.release_named(text):
        return release
    raise ValueError(f"expected one of {releases.SUPPORTED}, not '{text}'")
