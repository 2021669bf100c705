"""What the generator and the build make of a kernel's name."""

import json
import os
from pathlib import Path

from tools.catlass.catalog import catalog

from .. import compiler
from ..instances import Instance

COMPILER = Path(os.environ["BISHENGIR"]).absolute()


def instance_of(name):
    kernel = catalog().parse_name(name)
    return Instance(name, *(kernel[axis] for axis in ("dtype", "head_size", "tile", "buffers")))


def broken_rules(name):
    kernel = catalog().parse_name(name)
    return {rule.id for rule in catalog().family_of(kernel).broken_rules(kernel)}


def build(invoke, name):
    """Does what a genrule does, with a list that no rule has seen."""
    Path("list.json").write_text(
        json.dumps({"kernels": [instance_of(name)._asdict()], "selected": []})
    )
    flags = [
        "--kernels=list.json",
        f"--compiler={COMPILER}",
        "--output=out",
        "--slot=0",
        "--slots=1",
    ]
    result = invoke(compiler.main, *flags)
    assert not Path("out").exists()
    return result.status
