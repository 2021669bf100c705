"""The flags of `sweep`."""

import argparse
import re
from pathlib import Path

from ...common.abi import abi_limit
from ...common.command import Parser, positive_int
from ...common.diagnostics import did_you_mean
from .plan import DEFAULT_ATTENTION, DEFAULT_DECODE, DEFAULT_STACKS, GEMM_SETS, Shape, joined


def add_flags(command: Parser) -> None:
    add = command.add_argument
    add(
        "--backend",
        choices=("cpu", "cuda", "npu"),
        help="default: cuda if there is a GPU, unless --dtype fp32 or --threads asks for the CPU",
    )
    stacks = " ".join(joined(shape, "x") for shape in DEFAULT_STACKS)
    cpu, device = (joined(DEFAULT_ATTENTION[backend]) for backend in ("cpu", "cuda"))
    for flag, metavar, read, summary in (
        (
            "--gemm",
            "MxNxK",
            _gemm_shapes,
            f"shapes, or sets: {', '.join(GEMM_SETS)} (default: all)",
        ),
        ("--stack", "COUNTxMxNxK", _stack_shape, f"stacks of products (default: {stacks})"),
        ("--linear", "MxNxK", _gemm_shapes, "linear layers with a packed weight (default: six)"),
        ("--attention", "B,N,S,D", _attention_shape, f"default: {cpu}; cuda, npu: {device}"),
        ("--backward", "B,N,S,D", _attention_shape, "attention's backward (default: likewise)"),
        (
            "--decode",
            "B,N,KV_HEADS,S,D",
            _decode_shape,
            f"one query over S keys (default: {joined(DEFAULT_DECODE)})",
        ),
    ):
        add(flag, nargs="*", action="extend", type=read, metavar=metavar, help=summary)
    add(
        "--block",
        type=_blocks,
        default="128x128,64x64,128x256",
        metavar="QxKV,...",
        help="block shapes (default: %(default)s)",
    )
    add(
        "--sparsity",
        type=_sparsities,
        default="0,0.25,0.5,0.75,0.875",
        metavar="P,...",
        help="shares of the blocks to drop; 0 is always run (default: %(default)s)",
    )
    add(
        "--dtype",
        choices=("fp32", "fp16", "bf16", "int8"),
        help="the inputs' type; int8 is for --linear (default: fp32; cuda, npu: bf16)",
    )
    add("--threads", type=thread_counts, metavar="N,...", help="thread counts (default: 1)")
    add(
        "--repetitions",
        type=positive_int,
        metavar="N",
        help="samples of each case (default: 9, or 5 for large cases)",
    )
    add("--python", metavar="PROGRAM", help="an interpreter with PyTorch (default: python3)")
    add(
        "--flex",
        choices=("first", "all", "none"),
        default="first",
        help="the block shapes to compile FlexAttention for (default: first)",
    )
    add(
        "--kernels",
        choices=("auto", "all"),
        default="auto",
        help="on an NPU, all times every kernel, for `catlass select` (default: auto)",
    )
    add_output(command, "sweep-results")


def add_output(command: Parser, default: str) -> None:
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        default=default,
        metavar="FOLDER",
        help="where the results, plots and report go (default: %(default)s)",
    )
    command.add_format()


def _shape(text: str, count: int, expected: str) -> Shape:
    sides = re.split("[x,]", text.lower())
    if len(sides) != count:
        raise argparse.ArgumentTypeError(f"expected {expected}, not '{text}'")
    return tuple(positive_int(side.strip()) for side in sides)


def _gemm_shapes(text: str) -> list[Shape]:
    if re.fullmatch("[0-9]+,[0-9]+,[0-9]+", text):
        text = text.replace(",", "x")
    shapes = []
    for word in text.lower().split(","):
        if word not in GEMM_SETS and not word[:1].isdigit():
            raise argparse.ArgumentTypeError(f"unknown set '{word}'{did_you_mean(word, GEMM_SETS)}")
        shapes += GEMM_SETS.get(word) or [_shape(word, 3, "a shape like 16x4096x4096")]
    return shapes


def _stack_shape(text: str) -> Shape:
    return _shape(text, 4, "a count and a shape, like 384x64x64x64")


def _attention_shape(text: str) -> Shape:
    return _with_head(_shape(text, 4, "batch, heads, sequence and head size, like 1,3,8192,128"))


def _decode_shape(text: str) -> Shape:
    shape = _shape(text, 5, "batch, heads, key heads, keys and head size, like 1,32,8,4096,128")
    if shape[1] % shape[2]:
        raise argparse.ArgumentTypeError(f"{shape[2]} key heads do not divide {shape[1]} heads")
    return _with_head(shape)


def _with_head(shape: Shape) -> Shape:
    if shape[-1] > (most := abi_limit("MAX_HEAD_SIZE")):
        raise argparse.ArgumentTypeError(f"the head size is at most {most}, not {shape[-1]}")
    return shape


def _blocks(text: str) -> list[Shape]:
    blocks = [_shape(word, 2, "a shape like 128x512") for word in text.split(",")]
    least, most = abi_limit("MIN_BLOCK_SIDE"), abi_limit("MAX_BLOCK_SIDE")
    if not all(least <= side <= most for block in blocks for side in block):
        raise argparse.ArgumentTypeError(f"each side must be from {least} to {most}, in '{text}'")
    return list(dict.fromkeys(blocks))


def _sparsities(text: str) -> list[str]:
    """Kept as decimals, which the binary reads exactly."""
    words = [word.strip() for word in text.split(",")]
    for word in words:
        if not re.fullmatch(r"0|0?\.[0-9]{1,6}", word):
            raise argparse.ArgumentTypeError(f"expected a decimal from 0 to below 1, not '{word}'")
    return [f"{value:f}".rstrip("0").rstrip(".") for value in sorted({0.0, *map(float, words)})]


def thread_counts(text: str) -> Shape:
    counts = sorted({positive_int(word.strip()) for word in text.split(",")})
    if counts[-1] > (most := abi_limit("MAX_THREADS")):
        raise argparse.ArgumentTypeError(f"at most {most} threads, not {counts[-1]}")
    return tuple(counts)
