"""The `sweep` command: our kernels and their peers, sample by sample, then the report."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...common.diagnostics import Diagnostics, ToolError, UnavailableError
from ...common.output import progress
from ...common.results import Run
from ..analysis.limits import has_limits, with_share
from ..outcome import Outcome
from ..report import folder
from . import npu
from .interleave import Interleaver, Peer, PeerError
from .native import find_binary, has_gpu, run_binary
from .peers import openblas, pytorch
from .plan import OPERATIONS, Job, SweepRequest, plan


def sweep(request: SweepRequest, diagnostics: Diagnostics) -> Outcome:
    openblas.configure_environment()
    if request.backend is None:
        for_cpu = request.dtype == "fp32" or request.threads or request.linear is not None
        request = replace(request, backend="cpu" if for_cpu or not has_gpu() else "cuda")
    jobs = plan(request)
    if request.backend == "npu":
        npu.check(jobs, request)
    else:
        find_binary()
    if request.python and not shutil.which(request.python):
        raise UnavailableError(f"--python: there is no program '{request.python}'")
    folder.prepare(request.output)
    runs = (npu.measure if request.backend == "npu" else _measure)(jobs, request, diagnostics)
    outcome = folder.collect(runs, request.output, OPERATIONS, diagnostics)
    _warn_of_load(request, diagnostics)
    return outcome


def _measure(jobs: Sequence[Job], request: SweepRequest, diagnostics: Diagnostics) -> Iterator[Run]:
    """A run for each job that finishes."""
    machine: dict[str, Any] = {}
    peers: list[Peer] = []
    with contextlib.ExitStack() as stack:
        # On a GPU, gemm_bench times cuBLAS itself.
        if any(job.operation == "gemm" for job in jobs) and request.backend == "cpu":
            peers.append(blas := openblas.NumpyGemm())
            machine |= blas.machine
        worker = None
        if any(job.operation != "gemm" or "stack" in job.flags for job in jobs):
            python = request.python or "python3"
            try:
                started = stack.enter_context(pytorch.start_worker(python))
                machine |= started.start(str(request.backend))
                worker = started
                peers += pytorch.peers(worker, request, has_openvino="openvino" in machine)
            except (PeerError, OSError) as error:
                diagnostics.warning(
                    f'the sweep ran without its PyTorch peers, as {python} gave "{error}"; '
                    "--python names another interpreter"
                )
        for job in progress(jobs, "sweep"):
            interleaver = Interleaver(job.operation, peers)
            limits = request.backend == "cpu" and not has_limits(machine)
            try:
                run = run_binary(job, interleaver.before_sample, limits)
            except UnavailableError:
                raise
            except ToolError as error:
                diagnostics.extend(error.diagnostics)
                continue
            machine = {**run.machine, **machine}
            ours = [replace(with_share(result, machine), location=None) for result in run.results]
            theirs = [replace(result, backend=ours[0].backend) for result in interleaver.results]
            yield Run(run.name, machine, ours + theirs)
            if worker:
                with contextlib.suppress(PeerError):
                    worker.ask(do="forget")


def _warn_of_load(request: SweepRequest, diagnostics: Diagnostics) -> None:
    # One more than our own threads can account for.
    load, cores = os.getloadavg()[0], os.cpu_count() or 1
    if request.backend == "cpu" and load >= max(cores, *(request.threads or (1,))) + 1:
        diagnostics.warning(
            f"the load average is {load:.1f} on {cores} cores; other work skews the ratios, "
            "above all with several threads"
        )
