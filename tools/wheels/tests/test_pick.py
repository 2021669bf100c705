import json
import shlex
import sys
from pathlib import Path

import pytest

from .support import address, name, release, save

HERE = f"cp{sys.version_info.major}{sys.version_info.minor}"
FLAGS = ["--python-version", "3.12", "--platform", "linux_x86_64", "--torch", "2.9.1+cu128"]


@pytest.fixture
def pick(wheels):
    def run(names, *flags):
        save(release("v1", *names))
        result = wheels("pick", "--format", "json", *FLAGS, *flags)
        return result.status, json.loads(result.out)

    return run


@pytest.mark.parametrize(
    ("flags", "best", "worse"),
    [
        ([], name(), name("cu126torch2.9")),
        ([], name(), name("cu12torch2.9")),
        ([], name("cu126torch2.9"), name("cu124torch2.9")),
        ([], name("cu126torch2.9", of="attn-2"), name()),
        ([], name(), name("", of="attn-2")),
        ([], name(), name(of="attn-2rc1")),
        ([], name(), name(python="cp39-abi3")),
        ([], name("cu128torch2.9.1"), name("cu128torch2.9.0")),
        ([], name("cu128torch2.8.0andhigher.post4"), name("cu128torch2.8.0andhigher.post3")),
        ([], name("cu128torch2.9cxx11abiTRUE"), name("cu128torch2.9cxx11abiFALSE")),
        (["--torch", "2.5"], name("torch2.5cxx11abiFALSE"), name("torch2.5cxx11abiTRUE")),
        (["--glibc", "2.31"], name(platform="manylinux2014_x86_64"), name()),
        (["--torch", "25.09", "--cuda", "13"], name("cu13torch25.09"), name("cu13torch2.9")),
        (["--torch", "2.7.1"], name("", of="torch_npu-2.7.1"), name("", of="torch_npu-2.8.0")),
        (["--rocm", "7.0.2"], name("rocm7.0torch2.9"), name()),
        ([], name("cu126torch2.9"), name("cu129torch2.9", of="attn-2")),
        (["--cuda", "12.1"], name("cu120torch2.9"), name("cu126torch2.9")),
        ([], name(), name("cu128torch2.9triton")),
        (["--variant", "Triton"], name("cu128torch2.9triton"), name()),
        (["--gpu", "sm89"], name("cu128sm86"), name("cu128sm80")),
        (["--gpu", "sm86"], name("cu128sm86"), name("cu128")),
        ([], name("cu128"), name("cu128sm86")),
        (["--rocm", "7.0", "--gpu", "gfx1101"], name("gfx110x"), name("gfx1100")),
        (["--cpu"], name("cpu"), name("")),
        (["--rocm", "7.13"], name("rocm713"), name("rocm7.1")),
        (["--rocm", "7.2.1"], name("rocm721"), name("rocm714")),
        ([], name(platform="manylinux2014_x86_64"), name(platform="manylinux_2_39_x86_64")),
        (["--vulkan"], name("vulkan"), name("cu128")),
        (["--torch", "2.10.0+cpu"], name("pt210cpu"), name("pt21cpu")),
        (["--torch", "2.6.0+cu126"], name("cu126torch2.6"), name("cu124torch2.6", of="attn-2")),
        (
            ["--torch", "2.6.0a0+df5b.nv24.11", "--cuda", "12.6"],
            name("torch24.11"),
            name("torch2.6"),
        ),
        ([], name("", of="attn_cu12x-1"), name("", of="attn_rocm7_plugin-1")),
        (["attn<2"], name(), name(of="attn-2")),
        (["--platform", "macosx_14_0_arm64"], name(platform="macosx_11_0_universal2"), name()),
    ],
)
def test_preference(pick, flags, best, worse):
    status, rows = pick([worse, best], *flags)
    assert (status, [row["name"] for row in rows]) == (0, [best])


