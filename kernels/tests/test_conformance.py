"""The conformance suite on the CPU, and that it fails when it should."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from . import abi

FLAGS = set(re.search(r"^(flags|Features).*", Path("/proc/cpuinfo").read_text(), re.M)[0].split())
# Each instruction set by the kernel's own names for what it needs, fastest last.
NEEDS = {
    "portable": set(),
    "neon": {"asimd"},
    "neon_bf16": {"asimd", "bf16"},
    "neon_dot": {"asimddp"},
    "avx2": {"avx2", "fma", "f16c"},
    "avx512": {"avx512f"},
    "avx512_bf16": {"avx512bw", "avx512_bf16"},
    "avx512_vnni": {"avx512bw", "avx512_vnni"},
}
PRESENT = [isa for isa, needs in NEEDS.items() if needs <= FLAGS]


def run(program, *flags, **environment):
    environment = {**os.environ, **environment}
    command = [abi.built(program), *flags]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def conformance(library, *flags, **environment):
    environment["KERNELWORKS_OTHER_LIBRARY"] = str(abi.built(f"tests/lib{library}.so"))
    return run("tests/conformance", "--backend=other", *flags, **environment)


def isa_of(name):
    return max((isa for isa in NEEDS if f"_{isa}_" in f"{name}_"), key=len)


def not_passed(done):
    return [line for line in done.stdout.splitlines() if not line.startswith("PASS")]


def test_every_kernel_that_this_machine_can_run():
    done = run("tests/conformance")
    assert done.returncode == 0, not_passed(done)
    passed = {isa_of(name) for name in re.findall(r"^PASS (\w+)", done.stdout, re.M)}
    skipped = {isa_of(name) for name in re.findall(r"^SKIP (\w+)", done.stdout, re.M)}
    assert passed == set(PRESENT)
    assert not skipped & passed


@pytest.mark.parametrize("library", ["other_tiles", "tuned"])
def test_tiles_of_other_sizes(library):
    done = conformance(library, "--small")
    assert done.returncode == 0, not_passed(done)


@pytest.mark.parametrize(
    ("flags", "own_sets"),
    [
        ("gemm --kernels=auto --m=99 --n=99 --k=99", []),
        ("gemm --kernels=auto --m=99 --n=99 --k=99 --A=bf16 --B=bf16", ["bf16"]),
        ("linear --m=1,99 --n=9 --k=9 --dtype=fp32,fp16", []),
        ("linear --m=1,99 --n=9 --k=9 --dtype=bf16", ["bf16"]),
        ("attention --seq=1,99 --sparsity=0", []),
        ("attention --seq=1,99 --sparsity=0 --dtype=bf16", ["bf16"]),
        ("attention_backward --seq=99 --sparsity=0 --dtype=bf16", ["bf16"]),
        ("select_blocks --seq=99", []),
        ("linear --m=1,99 --n=9 --k=9 --dtype=int8", ["vnni", "dot"]),
    ],
)
@pytest.mark.parametrize("ceiling", ["", "avx2"])
def test_the_default_uses_the_best_instructions_that_are_allowed(flags, own_sets, ceiling):
    if ceiling and ceiling not in PRESENT:
        pytest.skip(f"this CPU has no {ceiling}")
    allowed = PRESENT[: PRESENT.index(ceiling) + 1] if ceiling else PRESENT
    general = ["portable", "avx2"] + ([] if "int8" in flags else ["avx512", "neon"])
    best = [isa for isa in allowed if isa in general or isa.split("_")[-1] in own_sets][-1]
    common = ["--repetitions=1", "--format=json"]
    done = run("kernel_bench", *flags.split(), *common, KERNELWORKS_MAX_ISA=ceiling)
    assert {isa_of(result["kernel"]) for result in json.loads(done.stdout)} == {best}


def test_a_refusal_and_a_wrong_result_each_fail():
    done = conformance("faulty", "--only=/subnormal,ignores_sparsity/ragged")
    assert done.returncode == 1
    assert "FAIL refuses/subnormal: refused" in done.stdout
    assert "FAIL ignores_sparsity/" in done.stdout


def test_a_lost_instruction_set_fails():
    done = conformance("tuned", "--small", "--only=/wide", "--require=portable,avx2")
    assert done.returncode == 1
    assert [line for line in not_passed(done) if "FAIL" in line] == [
        "FAIL require/avx2: it has no kernel, or one was skipped"
    ]
