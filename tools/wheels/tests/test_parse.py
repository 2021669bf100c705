import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tools.wheels.model.facts import Accelerator, Needs, Runtime
from tools.wheels.model.label import read_label
from tools.wheels.model.names import parse_name

from .support import address, name, release, rows, save


def parsed(wheels, file):
    result = wheels("parse", file, "--format", "json")
    assert (result.status, result.err) == (0, "")
    return json.loads(result.out)[0]


def test_every_field(wheels):
    file = "My_Attn-2.0rc1+cu12torch2.6cxx11abiFALSE-7-cp313-cp313t-manylinux2014_x86_64.a_b.whl"
    assert parsed(wheels, address("v1", file) + "?download=true") == {
        "name": file,
        "valid": True,
        "distribution": "My_Attn",
        "version": "2.0rc1",
        "local": "cu12torch2.6cxx11abiFALSE",
        "python_tag": "cp313",
        "abi_tag": "cp313t",
        "platform_tags": ["manylinux2014_x86_64", "a_b"],
        "python_label": "3.13t",
        "accelerator": "cuda",
        "accelerator_version": "12",
        "torch": "2.6",
        "cxx11abi": False,
        "gpus": None,
        "variant": None,
    }


@pytest.mark.parametrize(
    ("local", "expected"),
    [
        ("cu92", ("cuda", "9.2", None, None)),
        ("cu12.8torch2.10", ("cuda", "12.8", "2.10", None)),
        ("CUDA12.4_Torch2.5", ("cuda", "12.4", "2.5", None)),
        ("torch2100cu128", ("cuda", "12.8", "2.10.0", None)),
        ("torch210cu118", ("cuda", "11.8", "2.1.0", None)),
        ("torch210cu13py311", ("cuda", "13", "2.10", None)),
        ("torch1131cu117", ("cuda", "11.7", "1.13.1", None)),
        ("pt113cu117", ("cuda", "11.7", "1.13", None)),
        ("pt24cpu", ("cpu", None, "2.4", None)),
        ("075158apt2.6.0cu126", ("cuda", "12.6", "2.6.0", None)),
        ("gite2743abcu124", ("cuda", "12.4", None, None)),
        ("d20260328cu130torch2.11.0cxx11abi1", ("cuda", "13.0", "2.11.0", True)),
        ("cu130torch2.13.0.dev20260610cxx11abi0", ("cuda", "13.0", "2.13.0", False)),
        ("cu128d20260101", ("cuda", "12.8", None, None)),
        ("sm90cu128", ("cuda", "12.8", None, None)),
        ("cu128.1408756", ("cuda", "12.8", None, None)),
        ("torch2.9.20250911", (None, None, "2.9", None)),
        ("torch2.9.1ded221d", (None, None, "2.9", None)),
        ("cu130torch2.9.0andhigher.post4", ("cuda", "13.0", ">=2.9.0", None)),
        ("cu13torch2509", ("cuda", "13", "25.09", None)),
        ("rocm641", ("rocm", "6.4.1", None, None)),
        ("rocm714torch212", ("rocm", "7.14", "2.12", None)),
        ("rocm7130", ("rocm", "7.13.0", None, None)),
        ("rocmsdk20260116", ("rocm", None, None, None)),
        ("cann8.0.rc1torch2.1", ("cann", "8.0", "2.1", None)),
        ("pt210cpu", ("cpu", None, "2.10", None)),
        ("torch210cpu", ("cpu", None, "2.10", None)),
        ("cpuavx2", ("cpu", None, None, None)),
        ("vulkan", ("vulkan", None, None, None)),
        ("gfx1151", ("rocm", None, None, None)),
        ("torch2.1.0cpu.cann8.0", ("cann", "8.0", "2.1.0", None)),
        ("cu130torch2.9.0a0.nv25.9", ("cuda", "13.0", "25.09", None)),
        ("cpuinfo.hipster", (None, None, None, None)),
        ("opt24", (None, None, None, None)),
        ("git9cu124a", (None, None, None, None)),
        ("a1cu12b3", (None, None, None, None)),
    ],
)
def test_local_labels(wheels, local, expected):
    row = parsed(wheels, name(local))
    assert (
        row["accelerator"],
        row["accelerator_version"],
        row["torch"],
        row["cxx11abi"],
    ) == expected


