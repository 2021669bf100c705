"""Type-checks generated sources with a host compiler, against the best headers at hand."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from ....common.arithmetic import ceil_div
from ....common.diagnostics import Location, ToolError, UnavailableError
from ....common.native import SOURCES
from ....common.output import progress
from ....common.writer import write_files
from ...model import Plan
from ...requests import Check
from .render import render
from .vocabulary import ARCHS, RECIPES, headers_for

_STAND_INS = SOURCES / "npu/include"
_CHECKOUT_FOLDERS = ("tools/library/include", "tools/library/src", "include")
_KERNELS_PER_FILE = 200
_REPORTED_LINES = 40


@dataclass(frozen=True)
class Level:
    number: int
    against: str
    flags: tuple[str, ...] = ()


def type_check(plan: Plan, options: Check) -> str:
    """Returns a sentence that names the level reached; raises with the compiler's complaints."""
    from concurrent.futures import ThreadPoolExecutor

    compiler = _compiler(options.compiler)
    level = _highest_level(compiler, options)
    count = len(plan.kernels)
    shards = max(min(options.jobs, count), ceil_div(count, _KERNELS_PER_FILE))
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        sources = {root / path: text for path, text in render(replace(plan, shards=shards)).items()}
        write_files({**sources, **_forwarding_headers(root / "include", level)})
        command = [compiler, "-std=c++17", "-fsyntax-only", "-w", *level.flags]
        command += [f"-DCATLASS_ARCH={ARCHS[plan.arch].macro_value}"]
        command += [f"-I{_STAND_INS}", f"-I{root / 'include'}"]
        with ThreadPoolExecutor(options.jobs) as pool:
            files = [str(path) for path in sources if path.suffix == ".cpp"]
            jobs = [pool.submit(_run, [*command, file]) for file in files]
            try:
                results = [job.result() for job in progress(jobs, "type-checking")]
            finally:
                pool.shutdown(cancel_futures=True)
    summary = f"level {level.number} (against {level.against}; this is not an NPU build)"
    if failures := [result.stderr for result in results if result.returncode]:
        lines = failures[0].replace(f"{root}/", "").splitlines()[:_REPORTED_LINES]
        heading = f"{len(failures)} of {len(results)} files fail at {summary}. The first says:"
        raise ToolError("\n".join([heading, *lines]))
    return f"{count:,} {plan.arch} kernels pass at {summary}"


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def _compiler(named: str | None) -> str:
    for name in [named] if named else ["clang++", "c++", "g++"]:
        if found := shutil.which(name):
            return found
    raise UnavailableError(f"no C++ compiler '{named or 'clang++'}'; name one with --compiler")


def _highest_level(compiler: str, options: Check) -> Level:
    is_clang = "clang" in _run([compiler, "--version"]).stdout
    if not is_clang and (options.catlass_dir or options.headers_dir):
        raise UnavailableError(
            f"CATLASS's headers need clang, not {compiler}; name one with --compiler, "
            "or run //tools/catlass:check, which installs it"
        )
    delayed = "-fdelayed-template-parsing"
    if checkout := options.catlass_dir:
        _require(checkout, "tools/library/src/gemm_operation.h", "a CATLASS checkout")
        includes = (f"-I{checkout / folder}" for folder in _CHECKOUT_FOLDERS)
        flags = (delayed, *includes, "-include", "checkout_prelude.h")
        return Level(3, f"the CATLASS checkout in {checkout}", flags)
    if is_clang and (headers := options.headers_dir or _installed_headers()):
        _require(headers, "catlass/gemm/helper.hpp", "the include folder of ascend-catlass-dsl")
        real = (f"-I{headers}", "-DKERNELWORKS_REAL_BASE_HEADERS", "-include", "ascendc_shim.h")
        return Level(2, "the real headers of ascend-catlass-dsl", (delayed, *real))
    return Level(1, "stand-in headers, for want of clang with ascend-catlass-dsl or --catlass-dir")


def _require(folder: Path, file: str, what: str) -> None:
    if not (folder / file).is_file():
        raise ToolError(f"this is not {what}: it has no {file}", Location(str(folder)))


def _installed_headers() -> Path | None:
    import importlib.metadata

    try:
        distribution = importlib.metadata.distribution("ascend-catlass-dsl")
    except importlib.metadata.PackageNotFoundError:
        return None
    return Path(str(distribution.locate_file("catlass/include")))


def _forwarding_headers(folder: Path, level: Level) -> dict[Path, str]:
    """Searched last, so they stand in only for what the real headers lack."""
    targets = dict.fromkeys(("kernel_operator.h", "acl/acl.h"), "ascendc_shim.h")
    if level.number < 3:
        targets |= dict.fromkeys(headers_for(RECIPES), "kernel_types.h")
    return {folder / path: f'#include "{target}"\n' for path, target in targets.items()}
