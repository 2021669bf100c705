import re
from pathlib import Path

import pytest

from ...common.tests.plugin import run_command
from ..cli import main
from .helpers import basic, space, tree

SMALL = "_128x128x128_128x128x32"


def registered(folder):
    shards = "".join(text.decode() for name, text in tree(folder).items() if "group" in name)
    calls = Path(folder, "generated/gemm/register_all_gemm_operations.cpp").read_text()
    names = re.findall(r"Register_(\w+)\(manifest\)", calls)
    assert sorted(names) == sorted(re.findall(r"void Register_(\w+)", shards))
    return names


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        ([], 1701),
        (["--kernels", "08_grouped_matmul", "--arch", "AtlasA2"], 576),
        (["--arch", "Ascend950"], 354),
    ],
)
def test_as_cmake_calls_it(invoke, flags, count):
    assert invoke(main, *flags, "--workspace-dir", "new/folder").status == 0
    assert len(registered("new/folder")) == count
    assert len(tree("new/folder")) == 66


def test_a_second_run_touches_nothing_and_one_kernel_touches_two_files(invoke):
    def generate(*entries):
        invoke(main, "--space", space(*entries), "--workspace-dir", "w")
        return {p.name: p.stat().st_ino for p in Path("w").rglob("*.cpp")}

    first = generate({})
    assert generate({}) == first
    changed = generate({"l1": "{m: 16, n: 128, k: 128}"}, {}).items() - first.items()
    assert sorted(re.sub(r"\d", "", name) for name, _ in changed) == [
        "catlass_gemm_kernel_group_.cpp",
        "register_all_gemm_operations.cpp",
    ]


def test_only_stale_generated_files_go(invoke):
    folder = Path("w/generated/gemm")
    folder.mkdir(parents=True)
    for name in ("catlass_gemm_kernel_group_0.cpp", "catlass_gemm_kernel_group_63.cpp", "mine.cpp"):
        (folder / name).write_text("old")
        (folder / name).chmod(0o550)
    before = tree("w")
    assert invoke(main, "--kernels", "nothing", "--workspace-dir", "w").status == 1
    flags = ["--kernels", basic(64), "--workspace-dir", "w", "--shards", "1"]
    assert invoke(main, *flags, "--check").status == 1
    assert tree("w") == before
    assert invoke(main, *flags).status == 0
    assert {path.name for path in folder.iterdir()} == {
        "catlass_gemm_kernel_group_0.cpp",
        "register_all_gemm_operations.cpp",
        "mine.cpp",
    }
    assert invoke(main, *flags, "--check").status == 0


def test_a_linked_folder_is_refused(invoke):
    Path("w").mkdir()
    Path("elsewhere").mkdir()
    Path("w/generated").symlink_to("../elsewhere")
    assert "symbolic link" in invoke(main, "--workspace-dir", "w").err
    assert not tree("elsewhere")


def test_too_many_kernels(invoke):
    result = invoke(main, "--kernels", "matmul", "--workspace-dir", "w")
    assert result.status == 1
    assert "16,611 kernels" in result.err
    assert "27_matmul_gelu: 3,630" in result.err
    assert not Path("w").exists()


def test_same_bytes_under_any_hash_seed(tmp_path):
    for seed in "12":
        flags = ["--kernels", SMALL, "--shards=2", "--workspace-dir", tmp_path / seed]
        assert run_command(main, *flags, env={"PYTHONHASHSEED": seed, "LC_ALL": "C"}).status == 0
    assert tree(tmp_path / "1") == tree(tmp_path / "2")


def test_int8_turns_the_unit_flag_off(invoke):
    file = space({"dtypes": "[int8, int8, int32]", "l1": "{m: 64, n: 128, k: 128}"})
    invoke(main, "--space", file, "--workspace-dir", "w")
    assert b"MmadAtlasA2Pingpong<false>" in b"".join(tree("w").values())


def test_check_names_its_level(invoke):
    result = invoke(main, "check", "--kernels", SMALL, "--compiler", "c++", "--jobs=1")
    assert result.status == 0, result.err
    assert result.out.startswith("9 a2 kernels pass at level 1 ")


def test_check_without_a_compiler(invoke):
    assert invoke(main, "check", "--compiler", "absent++").status == 3


def test_an_edit_to_a_generated_file_is_not_lost(invoke):
    flags = ["--kernels", basic(64), "--shards=1", "--workspace-dir=."]
    invoke(main, *flags)
    shard = Path("generated/gemm/catlass_gemm_kernel_group_0.cpp")
    shard.write_text(edited := shard.read_text().replace("#include", "// Mine.\n#include"))
    assert invoke(main, *flags).status == 1
    assert shard.read_text() == edited
    assert invoke(main, *flags, "--force").status == 0


def test_a_file_for_another_architecture_is_an_error(invoke):
    flags = ["--space", space({}), "--arch=Ascend950", "--workspace-dir=."]
    result = invoke(main, *flags)
    assert (result.status, Path("generated").exists()) == (1, False)
    assert "space.yaml: error: nothing in this file is for Ascend950" in result.err
    assert invoke(main, *flags, "--other-arch=a2").status == 0
