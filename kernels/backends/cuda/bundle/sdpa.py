"""Times PyTorch's dense attention on the shapes of attention_bench's results, and compares."""

from __future__ import annotations

import functools
import importlib
import json
import math
import statistics
import sys
from pathlib import Path
from typing import Any

SHAPE = ("dtype", "b", "h", "kv_heads", "s_q", "s_kv", "d")
SAMPLES = 9
SAMPLE_US = 20e3


def main() -> None:
    # In the bundle, the sweep's worker lies beside this file.
    peer = importlib.import_module("worker").Session()
    results = [
        result
        for path in filter(Path.exists, map(Path, sys.argv[1:]))
        for result in json.loads(path.read_text(encoding="utf-8"))["results"]
        if result["implementation"] == "kernelworks" and result["status"] == "passed"
    ]
    if not results:
        sys.exit("no result passed, so there is nothing to compare")
    try:
        print("PyTorch", peer.start(results[0]["backend"])["version"])
    except (ImportError, RuntimeError) as error:
        print(error, file=sys.stderr)
        sys.exit(3)

    @functools.cache
    def dense_us(*shape: Any) -> float:
        case = dict(zip(SHAPE, shape), threads=1)  # noqa: B905 (the host's Python may be 3.9)
        answer = peer.prepare("sdpa", case)
        if "index" not in answer:
            sys.exit(f"SDPA is wrong on {case}: {answer['reason']}")
        calls = math.ceil(SAMPLE_US / peer.time(answer["index"], 1)["us"])
        return float(
            statistics.median(peer.time(answer["index"], calls)["us"] for _ in range(SAMPLES))
        )

    print(f"{'s_q':>8} {'sparsity':>9} {'sdpa_us':>12} {'ours_us':>12} {'speedup':>8}")
    for result in results:
        case, ours = result["case"], statistics.median(result["samples_us"])
        dense = dense_us(*(case[key] for key in SHAPE))
        times = f"{dense:12.1f} {ours:12.1f} {dense / ours:8.2f}"
        print(f"{case['s_q']:8} {case['sparsity']:9.2f} {times}")


if __name__ == "__main__":
    main()
