"""The kernels' own sources under the conformance suite, in whichever Triton's interpreter is here.

With EVERYTHING set, one kernel of each family gets every case.
"""

import os
import re
import shutil

import pytest

from kernels.ops.attention.triton.tests.interpreter import IS_ASCENDS, SOURCES
from kernels.tests import abi
from tools.common.tests.plugin import run_python

LIBRARY = abi.Library(abi.built("libkernelworks_triton.so"))
NAMES = LIBRARY.kernels(abi.ATTENTION) + LIBRARY.kernels(abi.ATTENTION_BACKWARD)
WANTED = "triton910b.*fp16" if IS_ASCENDS else "triton_.*(bf16_d128|fp16_d64)"
# To an interpreter, the kernels of two chips differ only in their tiles.
KERNELS = list(
    {re.sub(r"_(gfx|sm)[0-9a]+", "", n): n for n in NAMES if re.match(WANTED, n)}.values()
)
FAMILIES = {re.split(r"_(gfx|sm|fp16|bf16)", name)[0]: name for name in KERNELS[::-1]}


def suite(*parts, **env):
    module = "kernels.ops.attention.triton.tests.interpreter"
    return run_python("-m", module, "--only=" + ",".join(parts), env=env)


def test_every_tile():
    done = suite(*(f"{name}/causal_sparse" for name in KERNELS))
    assert done.status == 0, done.out + done.err
    assert done.out.count("PASS") == len(KERNELS) >= 7


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family(family):
    some = ["refuses", "no_keys", "padded", "split", "group_", "masked_nan", "early_nan", "pages"]
    cases = [""] if os.environ.get("EVERYTHING") else some
    done = suite(*(f"{FAMILIES[family]}/{case}" for case in cases))
    assert done.status == 0, done.out + done.err
    assert done.out.count("PASS") >= (29 if cases == [""] else 3)


FORWARD, DECODE, BACKWARD = "attention", "attention_decode", "attention_backward_general"
BUGS = {
    "edge mask": ("tiles", "beyond < 0,", "beyond < 2,", FORWARD, "ragged_dense"),
    "rescaling": ("forward", "sums * decay[:, None] +", "sums +", FORWARD, "ragged_dense"),
    "survey": ("survey", "here >= first // side", "here > first // side", FORWARD, "causal_sparse"),
    "no mending": ("forward", "count * spoilt, 1", "count * 0, 1", FORWARD, "late_nan"),
    "split": (
        "forward",
        "tl.cdiv(end_step - first_step, splits)",
        "(end_step - first_step) // splits",
        DECODE,
        "split_keys",
    ),
    "merge": (
        "forward",
        "shares = tl.exp(tops - top)",
        "shares = tl.exp2(tops - top)",
        DECODE,
        "split_keys",
    ),
    "page": ("forward", "v_batch + keys % page_size", "v_batch + keys % 8", DECODE, "split_pages"),
    "d_q": ("backward", "head_size, sums * scale,", "head_size, sums,", BACKWARD, "negative_scale"),
    "d_k": (
        "backward",
        "weighted(of_scores, q_tile",
        "weighted(weights, q_tile",
        BACKWARD,
        "negative_scale",
    ),
    "d_v": ("backward", "v_sums += tiles", "v_sums = tiles", BACKWARD, "grouped_heads"),
    "d_lse": ("backward", "deltas -= tl.load", "deltas += tl.load", BACKWARD, "grouped_heads"),
    "transposing": ("survey", "found <= block", "found < block", BACKWARD, "grouped_heads"),
}


@pytest.mark.skipif(IS_ASCENDS, reason="one interpreter shows that the suite sees them")
@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_fails(tmp_path, bug):
    file, right, wrong, family, case = BUGS[bug]
    folder = "ops/attention/triton"
    shutil.copytree(SOURCES / folder, tmp_path / folder, ignore=shutil.ignore_patterns("tests"))
    path = tmp_path / folder / f"{file}.py"
    text = path.read_text()
    assert text.count(right) == 1
    path.unlink()
    path.write_text(text.replace(right, wrong))
    done = suite(f"{FAMILIES['triton_' + family]}/{case}", KERNEL_SOURCES=str(tmp_path))
    assert done.status == 1
    assert re.search(
        rf"FAIL .*{bug if bug in ('d_q', 'd_k', 'd_v') else ''}.* is .*, not ", done.out
    )
