"""The layout in which each library keeps its own YAML file, and a meta file names them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ...common.tests.github_server import Answer
from ...common.tests.mutation import mutants
from .samples import (
    META_PATH,
    PART,
    TABLE_PATH,
    YES,
    apply_patch,
    central,
    findings,
    meta,
    own_yaml,
    page,
    write,
)

OWN = "docs/data/reference/precision-support.yaml"
RENDERED = "Types\n=====\n\n.. datatemplate:yaml:: /data/reference/precision-support.yaml\n"
MONOREPO, ALONE = "ROCm/rocm-libraries", "ROCm/graphlib"
META = meta({"rocnew": (MONOREPO, f"projects/rocnew/{OWN}"), "graphlib": (ALONE, OWN)})
FLOATS = {"float16": YES, "float32": YES}
HEADER = "library/include/rocnew/rocnew-types.h"

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def library(tag, types=FLOATS, root=""):
    files = {
        OWN: own_yaml(tag, types),
        "docs/reference/types.rst": RENDERED,
        HEADER: "typedef enum { rocnew_datatype_f16_r, rocnew_datatype_f32_r } rocnew_datatype;",
    }
    return {f"{root}{path}": text for path, text in files.items()}


def trees(types=FLOATS):
    return {
        "ROCm/ROCm": {META_PATH: META},
        MONOREPO: library("rocnew", types, "projects/rocnew/"),
        ALONE: library("graphlib"),
    }


def publish(github, version, types=FLOATS):
    for repository, files in trees(types).items():
        ref = f"rocm-{version}" if repository == "ROCm/ROCm" else f"docs/{version}"
        for path, text in files.items():
            github.add_file(repository, ref if "." in version else version, path, text)


def commit(folder, files, *refs, day=1):
    for path, text in files.items():
        write(Path(folder, path), text)
    date = f"2026-01-{day:02}T12:00:00Z"
    environment = {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_COMMITTER_DATE": date,
    }
    commands = [
        "init -b develop",
        "add .",
        "commit --allow-empty -m change",
        *refs,
        "rev-parse HEAD",
    ]
    for command in commands:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test", *command.split()]
        done = subprocess.run(git, cwd=folder, env=environment, check=True, capture_output=True)
    return done.stdout.decode().strip()


def changed(rows):
    return [(row["library"], row["type"], row["change"]) for row in rows]


@pytest.fixture
def online(report, github):
    publish(github, "7.14.0")
    return lambda command, *flags: report(command, "--api-url", github.url, *flags)


def test_the_meta_file_names_the_libraries_and_their_refs(online, github):
    result = online("audit", "--version", "7.14.0", "--libs", "all")
    assert (result.status, {row["verdict"] for row in result.rows}) == (0, {"match"})
    assert [row["library"] for row in result.rows] == ["graphlib"] * 2 + ["rocnew"] * 2
    assert f"/blob/docs/7.14.0/projects/rocnew/{HEADER}" in result.rows[-1]["url"]
    downloads = [request.target for request in github.requests if request.status == 200]
    assert len(downloads) == len(set(downloads))
    assert online("matrix", "--version", "7.14.0").rows == [
        {"library": tag, **FLOATS} for tag in ("rocnew", "graphlib")
    ]


def test_the_yaml_is_held_against_headers_and_other_pages(online, github, precision, monkeypatch):
    publish(github, "7.15.0", {"float32": YES, "int8": YES, "float64": YES})
    limits = page({"bf16": PART}) + "``double`` is not supported."
    github.add_file(MONOREPO, "docs/7.15.0", "projects/rocnew/docs/intro.rst", limits)
    github.add_file(
        ALONE,
        "docs/7.15.0",
        "docs/reference/types.rst",
        RENDERED + "\n" + page({"half": YES, "float": YES, "int8": YES}),
    )
    result = online("audit", "--version", "7.15.0", "--libs", "rocnew", "--output-dir", "out")
    assert findings(result.rows) == {
        "int8": "yaml_only",
        "float16": "missing_in_yaml",
        "bfloat16": "missing_in_yaml",
        "float64": "contradiction",
    }
    online("audit", "--version", "7.15.0", "--libs", "all", "--output-dir", "out")
    diff = precision("check", "out", "--patch").out
    assert [
        line for line in diff.splitlines() if line.startswith("+") and "support:" not in line
    ] == [
        f"+++ b/graphlib/{OWN}",
        '+  - type: "int8"',
        f"+++ b/rocm-libraries/projects/rocnew/{OWN}",
        '+  - type: "bfloat16"',
    ]
    monkeypatch.chdir("out")
    apply_patch(diff)
    assert precision("check", "--patch").out == ""


def test_files_of_an_earlier_fetch_go(online, precision, github):
    for libs in ("all", "graphlib"):
        flags = ("--version", "7.14.0", "--libs", libs, "--output-dir", "out")
        assert precision("fetch", "--api-url", github.url, *flags).status == 0
    assert [path for path in Path("out/rocm-libraries").rglob("*") if path.is_file()] == []


def test_one_library_s_trouble_is_not_taken_for_lost_types(online, github):
    publish(github, "7.15.0", {"float32": PART, "int8": YES})
    github.add_file(ALONE, "docs/7.15.0", OWN, "data_types: [")
    result = online("matrix", "--previous", "7.14.0", "--current", "7.15.0")
    assert changed(result.rows) == [
        ("rocnew", "int8", "added"),
        ("rocnew", "float16", "removed"),
        ("rocnew", "float32", "changed"),
    ]
    assert (result.status, "graphlib is left out" in result.err) == (3, True)
    assert online("audit", "--version", "7.15.0", "--libs", "graphlib").status == 3
    github.fail(Answer(403), HEADER)
    assert online("audit", "--version", "7.14.0", "--libs", "rocnew").status == 3


def test_the_layouts_can_be_compared(online, github):
    github.add_file(
        "ROCm/ROCm",
        "rocm-7.2.0",
        TABLE_PATH,
        central({"rocnew": {"float32": YES}, "graphlib": FLOATS}),
    )
    flags = ("--previous", "7.2.0", "--current", "7.14.0")
    assert changed(online("matrix", *flags).rows) == [("rocnew", "float16", "added")]
    assert {row["library"] for row in online("audit", *flags).rows} == {"rocnew", "graphlib"}


def test_only_libraries_whose_files_changed_are_in_scope(online, github):
    publish(github, "7.14.1")
    github.add_file(ALONE, "docs/7.14.1", HEADER, "enum datatype { f32, f16 };")
    result = online("audit", "--previous", "7.14.0", "--current", "7.14.1")
    assert {row["library"] for row in result.rows} == {"graphlib"}


def test_a_built_table_beside_the_meta_file_is_only_evidence(online, github):
    stale = central({"rocnew": {**FLOATS, "int8": YES}})
    github.add_file("ROCm/ROCm", "rocm-7.14.0", TABLE_PATH, stale)
    assert "int8" not in online("matrix", "--version", "7.14.0").rows[0]
    result = online("audit", "--version", "7.14.0", "--libs", "all")
    assert result.column("action")["int8"] == "review"


def test_a_library_that_the_meta_file_lacks_is_found_by_its_moved_page(online, github):
    for path, text in {
        OWN: own_yaml("rocfft", FLOATS),
        "docs/reference/data-type-support.rst": RENDERED,
    }.items():
        github.add_file(MONOREPO, "rocm-7.14.0", f"projects/rocfft/{path}", text)
    result = online("audit", "--version", "7.14.0", "--libs", "rocfft")
    assert (result.status, result.column("yaml_says")) == (3, FLOATS)
    github.add_file(MONOREPO, "rocm-7.14.0", "projects/rocfft/docs/intro.rst", "It supports FP16.")
    result = online("audit", "--version", "7.14.0", "--libs", "rocfft")
    assert (result.status, [*result.column("verdict").values()]) == (0, ["match", "unconfirmed"])


def test_branches_and_commits_online(online, github):
    publish(github, "develop", {"int8": YES})
    github.add_file("ROCm/ROCm", "my/topic", META_PATH, META)
    result = online("matrix", "--ref", "my/topic")
    assert result.rows[0]["int8"] == YES
    assert result.status == 3
    assert f"{MONOREPO} was read from develop, since it lacks my/topic" in result.err
    assert online("matrix", "--ref", "develop").status == 0

    github.add_file("ROCm/ROCm", "abc1234", META_PATH, META)
    github.commits = {"ROCm/ROCm": {"abc1234": "2"}, MONOREPO: {"aaa0001": "1", "aaa0003": "3"}}
    github.trees[MONOREPO, "aaa0001"] = github.trees[MONOREPO, "docs/7.14.0"]
    assert online("matrix", "--ref", "abc1234").rows[0] == {"library": "rocnew", **FLOATS}
    assert online("matrix", "--ref", "devlop").status == 3


def test_a_local_meta_file(online, github, precision):
    publish(github, "develop", {"int8": YES})
    path = write("meta.yaml", META)
    assert online("matrix", path).rows[0]["int8"] == YES
    assert online("matrix", path, "--version", "7.14.0").rows[0] == {"library": "rocnew", **FLOATS}
    result = precision("check", "--library", "a", "--source", path, "--yaml", path)
    assert "this meta file holds no types" in result.err


@needs_git
def test_clones_at_a_release_a_branch_and_a_commit(report, online):
    commits = {}
    for repository, files in trees().items():
        ref = "tag rocm-7.14.0" if repository == "ROCm/ROCm" else "branch docs/7.14.0"
        commits[repository] = commit(f"clones/{repository}", files, ref)
    later = commit(f"clones/{MONOREPO}", trees({"float32": YES})[MONOREPO], day=5)
    flags = ("--version", "7.14.0", "--libs", "all")
    assert report("audit", "--checkouts", "clones", *flags) == online("audit", *flags)
    for previous in ("7.14.0", commits["ROCm/ROCm"], commits[MONOREPO][:9]):
        for current in ("develop", later):
            result = report(
                "matrix", "--checkouts", "clones", "--previous", previous, "--current", current
            )
            assert changed(result.rows) == [("rocnew", "float16", "removed")]


@needs_git
@pytest.mark.parametrize(
    ("ref", "lack"), [("7.15.0", "tag rocm-7.15.0"), ("topic", "branch or commit topic")]
)
def test_an_old_clone_is_named_as_the_cause(report, ref, lack):
    commit("clones/ROCm", {META_PATH: META})
    result = report("audit", "--checkouts", "clones", "--version", ref, "--libs", "all")
    assert result.status == 3
    assert f"the clone of ROCm/ROCm in clones has no {lack}; run `git fetch" in result.err


def test_a_maintainer_checks_a_checkout_with_one_word(report, precision):
    for path, text in library("rocnew").items():
        write(path, text)
    assert set(report("check").column("verdict").values()) == {"match"}
    write("docs/how-to/faq.rst", "Use ``half`` for storage only.\n\n" + page({"int8": YES}))
    result = report("check")
    assert (result.status, result.column("file")["float16"]) == (1, "docs/how-to/faq.rst")
    apply_patch(precision("check", "--patch").out)
    assert findings(report("check").rows) == {"float16": "level_mismatch"}


def test_a_monorepo_is_checked_whole_or_by_library(report):
    for tag in ("a", "b"):
        for path, text in library(tag, {"float32": YES}, f"all/projects/{tag}/").items():
            write(path, text)
    assert {row["library"] for row in report("check", "all").rows} == {"a", "b"}
    assert {row["library"] for row in report("check", "all", "--library", "b").rows} == {"b"}
    assert (report("check").status, report("check", "all/projects/a/docs").status) == (2, 1)


def test_a_page_that_only_shows_the_yaml_leaves_nothing_to_compare(report):
    write(OWN, own_yaml("a", FLOATS))
    assert report("check").status == 3
    result = report(
        "check", "--library", "a", "--source", write("docs/p.rst", RENDERED), "--yaml", OWN
    )
    assert (result.status, set(result.column("verdict").values())) == (3, {"no_evidence"})
    assert "only shows the file given as --yaml" in result.rows[0]["reason"]
    assert report("check", "--library", "a", "--source", OWN, "--yaml", OWN).status == 3
    for text in ("", "It supports ``uint8``.", "``fp8`` is not supported."):
        write("docs/p.rst", f"{RENDERED}\n{text}\n")
        assert report("check").status == 3


@pytest.mark.parametrize("repository", [MONOREPO, "ROCm/ROCm"])
def test_a_release_read_from_a_moving_branch_is_incomplete(online, github, report, repository):
    (ref,) = (ref for name, ref in github.trees if name == repository)
    github.trees[repository, "release/rocm-rel-7.14"] = github.trees.pop((repository, ref))
    result = online("audit", "--version", "7.14.0", "--libs", "rocnew", "--output-dir", "out")
    assert (result.status, set(result.column("verdict").values())) == (3, {"match"})
    assert result.gaps == [
        f"{repository} was read from release/rocm-rel-7.14, since it lacks 7.14.0"
    ]
    assert (report("check", "out").gaps, report("matrix", "out").status) == (result.gaps, 3)


HTML_TABLE = """/*! Multiplies.
 *  <table><caption>Mixed precision</caption>
 *  <tr><th>A / B <th>C <th>compute_type
 *  <tr><td>\\ref rocnew_datatype_i8_r <td>`float` <td>int32
 *  <TR><TD colspan="2">bf16</TD><TD>float</TD></TR>
 *  </table> */
