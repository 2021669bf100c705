import json
from pathlib import Path

import pytest

from tools.common.tests.mutation import check_mutants
from tools.wheels.missing.coverage import compare
from tools.wheels.missing.matrix import read_matrix

from .support import name, release, save

MATRIX = """
matrix:
  - platform: linux_x86_64
    python: [3.10, 3.12, 3.13t]
    torch: [2.9.1, 2.10]
    cuda: 12.8
exclude:
  - {python: 3.13t, torch: 2.9}
"""


@pytest.fixture
def missing(wheels):
    def run(matrix, names, *flags):
        Path("matrix.yaml").write_text(matrix)
        save(release("v1", *names))
        return wheels("missing", "--matrix", "matrix.yaml", *flags)

    return run


def test_json_is_a_ci_matrix_with_versions_as_written(missing):
    names = [name(python="cp39-abi3"), name("cu128torch2.10", platform="manylinux_2_28_x86_64")]
    result = missing(MATRIX, names, "--format", "json")
    cell = {"platform": "linux_x86_64", "torch": "2.10", "cuda": "12.8"}
    assert json.loads(result.out) == [cell | {"python": "3.10"}, cell | {"python": "3.13t"}]
    assert (result.status, result.err) == (1, "3 present, 2 missing, 1 excluded\n")
    assert missing(MATRIX, names, "--exit-zero").status == 0


def test_the_table_of_all_cells(missing):
    result = missing("matrix: [{cuda: 12.8}, {rocm: 7.0}]", [name()], "--all")
    assert result.out == "cuda  rocm  status\n12.8  -     present\n-     7.0   missing\n"


@pytest.mark.parametrize(
    ("axes", "status"),
    [
        ("package: Attn, version: 1.0.0, cuda: 128, cxx11abi: TRUE", 0),
        ("package: other", 1),
        ("version: 1.0.post1", 1),
        ("cxx11abi: false", 1),
        ("platform: manylinux_2_28_x86_64", 1),
        ("rocm: 12.8", 1),
    ],
)
def test_what_covers_a_cell(missing, axes, status):
    result = missing(f"matrix: {{{axes}}}", [name("cu128torch2.9cxx11abiTRUE")], "--format", "json")
    assert (result.status, len(json.loads(result.out))) == (status, status)


def test_every_mistake_is_reported_at_once(missing):
    result = missing(
        "format_version: 1\nmatrix:\n  - pyhton: 3.12\n    torch: [new]\n    cuda: []\n"
        "    rocm: 7\n    platform: linux\nexclude: [{version: 9}]\n",
        [name()],
    )
    assert (result.status, result.out) == (1, "")
    for message in (
        "matrix.yaml:3:5: error: unknown key 'pyhton'; did you mean 'python'?",
        "matrix.yaml:4:13: error: torch: expected a version",
        "'cuda' is empty",
        "a wheel has one accelerator",
        "expected a platform tag",
    ):
        assert message in result.err


def test_a_rule_matches_every_spelling_and_is_reported_if_it_matches_nothing(missing):
    matrix = "matrix: {package: a_b, torch: [2.9.1, 2.8], cuda: 12.8}\nexclude:\n"
    rules = (
        "- {package: A-B, torch: 2.9, cuda: 128}\n- {torch: 2.8.1}\n- {python: 3.9}\n- {cuda: 13}"
    )
    result = missing(matrix + rules, [])
    assert result.err.splitlines() == [
        "matrix.yaml:5:3: warning: this rule excludes nothing",
        "matrix.yaml:6:3: warning: this rule excludes nothing",
        "0 present, 0 missing, 2 excluded",
    ]


def test_only_a_build_for_the_cell_covers_it_wherever_that_is_said(wheels):
    Path("m.yaml").write_text(
        "matrix:\n- {cuda: [12.4, 12.6], gpu: [sm80, 8.6]}\n"
        "- accelerator: [cpu, xpu]\n- variant: avx2"
    )
    save(release("v1-cu124", name("sm80")), release("v1-cpu", name("avx2")))
    result = wheels("missing", "--matrix", "m.yaml", "--all", "--format", "json")
    present = [row for row in json.loads(result.out) if row.pop("status") == "present"]
    assert present == [{"cuda": "12.4", "gpu": "sm80"}, {"accelerator": "cpu"}, {"variant": "avx2"}]


def test_a_damaged_matrix_gives_a_result_or_a_located_error():
    check_mutants(lambda source, found: compare(read_matrix(source, found), [], found), MATRIX)


def test_a_huge_matrix_is_refused(missing):
    values = list(range(100))
    result = missing(f"matrix: {{version: {values}, torch: {values}, cuda: {values}}}", [])
    assert "limit of 100,000 cells" in result.err
