"""Families that a user declares."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ..cli import main

DECLARED = """\
operations:
  scale: {required: {n: size}}
families:
  cpu_scale:
    uses: cpu
    operation: scale
    options: [in_place]
    axes:
      unroll: {prefix: u}
      order: {key: orders, words: [up, down]}
    values: {width: unroll * lanes}
    rules:
      width: {says: a step has at most 32 values, needs: width, capacity: 32, unit: values}
    generate: {source: scale.h, kernel: "Scale<{unroll}, {order == 'up'}>"}
spaces:
  - {family: cpu_scale, isa: [avx2, avx512], unroll: [2, 4], orders: up}
"""
FLAGS = "--families=mine/families.yaml", "--arch=cpu"


@pytest.fixture
def catlass(invoke):
    return lambda *arguments: invoke(main, *arguments)


def declare(text):
    Path("mine").mkdir(exist_ok=True)
    Path("mine/families.yaml").write_text(text)


def test_it_is_listed_explained_selected_and_generated(catlass):
    declare(DECLARED)
    names = ["cpu_scale_avx2_u2_up", "cpu_scale_avx2_u4_up", "cpu_scale_avx512_u2_up"]
    assert catlass("list", *FLAGS, "--kernels=scale").out.split() == names
    assert "it breaks width" in catlass("explain", "cpu_scale_avx512_u4_down", *FLAGS).out
    results = [
        {"operation": "scale", "implementation": "kernelworks", "status": "passed"}
        | {"case": {"n": 7}, "kernel": name, "samples_us": [time]}
        for name, time in zip(names, (9, 5, 8), strict=True)
    ]
    Path("results.json").write_text(json.dumps(results))
    assert catlass("select", "results.json", FLAGS[0], "-o", "tuned.yaml").status == 0
    assert catlass("generate", *FLAGS, "--selection=tuned.yaml", "--workspace-dir=.").status == 0
    source = Path("generated/cpu/register_all_kernels.cc").read_text()
    assert '#include "mine/scale.h"' in source
    assert "new Scale<4, true>(it" in source
    assert '{"in_place"}' in source
    assert "cpu_scale_avx2_u4_up" in source.partition("BuildIn")[2]


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("uses: cpu", "uses: cpus", 5, "did you mean 'cpu'"),
        ("operation: scale", "operation: scales", 6, "unknown operation"),
        ("unroll * lanes", "unroll * lane", 11, "did you mean 'lanes'"),
        ("unroll * lanes", "width + 1", 11, "need each other"),
        ("unroll * lanes", "unroll ** 9", 11, "is not arithmetic"),
        ("unroll * lanes", "\"open('x')\"", 11, "no function 'open'"),
        ("unroll * lanes", "order.__class__", 11, "is not arithmetic"),
        ("unroll * lanes", "8 // (unroll - 2)", 11, "has no value where unroll = 2"),
        ("unroll * lanes", "order * 9", 11, "has no value"),
        ("unroll * lanes", "order", 13, "a number"),
        ("needs: width, ", "", 13, "a rule needs"),
        ("capacity: 32", "capacity: lanes", 13, "the same for every kernel"),
        ("[up, down]", "[up, 'd;wn']", 10, "letters, digits and _"),
        ("source: scale.h, ", "", 14, "'source' is missing"),
        ("cpu_scale:", "cpu_linear:", 5, "is already at"),
    ],
)
def test_a_mistake_has_its_line(catlass, old, new, line, message):
    declare(DECLARED.replace(old, new, 1))
    done = catlass("list", *FLAGS, "--kernels=scale")
    assert done.status == 1
    assert any(
        f"families.yaml:{line}:" in each and message in each for each in done.err.split("\n")
    )


@settings(max_examples=40)
@given(st.data())
def test_a_damaged_file_is_read_or_refused(catlass, data):
    start = data.draw(st.integers(0, len(DECLARED)))
    words = st.sampled_from(["", "[", "{}", "0", "x", ": ", "\n", "[1]", "null", "- ", "'"])
    end = start + data.draw(st.integers(0, 12))
    declare(DECLARED[:start] + data.draw(words) + DECLARED[end:])
    assert catlass("count", *FLAGS, "--kernels=scale").status in (0, 1)
