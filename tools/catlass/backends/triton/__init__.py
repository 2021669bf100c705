"""Kernels written in Triton: their registration, and the list of what a build compiles."""

import json
import os
import re
from collections.abc import Collection
from typing import Any

from ....common.cpp import string_literal
from ....common.native import SOURCES
from ....common.operators import calls
from ....common.seal import sealed
from ....common.templates import Templates
from ...families.instance import Instance
from ...model import Backend, Plan
from ..listed import Listed, split, template_values
from ..preferences import preferences

# The most shared memory of one program.
_SHARED_KIB = {"gfx90a": 64, "gfx942": 64, "gfx950": 160, "sm80": 163, "sm90": 227}
_CONSTANTS = {"chips": list(_SHARED_KIB), "shared_kib_of": _SHARED_KIB}
_GENERATE_KEYS = ("host_source", "kernel", "arguments", "functions", "helpers", "example")
# The axes that are Triton's own options.
_SETTINGS = {"warps": "num_warps", "stages": "num_stages"}


def render(plan: Plan) -> dict[str, str]:
    kernels, listed = split(plan)
    registration = Templates(SOURCES / "triton/templates", SOURCES / "runtime/templates").render(
        "register.cc",
        **template_values(plan, listed),
        arch=plan.arch,
        headers=sorted({kernel.include("host_source") for kernel in kernels}),
        kernels=kernels,
        instance=lambda kernel: _instance(_described(kernel)),
        launcher=_launcher,
        preferences=preferences(plan),
    )
    compiled = json.dumps({"kernels": list(map(_described, kernels))}, indent=2)
    return {f"{plan.arch}.json": compiled + "\n", f"{plan.arch}/register_kernels.cc": registration}


def _settings(kernel: Instance | Listed, axes: Collection[str]) -> dict[str, object]:
    settings = {name: kernel[axis] for axis, name in _SETTINGS.items() if axis in axes}
    return settings | ({"multibuffer": kernel["buffers"] == 2} if "buffers" in axes else {})


def _described(kernel: Instance) -> dict[str, Any]:
    settings = _settings(kernel, kernel.declaration.axes)
    if "_backward" in kernel.name and kernel["chip"] in ("sm80", "sm90"):
        # Left to itself, ptxas spills there in order to stay at 128 registers.
        settings["when_mending"] = {"maxnreg": 255}
    return {
        "name": kernel.name,
        "chip": kernel["chip"],
        "folder": os.path.dirname(kernel.include("host_source")).removeprefix("kernels/"),
        "settings": settings,
        "functions": kernel.text("functions").split(", "),
        "helpers": kernel.text("helpers").split(", "),
        "example": kernel.text("example"),
    }


def _instance(described: dict[str, Any]) -> str:
    texts = [described.get(key, "") for key in ("name", "chip", "folder")]
    texts.append(json.dumps(described["settings"]))
    return f"{{{', '.join(map(string_literal, texts))}}}"


def _launcher(kernel: Listed) -> str:
    """The rest of the arguments of a ListedKernel."""
    operator, axes = kernel.operator, kernel.family.axes
    given = [f'Number("{name}", {kernel[name]})' for name in axes]
    given += [f'Number("{size}", args.{size})' for size in operator.sizes]
    for item in (*operator.inputs, *operator.results):
        name, dtype = item.name, kernel.dtypes[item.name]
        address = f"{calls.elements(item)} > 0 ? args.{name}.data : nullptr"
        given.append(f'Pointer("{name}", {address}, args.{name} ? "{dtype}" : nullptr)')
        strides = (f'"{name}_stride{n}", args.{name}.strides[{n}]' for n in range(calls.rank(item)))
        given += map("Number({})".format, strides)
    for name, kind in ((value.name, str(value.type)) for value in operator.scalars):
        if words := operator.choices.get(name):
            given.append(f'Text("{name}", {calls.word_at(words, f"int(args.{name})")})')
        elif method := {"int": "Integer", "float": "Real", "bool": "Flag"}.get(kind):
            given.append(f'{method}("{name}", args.{name})')
    settings = _settings(kernel, axes.keys() - {"buffers"})
    folder, _, file = kernel.family.source.removesuffix(".py").rpartition("/")
    instance = _instance({"name": kernel.name, "folder": folder, "settings": settings})
    body = "".join(f"\n        to.{call};" for call in given)
    fill = f"[](const {kernel.operation}::Args& args, Arguments& to) {{{body}\n      }}"
    return f'{instance}, "{file}.{kernel.family.kernel}", {fill}'


def _seal(text: str) -> str:
    """JSON has no comments, so there the checksum is the last key."""
    if not text.startswith("{"):
        return sealed(text, "// {}")
    return sealed(text.removesuffix("\n}\n") + ",\n", '  "generated": "{}"\n}')


BACKENDS = tuple(
    Backend(
        archs=(arch,),
        render=render,
        owns=re.compile(rf"{arch}(\.json|/register_kernels\.cc)"),
        seal=_seal,
        default_shards=1,
        default_cores=cores,
        generate_keys=dict.fromkeys(_GENERATE_KEYS, True),
        needed_values=("chip",),
        constants=_CONSTANTS,
        takes_ranges=True,
        lists="triton" if arch == "triton" else "",
    )
    for arch, cores in (("triton", 132), ("triton910b", 24), ("triton950", 32))
)
