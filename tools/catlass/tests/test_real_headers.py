"""Level 2: the generated sources against the headers that ascend-catlass-dsl ships."""

import os
from pathlib import Path

import pytest

from ...common.diagnostics import ToolError
from ..backends.ascend.type_check import type_check
from ..catalog import catalog
from ..cli import main
from ..model import Plan
from ..requests import Check
from .helpers import basic, space

if "CATLASS_HEADER" not in os.environ:
    pytest.skip("run //tools/catlass:real_headers_test", allow_module_level=True)

CLANG = str(Path(os.environ["CLANG"]).resolve())
HEADERS = Path(os.environ["CATLASS_HEADER"]).absolute().parents[1]
SAMPLE = Path("kernels/ops/gemm/npu/library.yaml").absolute()


@pytest.mark.parametrize("arch", ["a2", "Ascend950"])
def test_a_sample_of_every_family_passes(invoke, arch):
    flags = ["--arch", arch, "--space", SAMPLE, "--compiler", CLANG, "--headers-dir", HEADERS]
    result = invoke(main, "check", *flags)
    assert result.status == 0, result.err
    assert "pass at level 2" in result.out


def test_other_stage_counts_pass(invoke):
    family = {"family": "02_grouped_matmul_slice_m", "stages": "{l0a: 2, l0b: 4}"}
    path = space(family | {"l1": "{m: 256, n: 128, k: 256}", "l0": "{k: 64}"})
    result = invoke(main, "check", "--space", path, "--compiler", CLANG, "--headers-dir", HEADERS)
    assert result.out.startswith("1 a2 kernels pass at level 2"), result.err


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        (basic(40), r"gemm/helper.hpp.*L1TileShape::M is not aligned"),
        (basic(256, 256), "L0C overflows"),
        (basic(64).replace("fp16", "uint8", 2).replace("fp16", "int32"), "static assertion failed"),
    ],
)
def test_an_invalid_instance_is_rejected(name, complaint):
    # The command would prune these, so the back end is given them directly.
    plan = Plan("a2", (catalog().parse_name(name),), shards=1)
    with pytest.raises(ToolError, match=complaint):
        type_check(plan, Check(compiler=CLANG, headers_dir=HEADERS, jobs=1))
