"""Compiles the functions of a generated list of kernels, with no device."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import host


class Function(NamedTuple):
    """One function of a kernel, as the fullest call that the kernel takes would launch it."""

    kernel: str
    chip: str
    name: str
    source: Any
    types: dict[str, str]
    constants: dict[str, int | None]
    settings: dict[str, Any]

    @property
    def hints(self) -> dict[tuple[int], Any]:
        """A launch finds the pointers that Triton specialises on aligned to 16 bytes."""
        aligned = (p for p in self.source.params if self.types.get(p.name, "").startswith("*"))
        return {(p.num,): [["tt.divisibility", 16]] for p in aligned if not p.do_not_specialize}


def functions_of(kernel: dict[str, Any], kind: str) -> Iterator[Function]:
    """Its example has words such as `q,k=*bf16` and `TILE=64`. A function may add its own."""
    for entry in kernel[kind]:
        name, *own = entry.split()
        source = host.find_function(Path(__file__).absolute().parents[1] / kernel["folder"], name)
        pairs = (word.split("=") for word in (*kernel["example"].split(), *own))
        given = {each: value for names, value in pairs for each in names.split(",")}
        texts = {p.name: given.get(p.name, p.annotation_type or "i32") for p in source.params}
        constants = {n: json.loads(t) for n, t in texts.items() if t == "null" or t.isdigit()}
        types = {n: text for n, text in texts.items() if n not in constants}
        name += "_mends" if constants.get("MENDS") else ""
        options = host.options_of(kernel["settings"], constants)
        yield Function(kernel["name"], kernel["chip"], name, source, types, constants, options)


def for_gpu(function: Function) -> tuple[bytes, dict[str, Any]]:
    """Machine code, and what a launch of it needs."""
    import triton
    from triton.backends.compiler import GPUTarget

    chip = function.chip
    target = GPUTarget("hip", chip, 64) if chip[0] == "g" else GPUTarget("cuda", int(chip[2:]), 32)
    types = {name: function.types.get(name, "constexpr") for name in function.source.arg_names}
    source = triton.compiler.ASTSource(function.source, types, function.constants, function.hints)
    compiled = triton.compile(source, target, function.settings)
    return compiled.kernel, {"symbol": compiled.name, "shared_bytes": compiled.metadata.shared}


def for_ascend(function: Function, compiler: Path) -> tuple[bytes, dict[str, Any]]:
    from . import hivm

    doubles, chip = function.settings["multibuffer"], hivm.CHIPS[function.chip]
    try:
        linalg = hivm.lower(function.source, function.types, function.constants, chip)
        module = hivm.plan(linalg, compiler, chip, doubles)
    except hivm.CompileError as error:
        sys.exit(f"error: {function.kernel}: {function.name}: {error}")
    if doubles and module.multiplies and not module.is_double_buffered:
        sys.exit(f"error: {function.kernel}: it fits only with single buffers; set buffers: 1")
    return f"// {function.kernel}\n{module.text}".encode(), {}


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", type=Path, help="Huawei's, for an Ascend chip")
    parser.add_argument("--helpers", action="store_true", help="also those that do not multiply")
    parser.add_argument("kernels", type=Path)
    parser.add_argument("index", type=Path, help="gets a row for each object")
    parser.add_argument("slots", type=Path, nargs="+", help="one that is left over is empty")
    options = parser.parse_args(arguments)
    kernels = json.loads(options.kernels.read_text(encoding="utf-8"))["kernels"]
    kinds = ["functions", "helpers"] if options.helpers else ["functions"]
    found = (
        function for kind in kinds for each in kernels for function in functions_of(each, kind)
    )
    # What several kernels share is compiled once.
    distinct = {repr(function[1:]): function for function in found}
    if len(distinct) > len(options.slots):
        sys.exit(
            f"error: {len(distinct)} functions need a slot each, and there are "
            f"{len(options.slots)}; raise `slots` of triton_objects, or narrow the search space"
        )
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        # Line numbers would bring the checkout's path into the objects.
        os.environ.update(
            TRITON_HOME=cache, TRITON_DISABLE_LINE_INFO="1", TRITON_DEFAULT_FP_FUSION="1"
        )
        for slot, function in zip(options.slots, distinct.values(), strict=False):
            code, facts = (
                for_ascend(function, options.compiler) if options.compiler else for_gpu(function)
            )
            slot.write_bytes(code)
            rows.append(
                {"file": slot.name, "kernel": function.kernel, "function": function.name} | facts
            )
    for slot in options.slots[len(rows) :]:
        slot.write_bytes(b"")
    options.index.write_text(json.dumps(rows, indent=2) + "\n", encoding="utf-8")
