"""Follows docs/tutorial.md, and plants bugs in examples/, as another team would meet them."""

import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

KERNELS = "l2_normalize.h", "l2_normalize.cuh", "l2_normalize_triton.py"
_FMA = "squares[part] = Fma(value, value, squares[part]);"
_STORE = "Store(out + first, count, Load(x + first, count) * scale);"
# The file, its right and its wrong text, and what the test must say.
BUGS = {
    "a skipped tail": ("l2_normalize.h", _STORE, f"if (count == kLanes) {_STORE}", "not written"),
    "a read past the end": (
        "l2_normalize.h",
        "Load(x + first, count)",
        "Load(x + first)",
        "outside its tensors",
    ),
    "a sum in bf16": (
        "l2_normalize.h",
        _FMA,
        f"{_FMA} kw::BFloat16 sum[kLanes]; Store(sum, squares[part]); squares[part] = Load(sum);",
        "are wrong",
    ),
    "an overwritten input": (
        "l2_normalize.h",
        _STORE,
        f"{_STORE} Store(const_cast<decltype(out)>(x) + first, count, Vec{{}});",
        "overwrote its input x",
    ),
    "a race": (
        "l2_normalize.h",
        "const float scale =",
        "static volatile float scale; scale =",
        "threads, and not with one",
    ),
    "a wrong gradient": ("reference.py", "d_out - x *", "d_out - 0.98 * x *", "differences give"),
    "a missing barrier": (
        "l2_normalize.cuh",
        "const float scale = rsqrtf(SumOfBlock(squares)",
        "__shared__ float sum; if (!threadIdx.x) sum = 0; __syncthreads(); "
        "atomicAdd(&sum, squares); const float scale = rsqrtf(sum",
        "emulated is wrong",
    ),
    "a load with no mask": (
        "l2_normalize_triton.py",
        "columns, columns < width, 0)",
        "columns)",
        "interpreted is wrong",
    ),
}


def shell(command: str, folder: Path, status: int = 0) -> str:
    start = time.monotonic()
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(f"{time.monotonic() - start:5.1f} s  {command.splitlines()[0]}", flush=True)
    if done.returncode != status:
        sys.exit(f"{done.stdout}\nIt exited with {done.returncode}, not {status}.")
    return done.stdout


def on_any_machine(line: str) -> str:
    return " ".join(re.sub(r"-?[0-9][0-9.,]*", "0", line).split())


def follow_tutorial(project: Path) -> None:
    page = (ROOT / "docs/tutorial.md").read_text().replace("/tmp/acme", str(project))
    folder = ROOT
    for block in re.findall(r"^```console\n(.*?)^```", page, re.M | re.S):
        for command, shown in re.findall(r"^\$ (.*\n(?:>.*\n)*)((?:(?!\$ ).*\n)*)", block, re.M):
            if command.startswith("cd "):
                folder = Path(command[3:].strip())
                continue
            printed = shell(re.sub(r"^> ?", "", command, flags=re.M), folder)
            lines = set(map(on_any_machine, printed.splitlines()))
            for line in shown.splitlines():
                if line != "..." and on_any_machine(line) not in lines:
                    sys.exit(f"{printed}\nIt did not print: {line}")


def plant_bugs(project: Path) -> None:
    """The example becomes a second package of the tutorial's project."""
    (package := project / "other").mkdir()
    for file in ("BUILD.bazel", "ops.yaml", "reference.py", *KERNELS):
        text = (ROOT / "examples" / file).read_text()
        (package / file).write_text(text.replace("acme", "other"))
    test = "./bazelw test //other:other_test"
    shell(test, project)
    for bug, (file, right, wrong, symptom) in BUGS.items():
        text = (package / file).read_text()
        (package / file).write_text(text.replace(right, wrong))
        printed = shell(f"{test}  # With {bug}", project, status=3)
        subject = r"(gradients of |(cpu|cuda|triton)_)l2_normalize"
        if not re.search(rf"{subject}(?=.*{symptom}).* is wrong on stack=\d+ width=\d+", printed):
            sys.exit(f"{printed}\nIt did not name the kernel, the case and '{symptom}'.")
        (package / file).write_text(text)


def install_from_index(project: Path) -> None:
    """The example's wheel goes from Bazel's folder to a served index, and from there to pip."""
    shell(
        "./bazelw run @kernelworks//tools/wheels -- index --dist bazel-bin/other --output site",
        project,
    )
    handler = partial(SimpleHTTPRequestHandler, directory=project / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        pip = "no_proxy=127.0.0.1 PIP_CONFIG_FILE=/dev/null venv/bin/pip --isolated install -q"
        index = f"http://127.0.0.1:{server.server_port}/cu130/"
        shell(f"{pip} --disable-pip-version-check --no-deps --index-url {index} other", project)
        server.shutdown()


def load_two_wheels(project: Path) -> None:
    """The second is given a choice that the library would never make by itself."""
    kernel = "cpu_l2_normalize_fp32_portable_unroll2"
    shell(f"./bazelw run //other:other_tune -- --kernels={kernel} --case=dtype=fp32", project)
    shell("./bazelw build //other:other_wheel", project)
    install_from_index(project)
    program = (
        "import acme, numpy, other; x = numpy.ones((512, 4096), 'float32'); "
        "print(acme.center(x).max(), other.l2_normalize(x).max())"
    )
    printed = shell(f'KERNELWORKS_VERBOSE=1 venv/bin/python -I -c "{program}"', project)
    if not printed.endswith(f"{kernel}\n0.0 0.015625\n"):
        sys.exit(f"{printed}\nThat is not the tuned kernel, or not the right result.")


def main() -> None:
    project = Path(tempfile.mkdtemp(), "acme")
    try:
        follow_tutorial(project)
        plant_bugs(project)
        load_two_wheels(project)
    finally:
        subprocess.run(f"cd {project} && ./bazelw clean --expunge", shell=True, capture_output=True)
        shutil.rmtree(project.parent)


if __name__ == "__main__":
    main()
