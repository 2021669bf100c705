"""The bundle's whole script, with the emulator and PyTorch's CPU for a GPU."""

import importlib.util
import re
import sys
from pathlib import Path

from .support import EMULATOR, run, table, unpacked

TRITON = Path(importlib.util.find_spec("triton").origin)


def test_the_rehearsal_passes(tmp_path):
    flags = f"--rehearse={EMULATOR}", "--seconds=1200"
    # The checkout must be out of sight: transformers would take our kernels/ for its own.
    python = {"PYTHON": sys.executable, "PYTHONPATH": str(TRITON.parents[1])}
    done = run(unpacked(tmp_path) / "run.sh", *flags, "out", cwd=tmp_path, **python)
    logs = [
        path.read_text() for path in sorted(tmp_path.glob("out/*.log")) if "test" not in path.name
    ]
    assert done.returncode == 0, done.stdout + "".join(logs)
    verdicts = table(tmp_path / "out")
    assert {name for name, verdict in verdicts.items() if verdict != "PASS"} == {
        f"sanitizer_{tool}" for tool in ("memcheck", "racecheck", "synccheck")
    }
    assert {"torch_graph_replay", "torch_compile", "attention_backward"} <= verdicts.keys()
    assert {"torch_triton", "torch_small_operators"} <= verdicts.keys()
    assert sum(name.startswith("test_triton") for name in verdicts) == 10
    assert re.search(r"^decode, .* [\d.]+x read_once$", done.stdout, re.MULTILINE)
    assert re.search(
        r"^forward, sparsity 0.9: .* [\d.]+x flash, [\d.]+x flex$", done.stdout, re.MULTILINE
    )
    assert re.search(r"^32x32x32, .* [\d.]+x cublas$", done.stdout, re.MULTILINE)
