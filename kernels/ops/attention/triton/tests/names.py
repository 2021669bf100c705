"""What the generator and the build make of a kernel's name."""

import json
import os
from pathlib import Path

from kernels.triton import compiler
from tools.catlass.backends import BACKENDS
from tools.catlass.catalog import catalog
from tools.catlass.model import Plan

COMPILER = Path(os.environ.get("BISHENGIR", "")).absolute()


def described(name):
    kernel = catalog().parse_name(name)
    arch = catalog().family_of(kernel).arch
    return json.loads(BACKENDS[arch].render(Plan(arch, (kernel,), 1))[f"{arch}.json"])["kernels"][0]


def broken_rules(name):
    kernel = catalog().parse_name(name)
    return {rule.id for rule in catalog().family_of(kernel).broken_rules(kernel)}


def build(invoke, name):
    """Does what a genrule does, with a list that no rule has seen."""
    Path("list.json").write_text(json.dumps({"kernels": [described(name)]}))
    result = invoke(compiler.main, f"--compiler={COMPILER}", "list.json", "index.json", "out")
    assert not Path("out").exists()
    return result.status
