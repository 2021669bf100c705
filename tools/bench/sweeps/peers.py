"""The peers of an operation's folder: NumPy's in this process, and PyTorch's in the user's."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...common.native import Device
from ...common.results import Case, Status
from . import worker
from .interleave import Peer, PeerError, Prepared


def configure_blas() -> None:
    """Must run before NumPy is imported: OpenBLAS reads its settings once, as it loads."""
    # These replace its own choice of kernels and blocking, and would flatter us.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    # Idle threads spin for 2**22 cycles: across a batch of calls, but not into our sample.
    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "22"


class Worker:
    """A session of worker.py in this process. `machine` gathers the facts that it gives."""

    def __init__(self, machine: dict[str, Any]):
        self.process_id, self.machine = os.getpid(), machine
        self._failures: dict[tuple[str, str], PeerError] = {}
        self._session, self._loaded = worker.Session(), set[Path]()

    def ask(self, **request: Any) -> dict[str, Any]:
        answer = self._answer(request)
        if answer["status"] != "passed":
            raise PeerError(Status(answer["status"]), answer["reason"])
        self.machine |= answer.get("machine", {})
        return answer

    def load(self, file: Path) -> str:
        if file not in self._loaded:
            self.ask(do="load", file=str(file))
            self._loaded.add(file)
        return str(file)

    def prepare(self, file: str, function: str, case: Case, gives_up: bool = False) -> Prepared:
        if failure := self._failures.get((file, function)):
            raise failure
        try:
            answer = self.ask(do="prepare", file=file, function=function, case=case)
        except PeerError as error:
            if gives_up and error.status is Status.FAILED:
                self._failures[file, function] = error
            raise
        facts = {n: answer[n] for n in ("kernel", "operations", "details", "name") if n in answer}
        time = partial(self.ask, do="time", index=answer["index"])
        return Prepared(lambda calls: float(time(calls=calls)["us"]), self.process_id, **facts)

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        return self._session.answer(**request)


class TorchWorker(Worker):
    """One in another interpreter, with one JSON line each way. It ends with `stack`."""

    def __init__(
        self, machine: dict[str, Any], python: str, device: Device, stack: contextlib.ExitStack
    ):
        super().__init__(machine)
        self._log = stack.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(
            [python, worker.__file__], **pipes, stderr=self._log, env=foreign_environment()
        )
        self._process, self.process_id = stack.enter_context(process), process.pid
        stack.callback(process.kill)
        self.ask(do="start", device=device.torch_module, is_host=device.is_host)

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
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
        return answer


def foreign_environment() -> dict[str, str]:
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


@dataclass(frozen=True)
class Peers:
    """What a job's `peers` is given. A peer is a function of a file in the operation's folder."""

    folder: Path
    here: Worker
    torch_worker: Callable[[], Worker]

    @property
    def machine(self) -> dict[str, Any]:
        return self.here.machine

    def on_numpy(self, name: str) -> Peer:
        file = self.here.load(self.folder / "numpy_peers.py")
        return Peer(name, "", partial(self.here.prepare, file, name))

    def on_torch(
        self,
        name: str,
        takes: Callable[[Case], bool] = lambda _: True,
        *,
        function: str = "",
        gives_up: bool = False,
    ) -> Peer:
        """One that `gives_up` is slow to fail, and is then left alone."""
        session = self.torch_worker()
        file = session.load(self.folder / "torch_peers.py")
        prepare = partial(session.prepare, file, function or name, gives_up=gives_up)
        return Peer(name, "", prepare, takes)