@pytest.mark.parametrize(
    ("flags", "file", "difference"),
    [
        ([], name(python="cp311-cp311"), "Python 3.11, not 3.12"),
        ([], name(python="cp313-abi3"), "Python 3.13+ (abi3), not 3.12"),
        (["--python-version", "3.13t"], name(python="cp39-abi3"), "Python 3.9+ (abi3), not 3.13t"),
        ([], name(platform="linux_aarch64"), "Linux arm64, not Linux x86_64"),
        (
            ["--glibc", "2.31"],
            name(platform="manylinux_2_34_x86_64"),
            "glibc 2.34 or newer, not glibc 2.31",
        ),
        ([], name(platform="musllinux_1_2_x86_64"), "musl 1.2 or newer, not glibc"),
        ([], name("cu128torch2.10"), "torch 2.10, not 2.9.1"),
        ([], name("cu128torch2.10.0andhigher"), "torch >=2.10.0, not 2.9.1"),
        ([], name("cu128torch25.09"), "the torch of NVIDIA container 25.09"),
        ([], name("cu118torch2.9"), "CUDA 11.8, not 12.8"),
        ([], name("cu130torch2.9"), "CUDA 13.0, not 12.8"),
        ([], name("cpu.torch2.9"), "a CPU-only installation, not CUDA 12.8"),
        (["--gpu", "12.0"], name("cu128sm100"), "GPU sm100, not sm120"),
        (["--gpu", "sm_80"], name("cu128sm86"), "GPU sm86, not sm80"),
        (["--gpu", "sm103"], name("cu128sm100a"), "GPU sm100a, not sm103"),
        (["--gpu", "sm86,sm90"], name("cu128sm86"), "GPU sm86, not sm90"),
        (
            ["--torch", "2.6.0+cu126", "--cxx11abi", "false"],
            name("cu126torch2.6"),
            "cxx11abi TRUE, not FALSE (as in PyTorch's own build of that version)",
        ),
        ([], name("rocm7.0torch2.9"), "ROCm 7.0, not CUDA 12.8"),
        (["--cxx11abi", "FALSE"], name("cu12torch2.9cxx11abiTRUE"), "cxx11abi TRUE, not FALSE"),
    ],
)
def test_what_rules_a_wheel_out(pick, flags, file, difference):
    status, rows = pick([file], *flags)
    assert (status, rows[0]["command"], rows[0]["differences"]) == (1, None, [difference])


def test_the_nearest_come_first_and_stdout_stays_empty(wheels):
    names = [name("cu128torch2.8"), name("cu128torch2.5"), name(platform="win_amd64")]
    save(release("v1", *names))
    result = wheels("pick", *FLAGS)
    assert (result.status, result.out) == (1, "")
    assert [word for word in result.err.split() if word.endswith(".whl")] == names
    assert "needs torch 2.8, not 2.9.1" in result.err


def test_the_command_pins_the_newest_upload_and_is_quoted(wheels):
    newest = release("v10", name())
    newest["assets"][0] |= {"digest": "sha256:" + "a" * 64}
    newest["assets"][0]["browser_download_url"] += "?a&b"
    save(release("v9", name()), newest)
    out = wheels("pick", *FLAGS).out
    assert out == f"pip install '{address('v10', name())}?a&b#sha256={'a' * 64}'\n"
    newest["assets"][0]["name"] = name(platform="any")
    save(newest)
    assert wheels("pick", *FLAGS, "--platform", "win_amd64").out == out.replace("'", '"')


@pytest.fixture
def python_with(tmp_path):
    """A real interpreter that finds the given text as its torch, and no program of this machine."""

    def make(torch_source):
        (folder := tmp_path / "an environment").mkdir()
        if torch_source:
            (folder / "torch.py").write_text(torch_source)
        here = shlex.quote(str(folder))
        command = f"PATH={here} PYTHONPATH={here} exec {shlex.quote(sys.executable)} -S"
        (python := folder / "python3").write_text(f'#!/bin/sh\n{command} "$@"\n')
        python.chmod(0o755)
        return python

    return make


