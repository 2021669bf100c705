"""Adds what Bazel builds to the wheel. docs/building.md lists the switches."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# What is read of kernels/ at run time: by the generators, the sweep and kernelworks.ops, and by the
# compiler of what `codegen dlpack` writes.
_SOURCES = (
    *("*/families.yaml", "*/templates/*", "cpu/instruction_sets.bzl", "npu/include/*"),
    *("ops/*/*.yaml", "ops/*/*/families.yaml", "ops/*/*/*.j2", "ops/*/*.py", "ops/*/triton/*.py"),
    *("kernelworks.h", "python/*.h", "runtime/error.h", "runtime/formula.h", "runtime/view.h"),
    "triton/host.py",
)


def _switch(name: str) -> bool:
    return os.environ.get(name, "") not in ("", "0")


def _has_static_cxx() -> bool:
    """Fedora and its relatives keep it in a package of its own, libstdc++-static."""
    command = [os.environ.get("CC", "gcc"), "-print-file-name=libstdc++.a"]
    return os.path.isabs(subprocess.check_output(command, text=True).strip())


def _manylinux(binaries: list[Path]) -> str:
    """The oldest platform whose glibc has every symbol version that the binaries name."""
    versions = (v for path in binaries for v in re.findall(rb"\0GLIBC_2\.(\d+)", path.read_bytes()))
    return f"manylinux_2_{max(17, *map(int, versions))}"


class BazelHook(BuildHookInterface):  # type: ignore[misc]
    def dependencies(self) -> list[str]:
        """Without Bazel, DLPack's header comes from the same pinned wheel through pip."""
        lock = Path(self.root, "third_party/python/dlpack_lock.txt").read_text(encoding="utf-8")
        return re.findall(r"\S+==\S+", lock) if _switch("KERNELWORKS_PURE_PYTHON") else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for file in (p for pattern in _SOURCES for p in Path(self.root, "kernels").glob(pattern)):
            installed = f"kernelworks/native/{file.relative_to(self.root)}"
            build_data["force_include"][str(file)] = installed
        if _switch("KERNELWORKS_PURE_PYTHON"):
            # A build without isolation may lack it. `codegen include-dir` then says so.
            for package in importlib.metadata.distributions(name="apache-tvm-ffi"):
                header = str(package.locate_file("tvm_ffi/include/dlpack/dlpack.h"))
                build_data["force_include"][header] = "kernelworks/native/dlpack/dlpack.h"
                break
            return
        folders = {
            "//tools/ops:built": "ops",
            "//kernels:native": "native",
            "@kernelworks_dlpack//:header": "native/dlpack",
        }
        config = ["--config=cpu"]
        if _switch("KERNELWORKS_CUDA"):
            folders["//kernels:cuda_backend"], config = "native", []
        self._scratch = tempfile.TemporaryDirectory()
        try:
            self._bazel("version")  # Names what the host lacks.
            if travels := _has_static_cxx():
                config.append("--config=static-cxx")
            else:
                self.app.display_warning(
                    "No libstdc++.a: this wheel will need this host's libstdc++"
                )
            self._bazel("build", "--symlink_prefix=/", *config, *folders)
            root = Path(self._bazel("info", "execution_root").strip())
            for target, folder in folders.items():
                for path in self._bazel("cquery", "--output=files", *config, target).splitlines():
                    # Another repository's files are not always linked into the execution root.
                    base = Path(self._scratch.name, "bazel") if target.startswith("@") else root
                    copy = shutil.copy(base / path, self._scratch.name)
                    os.chmod(copy, 0o644 if path.endswith((".h", ".py", ".pyi")) else 0o755)
                    build_data["force_include"][copy] = f"kernelworks/{folder}/{Path(path).name}"
        except (OSError, subprocess.CalledProcessError):
            raise SystemExit(
                "Bazel could not build the native libraries (see above). "
                "Set KERNELWORKS_PURE_PYTHON=1 to install the tools alone."
            ) from None
        finally:
            subprocess.run(
                self._command("clean", "--expunge", "--symlink_prefix=/"),
                cwd=self.root,
                check=False,
            )
        for file in Path(self.root, "kernels/install").iterdir():
            filled = Path(self._scratch.name, file.name)
            filled.write_text(file.read_text().replace("@VERSION@", self.metadata.version))
            folder = "pkgconfig" if file.suffix == ".pc" else "cmake"
            build_data["force_include"][str(filled)] = f"kernelworks/native/{folder}/{file.name}"
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        if travels:
            binaries = [Path(path) for path in build_data["force_include"]]
            platform = platform.replace("linux", _manylinux(binaries))
        build_data.update(pure_python=False, tag=f"cp310-abi3-{platform}")

    def _command(self, *arguments: str) -> list[str]:
        # An output base of its own leaves the checkout's build, and the user's cache, as they were.
        return ["bash", "bazelw", f"--output_base={self._scratch.name}/bazel", *arguments]

    def _bazel(self, *arguments: str) -> str:
        return subprocess.check_output(self._command(*arguments), cwd=self.root, text=True)
