"""Each way in which op-plugin's releases differ, and what an out-of-tree package gets."""

import os
import re
from pathlib import Path

import pytest

from .support import DATA, load_yaml, registrable_fixture, snapshot, write_ops

OPS = """
    official:
      - {func: fused(Tensor self) -> Tensor, op_api: all_version, dvm: all_version}
      - {func: "_scaled_mm_v2(Tensor[] scales) -> Tensor", op_api: all_version}
      - {func: led(Tensor self) -> Tensor, op_api: all_version, structured_delegate: fused}
"""
SCALED = "ops/opapi/ScaledMmV2KernelNpuOpApi.cpp"
LISTS = "FILE(GLOB OPS_PLUGIN_SRCS *.cpp)\n"
CHECKOUTS = {"7.0.0": {"CMakeLists.txt": LISTS}}
CHECKOUTS["7.1.0"] = CHECKOUTS["7.0.0"] | {"utils/op_log.h": ""}
CHECKOUTS["7.2.0"] = CHECKOUTS["7.3.0"] = CHECKOUTS["7.1.0"] | {"config/deprecated.yaml": ""}
CHECKOUTS["26.0.0"] = CHECKOUTS["7.3.0"] | {"include/npu_cpp_extension.h": ""}
CHECKOUTS["26.1.0"] = CHECKOUTS["26.0.0"] | {
    "ops/dvm/lazy_fusion_kernel.h": "",
    "CMakeLists.txt": LISTS + "if(DEFINED ENV{_TORCH_NPU_ENABLE_DVM})",
    SCALED: "at::TensorList",
}
CHECKOUTS["master"] = CHECKOUTS["26.1.0"] | {
    "CMakeLists.txt": LISTS + "LIST(REMOVE_ITEM OPS_PLUGIN_SRCS OpInterfaceEverything.cpp)",
    SCALED: "at::ITensorListRef",
}


@pytest.fixture(autouse=True)
def _ops(codegen):
    write_ops(OPS)


