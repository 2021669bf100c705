"""Summaries of Bazel's build-event files (--build_event_json_file)."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def events(paths: list[str], kind: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    for path in paths:
        for event in map(json.loads, Path(path).read_text().splitlines()):
            if kind in event:
                yield event["id"][kind], event[kind]


def processes(paths: list[str]) -> Counter[str]:
    """Bazel's count by runner, without its internal actions, such as making symbolic links."""
    ((_, metrics),) = events(paths, "buildMetrics")
    counts = {r["name"]: r.get("count", 0) for r in metrics["actionSummary"]["runnerCount"]}
    return Counter({name: n for name, n in counts.items() if name not in ("total", "internal")})


def cache_share(paths: list[str]) -> int:
    counts = processes(paths)
    hits, cacheable = counts["remote cache hit"], counts.total()
    print(f"From the cache: {hits} of {cacheable} cacheable actions ({hits / cacheable:.1%})")
    return 0 if hits == cacheable else 1


def remote_share(paths: list[str]) -> int:
    counts = processes(paths)
    local = counts.total() - counts["remote"] - counts["remote cache hit"]
    print(f"{counts['remote']} remote, {local} local")
    return 0 if counts["remote"] and not local else 1


def test_cases(paths: list[str]) -> int:
    """Counts each test case once, by the latest run of its target."""
    targets: dict[str, Counter[str]] = {}
    for identity, result in events(paths, "testResult"):
        uris = {output["name"]: output["uri"] for output in result["testActionOutput"]}
        counts = targets[identity["label"]] = Counter()
        for case in ElementTree.parse(unquote(urlparse(uris["test.xml"]).path)).iter("testcase"):
            tags = {child.tag for child in case}
            failed = tags & {"failure", "error"}
            counts["failed" if failed else "skipped" if "skipped" in tags else "passed"] += 1
    total = sum(targets.values(), Counter[str]())
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] or not total["passed"] else 0


if __name__ == "__main__":
    reports = {"cache-share": cache_share, "remote-share": remote_share, "test-cases": test_cases}
    sys.exit(reports[sys.argv[1]](sys.argv[2:]))
