"""gpu_test's cases on this host's GPU."""

import pytest

from .support import run, verdicts


def test_the_library_on_a_gpu():
    done = run("gpu_test")
    if done.returncode == 3:
        pytest.skip(done.stdout.strip())
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASS" in verdicts(done.stdout).values()
