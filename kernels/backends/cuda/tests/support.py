import os
import subprocess

from kernels.tests.abi import built


def run(program, *arguments, cwd=None, **environment):
    """`program` is a path, or the name of one of this package's."""
    return subprocess.run(
        [built("backends/cuda/tests") / program, *map(str, arguments)],
        env={**os.environ, **environment},
        cwd=cwd,
        capture_output=True,
        text=True,
        check=False,
    )


def verdicts(output):
    """Each test's PASS, SKIP or FAIL, by name."""
    words = (line.split() for line in output.splitlines())
    return {line[1].rstrip(":"): line[0] for line in words if line[0] in ("PASS", "SKIP", "FAIL")}