@pytest.mark.parametrize(
    ("tags", "label"),
    [
        ("cp37-cp37m", "3.7"),
        ("cp39-abi3", "3.9+ (abi3)"),
        ("py3-none", "3+"),
        ("py39-none", "3.9+"),
        ("cp311.cp312-cp311.cp312", "3.11, 3.12"),
        ("pp310-pypy310_pp73", "PyPy 3.10"),
    ],
)
def test_python_labels(wheels, tags, label):
    assert parsed(wheels, name(python=tags))["python_label"] == label


@pytest.mark.parametrize(
    ("tag", "headings"),
    [
        ("win32", ["Windows x86"]),
        ("linux_aarch64", ["Linux arm64"]),
        ("manylinux_2_24_x86_64.manylinux_2_28_x86_64", ["Manylinux 2_24 x86_64"]),
        ("manylinux2014_x86_64.manylinux_2_17_x86_64", ["Manylinux2014 x86_64"]),
        ("macosx_11_0_arm64.macosx_10_9_x86_64", ["macOS 10.9 x86_64", "macOS 11.0 arm64"]),
        ("any", ["Any platform"]),
    ],
)
def test_platform_headings(wheels, tag, headings):
    save(release("v1", name(platform=tag)))
    assert [row[0] for row in rows(wheels("readme").out)] == headings


@pytest.mark.parametrize(
    ("local", "gpus"),
    [
        ("cuda12.8.sm86.ampere", ["sm86"]),
        ("cu128sm90a", ["sm90a"]),
        ("cu128.sm_80.sm_89torch2.9", ["sm80", "sm89"]),
        ("cu130.blackwell", ["sm100", "sm120"]),
        ("rocm7.0.gfx110X", ["gfx110x"]),
        ("cann8.5.910b", ["910b"]),
        ("git910bsm86", None),
    ],
)
def test_gpus(wheels, local, gpus):
    assert parsed(wheels, name(local))["gpus"] == gpus


@pytest.mark.parametrize("of", ["attn-1.0", "attn-1.0-3"])
def test_a_variant_label(wheels, of):
    row = parsed(wheels, name("", platform="linux_x86_64-rocm7.0", of=of))
    assert (row["variant"], row["accelerator"]) == ("rocm7.0", "rocm")
    assert row["platform_tags"] == ["linux_x86_64"]


def test_bad_names_get_a_row_a_reason_and_status_1(wheels):
    names = f"torch-scatter-2.1-cp39-cp39-any.whl\r\n\r\n{name()}\r\nx-1.whl\r\n"
    result = wheels("parse", "-", "--format", "json", stdin=names)
    assert result.status == 1
    assert [row["valid"] for row in json.loads(result.out)] == [False, True, False]
    assert "must spell '_'" in result.err
    assert "'x-1.whl': wrong number of parts" in result.err


HASHES = st.text("0123456789abcdef", min_size=7, max_size=9)


@settings(max_examples=300)
@given(
    st.sampled_from(
        [("cu124", "cuda", "12.4"), ("cu13", "cuda", "13"), ("rocm7.0", "rocm", "7.0")]
    ),
    st.sampled_from([("torch2.10", "2.10"), ("torch280", "2.8.0"), ("pt24", "2.4")]),
    st.booleans(),
    st.one_of(HASHES.map("git{}".format), st.sampled_from(["triton", "d20250906"])),
    HASHES,
    st.sampled_from(["", ".", "_"]),
    st.randoms(use_true_random=False),
)
def test_pieces_in_any_order_and_case(accelerator, torch, abi, variant, commit, dot, random):
    pieces = [accelerator[0], torch[0], f"cxx11abi{abi}", variant]
    random.shuffle(pieces)
    local = random.choice([str.upper, str.lower])(f"{dot.join(pieces)}.{commit}")
    runtime = Runtime(Accelerator(accelerator[1]), accelerator[2])
    variants = ("triton",) * (variant == "triton")
    assert read_label(local) == Needs(runtime, (), torch[1], abi, variants)


@given(st.lists(st.text("acputorch0123._+|é ", max_size=12), min_size=4, max_size=6))
def test_any_name_is_read_or_refused_with_a_reason(parts):
    file = "-".join(["a", f"1+{parts[0]}", *parts[1:]]) + ".whl"
    try:
        wheel = parse_name(file)
    except ValueError as error:
        reason = str(error)
    else:
        reason = wheel.python_labels and wheel.platform_headings
    assert reason
