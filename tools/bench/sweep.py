"""The `sweep` command: our kernels and their peers, sample by sample, then the report."""

import argparse
import contextlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..common.command import note
from ..common.diagnostics import Diagnostics, ToolError, UnavailableError, printable
from ..common.output import format_table, print_rows, progress
from ..common.writer import write_files
from . import report, sweep_openblas, sweep_torch
from .results import Result, Run, describe, to_json
from .sweep_native import find_binary, has_gpu, run_binary
from .sweep_peers import Interleaver, Peer, PeerError
from .sweep_plan import Job, plan

_RESULTS, _REPORT = "results.json", "report.html"
_PLOTS = {"gemm": "gemm.png", "attention": "attention.png"}


def sweep(options: argparse.Namespace) -> int:
    sweep_openblas.configure_environment()
    if options.backend is None:
        for_cpu = options.dtype == "fp32" or options.threads
        options.backend = "cpu" if for_cpu or not has_gpu() else "cuda"
    jobs = plan(options)
    binaries = {job.operation: find_binary(job.operation) for job in jobs}
    if options.python and not shutil.which(options.python):
        raise UnavailableError(f"--python: there is no program '{options.python}'")
    names = (_RESULTS, _REPORT, *_PLOTS.values())
    write_files({options.output / name: b"" for name in names}, dry_run=True)
    options.output.mkdir(parents=True, exist_ok=True)

    diagnostics = Diagnostics()
    run = _measure(jobs, binaries, options, diagnostics)
    # One more than our own threads can account for.
    load, cores = os.getloadavg()[0], os.cpu_count() or 1
    if options.backend == "cpu" and load >= max(cores, *(options.threads or (1,))) + 1:
        diagnostics.warning(
            f"the load average is {load:.1f} on {cores} cores; other work skews the ratios, "
            "above all with several threads"
        )
    if run.results:
        _publish(run, options.output, options.format)
    for result in run.results:
        problem = f"{result.implementation} {result.status}"
        if result.is_ours and result.status != "passed":
            diagnostics.error(f"{problem} on {describe(result.case)}: {result.reason}")
        elif result.status != "passed":
            diagnostics.warning(f"{problem}, and has no time: {result.reason}")
    diagnostics.flush()
    return 0


def _measure(
    jobs: Sequence[Job],
    binaries: dict[str, Path],
    options: argparse.Namespace,
    diagnostics: Diagnostics,
) -> Run:
    machine: dict[str, Any] = {}
    versions: dict[str, Any] = {}
    results: list[Result] = []
    peers: dict[str, list[Peer]] = {"gemm": [], "attention": []}
    with contextlib.ExitStack() as stack:
        # On a GPU, gemm_bench times cuBLAS itself.
        if "gemm" in binaries and options.backend == "cpu":
            blas = sweep_openblas.NumpyGemm()
            peers["gemm"].append(blas)
            versions |= blas.machine
        worker = _start_torch(options, stack, versions) if "attention" in binaries else None
        if worker:
            peers["attention"].append(sweep_torch.Sdpa(worker))
            if options.flex != "none":
                block = options.block[0] if options.flex == "first" else None
                peers["attention"].append(sweep_torch.Flex(worker, block))
        for job in progress(jobs, "sweep"):
            interleaver = Interleaver(job.operation, peers[job.operation])
            try:
                run = run_binary(binaries[job.operation], job, interleaver.before_sample)
            except UnavailableError:
                raise
            except ToolError as error:
                diagnostics.extend(error.diagnostics)
                continue
            machine |= run.machine
            results += [replace(result, location=None) for result in run.results]
            results += [replace(r, backend=run.results[0].backend) for r in interleaver.results]
            if worker:
                with contextlib.suppress(PeerError):
                    worker.ask(do="forget")
    return Run(_RESULTS, machine | versions, results)


def _start_torch(
    options: argparse.Namespace, stack: contextlib.ExitStack, versions: dict[str, Any]
) -> sweep_torch.Worker | None:
    python = options.python or "python3"
    try:
        worker = stack.enter_context(sweep_torch.start_worker(python))
        versions["torch"] = worker.ask(do="start", device=options.backend)["version"]
    except (PeerError, OSError) as error:
        note(
            printable(
                f"note: attention runs without its PyTorch peers, as {python} gave "
                f'"{error}"; --python names another interpreter'
            )
        )
        return None
    return worker


def _publish(run: Run, folder: Path, output_format: str) -> None:
    # The measurements are saved before anything is drawn from them.
    write_files({folder / _RESULTS: to_json(run)})
    sections = report.sections(run, Diagnostics())
    files: dict[Path, str | bytes] = {folder / _REPORT: report.render([(run, sections)])}
    files |= {folder / _PLOTS[s.operation]: s.picture("png") for s in sections if s.figure}
    write_files(files, stale=[folder / name for name in _PLOTS.values()])
    if output_format == "json":
        print_rows([{"operation": s.operation, **r} for s in sections for r in s.rows], "json")
    else:
        tables = ([s.title, format_table(s.shown_rows), *s.summary] for s in sections)
        print("\n\n".join("\n".join(lines) for lines in tables))
    note(f"wrote {', '.join([_RESULTS, *(path.name for path in files)])} in {folder.absolute()}")
