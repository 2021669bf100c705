"""Facts that are not in a wheel's name, and questions that the facts leave open."""

import json
import zipfile
from pathlib import Path

import pytest

from .support import name, release, save


@pytest.fixture
def pick(wheels):
    """The exit status, the JSON objects and the messages."""

    def run(*flags, torch="2.9.1+cu128"):
        machine = ("--python-version", "3.11", "--platform", "linux_x86_64", "--torch", torch)
        result = wheels("pick", "--format", "json", *machine, *flags)
        return result.status, json.loads(result.out), result.err

    return run


def wheel(local="", **parts):
    return name(local, "cp311-cp311", **parts)


def chosen(answer):
    status, (row,), _ = answer
    assert (status, row["suits"]) == (0, True)
    return row


def asked(answer):
    status, rows, _ = answer
    assert (status, {row["command"] for row in rows}) == (1, {None})
    return {flag for row in rows for flag in row["flags"]}


def test_an_unmarked_build_beside_a_cpu_build_is_for_an_accelerator(pick):
    save(release("v1", wheel(), wheel("cpu"), wheel("cu130")))
    answer = pick()
    assert chosen(answer)["name"] == wheel()
    assert "--cpu would take it" in answer[2]
    assert chosen(pick(torch="2.9.1+cpu"))["name"] == wheel("cpu")
    assert asked(pick(torch="2.9.1")) == {"--cpu", "--cuda VERSION"}
    assert pick(torch="2.9.1+rocm7.0")[0] == 1


def test_a_cpu_build_goes_to_a_gpu_user_only_when_asked_for(pick):
    save(release("v1", wheel("cpu")))
    assert asked(pick()) == asked(pick("--gpu", "sm90", torch="2.9.1+cpu")) == {"--cpu"}
    assert chosen(pick("--cpu"))["name"] == wheel("cpu")


def test_the_tag_tells_files_of_one_name_apart(pick):
    tags = [
        "b7",
        "b7-cu126",
        "b7-cuda-13.0",
        "b7+rocm7.0.1-rocm7.0",
        "b7-vulkan",
        "b8-cu124-and-cu130",
    ]
    save(*(release(tag, wheel()) for tag in tags[:-1]), release(tags[-1], wheel(of="other-1")))
    row = chosen(pick("attn"))
    assert row["release"] == "b7-cu126"
    assert row["needs"]["accelerator_version"] == {"value": "12.6", "source": "tag"}
    assert chosen(pick("attn", "--rocm", "7.0.2"))["release"] == tags[3]
    assert chosen(pick("attn", torch="none"))["release"] == "b7"
    assert asked(pick("attn", "--cuda", "11.8")) == {"--tag b7"}
    assert chosen(pick("attn", "--cuda", "11.8", "--tag", "b7"))["release"] == "b7"
    assert chosen(pick("other"))["needs"] == {}


def test_a_tag_does_not_speak_for_a_pure_helper_nor_against_a_name(pick):
    save(release("v1-cu130", name("", "py3-none", "any", "helper-1"), wheel("cu128")))
    assert [row["suits"] for row in pick()[1]] == [True, True]


def test_the_gpu_is_asked_for(pick):
    save(release("v1", wheel("cu128.sm80"), wheel("cu128.sm120"), wheel()))
    assert asked(pick()) == {"--gpu ARCH"}
    assert chosen(pick("--gpu", "8.9"))["name"] == wheel("cu128.sm80")


@pytest.mark.parametrize("words", [("avx2", "avx512"), ("lite", "full")])
def test_variants_are_asked_for(pick, words):
    save(release("v1", *(wheel(f"cu128.{word}") for word in words)))
    assert asked(pick()) == {f"--variant {word}" for word in words}
    assert chosen(pick("--variant", words[0]))["name"] == wheel(f"cu128.{words[0]}")


def test_a_variant_label_is_read_or_asked_for(pick):
    files = [wheel(platform=f"linux_x86_64-{label}") for label in ("cu126", "null")]
    save(release("v1", *files, wheel(platform="linux_x86_64-x86_64_v4", of="simd-1")))
    row = chosen(pick("attn"))
    assert (row["name"], row["needs"]["accelerator"]["source"]) == (files[0], "variant")
    assert "knows wheel variants" in row["notes"][-1]
    assert chosen(pick("attn", "--cpu"))["name"] == files[1]
    assert asked(pick("simd")) == {"--variant x86_64_v4"}
    assert chosen(pick("simd", "--variant", "x86_64_v4"))


