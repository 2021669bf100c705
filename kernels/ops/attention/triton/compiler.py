"""Compiles one instance of a generated list to HIVM. hivm_modules runs it."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ....triton import hivm
from .instances import Instance, Library
from .kernel import block_sparse_attention

CHIPS = {"triton910b": "Ascend910B2", "triton950": "Ascend950PR_9589"}


def signature(dtype: str) -> dict[str, str]:
    """What Triton makes of the arguments of a launch."""
    types = dict.fromkeys(("q", "k", "v", "out"), f"*{dtype}")
    types |= {
        "lse": "*fp32",
        "sabi": "*i16",
        "key_range": "*i32",
        "spoilt": "*i32",
        "scale": "fp32",
    }
    return {
        parameter.name: types.get(parameter.name) or parameter.annotation_type or "i32"
        for parameter in block_sparse_attention.params
        if not parameter.is_constexpr
    }


def chip_of(instance: Instance) -> str:
    return CHIPS[instance.name.partition("_")[0]]


def lower(instance: Instance) -> str:
    types = signature(instance.dtype)
    return hivm.lower(block_sparse_attention, types, instance.constants, chip_of(instance))


def compile_instance(instance: Instance, compiler: Path) -> hivm.Module:
    return hivm.plan(lower(instance), compiler, chip_of(instance), instance.buffers == 2)


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("kernels", "compiler", "output"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    for name in ("slot", "slots"):
        parser.add_argument(f"--{name}", type=int, required=True)
    options = parser.parse_args(arguments)
    instances = Library.read(options.kernels).instances
    if len(instances) > options.slots:
        sys.exit(
            f"error: {len(instances)} kernels need a slot each, and there are {options.slots}; "
            "raise `slots` of hivm_modules, or narrow the search space"
        )
    text = ""
    for instance in instances[options.slot : options.slot + 1]:
        try:
            module = compile_instance(instance, options.compiler)
        except hivm.CompileError as error:
            sys.exit(f"error: {instance.name}: {error}")
        if instance.buffers == 2 and not module.is_double_buffered:
            sys.exit(f"error: {instance.name}: it fits only with single buffers; set buffers: 1")
        text = f"// {instance.name}\n{module.text}"
    options.output.write_text(text, encoding="utf-8")
