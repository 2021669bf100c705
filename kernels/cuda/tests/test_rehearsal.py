"""The bundle's whole script, with the emulator and PyTorch's CPU for a GPU."""

import re
import sys

from .support import EMULATOR, run, table, unpacked


def test_the_rehearsal_passes(tmp_path):
    flags = f"--rehearse={EMULATOR}", "--seconds=1200"
    # The checkout must be out of sight: transformers would take our kernels/ for its own.
    python = {"PYTHON": sys.executable, "PYTHONPATH": ""}
    done = run(unpacked(tmp_path) / "run.sh", *flags, "out", cwd=tmp_path, **python)
    logs = [
        path.read_text() for path in sorted(tmp_path.glob("out/*.log")) if "test" not in path.name
    ]
    assert done.returncode == 0, done.stdout + "".join(logs)
    verdicts = table(tmp_path / "out")
    assert {name for name, verdict in verdicts.items() if verdict != "PASS"} == {
        f"sanitizer_{tool}" for tool in ("memcheck", "racecheck", "synccheck")
    }
    assert {"torch_graph_replay", "torch_compile", "attention_peers"} <= verdicts.keys()
    assert re.search(r"^sparsity 0.9: .* [\d.]+x flash, [\d.]+x flex$", done.stdout, re.MULTILINE)
    assert re.search(r"^32x32x32, .* [\d.]+x cublas$", done.stdout, re.MULTILINE)
