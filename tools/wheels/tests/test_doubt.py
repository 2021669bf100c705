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


@pytest.mark.parametrize(
    "torch", ["2.9.1+cpu", "2.9.1+cu118", "2.9.1+rocm7.0", "2.9.1+xpu", "none"]
)
@pytest.mark.parametrize(
    "marked",
    [
        wheel("cu130"),
        wheel("cpu.torch2.5"),
        wheel("torch2.5"),
        wheel("cu130", of="attn-2"),
        wheel("cu130", platform="win_amd64"),
    ],
)
def test_an_unmarked_wheel_beside_a_marked_one_is_undecided(pick, marked, torch):
    save(release("v1", wheel(), marked))
    assert asked(pick(torch=torch)) == {"--variant unmarked"}
    assert chosen(pick("--variant", "unmarked", torch=torch))["name"] == wheel()


@pytest.mark.parametrize("torch", ["2.9.1+cpu", "2.9.1+cu118", "2.9.1+rocm7.0", "2.9.1", "none"])
def test_a_lone_unmarked_wheel_is_picked(pick, torch):
    save(release("v1", wheel(), wheel("cu130", of="other-1")), release("v2", wheel(of="attn-2")))
    assert chosen(pick("attn", torch=torch))["name"] == wheel(of="attn-2")


def test_the_build_for_macos_is_not_judged_by_those_for_linux(pick):
    save(release("v1", wheel("cu130"), mac := wheel(platform="macosx_11_0_arm64")))
    assert chosen(pick("--platform", "macosx_14_0_arm64", torch="2.9.1"))["name"] == mac


def test_a_wheel_that_says_less_than_its_siblings_is_undecided(pick):
    save(release("v1", wheel("cuda"), wheel("cu118")))
    assert asked(pick()) == {"--variant unmarked"}
    save(release("v1", wheel("cu128"), wheel("cu128torch2.5")))
    assert asked(pick()) == {"--variant unmarked"}
    save(release("v1", wheel("cu128", of="attn-2"), wheel("cu128torch2.5")))
    assert chosen(pick())["name"] == wheel("cu128", of="attn-2")


def test_metadata_decides_an_unmarked_wheel(pick):
    Path("dl").mkdir()
    with zipfile.ZipFile(f"dl/{wheel()}", "w") as archive:
        archive.writestr("a.dist-info/METADATA", "Version: 1.0\nRequires-Dist: nvidia-nccl-cu12\n")
    save(release("v1", wheel(), wheel("cu130torch2.9")))
    assert chosen(pick("--wheels", "dl"))["name"] == wheel()
    assert asked(pick("--wheels", "dl", torch="2.9.1+cpu")) == set()


@pytest.mark.parametrize(
    "word", ["lite", "a100", "b200", "v100", "x86_64_v3", "avx512", "sm9x", "e"]
)
@pytest.mark.parametrize("place", ["label", "build tag", "release tag"])
def test_a_word_that_no_rule_reads_leaves_a_wheel_undecided(pick, place, word):
    tag, file = {
        "label": ("v2", wheel(f"cu128.{word}", of="attn-2")),
        "build tag": ("v2", name("cu128", f"1_{word}-cp311-cp311", of="attn-2")),
        "release tag": (f"v2-{word}", wheel("cu128", of="attn-2")),
    }[place]
    save(release(tag, file))
    assert chosen(pick())["name"] == file
    save(release(tag, file), release("v1", wheel("cu118")))
    (flag,) = asked(pick())
    assert chosen(pick(*flag.split()))["name"] == chosen(pick("--variant", word))["name"] == file
    save(release(tag, file), release("v1", wheel("cu126")))
    assert chosen(pick())["name"] == wheel("cu126")