def checkout(files):
    """Returns the operator list, which is inside it."""
    files = files | {"config/ops.yaml": Path("ops.yaml").read_text()}
    for name, text in files.items():
        (path := Path("clone/op_plugin", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return path


def everything():
    return b"".join(snapshot("out").values()).decode()


@pytest.mark.parametrize("release", CHECKOUTS)
def test_a_checkout_gives_what_its_release_gives(generate, release):
    found = generate("--ops", checkout(CHECKOUTS[release]), "--output-dir", "found")
    named = generate("--op-plugin-release", release)
    if release in ("7.0.0", "7.1.0"):
        assert (found.status, named.status, sorted(os.listdir())) == (1, 2, ["clone", "ops.yaml"])
        return
    assert (found.status, snapshot("found")) == (0, snapshot("out"))
    text = everything()
    assert ("OpInterface_31.cpp" in os.listdir("out")) == (release == "master")
    assert ("const at::ITensorListRef & scales" in text) == (release == "master")
    assert (" led(" not in Path("out/OpInterface.h").read_text()) == (
        release in ("26.1.0", "master")
    )
    assert "OP_EXEC_LOG" in text


@pytest.mark.parametrize(
    ("release", "switch", "declared", "called"),
    [
        ("master", "", True, True),
        ("master", "0", True, False),
        ("26.1", "", False, False),
        ("26.1", "0", False, False),
        ("26.1", "1", True, True),
        ("v26.0.0", "1", False, False),
    ],
)
def test_lazy_fusion(generate, monkeypatch, release, switch, declared, called):
    generate()
    monkeypatch.setenv("_TORCH_NPU_ENABLE_DVM", switch)
    assert generate("--op-plugin-release", release).status == 0
    assert Path("out/DvmOpsInterface.h").exists() == declared
    assert ("lazy_fusion::" in everything()) == ("lazy_fusion_kernel.h" in everything()) == called


def test_a_commit_between_releases(generate):
    generate("--ops", checkout(CHECKOUTS["master"] | {SCALED: "at::TensorList"}))
    assert "lazy_fusion::" in everything()
    assert "at::TensorList scales" in everything()


@pytest.mark.parametrize("name", ["_TORCH_NPU_ENABLE_DVM", "ACLNN_EXTENSION_SWITCH"])
@pytest.mark.parametrize("flags", [[], ["--extension"], ["--op-plugin-release", "26.0.0"]])
def test_an_unknown_value_of_a_switch_is_refused(generate, monkeypatch, name, flags):
    monkeypatch.setenv(name, "OFF" if "DVM" in name else "nope")
    assert (generate(*flags).status, Path("out").exists()) == (2, False)


def test_a_release_without_extension_mode_refuses_it(generate):
    assert generate("--extension", "--op-plugin-release", "7.3.0").status == 1


def test_the_flag_overrules_the_checkout_only_for_output_elsewhere(generate):
    flags = ["--ops", checkout(CHECKOUTS["26.0.0"]), "--op-plugin-release", "master"]
    for given in (flags, []):
        result = generate(*given, "--output-dir", "clone", "--op-plugin-tree")
        assert "error: this checkout is op-plugin 26.0.0" in result.err
    assert generate(*flags).status == 0
    assert "lazy_fusion::" in everything()
    assert generate("--op-plugin-release", "8.0").status == 2


def test_stages_find_the_checkout_too(codegen, monkeypatch):
    monkeypatch.setenv("PYTORCH_VERSION", "2.7.1")
    folder = "clone/op_plugin/config/v2r7"
    codegen("gen_op_plugin_functions", "-s", checkout(CHECKOUTS["7.3.0"]), "-o", folder)
    codegen("gen_backend_stubs", "-s", f"{folder}/op_plugin_functions.yaml", "-o", "out")
    assert "lazy_fusion" not in Path("out/OpInterface.cpp").read_text()


USES = {
    "EnvVariables.h": "CheckJitDisable",
    "FormatHelper.h": "FormatHelper::",
    "npu_log.h": "ASCEND_LOGI",
    "NpuVariables.h": "IsAclnnOnly",
    "NPUException.h": "PTA_ERROR",
    "lazy_fusion_kernel.h": "lazy_fusion::",
    "DvmOpsInterface.h": "lazy_fusion::",
    "AclOpsInterface.h": "acl_op::",
    "SparseOpsInterface.h": "sparse::",
    "op_log.h": "OP_EXEC_LOG",
    "op_api_common.h": "EXEC_NPU_CMD(",
    "npu_cpp_extension.h": "EXEC_NPU_CMD_EXT(",
}


@pytest.mark.parametrize("flags", [[], ["--extension"]])
def test_a_source_includes_what_it_uses_and_no_more(generate, flags):
    generate("--ops", DATA / "ops.yaml", "--shards", 64, *flags, version="2.13")
    for path in Path("out").glob("*.cpp"):
        text = path.read_text()
        included = set(re.findall(r'#include ".*/(.*)"', text))
        assert included & USES.keys() == {name for name, use in USES.items() if use in text}, path
    assert ("DO_COMPATIBILITY" in everything()) == (not flags)


def test_registration_is_written_only_on_request(generate):
    flags = ["--ops", DATA / "extension_ops.yaml", "--extension"]
    result = generate(*flags, "--register", "mine", version="2.13")
    assert "7 in torch.ops.mine, 6 with a Meta kernel" in result.err
    assert "op_plugin" not in Path("out/OpLibrary.cpp").read_text()
    generate(*flags, version="2.13")
    assert "TORCH_LIBRARY" not in everything()


def test_what_cannot_be_registered_is_an_error(codegen):
    flags = ["--torch-version", "2.13", "--output-dir", "out", "--register", "mine"]
    assert codegen("generate", "--ops", DATA / "ops.yaml", *flags).status == 2
    result = codegen("generate", "--ops", DATA / "ops.yaml", *flags, "--extension")
    assert (result.status, Path("out").exists()) == (1, False)
    assert "error: 'soften.out' is structured" in result.err
    flags += [*registrable_fixture(), "--extension"]
    name = load_yaml("plain.yaml")["custom"][0]["func"]
    Path("d.yaml").write_text(
        f"all_version: [v2.13]\nbackward: [{{name: '{name}', version: v2.13}}]"
    )
    result = codegen("generate", *flags, "--derivatives", "d.yaml")
    assert "error: --register does not compile derivatives" in result.err
    assert codegen("generate", *flags).status == 0
    blocks = re.findall(r"TORCH_LIBRARY_IMPL\((.*), m\)", Path("out/OpLibraryNpu.cpp").read_text())
    keys = ["aten, PrivateUse1", "aten, SparsePrivateUse1", "aten, QuantizedPrivateUse1"]
    assert blocks == ["mine, PrivateUse1", *keys]
    assert codegen("generate", "--ops", "ops.yaml", *flags, "--register", "a-b").status == 2
