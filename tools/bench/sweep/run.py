"""The `sweep` command: our kernels and their peers, sample by sample, then the report."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...common.diagnostics import Diagnostics, ToolError, UnavailableError
from ...common.output import progress
from ...common.results import Result, Run, Status, describe
from ..outcome import Outcome
from ..report import folder
from .interleave import Interleaver, Peer, PeerError
from .native import find_binary, has_gpu, run_binary
from .peers import openblas, pytorch
from .plan import OPERATIONS, Job, SweepRequest, plan


def sweep(request: SweepRequest, diagnostics: Diagnostics) -> Outcome:
    openblas.configure_environment()
    if request.backend is None:
        for_cpu = request.dtype == "fp32" or request.threads
        request = replace(request, backend="cpu" if for_cpu or not has_gpu() else "cuda")
    jobs = plan(request)
    for job in jobs:
        find_binary(job.operation)
    if request.python and not shutil.which(request.python):
        raise UnavailableError(f"--python: there is no program '{request.python}'")
    folder.prepare(request.output)

    machine: dict[str, Any] = {}
    results: list[Result] = []
    interruption = None
    try:
        for run in _measure(jobs, request, diagnostics):
            machine |= run.machine
            results += run.results
    except BaseException as error:
        if not results:
            raise
        interruption = error
    _warn_of_load(request, diagnostics)
    for result in results:
        problem = f"{result.implementation} {result.status}"
        if result.is_ours and result.status is not Status.PASSED:
            diagnostics.error(f"{problem} on {describe(result.case)}: {result.reason}")
        elif result.status is not Status.PASSED:
            diagnostics.warning(f"{problem}, and has no time: {result.reason}")
    if not results:
        return Outcome(failed=True)
    outcome = folder.publish(Run(folder.RESULTS, machine, results), request.output, OPERATIONS)
    return replace(outcome, interruption=interruption)


def _measure(jobs: Sequence[Job], request: SweepRequest, diagnostics: Diagnostics) -> Iterator[Run]:
    """A run for each job that finishes."""
    operations = {job.operation for job in jobs}
    versions: dict[str, Any] = {}
    peers: list[Peer] = []
    with contextlib.ExitStack() as stack:
        # On a GPU, gemm_bench times cuBLAS itself.
        if "gemm" in operations and request.backend == "cpu":
            peers.append(blas := openblas.NumpyGemm())
            versions |= blas.machine
        worker = None
        if "attention" in operations:
            python = request.python or "python3"
            try:
                started = stack.enter_context(pytorch.start_worker(python))
                versions["torch"] = started.ask(do="start", device=request.backend)["version"]
                worker = started
            except (PeerError, OSError) as error:
                diagnostics.warning(
                    f'attention runs without its PyTorch peers, as {python} gave "{error}"; '
                    "--python names another interpreter"
                )
        if worker:
            peers.append(pytorch.Sdpa(worker))
            if request.flex != "none":
                block = request.block[0] if request.flex == "first" else None
                peers.append(pytorch.Flex(worker, block))
        for job in progress(jobs, "sweep"):
            interleaver = Interleaver(job.operation, peers)
            try:
                run = run_binary(job, interleaver.before_sample)
            except UnavailableError:
                raise
            except ToolError as error:
                diagnostics.extend(error.diagnostics)
                continue
            ours = [replace(result, location=None) for result in run.results]
            theirs = [replace(result, backend=ours[0].backend) for result in interleaver.results]
            yield Run(run.name, {**run.machine, **versions}, ours + theirs)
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
