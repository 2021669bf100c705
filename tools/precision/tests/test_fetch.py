import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from ...common.tests.github_server import Answer, blob_sha
from .samples import PART, TABLE_PATH, YES, apply_patch, central, manifest, own_yaml, page, write

MONOREPO = "ROCm/rocm-libraries"
TYPES = {"float32": YES}
PRIM = "projects/rocprim/docs/reference/data-type-support.rst"
RAND_DATA = "projects/hiprand/docs/data/own.yaml"
FILES = {
    (MONOREPO, PRIM): page(TYPES),
    (MONOREPO, "projects/miopen/docs/reference/datatypes.rst"): page(TYPES),
    (MONOREPO, "projects/hiprand/docs/api-reference/data-type-support.rst"): (
        ".. datatemplate:yaml:: /data/own.yaml\n"
    ),
    (MONOREPO, RAND_DATA): own_yaml("hiprand", TYPES),
    ("ROCm/rccl", "src/nccl.h.in"): "typedef enum { ncclFloat } ncclDataType_t;",
}
TABLE = dict.fromkeys(["rocprim", "miopen", "hiprand", "rccl"], TYPES)
EXPLICIT = ("--version", "7.2.0", "--libs", "rocprim,rccl")
RANGE = ("--previous", "7.1.1", "--current", "7.2.0")
TOKEN = "made-up-token"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """What the client would have slept."""
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


@pytest.fixture
def rocm(github):
    """Two releases that agree with their table, and differ in nothing but their manifests."""
    for version in ("7.1.1", "7.2.0"):
        tag = f"rocm-{version}"
        github.add_file("ROCm/ROCm", tag, TABLE_PATH, central(TABLE))
        github.add_file("ROCm/ROCm", tag, "default.xml", manifest(version, "rccl", "llvm"))
        for (repository, path), content in FILES.items():
            github.add_file(repository, tag, path, content)
    return github


@pytest.fixture
def fetch(precision, rocm):
    return lambda *flags: precision("fetch", "--api-url", rocm.url, "--output-dir", "out", *flags)


@pytest.fixture
def audit(report, rocm):
    return lambda *flags: report("audit", "--api-url", rocm.url, *flags)


def out(name):
    return Path(f"out/precision_{name}.txt").read_text(encoding="utf-8")


def kinds(tag):
    return {path.stem.rpartition("_")[2] for path in Path("out").glob(f"precision_{tag}_*")}


def test_explicit_mode_writes_the_replaced_script_s_files(precision, rocm):
    flags = ("-t", TOKEN, "--version", "7.2.0", "--libs", " rocprim, hipcub,hiprand ,")
    result = precision(*flags, "--api-url", rocm.url, "--output-dir", "out")
    assert (result.status, result.out) == (0, "out\n")
    assert out("libs") == "rocprim\nhipcub\nhiprand"
    assert out("rccl_yaml") == "rccl:\n  float32: ✅\n"
    assert out("rocprim_source") == page(TYPES)
    assert out("rocprim_url") == f"https://github.com/{MONOREPO}/blob/rocm-7.2.0/{PRIM}"
    assert out("hiprand_data") == own_yaml("hiprand", TYPES)
    assert "not found" in out("hipcub_skip")
    source = json.loads(Path("out/precision_record.json").read_bytes())["libraries"][0]["source"]
    assert (source["ref"], source["sha"]) == ("rocm-7.2.0", blob_sha(page(TYPES).encode()))
    assert precision("check", "out").status == 3
    assert precision("check", "out", "--library", "hiprand").status == 0