@pytest.mark.parametrize(
    ("tag", "more"),
    [
        ("v2.0.0a3", ".post4"),
        ("2.0-rc1", ".d20260102"),
        ("attn-v2", ".g1a2b3c4.dirty"),
        ("nightly-2026-01-02", "gite2743ab"),
        ("b4321", ".deadbeef"),
        ("v1.0.950", ".20260102.dfb664"),
        ("build-12-py3.11-linux_x86_64", ".1.2.3"),
    ],
)
def test_versions_dates_and_commits_leave_no_doubt(pick, tag, more):
    save(release(tag, file := wheel(f"cu128{more}", of="attn-2")), release("v1", wheel("cu128")))
    assert chosen(pick())["name"] == file


@pytest.mark.parametrize(
    ("word", "runs", "does_not"),
    [
        ("rdna", "gfx1201", "gfx942"),
        ("rdna3", "gfx1100", "gfx1201"),
        ("rdna3.5", "gfx1151", "gfx1100"),
        ("rdna4", "gfx1200", "gfx1100"),
        ("cdna3", "gfx942:sramecc+:xnack-", "gfx950"),
        ("mi355x", "gfx950", "gfx942"),
        ("gfx11", "gfx1151", "gfx1201"),
        ("gfx12", "rdna4", "gfx1250"),
        ("gfx110X_dgpu", "gfx1102", "gfx1030"),
        ("gfx94X_dcgpu", "mi300x", "gfx90a"),
        ("a2", "Ascend910B4-1", "a3"),
        ("a3", "Ascend910_9391", "910b"),
        ("910_93", "a3", "910"),
        ("ascend910b", "910B2C", "310p"),
        ("950", "Ascend950PR_9579", "910_93"),
        ("ascend950", "950", "910b"),
        ("310p", "Ascend310P3", "310b"),
    ],
)
@pytest.mark.parametrize("place", ["label", "build tag", "release tag"])
def test_the_words_of_amd_and_ascend(pick, place, word, runs, does_not):
    tag = f"v1-{word}" if place == "release tag" else "v1"
    build = f"0_{word}-" * (place == "build tag")
    save(release(tag, name(word * (place == "label"), f"{build}cp311-cp311")))
    assert chosen(pick("--gpu", runs, torch="2.9.1"))
    status, (row,), _ = pick("--gpu", does_not, torch="2.9.1")
    assert (status, row["differences"][0][:4]) == (1, "GPU ")
    assert pick()[0] == 1


def test_a_machine_in_a_build_tag_counts_where_the_platform_is_any(pick):
    files = [name("", f"910b.{machine}-py3-none", "any") for machine in ("aarch64", "x86_64")]
    save(release("v1", *files))
    npu = ("--gpu", "910b", "--platform", "linux_aarch64")
    assert chosen(pick(*npu, torch="2.9.1+cpu"))["name"] == files[0]
    save(release("v1", files[1]))
    assert pick(*npu, torch="2.9.1+cpu")[1][0]["differences"] == ["x86_64, not arm64"]


def test_a_dated_rocm_sdk_is_rocm_of_no_known_version(pick):
    save(release("v1", wheel("cu130"), wheel("rocm7.2")))
    assert asked(pick(torch="2.9.1+rocmsdk20260116")) == {"--rocm VERSION"}
    save(release("v1", *(wheel(f"rocmsdk2026011{day}") for day in (5, 6))))
    assert chosen(pick(torch="2.9.1+rocmsdk20260115"))["name"] == wheel("rocmsdk20260115")
    assert pick(torch="2.9.1+rocmsdk20260117")[0] == pick()[0] == 1


@pytest.mark.parametrize(
    ("label", "torch", "word"),
    [
        ("rocm711", "2.9.1+rocm7.1.1", "rocm7.1.1"),
        ("rocm711", "2.9.1+rocm7.11.0", "rocm7.11"),
        ("torch210cpu", "2.1.0+cpu", "torch2.1.0"),
        ("torch210cpu", "2.10.0+cpu", "torch2.10"),
    ],
)
def test_digits_with_two_readings_are_asked_about(pick, label, torch, word):
    save(release("v1", wheel(label)))
    assert asked(pick(torch=torch)) == {f"--variant {word}"}
    assert chosen(pick("--variant", word, torch=torch))


