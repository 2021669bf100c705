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


def cache_share(paths: list[str]) -> int:
    """Bazel's internal actions, such as making symbolic links, are never cached."""
    ((_, metrics),) = events(paths, "buildMetrics")
    counts = {r["name"]: r.get("count", 0) for r in metrics["actionSummary"]["runnerCount"]}
    cacheable = counts["total"] - counts.get("internal", 0)
    hits = counts.get("remote cache hit", 0)
    print(f"From the cache: {hits} of {cacheable} cacheable actions ({hits / cacheable:.1%})")
    return 0 if hits == cacheable else 1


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
    sys.exit({"cache-share": cache_share, "test-cases": test_cases}[sys.argv[1]](sys.argv[2:]))