def test_each_run_has_a_folder_of_its_own_by_default(precision, rocm, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    first, second = (precision("fetch", "--api-url", rocm.url, *EXPLICIT).out for _ in range(2))
    assert first != second
    assert precision("check", first.strip()).status == 0


def test_all_means_all_22(fetch):
    fetch("--version", "7.2", "--libs", "all")
    assert len(set(out("libs").split())) == 22


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["rccl", "llvm"], ["rccl", "llvm"], "rccl"),
        ([("rccl", "a"), "MIOpen"], [("rccl", "a"), "AMDMIGraphX"], "migraphx\nmiopen"),
        ([("rccl", "a"), ("rccl", "a")], [("rccl", "a")], ""),
    ],
)
def test_manifest_mode(fetch, rocm, before, after, expected):
    rocm.add_file("ROCm/ROCm", "rocm-7.1.1", "default.xml", manifest("7.1.1", *before))
    rocm.add_file("ROCm/ROCm", "rocm-7.2.0", "default.xml", manifest("7.2.0", *after))
    assert fetch(*RANGE).status == 0
    assert out("libs") == expected


def test_the_monorepo_stands_for_its_libraries(fetch, rocm):
    del rocm.trees["ROCm/ROCm", "rocm-7.1.1"]["default.xml"]
    copy = "tools/rocm-build/rocm-7.1.1.xml"
    rocm.add_file("ROCm/ROCm", "rocm-7.1.1", copy, manifest("7.1.1", "rocm-libraries"))
    rocm.add_file("ROCm/ROCm", "rocm-7.2.0", "default.xml", manifest("7.2.0", "rocm-libraries"))
    fetch(*RANGE)
    tags = out("libs").split()
    assert (len(tags), tags) == (19, sorted(tags))
    assert {"miopen", "tensile", "hipcub", "rocthrust"} < set(tags)


@pytest.mark.parametrize("text", ["<manifest>", "<html/>", '<!DOCTYPE a [<!ENTITY b "c">]><a/>'])
def test_a_broken_manifest_is_not_an_empty_scope(fetch, rocm, text):
    rocm.add_file("ROCm/ROCm", "rocm-7.1.1", "default.xml", text)
    result = fetch(*RANGE)
    assert result.status == 1
    assert result.err.startswith("ROCm/ROCm/default.xml: error: ")


@pytest.mark.parametrize(
    ("repository", "path", "before", "expected"),
    [
        (MONOREPO, PRIM, page(TYPES), ""),
        (MONOREPO, PRIM, "Older.", "rocprim"),
        (MONOREPO, PRIM, None, "rocprim"),
        (MONOREPO, RAND_DATA, own_yaml("hiprand", {}), "hiprand"),
        ("ROCm/ROCm", TABLE_PATH, central({**TABLE, "rccl": {"float32": PART}}), "rccl"),
    ],
    ids=["nothing", "page", "new page", "own yaml", "central yaml"],
)
def test_sha_filter_sees_each_kind_of_change(fetch, rocm, repository, path, before, expected):
    del rocm.trees[repository, "rocm-7.1.1"][path]
    if before:
        rocm.add_file(repository, "rocm-7.1.1", path, before)
    assert fetch(*RANGE, "--sha-filter").status == 0
    assert out("libs") == expected
    assert out("miopen_skip") == "unchanged since ROCm 7.1.1"
    downloads = [request.target for request in rocm.requests if request.status == 200]
    assert len(downloads) == len(set(downloads))


def test_sha_filter_does_not_hide_an_old_discrepancy(audit, rocm):
    for tag in ("rocm-7.1.1", "rocm-7.2.0"):
        rocm.add_file(MONOREPO, tag, PRIM, page({"float32": PART}))
    result = audit(*RANGE, "--sha-filter")
    assert result.status == 1
    assert "without full evidence: composable-kernel, hipblas," in result.err
    assert [(row["library"], row["verdict"]) for row in result.rows] == [
        ("rocprim", "level_mismatch")
    ]


def test_a_branch_is_used_only_where_there_is_no_tag(fetch, rocm):
    branch = "release/rocm-rel-7.2"
    rocm.add_file(MONOREPO, branch, PRIM, "Later.")
    rocm.add_file(MONOREPO, branch, "projects/rocthrust/docs/data-type-support.rst", "Later.")
    rocm.trees["ROCm/rccl", branch] = rocm.trees.pop(("ROCm/rccl", "rocm-7.2.0"))
    result = fetch("--version", "7.2.0", "--libs", "rocprim,rocthrust,rccl")
    assert out("rocprim_source") == page(TYPES)
    assert kinds("rocthrust") == {"skip"}
    assert f"/blob/{branch}/" in out("rccl_url")
    assert result.status == 3
    assert "ROCm/rccl was read from release/rocm-rel-7.2, since it lacks 7.2.0" in result.err


