"""The `sweep` command: our kernels and their peers, sample by sample, then the report."""

import contextlib
import functools
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...common.diagnostics import Diagnostics, ToolError, UnavailableError
from ...common.native import TRITON, Device, devices
from ...common.output import progress
from ...common.results import Run, Status
from ..analysis.limits import has_limits, with_share
from ..outcome import Outcome
from ..report import folder
from .driver import find_binary, is_present, run_binary
from .interleave import Interleaver, Peer, PeerError
from .peers import Peers, TorchWorker, Worker, configure_blas
from .plan import Job, SweepRequest, plan


def sweep(request: SweepRequest, diagnostics: Diagnostics) -> Outcome:
    configure_blas()
    device = devices()[request.backend] if request.backend else _usual_device(request)
    jobs = plan(request, device)
    find_binary()
    if request.python and not shutil.which(request.python):
        raise UnavailableError(f"--python: there is no program '{request.python}'")
    folder.prepare(request.output)
    runs = _measure(jobs, device, request.python or "python3", diagnostics)
    outcome = folder.collect(runs, request.output, diagnostics)
    if device.is_host:
        _warn_of_load(request, diagnostics)
    return outcome


def _usual_device(request: SweepRequest) -> Device:
    host, *others = devices().values()
    on_host = any(request.parts[name].on_host for name in request.named_parts)
    if on_host or request.threads or request.dtype == host.usual_dtype:
        return host
    return next((each for each in others if each.backend != TRITON and is_present(each)), host)


def _measure(
    jobs: Sequence[Job], device: Device, python: str, diagnostics: Diagnostics
) -> Iterator[Run]:
    """A run for each job that finishes."""
    machine: dict[str, Any] = {}
    workers, stack = [Worker(machine)], contextlib.ExitStack()

    @functools.cache
    def started() -> Worker | PeerError:
        try:
            workers.append(TorchWorker(machine, python, device, stack))
            return workers[-1]
        except (PeerError, OSError) as error:
            return error if isinstance(error, PeerError) else PeerError(Status.FAILED, str(error))

    def torch_worker() -> Worker:
        if isinstance(found := started(), PeerError):
            raise found
        return found

    @functools.cache
    def go_without(reason: str) -> None:
        said = f'{python} gave "{reason}"; --python names another interpreter'
        diagnostics.warning(f"the sweep ran without its PyTorch peers, as {said}")

    with stack:
        for job in progress(jobs, "sweep"):
            peers: Sequence[Peer] = ()
            try:
                peers = job.peers(Peers(job.folder, workers[0], torch_worker)) if job.peers else ()
            except PeerError as error:
                go_without(str(error))
            try:
                yield _with_driver(job, Interleaver(job.operation, peers), device, python, machine)
            except UnavailableError:
                raise
            except ToolError as error:
                diagnostics.extend(error.diagnostics)
            for worker in workers:
                with contextlib.suppress(PeerError):
                    worker.ask(do="forget")


def _with_driver(
    job: Job, turns: Interleaver, device: Device, python: str, machine: dict[str, Any]
) -> Run:
    run = run_binary(job, turns.before_sample, device.is_host and not has_limits(machine), python)
    machine |= {**run.machine, **machine}
    # Most of a library's kernels are for other chips and dtypes.
    is_all = job.flags["kernels"] == "all"
    kept = [r for r in run.results if not (is_all and r.status is Status.UNSUPPORTED)]
    ours = [replace(with_share(result, machine), location=None) for result in kept or run.results]
    results = [replace(result, backend=device.name) for result in (*ours, *turns.results)]
    return Run(run.name, {**run.machine, **machine}, results)


def _warn_of_load(request: SweepRequest, diagnostics: Diagnostics) -> None:
    # One more than our own threads can account for.
    load, cores = os.getloadavg()[0], os.cpu_count() or 1
    if load >= max(cores, *(request.threads or (1,))) + 1:
        diagnostics.warning(
            f"the load average is {load:.1f} on {cores} cores; other work skews the ratios, "
            "above all with several threads"
        )
