"""The peers that need PyTorch, which run in the user's own interpreter."""

import contextlib
import json
import math
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

from ....common.results import Case, Status
from ..interleave import Peer, PeerError, Prepared
from ..plan import SweepRequest


class Worker:
    """Talks to worker.py, one JSON line each way."""

    def __init__(self, process: "subprocess.Popen[bytes]", log: IO[bytes]):
        self._process, self._log = process, log
        self.process_id = process.pid

    def start(self, device: str) -> dict[str, str]:
        """The versions of the libraries that it has."""
        answer = self.ask(do="start", device=device)
        found = {"torch": answer["version"], "openvino": answer.get("openvino")}
        found |= answer.get("machine", {})
        return {name: version for name, version in found.items() if version}

    def ask(self, **request: object) -> dict[str, Any]:
        assert self._process.stdin
        assert self._process.stdout
        with contextlib.suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), json.dumps(request).encode() + b"\n")
        # A start-up script or a wrapper may print lines of its own.
        line = next((line for line in self._process.stdout if line.startswith(b'{"status"')), None)
        if line is None:
            status = self._process.wait()
            self._log.seek(0)
            said = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise PeerError(Status.FAILED, f"the interpreter ended with status {status}: {said}")
        answer: dict[str, Any] = json.loads(line)
        if answer["status"] != "passed":
            raise PeerError(Status(answer["status"]), answer["reason"])
        return answer


@contextlib.contextmanager
def start_worker(python: str) -> Iterator[Worker]:
    script = Path(__file__).with_name("worker.py")
    with (
        tempfile.TemporaryFile("a+b") as log,
        subprocess.Popen(
            [python, str(script)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=_environment(),
        ) as process,
    ):
        try:
            yield Worker(process, log)
        finally:
            process.kill()


def _environment() -> dict[str, str]:
    # Bazel's launcher adds our packages, which are built for another interpreter.
    folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(folder for folder in folders if ".runfiles" not in folder),
        "PYTHONSAFEPATH": "1",
        # Idle OpenMP threads must be asleep by the time of our next sample.
        "GOMP_SPINCOUNT": "30000",
        "KMP_BLOCKTIME": "1",
        # No pool of compiler processes, which would start up during our samples.
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }


def peers(worker: Worker, request: SweepRequest, has_openvino: bool) -> list[Peer]:
    def dense(case: Case) -> bool:
        return case["sparsity"] == 0

    def floating(case: Case) -> bool:
        return case["dtype"] != "int8"

    found: list[Peer] = [
        Plain(worker, "gemm", "bmm", lambda case: "stack" in case),
        Plain(worker, "linear", "onednn", floating),
        Plain(worker, "linear", "linear", floating),
        Plain(worker, "linear", "int_mm", lambda case: not floating(case)),
        Plain(worker, "attention", "sdpa", dense),
        Plain(worker, "attention", "read_once", lambda case: dense(case) and case["s_q"] == 1),
        Plain(worker, "attention_backward", "sdpa", dense, method="sdpa_backward"),
    ]
    if has_openvino:
        found.append(Plain(worker, "attention", "openvino", lambda c: dense(c) and c["s_q"] != 1))
    if request.flex != "none":
        found.append(Flex(worker, request.block[0] if request.flex == "first" else None))
    return found


@dataclass
class Plain:
    """A peer that runs a case just as it is given. The worker knows it by `method`, or its name."""

    worker: Worker
    operation: str
    name: str
    cases: Callable[[Case], bool]
    method: str = ""

    def takes(self, case: Case) -> bool:
        return self.cases(case)

    def prepare(self, case: Case) -> Prepared:
        timer = _Timer(self.worker, self.method or self.name, case)
        return Prepared(timer, self.worker.process_id, timer.kernel, timer.operations)


@dataclass
class Flex:
    """Gets random whole blocks, as many in each row as our kernel does."""

    worker: Worker
    # None stands for every block shape.
    block: tuple[int, ...] | None
    name: str = "flex"
    operation: str = "attention"
    # A failed compilation is slow, and the other sparsities would only repeat it.
    _failure: PeerError | None = None

    def takes(self, case: Case) -> bool:
        return case["s_q"] != 1 and self.block in (None, (case["block_q"], case["block_kv"]))

    def prepare(self, case: Case) -> Prepared:
        if self._failure:
            raise self._failure
        try:
            return prepare_sparse(self.worker, self.name, case)
        except PeerError as error:
            self._failure = error if error.status is Status.FAILED else None
            raise


def prepare_sparse(worker: Worker, method: str, case: Case) -> Prepared:
    """Tells the worker how many blocks each row keeps."""
    rows = math.ceil(int(case["s_q"]) / int(case["block_q"]))
    columns = math.ceil(int(case["s_kv"]) / int(case["block_kv"]))
    budget = math.floor(rows * columns * (1 - Fraction(str(case["sparsity"]))))
    kept = math.ceil(budget / rows)
    timer = _Timer(worker, method, {**case, "kept": kept})
    details = {"achieved_sparsity": 1 - kept / columns, "kept_blocks": kept * rows}
    operations = timer.operations * kept / columns
    return Prepared(timer, worker.process_id, timer.kernel, operations, details)


class _Timer:
    def __init__(self, worker: Worker, name: str, case: Case):
        self._worker = worker
        answer = worker.ask(do="prepare", name=name, case=case)
        self._index = answer["index"]
        self.kernel: str = answer.get("kernel", "")
        self.operations: float = answer.get("operations", 0)

    def __call__(self, calls: int) -> float:
        return float(self._worker.ask(do="time", index=self._index, calls=calls)["us"])