@pytest.mark.parametrize(
    "file", [TABLE_PATH, "precision_rccl_yaml.txt", "precision_rccl_source.txt"]
)
def test_an_edit_in_the_folder_is_kept_unless_forced(fetch, file):
    fetch(*EXPLICIT)
    write("out/precision_my_data.txt", "Notes.")
    write(path := Path("out", file), edited := path.read_bytes() + b"# Mine.\n")
    assert (fetch(*EXPLICIT).status, path.read_bytes()) == (1, edited)
    assert fetch(*EXPLICIT, "--force").status == 0
    assert (path.read_bytes() != edited, out("my_data")) == (True, "Notes.")


def test_a_working_copy_of_the_table_is_not_replaced(fetch, audit):
    path = write(f"out/{TABLE_PATH}", mine := central({"rccl": {"int8": YES}}))
    assert fetch(*EXPLICIT).status == 1
    assert "is an input" in audit(*EXPLICIT, "--yaml", path, "--output-dir", "out", "--force").err
    assert Path(path).read_text(encoding="utf-8") == mine


@pytest.mark.parametrize("scope", [RANGE, (*RANGE, "--sha-filter")])
def test_a_library_of_the_table_with_no_known_source_is_incomplete(audit, rocm, scope):
    for tag in ("rocm-7.1.1", "rocm-7.2.0"):
        rocm.add_file("ROCm/ROCm", tag, TABLE_PATH, central({**TABLE, "rocnew": TYPES}))
    result = audit(*scope)
    assert result.status == 3
    assert "incomplete for rocnew" in result.err


def test_a_branch_cannot_show_that_a_patch_release_changed_nothing(fetch, rocm):
    rocm.trees["ROCm/rccl", "release/rocm-rel-7.1"] = rocm.trees.pop(("ROCm/rccl", "rocm-7.1.1"))
    rocm.trees[MONOREPO, "rocm-7.1.0"] = rocm.trees[MONOREPO, "rocm-7.1.1"]
    fetch("--previous", "7.1.0", "--current", "7.1.1", "--sha-filter")
    assert out("libs") == "rccl"


def test_places_depend_on_the_version_and_can_be_extended(fetch, rocm):
    for tag in ("rocm-7.1.1", "rocm-7.2.0"):
        rocm.add_file("ROCm/rocSOLVER", tag, "docs/reference/precision.rst", "alone")
        rocm.add_file(MONOREPO, tag, "projects/rocsolver/docs/reference/precision.rst", "moved")
        rocm.add_file("me/lib", tag, "types.h", "mine")
    config = write(
        "more.yaml", "libraries: {mine: {sources: [{repository: me/lib, path: types.h}]}}"
    )
    for version, expected in (("7.1.1", "alone"), ("7.2.0", "moved")):
        fetch("--version", version, "--libs", "rocsolver,mine", "--config", config)
        assert (out("rocsolver_source"), out("mine_source")) == (expected, "mine")


def test_files_of_an_earlier_run_go_and_others_stay(fetch, rocm):
    fetch("--version", "7.2.0", "--libs", "rocprim,hiprand")
    write("out/notes.txt", "mine")
    del rocm.trees[MONOREPO, "rocm-7.2.0"][PRIM]
    fetch(*EXPLICIT)
    assert (kinds("rocprim"), kinds("hiprand")) == ({"yaml", "skip"}, {"yaml"})
    assert Path("out/notes.txt").exists()


