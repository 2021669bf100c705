import os
import subprocess
import tarfile

from kernels.tests.abi import built

ARCHIVE = built("cuda/bundle/kernelworks_gpu.tar.gz")
EMULATOR = built("cuda/tests")


def run(program, *arguments, cwd=None, **environment):
    """`program` is a path, or the name of one of this package's."""
    return subprocess.run(
        [EMULATOR / program, *map(str, arguments)],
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


def unpacked(folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder / "with a space", filter="data")
    return folder / "with a space/kernelworks_gpu"


def archived(results, name):
    """A file of the archive that run.sh wrote."""
    with tarfile.open(results / "kernelworks_gpu_results.tar.gz") as archive:
        return archive.extractfile(f"./{name}").read().decode()


def table(results):
    """Each group's verdict, by name."""
    rows = (line.split() for line in archived(results, "table.txt").splitlines())
    return {row[0]: row[1] for row in rows if row[-1] == "s"}
