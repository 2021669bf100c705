"""A file of each stored format, as the first release wrote or accepted it, still opens whole.

`released/answers.json` is what that release printed for them. Add to that folder; never edit it.
"""

import json
import re
from pathlib import Path

import pytest

from ..cli import main
from .support import RELEASED, copy_released

ANSWERS = json.loads((RELEASED / "answers.json").read_bytes())


@pytest.fixture
def kernelworks(invoke, tmp_path):
    copy_released(tmp_path)
    return lambda command: invoke(main, *command.split())


@pytest.mark.parametrize("command", ANSWERS)
def test_the_answers_stay(kernelworks, command):
    then = ANSWERS[command]
    result = kernelworks(f"{command} --format json")
    assert result.status == then["status"], result.err
    # Later releases may add keys, and built-in families.
    families = {row.get("family") for row in then["rows"]}
    kept = [row for row in json.loads(result.out) if row.get("family") in families]
    rows = zip(kept, then["rows"], strict=True)
    assert [{key: now[key] for key in before} for now, before in rows] == then["rows"]


@pytest.mark.parametrize(
    ("arch", "row"),
    [
        ("a2", "24 256 512 fp16:row 00_basic_matmul"),
        ("a2", "128 256 512 4 08_grouped_matmul"),
        ("cpu", "24 768 3072 2 fp32:row cpu_gemm_stream_avx512_32x4224x16_8x32"),
        ("sm80", "512 bf16:column sm80_gemm_bf16_row_column_128x128x32_warp64x64_stages3_align8"),
    ],
)
def test_a_selections_shapes_reach_the_generated_table(kernelworks, arch, row):
    command = f"catlass --selection selection.yaml --arch {arch} --workspace-dir w"
    assert kernelworks(command).status == 0
    lines = [line for path in Path("w").rglob("*.*") for line in path.read_text().splitlines()]
    assert any(set(row.split()) <= set(re.findall(r"[\w:]+", line)) for line in lines)


def test_a_dlpack_list_keeps_its_functions_and_kernels(kernelworks):
    result = kernelworks("codegen dlpack --ops dlpack_ops.yaml --name kept --output-dir . --quiet")
    assert (result.status, result.err) == (0, "")

    def compact(text):
        return re.sub(r"\s", "", text)

    kernels = Path("kept.h").read_text().partition("namespace fixture::kernels {")[2]
    assert compact(Path("dlpack_kernels.txt").read_text()) in compact(kernels)
    module = "".join(path.read_text() for path in Path().glob("kept*.py"))
    assert {*re.findall(r"^def (\w+)", module, re.M)} >= {"repeat", "echo", "old", "gpu_only"}
    for fact in ("gradients", "100%s of the time", "stay text", "bool extras=True"):
        assert fact in module


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("spaces.yaml", "catlass list --space spaces.yaml"),
        ("selection.yaml", "catlass list --selection selection.yaml"),
        ("results.json", "bench speedups results.json"),
        ("matrix.yaml", "wheels missing --matrix matrix.yaml --assets assets.json"),
        ("record/precision_record.json", "precision check record --config config.yaml"),
        ("config.yaml", "precision check record --config config.yaml"),
        (
            "exceptions.yaml",
            "precision check record --config config.yaml --exceptions exceptions.yaml",
        ),
        ("dlpack_ops.yaml", "codegen dlpack --ops dlpack_ops.yaml --name kept --output-dir ."),
    ],
)
def test_a_later_format_is_refused_in_the_same_words(kernelworks, name, command):
    text = Path(name).read_text(encoding="utf-8")
    Path(name).write_text(re.sub(r'(format_version"?: )1', r"\g<1>99", text), encoding="utf-8")
    result = kernelworks(command)
    assert result.status == 1
    assert re.match(rf"{name}[:\d]* error: format_version 99 is newer than", result.err)