def test_a_repeated_run_downloads_nothing(fetch, rocm):
    fetch(*RANGE, "--sha-filter")
    rocm.requests.clear()
    assert fetch(*RANGE, "--sha-filter").status == 0
    assert {request.status for request in rocm.requests} == {304, 404}


SPENT = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "0"}
SETBACKS = {
    "HTTP 500": Answer(500),
    "rate limit reached: HTTP 403": Answer(403, headers=SPENT),
    "rate limit reached: HTTP 429": Answer(429, headers={"Retry-After": "2"}),
    "broken reply": Answer(200, {"content": "x" * 99}, cut=True),
}
REFUSALS = {
    "token is wrong": Answer(401, {"message": "Bad credentials"}),
    "no permission": Answer(403),
    "is a directory": Answer(200, []),
}


@pytest.mark.parametrize("words", SETBACKS)
def test_a_passing_fault_is_waited_out(audit, rocm, waits, words):
    rocm.fail(SETBACKS[words], PRIM, times=1)
    result = audit(*EXPLICIT)
    assert (result.status, len(waits)) == (0, 1)
    assert words in result.err


@pytest.mark.parametrize("words", [*SETBACKS, *REFUSALS])
def test_a_lasting_fault_is_never_clean(fetch, report, rocm, words):
    rocm.fail({**SETBACKS, **REFUSALS}[words], PRIM)
    assert fetch(*EXPLICIT, "--token", TOKEN).status == 3
    assert kinds("rocprim") == {"yaml", "error"}
    result = report("check", "out")
    assert result.status == 3
    assert words in result.gaps[0]
    stops_everything = "rate limit" in words or "token" in words
    assert ("source" in kinds("rccl")) is not stops_everything


def test_a_timeout_is_never_clean(audit, rocm):
    rocm.fail(Answer(hang=True))
    result = audit(*EXPLICIT, "--timeout", "0.05", "--retries", "1")
    assert result.status == 3
    assert "timed out" in result.err


@pytest.mark.parametrize("failing", [RAND_DATA, f"{PRIM}?ref=rocm-7.1.1"])
def test_a_fault_is_not_taken_for_no_change(audit, rocm, failing):
    rocm.fail(Answer(503), failing)
    assert audit(*RANGE, "--sha-filter").status == 3


def test_an_outage_does_not_leave_the_last_run_looking_current(fetch, precision, rocm):
    fetch(*EXPLICIT)
    rocm.fail(Answer(502))
    assert fetch(*EXPLICIT).status == 3
    assert out("rocprim_source") == page(TYPES)
    assert precision("check", "out").status == 3
    rocm.recover()
    assert (fetch(*EXPLICIT).status, precision("check", "out").status) == (0, 0)


def test_an_unknown_version(fetch):
    result = fetch("--version", "9.9.9", "--libs", "rccl")
    assert result.status == 3
    assert "the precision table was not found in ROCm 9.9.9" in result.err


def test_a_page_over_1_mb(audit, rocm):
    rocm.add_file(MONOREPO, "rocm-7.2.0", PRIM, f".. {'x' * 1_100_000}\n\n{page(TYPES)}")
    assert audit(*EXPLICIT).status == 0


def test_a_page_that_is_not_text_spoils_only_its_library(audit, rocm):
    rocm.add_file(MONOREPO, "rocm-7.2.0", PRIM, b"caf\xe9")
    result = audit(*EXPLICIT)
    assert (result.status, [row["verdict"] for row in result.rows]) == (3, ["not_checked", "match"])
    assert f"{PRIM}:1:4: byte 0xe9" in result.gaps[0]