"""
MARKDOWN_TABLE = """/// | A | C | Compute type |
/// |:--|---|---|
/// | int8 | float | int32 |
/// | bf16 | bf16 | float |
"""


@pytest.mark.parametrize("comment", [HTML_TABLE, MARKDOWN_TABLE])
def test_a_table_in_a_header_s_comment_lists_types_and_denies_none(report, comment):
    for path, text in library("rocnew").items():
        write(path, text)
    write("library/include/internal/product.h", f"{comment}int product(void* a);")
    result = report("check")
    assert findings(result.rows) == dict.fromkeys(["int8", "bfloat16"], "missing_in_yaml")
    assert "bf16" in result.column("quote")["bfloat16"]
    for damaged in mutants(comment, 40):
        write("library/include/internal/product.h", damaged)
        assert report("check").rows


def test_what_cannot_be_read_in_any_source_is_incomplete_until_accepted(report):
    for path, text in library("rocnew").items():
        write(path, text)
    write("docs/more.rst", "It supports FP16.\n\n.. include:: others.rst\n")
    assert report("check").status == 3
    write("ok.yaml", "exceptions: [{library: rocnew, file: more.rst, reason: No types there.}]")
    assert report("check", "--exceptions", "ok.yaml").status == 0


@needs_git
def test_what_changed_in_a_checkout(report):
    commit(".", library("a"), "tag v1.0.0")
    commit(".", library("a", {"float32": YES}))
    write(OWN, own_yaml("a", {"float32": PART}))
    assert changed(report("matrix", ".", "--previous", "HEAD").rows) == [
        ("a", "float32", "changed")
    ]
    rows = report("matrix", OWN, "--previous", "v1.0.0", "--current", "develop").rows
    assert changed(rows) == [("a", "float16", "removed")]
    assert report("matrix", ".", "--previous", "absent").status == 3


@needs_git
def test_a_submodule_s_history_is_read_from_any_of_its_folders(report, monkeypatch):
    commit("lib", library("a"), f"config core.worktree {Path('lib').absolute()}")
    write(Path("lib", OWN), own_yaml("a", {"float32": YES}))
    monkeypatch.chdir("lib/docs")
    rows = report("matrix", "..", "--previous", "HEAD").rows
    assert changed(rows) == [("a", "float16", "removed")]


def test_a_damaged_record_gives_a_result_or_an_error(online, precision):
    online("audit", "--version", "7.14.0", "--libs", "graphlib", "--output-dir", "out")
    record = Path("out/precision_record.json")
    for damaged in mutants(json.dumps(json.loads(record.read_bytes())), 150):
        write(record, damaged)
        result = precision("check", "out")
        assert result.out or ": error: " in result.err, damaged
