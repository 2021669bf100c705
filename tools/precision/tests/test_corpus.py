"""Real pages and manifests, against model-labelled verdicts."""

import csv
import json
from pathlib import Path

import pytest
import yaml

from ...common.text import TextFile, read_text
from ..check.compare import compare
from ..model.catalog import load_catalog
from ..model.support_table import SYMBOLS, read_support_table
from ..readers.source import read_source
from .samples import TABLE_PATH, apply_patch, findings, write


@pytest.fixture
def folder(corpus):
    return corpus / "precision"


@pytest.fixture
def labels(folder):
    """The labelled rows of each stored source, by library and file."""
    pages = {}
    with open(folder / "expected.tsv", encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if row["page"] != "-":
                pages.setdefault((row["library"], folder / row["page"]), []).append(row)
    assert len(pages) >= 13
    return pages


def test_every_label_agrees(report, folder, labels):
    keys = ("source_name", "source_says", "line", "yaml_says", "verdict")
    for (tag, source), rows in labels.items():
        table = folder / "precision-support.yaml"
        result = report("check", "--library", tag, "--source", source, "--yaml", table)
        got = {row["type"]: [str(row[key] or "-") for key in keys] for row in result.rows}
        assert got == {row["type"]: [row[key] for key in keys] for row in rows}, source


def test_each_edit_of_the_yaml_changes_exactly_its_own_verdict(folder, labels):
    catalog = load_catalog()
    whole = yaml.safe_load(read_text(folder / "precision-support.yaml").text)
    libraries = {each["tag"]: each for g in whole["library_groups"] for each in g["libraries"]}
    symbols = {str(level): symbol for level, symbol in SYMBOLS.items() if symbol != "❌"}

    def verdicts(tag, reading, data_types):
        library = {**libraries[tag], "data_types": data_types}
        text = json.dumps({"library_groups": [{"libraries": [library]}]})
        table = read_support_table(TextFile("table.yaml", text), catalog.names)
        outcomes = compare(tag, [reading], table, catalog.names)
        return {outcome.type: outcome.verdict for outcome in outcomes if outcome.is_finding}

    def expected(says, support):
        if says in ("absent", "compute_only", "unsupported"):
            return support and ("contradiction" if says == "unsupported" else "yaml_only")
        if not support:
            return "missing_in_yaml"
        return None if says == "listed" or symbols[says] == support else "level_mismatch"

    for (tag, source), rows in labels.items():
        says = {row["type"]: row["source_says"] for row in rows}
        if "no_evidence" in says.values():
            continue
        reading, _ = read_source(read_text(source), tag, catalog.names_for(tag))
        original = libraries[tag]["data_types"]
        before = verdicts(tag, reading, original)
        for name in catalog.names.tracked:
            for support in (None, *symbols.values()):
                edited = [entry for entry in original if entry["type"] != name]
                edited += [{"type": name, "support": support}] if support else []
                wanted = {**before, name: expected(says.get(name, "absent"), support)}
                wanted = {key: verdict for key, verdict in wanted.items() if verdict}
                assert verdicts(tag, reading, edited) == wanted, (source, name, support)


def test_a_patch_clears_the_safe_findings(precision, report, folder, labels):
    original = (folder / "precision-support.yaml").read_text(encoding="utf-8")
    without_floats = original
    for name in ("float32", "float64"):
        for level in SYMBOLS.values():
            entry = f'          - type: "{name}"\n            support: "{level}"\n'
            without_floats = without_floats.replace(entry, "")
    added = 0
    for tag, source in labels:
        flags = ("check", "--library", tag, "--source", source, "--yaml", "table.yaml")
        write("table.yaml", without_floats)
        before = report(*flags).rows
        if diff := precision(*flags, "--patch").out:
            apply_patch(diff)
        left = [row for row in before if row["action"] != "add"]
        assert findings(report(*flags).rows) == findings(left), source
        added += len(before) - len(left)
    assert added >= 12


def test_a_page_is_read_with_the_yaml_that_it_points_to(report, folder):
    write(
        "docs/data/reference/precision-support.yaml",
        (folder / "per-library/hiprand.yaml").read_bytes(),
    )
    source = write("docs/api-reference/page.rst", (folder / "pages/hiprand.rst").read_bytes())
    table = folder / "precision-support.yaml"
    result = report("check", "--library", "hiprand", "--source", source, "--yaml", table)
    assert (result.status, list(result.says.values())) == (0, ["output_only"] * 7)


@pytest.mark.parametrize(
    ("previous", "current"), [("rocm-7.1.1", "rocm-7.2.0"), ("default-6.3.2", "default-6.3.3")]
)
def test_real_manifests_select_every_library(precision, github, folder, previous, current):
    versions = [name.partition("-")[2] for name in (previous, current)]
    for name, version in zip((previous, current), versions, strict=True):
        content = (folder / "manifests" / f"{name}.xml").read_bytes()
        github.add_file("ROCm/ROCm", f"rocm-{version}", "default.xml", content)
    table = (folder / "precision-support.yaml").read_bytes()
    github.add_file("ROCm/ROCm", f"rocm-{versions[1]}", TABLE_PATH, table)
    flags = ("--previous", versions[0], "--current", versions[1], "--output-dir", "out")
    assert precision("fetch", "--api-url", github.url, *flags).status == 0
    tags = [each["tag"] for g in yaml.safe_load(table)["library_groups"] for each in g["libraries"]]
    assert Path("out/precision_libs.txt").read_text().split("\n") == sorted(tags)
