"""The conformance suite on this host's GPU."""

import pytest

from kernels.tests.abi import built

from .support import run, verdicts


def test_the_library_on_a_gpu():
    done = run(
        built("tests/conformance"),
        "--backend=cuda",
        KERNELWORKS_CUDA_LIBRARY=str(built("libkernelworks_cuda.so")),
    )
    if done.returncode == 3:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASS" in verdicts(done.stdout).values()