def test_a_newer_minor_of_cuda_is_offered_with_a_note(pick):
    save(release("v1", wheel("cu129"), wheel("cu118"), wheel("cu130")))
    assert "built for CUDA 12.9, newer than your 12.8" in chosen(pick())["notes"][-1]


def test_a_plain_linux_file_needs_the_glibc_of_its_twin(pick):
    save(
        release("v1", wheel("cu128")),
        release("v2", wheel("cu128", platform="manylinux_2_39_x86_64")),
    )
    status, rows, _ = pick("--glibc", "2.35")
    assert status == 1
    assert ["glibc 2.39 or newer, not glibc 2.35 (from a sibling file)"] in [
        row["differences"] for row in rows
    ]


@pytest.mark.parametrize(("sibling", "torch"), [("cu118", "2.1.0"), ("cu128", "2.10.0")])
@pytest.mark.parametrize("prefix", ["pt", "torch"])
def test_doubtful_digits_are_read_as_a_sibling_s(pick, prefix, sibling, torch):
    save(release("v1", wheel(f"{prefix}210cpu"), wheel(f"{prefix}210{sibling}")))
    assert chosen(pick(torch=f"{torch}+cpu"))["needs"]["torch"]["source"] == "sibling"


def test_the_newest_upload_wins_and_a_prerelease_comes_last(pick):
    def dated(tag, day, file=None, **fields):
        listing = release(tag, file or wheel("cu128"), **fields)
        listing["assets"][0] |= {"created_at": f"2026-03-{day:02}T00:00:00Z", "size": day}
        return listing

    nightly = dated("nightly", 9, wheel("cu128", of="attn-2"), prerelease=True)
    save(dated("v10", 1), dated("v2", 2), nightly)
    row = chosen(pick())
    assert row["release"] == "v2"
    assert "an older, different file has this name in v10" in row["notes"][-1]
    assert "this is a prerelease" in chosen(pick("attn>1"))["notes"][-1]


def test_uploads_in_no_known_order_are_asked_for(pick):
    save(release("east", wheel("cu128")), release("west", wheel("cu128")))
    assert asked(pick()) == {"--tag east", "--tag west"}


@pytest.mark.parametrize(
    ("line", "difference"),
    [
        ("Requires-Dist: torch==2.8.0", "torch 2.8.0, not 2.9.1"),
        ('Requires-Dist: nvidia-cublas-cu11; sys_platform == "linux"', "CUDA 11, not 12.8"),
        ("Requires-Python: >=3.12", "Python >=3.12, not 3.11"),
        ('Requires-Dist: torch==2.8.0; extra == "test"', None),
        ("Requires-Python: >=3.11.4", None),
    ],
)
def test_metadata(pick, line, difference):
    Path("dl").mkdir()
    with zipfile.ZipFile(f"dl/{wheel()}", "w") as archive:
        archive.writestr("attn-1.0.dist-info/METADATA", f"Version: 1.0\n{line}\n")
    save(release("v1", wheel()))
    expected = [f"{difference} (from its metadata)"] if difference else []
    assert pick("--wheels", "dl")[1][0]["differences"] == expected


def test_an_unmarked_version_is_judged_by_the_marked_builds_of_others(pick):
    save(release("v1", wheel(of="attn-1")), release("v2", wheel("cu130", of="attn-2")))
    assert chosen(pick())["name"] == wheel(of="attn-1")
    assert pick(torch="2.9.1+rocm7.0")[0] == 1
    assert "other builds are marked CUDA" in str(chosen(pick(torch="2.9.1+cpu"))["notes"])


@pytest.mark.parametrize(("label", "word"), [("hpu", "hpu"), ("neuron215", "neuron")])
def test_a_build_for_an_accelerator_that_is_not_probed_must_be_asked_for(pick, wheels, label, word):
    save(release("v1", wheel(label)))
    assert asked(pick()) == asked(pick(torch="none")) == {f"--variant {word}"}
    assert chosen(pick("--variant", word))["name"] == wheel(label)
    save(release("v1", wheel(label), wheel()))
    assert wheels("index", "--output", "site").status == 0
    assert label not in Path("site/any/attn/index.html").read_text()
    assert label in Path(f"site/{word}/attn/index.html").read_text()


def test_ptx_runs_on_any_later_gpu(pick):
    save(release("v1", wheel("linuxsm89ptx")))
    statuses = [pick("--gpu", gpu)[0] for gpu in ("sm86", "sm89", "sm120")]
    assert statuses == [1, 0, 0]