def test_probing_the_callers_python(wheels, python_with, monkeypatch):
    python = python_with(
        "print('noise', end='')\n"
        "__version__ = '2.8.0+cu126'\n"
        "class version: cuda = '12.6'\n"
        "def compiled_with_cxx11_abi(): return False\n"
    )
    Path("torch.py").write_text("raise SystemExit('the working folder is not searched')")
    locals_ = ["cu126torch2.8cxx11abiFALSE", "cu126torch2.8cxx11abiTRUE", "cu128torch2.8"]
    names = [name(local, f"{HERE}-{HERE}", "any") for local in locals_]
    save(release("v1", *names))
    expected = ["pip", "install", address("v1", names[0])]
    assert shlex.split(wheels("pick", "--python", python).out) == [str(python), "-m", *expected]
    monkeypatch.setenv("PATH", str(python.parent))
    assert shlex.split(wheels("pick").out) == expected
    assert address("v1", names[1]) in wheels("pick", "--cxx11abi", "true").out


def test_a_torch_that_cannot_be_imported_is_not_an_absent_one(wheels, python_with):
    save(release("v1", *(name(local, "py3-none", "any") for local in ("cpu", "cu128"))))
    python = python_with("raise OSError('no libcudart')")
    result = wheels("pick", "--python", python)
    assert (result.status, result.out) == (3, "")
    assert "OSError: no libcudart" in result.err
    assert wheels("pick", "--python", python, "--torch", "2.9").status == 1
    assert "cu128" in wheels("pick", "--python", python, "--torch", "2.9+cu128").out
    python.with_name("torch.py").unlink()
    assert "cpu" in wheels("pick", "--python", python).out


def program(python, name, output, status=0):
    (path := python.with_name(name)).write_text(f"#!/bin/sh\necho '{output}'; exit {status}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(("output", "status"), [("Driver/library mismatch", 18), ("[N/A]", 0)])
def test_a_driver_that_fails_is_not_an_absent_gpu(wheels, python_with, output, status):
    save(release("v1", name("cpu", "py3-none", "any")))
    program(python := python_with(None), "nvidia-smi", output, status)
    result = wheels("pick", "--python", python)
    assert (result.status, result.out) == (3, "")
    assert "cannot tell which GPUs" in result.err
    assert wheels("pick", "--python", python, "--cpu").status == 0


def test_an_npu_without_its_toolkit_is_not_a_cpu(wheels, python_with):
    save(release("v1", *(name(local, "py3-none", "any") for local in ("cpu", "cann8.5"))))
    program(python := python_with(None), "npu-smi", "")
    assert "--cann VERSION would decide" in wheels("pick", "--python", python).err


def test_a_gpu_is_found_without_torch(wheels, python_with):
    python = python_with(None)
    locals_ = ["cpu", "cu124sm86", "cu124sm90", "cu130sm86"]
    save(release("v1", *(name(local, "py3-none", "any") for local in locals_)))
    program(python, "nvidia-smi", "8.6")
    result = wheels("pick", "--python", python)
    assert (result.status, result.out) == (1, "")
    assert "--cuda VERSION would decide" in result.err
    program(python, "nvcc", "Cuda compilation tools, release 12.4, V12.4.131")
    assert "cu124sm86" in wheels("pick", "--python", python).out
    assert "cpu" in wheels("pick", "--python", python, "--cpu").out


def test_probing_cann(wheels, python_with, monkeypatch, tmp_path):
    (tmp_path / "version.cfg").write_text("toolkit_running_version=[7.6.0.1.220:8.0.0]\n")
    monkeypatch.setenv("ASCEND_TOOLKIT_HOME", str(tmp_path))
    save(release("v1", *(name(f"cann{v}", "py3-none", "any") for v in ("8.0", "8.5"))))
    assert "cann8.0" in wheels("pick", "--python", python_with(None)).out


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--python", "./absent"], 3, "cannot probe './absent'"),
        (["--platform", "linux"], 2, "expected a platform tag"),
        (["--python-version", "3"], 2, "expected a Python version"),
        (["--cuda", "latest"], 2, "--cuda takes a version number"),
        (["--gpu", "rtx4090"], 2, "expected a GPU architecture"),
        (["--gpu", "gfx942"], 2, "is not a device of CUDA"),
        (["--tag", "v11"], 1, "did you mean 'v1'?"),
        (["atn"], 1, "did you mean 'attn'?"),
        (["attn==3"], 1, "the versions are 1.0"),
    ],
)
def test_bad_requests(wheels, flags, status, message):
    save(release("v1", name()))
    result = wheels("pick", *FLAGS, *flags)
    assert (result.status, result.out) == (status, "")
    assert message in result.err