def test_the_token_stays_with_its_host(fetch, rocm, other_host, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    other_host.trees = rocm.trees
    rocm.redirect(other_host, PRIM, 301)
    result = fetch(*EXPLICIT, "--cache-dir", "cache")
    assert out("rocprim_source") == page(TYPES)
    assert {request.headers["authorization"] for request in rocm.requests} == {f"Bearer {TOKEN}"}
    assert [request.headers.get("authorization") for request in other_host.requests] == [None]
    stored = "".join(p.read_text(encoding="utf-8") for p in Path().rglob("*") if p.is_file())
    assert TOKEN not in stored + result.out + result.err


def test_a_page_cannot_ask_for_a_file_outside_its_docs(audit, rocm):
    rocm.add_file(
        MONOREPO, "rocm-7.2.0", PRIM, ".. datatemplate:yaml:: /../../hiprand/docs/data/own.yaml"
    )
    assert audit(*EXPLICIT).status == 3
    assert not any("own.yaml" in request.target for request in rocm.requests)


def test_a_fetched_folder_is_reported_and_patched(fetch, precision, rocm, monkeypatch):
    rocm.add_file(MONOREPO, "rocm-7.2.0", PRIM, page({**TYPES, "half": PART}))
    fetch(*EXPLICIT)
    link = f"https://github.com/{MONOREPO}/blob/rocm-7.2.0/{PRIM}?plain=1#L8"
    for output_format in ("table", "markdown", "json"):
        result = precision("check", "out", "--format", output_format)
        assert (result.status, link in result.out, "* - half" in result.out) == (1, True, True)
    diff = precision("check", "out", "--patch").out
    with monkeypatch.context() as inside:
        inside.chdir("out")
        apply_patch(diff)
    assert precision("check", "out").status == 0
    assert precision("check", "out", "--yaml", write("mine.yaml", central(TABLE))).status == 1


def test_a_damaged_folder(fetch, precision):
    fetch(*EXPLICIT)
    Path("out/precision_rccl_source.txt").unlink()
    assert precision("check", "out").status == 3
    write("out/precision_record.json", '{"format_version": 1}')
    assert "damaged" in precision("check", "out").err


def test_matrix_between_versions(report, rocm):
    rocm.add_file("ROCm/ROCm", "rocm-7.1.1", TABLE_PATH, central({**TABLE, "rccl": {}}))
    rows = report("matrix", "--api-url", rocm.url, *RANGE).rows
    assert [tuple(row.values()) for row in rows] == [("rccl", "float32", "added", None, YES)]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "give either"),
        ("--previous 7.1 --current 7.2 --version 7.2", "give either"),
        ("--previous 7.1", "go together"),
        ("--version 7.2", "needs --libs"),
        ("--version 7.2 --libs rccl --sha-filter", "compares two versions"),
        ("--version 7.2 --libs rocBLAS", "did you mean 'rocblas'"),
        ("--version ../7 --libs rccl", "expected a ROCm version"),
    ],
)
def test_bad_usage_sends_no_request(fetch, rocm, flags, words):
    result = fetch(*flags.split())
    assert (result.status, rocm.requests) == (2, [])
    assert words in result.err


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_local_clones_give_what_the_server_gives(fetch, audit, rocm):
    rocm.add_file(MONOREPO, "rocm-7.1.1", PRIM, "Older.")
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    for (repository, tag), tree in rocm.trees.items():
        clone = Path("clones", repository.partition("/")[2])
        for path, content in tree.items():
            write(clone / path, content)
        for command in ("init", "add .", "commit --allow-empty -m release", f"tag {tag}"):
            git = ["git", "-c", "user.name=test", "-c", "user.email=test", *command.split()]
            subprocess.run(git, cwd=clone, env=environment, check=True, capture_output=True)
    write(f"clones/rocm-libraries/{PRIM}", "An edit that is in no release.")

    flags = ("--version", "7.1.1", "--libs", "rocprim,hiprand,hipcub,rccl")
    fetch(*flags)
    remote = Path("out/precision_record.json").read_bytes()
    rocm.requests.clear()
    assert fetch(*flags, "--checkouts", "clones").status == 0
    assert Path("out/precision_record.json").read_bytes() == remote
    result = audit(*RANGE, "--sha-filter", "--checkouts", "clones")
    assert result.status == 3
    assert "there is no clone of ROCm/composable_kernel in clones" in result.gaps
    assert [row["library"] for row in result.rows if row["type"]] == ["rocprim"]
    assert rocm.requests == []
