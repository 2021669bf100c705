"""The conformance suite on the emulator, under AddressSanitizer."""

import pytest

from .planted_bugs import BUGS
from .support import run, verdicts


def test_every_kernel_matches_the_reference():
    done = run("conformance_emulated", "--small")
    found = verdicts(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
    assert set(found.values()) == {"PASS"}
    for dtype in ("bf16", "fp16"):
        for head_size in (64, 128):
            assert f"sm80_attention_{dtype}_d{head_size}_128x64_warps4_stages3/causal" in found


def test_the_kernel_with_no_bug_switched_on_passes():
    for case in {bug.case for bug in BUGS.values()}:
        assert run("conformance_planted", "--small", f"--only={case}").returncode == 0


@pytest.mark.parametrize("name", BUGS)
def test_a_planted_bug_fails(name):
    done = run("conformance_planted", "--small", f"--only={BUGS[name].case}", KW_PLANTED_BUG=name)
    assert done.returncode == 1
    assert BUGS[name].symptom in done.stdout + done.stderr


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