def test_a_container_s_torch_is_not_taken_for_pytorch_s_own(pick):
    save(release("v1", wheel("cu13torch2.9")))
    assert asked(pick("--cuda", "13.0", torch="2.9.0a0+50eac81.nv25.09")) == {"--torch 2.9.0"}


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
    assert asked(pick("attn", torch="none")) == {"--variant unmarked"}
    assert asked(pick("attn", "--cuda", "11.8")) == {"--variant unmarked"}
    assert chosen(pick("attn", "--cuda", "11.8", "--tag", "b7"))["release"] == "b7"
    assert chosen(pick("other"))["needs"] == {}


def test_a_tag_does_not_speak_for_a_pure_helper_nor_against_a_name(pick):
    save(release("v1-cu130", name("", "py3-none", "any", "helper-1"), wheel("cu128")))
    assert [row["suits"] for row in pick()[1]] == [True, True]


def test_the_gpu_is_asked_for(pick):
    save(release("v1", wheel("cu128.sm80"), wheel("cu128.sm120"), wheel()))
    assert asked(pick()) == {"--gpu ARCH", "--variant unmarked"}
    assert chosen(pick("--gpu", "8.9"))["name"] == wheel("cu128.sm80")


@pytest.mark.parametrize("words", [("avx2", "avx512"), ("lite", "full")])
def test_variants_are_asked_for(pick, words):
    save(release("v1", *(wheel(f"cu128.{word}") for word in words)))
    assert asked(pick()) == {f"--variant {word}" for word in words}
    assert chosen(pick("--variant", words[0]))["name"] == wheel(f"cu128.{words[0]}")


def test_no_command_is_printed_for_a_file_name_that_pip_refuses(pick):
    files = [wheel(platform=f"linux_x86_64-{label}") for label in ("cu126", "null")]
    save(release("v1", *files))
    status, (row, _), _ = pick()
    assert (status, row["command"], row["name"]) == (1, None, files[0])
    assert row["differences"] == [
        f"another name for pip: save {row['url']} as {wheel()}, and install that"
    ]
    assert pick("--cpu")[1][0]["name"] == files[1]
    save({"assets": [{"name": wheel(), "url": "https://example.com/files/17"}]})
    assert asked(pick()) == set()


def test_a_newer_minor_of_cuda_is_undecided(pick):
    save(release("v1", wheel("cu129"), wheel("cu118"), wheel("cu130")))
    status, (row,), _ = pick()
    assert (status, row["name"], row["flags"]) == (1, wheel("cu129"), ["--cuda 12.9"])
    assert chosen(pick("--cuda", "12.9"))["name"] == wheel("cu129")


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
    save(release("stable", wheel("cu128")), release("latest", wheel("cu128")))
    assert asked(pick()) == {"--tag stable", "--tag latest"}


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


@pytest.mark.parametrize(("label", "word"), [("hpu", "hpu"), ("neuron215", "neuron")])
def test_a_build_for_an_accelerator_that_is_not_probed_must_be_asked_for(pick, wheels, label, word):
    save(release("v1", wheel(label)))
    assert asked(pick()) == asked(pick(torch="none")) == {f"--variant {word}"}
    assert chosen(pick("--variant", word))["name"] == wheel(label)
    save(release("v1", wheel(label), wheel()))
    assert wheels("index", "--not-renamed", "--output", "site").status == 0
    assert label not in Path("site/any/attn/index.html").read_text()
    assert label in Path(f"site/{word}/attn/index.html").read_text()


def test_ptx_runs_on_any_later_gpu(pick):
    save(release("v1", wheel("linuxsm89ptx")))
    statuses = [pick("--gpu", gpu)[0] for gpu in ("sm86", "sm89", "sm120")]
    assert statuses == [1, 0, 0]
