"""The conformance suite on the emulator, under AddressSanitizer."""

import re

import pytest

from kernels.tests.abi import built

from .planted_bugs import BUGS, SM90_BUGS
from .support import run, verdicts

SCHEDULES = ["0", "1", "2", "3"]


def passed(*flags, **environment):
    done = run("conformance_emulated", "--small", *flags, **environment)
    found = verdicts(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
    assert set(found.values()) == {"PASS"}
    return found


def test_every_kernel_matches_the_reference():
    found = passed()
    for dtype in ("bf16", "fp16"):
        assert f"sm80_skinny_{dtype}_row_column_16x32x128_stages4/linear_gelu" in found
        for kind in (f"{dtype}_d64", f"{dtype}_d128"):
            assert f"sm80_attention_{kind}_128x64_warps4_stages3/causal" in found
            for schedule in ("overlap", "serial"):
                assert f"sm90_attention_{kind}_128x128_stages2_{schedule}/causal" in found


@pytest.mark.parametrize("seed", SCHEDULES[1:])
def test_hopper_attention_is_right_in_any_order(seed):
    assert len(passed("--only=sm90_attention", KW_EMULATED_SCHEDULE=seed)) > 100


def planted(name, seed, **environment):
    kernel = "overlap" if name in SM90_BUGS else "warps4_stages3"
    only = f"--only={kernel}/{BUGS[name].case}"
    return run("conformance_planted", "--small", only, KW_EMULATED_SCHEDULE=seed, **environment)


def test_the_kernels_with_no_bug_switched_on_pass():
    for name in {(name in SM90_BUGS, bug.case): name for name, bug in BUGS.items()}.values():
        assert planted(name, "0").returncode == 0


@pytest.mark.parametrize("name", BUGS)
def test_a_planted_bug_fails(name):
    outputs = []
    for seed in SCHEDULES if name in SM90_BUGS else SCHEDULES[:1]:
        done = planted(name, seed, KW_PLANTED_BUG=name)
        outputs.append(done.stdout + done.stderr)
        if done.returncode == 1 and BUGS[name].symptom in outputs[-1]:
            return
    pytest.fail("".join(outputs))


def test_every_rule_of_the_emulator_has_a_planted_bug():
    sources = "".join(path.read_text() for path in built("cuda/emulator").glob("*.cc"))
    rules = re.findall(r'Fault\(\s*"([^"]+)"', sources)
    assert len(rules) > 10
    assert set(rules) <= {bug.symptom for bug in BUGS.values()}


@pytest.mark.parametrize("capability", ["80", "100"])
def test_only_hopper_runs_sm90_kernels(capability):
    done = run(
        "conformance_emulated", "--only=bf16_row_row/smallest", KW_EMULATED_CAPABILITY=capability
    )
    assert sorted(verdicts(done.stdout).values()) == ["PASS", "SKIP"]
    assert "sm90 kernels need a GPU of compute capability 9.0" in done.stdout


def test_a_kernel_that_outgrows_the_shared_memory_is_refused():
    done = run(
        "conformance_emulated", "--only=128x128_warps8_stages4/no_keys", KW_EMULATED_CAPABILITY="86"
    )
    assert done.returncode == 3
    assert "too little shared memory" in done.stdout
