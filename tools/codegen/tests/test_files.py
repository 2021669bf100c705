"""What `generate` writes, where, and what it leaves alone."""

import json
import os
import shutil
from pathlib import Path

import pytest

from ...common.tests.plugin import run_command
from .. import benchmark
from ..cli import main
from .support import DATA, FIXTURE, snapshot

HEADERS = {f"{stem}Interface.h" for stem in ("Op", "OpApi", "AclOps", "SparseOps", "DvmOps")}
STEMS = ("OpInterface", "StructKernelNpuOpApi")


@pytest.fixture(autouse=True)
def _inputs(codegen):
    shutil.copytree(DATA, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    os.chmod(".", 0o700)


def expected_names(*suffixes):
    sources = {f"{stem}{suffix}.cpp" for stem in STEMS for suffix in suffixes}
    return {"op_plugin_functions.yaml", *HEADERS, *sources}


def edit(old, new):
    Path("ops.yaml").write_text(Path("ops.yaml").read_text().replace(old, new, 1))


def test_switching_layout_removes_only_stale_generated_files(generate):
    generate("--derivatives", "derivatives.yaml")
    shards = [f"_{number}" for number in range(32)]
    assert set(os.listdir("out")) == expected_names("Everything", *shards) | {"derivatives.yaml"}
    mine = {"OpInterface_notes.cpp", "OpInterface_3.cpp.bak"}
    for name in mine:
        Path("out", name).touch()
    for path in Path("out").iterdir():
        path.chmod(0o550)
    generate("--shards", 2)
    assert set(os.listdir("out")) == expected_names("Everything", "_0", "_1") | mine
    assert os.stat("out/OpInterface_0.cpp").st_mode & 0o300 == 0o200
    Path("out/derivatives.yaml").write_text("mine")
    generate("--unsharded")
    assert set(os.listdir("out")) == expected_names("") | mine | {"derivatives.yaml"}


def test_op_plugin_tree(generate):
    generate("--op-plugin-tree", "--unsharded", "--derivatives", "derivatives.yaml", version="2.10")
    assert set(snapshot("out/op_plugin")) == HEADERS | {
        "OpInterface.cpp",
        "ops/opapi/StructKernelNpuOpApi.cpp",
        "config/v2r10/op_plugin_functions.yaml",
        "config/v2r10/derivatives.yaml",
    }


def test_the_macro_gives_the_files_of_the_command(codegen):
    built = DATA.parents[1] / "fixture_files"
    if not built.exists():
        pytest.skip("needs Bazel")
    flags = ["--torch-version", "2.13", "--shards", 1, "--op-plugin-tree", "--output-dir", "out"]
    codegen("generate", *FIXTURE, *flags)
    assert snapshot(built) == snapshot("out")
    flags += ["--extension", "--register", "mine", "--op-plugin-release", "26.1.0"]
    codegen("generate", "--ops", "extension_ops.yaml", *flags)
    assert snapshot(built.with_name("extension_fixture_files")) == snapshot("out")


def test_a_folder_whose_name_is_not_utf8(generate):
    assert generate("--output-dir", "caf\udce9", "--outputs-list", "list").status == 0
    assert all(map(os.path.isfile, Path("list").read_bytes().split(b";")[:-1]))


def test_an_edit_rewrites_only_the_files_that_hold_the_operator(generate):
    generate()
    for path in Path("out").iterdir():
        os.utime(path, (1, 1))
    edit(
        "compiled(Tensor self) -> Tensor\n    acl_op", "compiled(Tensor self) -> Tensor\n    op_api"
    )
    generate()
    touched = {path.name for path in Path("out").iterdir() if path.stat().st_mtime != 1}
    holding = {name for name, data in snapshot("out").items() if b"op_api::compiled(" in data}
    assert len(holding) == 2
    assert touched == holding | {"op_plugin_functions.yaml"}


def test_check_and_dry_run_write_nothing(generate):
    assert generate("--check").status == 1
    listed = generate("--dry-run", "--unsharded").out.split()
    assert listed == sorted(f"out/{name}" for name in expected_names(""))
    assert not Path("out").exists()
    generate()
    assert generate("--check").status == 0
    before = snapshot("out")
    edit("aclnnMix\n", "aclnnMixV2\n")
    result = generate("--check")
    assert (result.status, result.err.count("out of date")) == (1, 2)
    assert "stale" in generate("--check", "--unsharded").err
    assert snapshot("out") == before


def test_outputs_list(generate):
    expected = "".join(f"out/{name};" for name in sorted(expected_names("_0")))
    assert generate("--shards", 1, "--dry-run", "--outputs-list", "-").out == expected
    generate("--shards", 1, "--outputs-list", "list.txt")
    assert Path("list.txt").read_text() == expected
    assert generate("--outputs-list", "out/../out/OpInterface.h").status == 2


def test_a_failed_run_changes_nothing(generate):
    generate()
    before = snapshot("out")
    edit("aclnnMix\n", "aclnnMixV2\n")
    Path("derivatives.yaml").write_text("all_version: [v2.1]\nbackward: []\n")
    result = generate("--derivatives", "derivatives.yaml", "--unsharded")
    assert (result.status, snapshot("out")) == (1, before)
    assert result.err.startswith("derivatives.yaml:1:14: error: v2.7 is not in all_version")


def test_a_linked_output_is_refused(generate):
    Path("out").mkdir()
    Path("precious").write_text("mine")
    Path("out/OpInterface.h").symlink_to("../precious")
    assert "symbolic link" in generate().err
    assert snapshot("out") == {"OpInterface.h": b"mine"}


def test_an_input_is_never_overwritten(codegen):
    before = snapshot(".")
    flags = ["--ops", "ops.yaml", "--derivatives", "derivatives.yaml", "--torch-version", "2.7"]
    result = codegen("generate", *flags, "--output-dir", Path.cwd())
    assert (result.status, snapshot(".")) == (1, before)
    assert "this input would be overwritten" in result.err


@pytest.mark.parametrize(
    "flags",
    [
        ["--shards", "0"],
        ["--shards", "4097"],
        ["--shards", "32", "--unsharded"],
        ["--torch-version", "two"],
        ["--check", "--dry-run"],
        ["--ops", "-", "--deprecated", "-"],
    ],
)
def test_bad_usage(generate, flags):
    assert generate(*flags).status == 2


def test_bytes_depend_on_nothing_but_the_content(generate):
    generate("--deprecated", "deprecated.yaml", version="2.7.1.post4+gitabc")
    Path("elsewhere").mkdir()
    for name, encoding in (("ops.yaml", "utf-16"), ("deprecated.yaml", "utf-8-sig")):
        text = Path(name).read_text(encoding="utf-8")
        Path("elsewhere", f"my {name}").write_text(text, encoding, newline="\r\n")
    flags = ["--ops", "my ops.yaml", "--deprecated", "my deprecated.yaml", "--output-dir", "."]
    env = {"PYTHONHASHSEED": "7", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTORCH_VERSION": "v2.7"}
    assert run_command(main, "generate", *flags, env=env, cwd="elsewhere").status == 0
    written = {name: data for name, data in snapshot("elsewhere").items() if name[:3] != "my "}
    assert written == snapshot("out")


def test_the_benchmark_runs(invoke):
    flags = ["--torch-version", "2.7", "--rounds", 1, "--format", "json"]
    rows = json.loads(invoke(benchmark.main, *FIXTURE, *flags).out)
    assert len([row for row in rows if row["median"] > 0]) == 6


def test_a_list_past_the_limit_is_refused(codegen):
    flags = ["--ops", "-", "--name", "big", "--output-dir", "out"]
    result = codegen("dlpack", *flags, stdin=b"#" * ((32 << 20) + 1))
    assert (result.status, result.err) == (1, "<stdin>: error: larger than the limit of 32 MiB\n")
