"""Reads each object that the build compiled for a GPU. OBJECTS begins their targets' names."""

import json
import os

import pytest

from kernels.ops.attention.triton.tests import objects
from kernels.tests import abi
from tools.catlass.catalog import catalog

MULTIPLYING = {"forward.attend", "backward.of_queries", "backward.of_keys"}


@pytest.mark.parametrize("chip", objects.SHARED_BYTES)
def test_a_chips_objects(chip):
    folder = abi.built(f"{os.environ['OBJECTS']}_{chip}")
    rows = json.loads((folder / "index.json").read_text())
    assert {row["function"] for row in rows} >= MULTIPLYING
    assert len({row["kernel"] for row in rows}) >= 5
    assert {row["file"] for row in rows} | {"index.json"} == {
        path.name for path in folder.iterdir() if path.stat().st_size
    }
    for row in rows:
        found, foreseen = objects.read(folder / row["file"]), catalog().parse_name(row["kernel"])
        print(row, found)
        assert (found.chip, found.spilt, found.atomics) == (chip, 0, 0)
        assert row["shared_bytes"] <= foreseen["shared_bytes"] <= objects.SHARED_BYTES[chip]
        if row["function"] in MULTIPLYING:
            assert found.matrix_instructions >= 4
            assert found.wide_loads >= 3
