"""Takes a Triton kernel through Huawei's compiler, as far as it goes without CANN."""

import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import ASTSource, make_backend

CHIPS = {"triton910b": "Ascend910B2", "triton950": "Ascend950PR_9589"}
# By the compiler's names for their address spaces.
MEMORIES = {"ub": "UB", "cbuf": "L1", "cc": "L0C"}

_TRIES = 4
_OVERFLOW = re.compile(r"(\w+) overflow, requires \d+ bits while \d+ bits available")


class CompileError(Exception):
    def __init__(self, log: str):
        reasons = dict.fromkeys(found[0] for found in _OVERFLOW.finditer(log))
        super().__init__("; ".join(reasons) or log)
        self.overflows = {MEMORIES.get(space, space) for space in _OVERFLOW.findall(log)}


@dataclass(frozen=True)
class Module:
    """HIVM, after memory planning and synchronisation."""

    text: str

    @property
    def multiplies(self) -> bool:
        return "address_space<cbuf>" in self.text

    @property
    def is_double_buffered(self) -> bool:
        """Whether a loop takes turns between two buffers of L1."""
        return bool(re.search(r"arith\.select .*address_space<cbuf>", self.text))


def lower(
    kernel: Any, signature: Mapping[str, str], constants: Mapping[str, int | None], chip: str
) -> str:
    """The first two stages of triton.compile, which itself would ask a device for its name."""
    backend = make_backend(GPUTarget("npu", chip, 0))
    options = backend.parse_options({"compile_on_910_95": "950" in chip})
    context = ir.context()
    ir.load_dialects(context)
    source = ASTSource(kernel, dict(signature), dict(constants))
    module = source.make_ir(options, backend.get_codegen_implementation(), {}, context)
    stages: dict[str, Any] = {}
    metadata = dict(vars(options))
    backend.add_stages(stages, options)
    ttir = stages["ttir"](module, metadata)
    # Now and then, the adapter crashes on a kernel that it takes at the next try.
    for _ in range(_TRIES):
        try:
            return re.sub(r', mix_mode = "\w+"', "", stages["ttadapter"](ttir, metadata))
        except subprocess.CalledProcessError as error:
            log = error.stderr.decode(errors="replace")
            if error.returncode > 0:
                break
    raise CompileError(log)


def plan(linalg: str, compiler: Path, chip: str, double_buffer: bool) -> Module:
    """With the flags of a launch. If a memory overflows, it tries again with single buffers."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.mlir").write_text(linalg, encoding="utf-8")
        flags = [f"--target={chip}", f"--enable-auto-multi-buffer={double_buffer}"]
        flags += ["--enable-hfusion-compile=true", "--enable-triton-kernel-compile=true"]
        flags += ["--enable-auto-bind-sub-block=true"]
        # It always fails at its last step, for want of CANN's hivmc, so its status says nothing.
        done = subprocess.run(
            [compiler.absolute(), "kernel.mlir", *flags, f"--save-temps={folder}", "-o", "kernel"],
            cwd=folder,
            env={"PATH": str(compiler.absolute().parent), "TMPDIR": folder},
            capture_output=True,
            check=False,
        )
        if not (result := Path(folder, "module.hivm.opt.mlir")).exists():
            raise CompileError(done.stderr.decode(errors="replace") or f"status {done.returncode}")
        return Module(result.read_text(encoding="utf-8"))
