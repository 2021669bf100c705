"""What a pip install holds for other programs: the C library, and the benchmarks."""

import os
import shlex
import signal
from collections.abc import Sequence
from dataclasses import dataclass

from .common.command import flag
from .common.diagnostics import UnavailableError, UsageError
from .common.native import BINARIES, IS_INSTALLED


@dataclass(frozen=True)
class ConfigRequest:
    cflags: bool = flag("the compiler's flags")
    libs: bool = flag("the linker's flags, with a run path")
    cmake_dir: bool = flag("the folder for -Dkernelworks_DIR")
    pkgconfig_dir: bool = flag("the folder for PKG_CONFIG_PATH")


def config(request: ConfigRequest) -> None:
    """Prints the flags on one line, and each folder on another."""
    words = [f"-I{BINARIES}"] * request.cflags
    words += [f"-L{BINARIES}", f"-Wl,-rpath,{BINARIES}", "-lkernelworks"] * request.libs
    folders = ["cmake"] * request.cmake_dir + ["pkgconfig"] * request.pkgconfig_dir
    if not (words or folders):
        raise UsageError("give --cflags, --libs, --cmake-dir or --pkgconfig-dir")
    if not (IS_INSTALLED and (BINARIES / "libkernelworks.so").is_file()):
        raise _unavailable("C library", "depend on //kernels:cpu")
    print(*filter(None, [shlex.join(words)]), *(BINARIES / name for name in folders), sep="\n")


def run_benchmark(name: str, arguments: Sequence[str]) -> None:
    """Becomes that program."""
    if not (program := BINARIES / name).is_file():
        raise _unavailable(name, f"run //kernels:{name}")
    # Python ignores this signal, and so would the program.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, [name, *arguments])


def _unavailable(what: str, in_bazel: str) -> UnavailableError:
    return UnavailableError(
        f"this Kernelworks has no {what}; install it with pip, without KERNELWORKS_PURE_PYTHON, "
        f"or in Bazel, {in_bazel}"
    )
