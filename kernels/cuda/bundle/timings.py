"""Times our attention beside its peers in one process, and prints the ratios of a run."""

from __future__ import annotations

import importlib
import json
import math
import statistics
import sys
from pathlib import Path
from typing import Any

SAMPLES = 9
SAMPLE_US = 20e3
BLOCK = 128


def contenders(device: str, task: str, kernels: list[str]) -> list[tuple[str, dict[str, Any]]]:
    """The peers' names and cases. On the CPU they are tiny, and only NVIDIA has cuDNN."""
    import torch

    heads, tokens = (16, 16384) if device == "cuda" else (1, 512)
    dense = ["cudnn"] * (device == "cuda" and not torch.version.hip) + ["flash"]
    case = {"dtype": "bf16", "b": 1, "h": heads, "kv_heads": heads, "s_q": tokens, "s_kv": tokens}
    case |= {"d": 128, "block_q": BLOCK, "block_kv": BLOCK, "threads": 1, "sparsity": 0}
    names = kernels if kernels and device == "cuda" else [None]
    if task == "decode":
        # Enough sequences that the GPU's time is above that of a launch from Python.
        case |= {"b": heads, "h": 32, "kv_heads": 8, "s_q": 1}
        return [("sdpa", case), ("read_once", case), ("ours", case | {"kernel": None})]
    case["backward"] = task == "backward"
    sparse = case | {"sparsity": 0.9}
    ours = [("ours", each | {"kernel": name}) for each in (case, sparse) for name in names]
    # FlexAttention has no backward on the CPU.
    flex = [("flex", sparse)] * (device == "cuda" or task == "forward")
    return [*(("named_sdpa", case | {"kernel": name}) for name in dense), *ours, *flex]


def time_attention(device: str, path: Path, kernels: list[str]) -> int:
    """The file's name says what is timed: peers_forward, peers_decode or peers_backward."""
    task = path.stem.removeprefix("peers_")
    if device == "cuda" and (task != "forward" or any("triton" in name for name in kernels)):
        importlib.import_module("kernelworks.ops").enable_triton()
    # In the bundle, the sweep's worker and attention's peers lie beside this file.
    session = importlib.import_module("worker").Session()
    peers = str(Path(__file__).with_name("torch_peers.py"))
    print("PyTorch", session.start(device, device == "cpu")["machine"]["torch"])
    timed: list[tuple[dict[str, Any], int, int]] = []
    failures = 0
    for peer, case in contenders(device, task, kernels):
        name = case.get("kernel") or peer
        answer = session.answer("prepare", file=peers, function=peer, case=case)
        if "index" in answer:
            calls = math.ceil(SAMPLE_US / session.time(answer["index"], 1)["us"])
            row = {"name": name, "ours": peer == "ours", "sparsity": case["sparsity"]}
            timed.append((row | {"samples_us": []}, answer["index"], calls))
        else:
            print(f"{name} at sparsity {case['sparsity']} is left out: {answer['reason']}")
            failures += 1
    # They take turns, so that all meet the same clock speeds.
    for _ in range(SAMPLES):
        for row, index, calls in timed:
            row["samples_us"].append(session.time(index, calls)["us"])
    path.write_text(json.dumps([row for row, _, _ in timed], indent=1), encoding="utf-8")
    return int(failures > 0)


def line(subject: str, ours: dict[str, Any], peers: dict[str, dict[str, Any]]) -> str:
    us = statistics.median(ours["samples_us"])
    ratios = (f"{statistics.median(p['samples_us']) / us:.2f}x {name}" for name, p in peers.items())
    return f"{subject:<95} {us:10.1f} us  {', '.join(ratios) or 'no peer'}"


def print_ratios(folder: Path) -> None:
    """Above 1, ours is the faster. A sparse kernel is also held against the dense peers."""
    for path in sorted(folder.glob("peers_*.json")):
        rows = json.loads(path.read_text(encoding="utf-8"))
        for ours in (row for row in rows if row["ours"]):
            rivals = (r for r in rows if not r["ours"] and r["sparsity"] in (0, ours["sparsity"]))
            subject = (
                f"{path.stem.removeprefix('peers_')}, sparsity {ours['sparsity']}: {ours['name']}"
            )
            print(line(subject, ours, {row["name"]: row for row in rivals}))
    for path in sorted(folder.glob("gemm_*.json")):
        results = json.loads(path.read_text(encoding="utf-8"))["results"]
        passed = [result for result in results if result["status"] == "passed"]
        peers = {r["implementation"]: r for r in passed if r["implementation"] != "kernelworks"}
        own = [result for result in passed if result["implementation"] == "kernelworks"]
        if best := min(own, key=lambda r: statistics.median(r["samples_us"]), default=None):
            shape = "x".join(str(best["case"][side]) for side in "mnk")
            print(line(f"{shape}, our fastest: {best['kernel']}", best, peers))


if __name__ == "__main__":
    if sys.argv[1] == "ratios":
        print_ratios(Path(sys.argv[2]))
    else:
        sys.exit(time_attention(sys.argv[2], Path(sys.argv[3]), sys.argv[4:]))
