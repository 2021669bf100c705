"""The sweep on an Ascend NPU. Our kernel is launched from Python there, so the worker times it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...common.diagnostics import Diagnostics, UnavailableError, UsageError
from ...common.output import progress
from ...common.results import OURS, REFERENCE, Case, Result, Run
from .interleave import Interleaver, Peer, PeerError, Prepared
from .peers import pytorch
from .plan import Job, SweepRequest

# A kernel's choice depends on none of these.
_SETTINGS: Case = {"frame": "-", "threads": 1}


@dataclass
class _Kernel:
    worker: pytorch.Worker
    kernel: str
    name: str = OURS
    operation: str = "attention"

    def takes(self, case: Case) -> bool:
        return True

    def prepare(self, case: Case) -> Prepared:
        return pytorch.prepare_sparse(self.worker, "ours", {**case, "kernel": self.kernel})


def check(jobs: Sequence[Job], request: SweepRequest) -> None:
    if any(job.operation != "attention" for job in jobs):
        raise UsageError("--backend npu times only --attention and --decode")
    if request.dtype == "fp32" or request.threads:
        raise UsageError("--backend npu takes --dtype fp16 or bf16, and no --threads")


def measure(jobs: Sequence[Job], request: SweepRequest, diagnostics: Diagnostics) -> Iterator[Run]:
    """A run for each job that finishes."""
    python = request.python or "python3"
    with pytorch.start_worker(python) as worker:
        try:
            machine = worker.start("npu")
        except PeerError as error:
            raise UnavailableError(
                f'--backend npu: {python} gave "{error}"; it needs an NPU, and kernelworks, '
                "torch_npu and triton-ascend installed; --python names another interpreter"
            ) from None
        for job in progress(jobs, "sweep"):
            try:
                worker.ask(do="forget")
                results = _results(worker, job, request)
            except PeerError as error:
                diagnostics.error(f"attention stopped on {job.label}: {error}")
                continue
            yield Run(job.label, machine, results)


def _results(worker: pytorch.Worker, job: Job, request: SweepRequest) -> list[Result]:
    case = _case(job)
    names = worker.ask(do="npu_kernels", case=case)["names"]
    if request.kernels == "auto":
        del names[1:]
    reference = pytorch.Plain(
        worker, "attention", REFERENCE, lambda c: c["sparsity"] == 0, "npu_fusion_attention"
    )
    peers: dict[str, Peer] = {reference.method: reference}
    peers |= {name: _Kernel(worker, name) for name in names}
    turns = {name: Interleaver("attention", [peer]) for name, peer in peers.items()}
    for _ in range(int(str(job.flags["repetitions"]))):
        for sparsity in request.sparsity:
            for turn in turns.values():
                turn.before_sample(OURS, {**case, **_SETTINGS, "sparsity": float(sparsity)}, None)
    return [
        replace(result, backend="npu", kernel=name)
        for name, turn in turns.items()
        for result in turn.results
    ]


def _case(job: Job) -> Case:
    """With the fields that the binaries write."""
    b, h, s_q, d = (int(str(job.flags[flag])) for flag in ("batch", "heads", "seq", "dim"))
    kv_heads, s_kv = (int(str(job.flags.get(*pair))) for pair in (("kv_heads", h), ("seq_kv", s_q)))
    block_q, block_kv = map(int, str(job.flags["block"]).split("x"))
    sizes = {"b": b, "h": h, "kv_heads": kv_heads, "s_q": s_q, "s_kv": s_kv, "d": d}
    blocks = {"block_q": block_q, "block_kv": block_kv}
    return {**sizes, "dtype": str(job.flags["dtype"]), "causal": False, **blocks}
