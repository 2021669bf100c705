"""Times other libraries between our samples, by the same rules as the binaries."""

import contextlib
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...common.results import OURS, Case, Result, Status

_SAMPLE_US = 20e3
# Longer than any of the thread pools spins before it sleeps.
_SETTLE_SECONDS = 0.01


class PeerError(Exception):
    """A peer gave no time. The sweep goes on without it."""

    def __init__(self, status: Status, reason: str):
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True)
class Prepared:
    """A case that a peer got right. `time(calls)` is the microseconds that one call takes."""

    time: Callable[[int], float]
    process_id: int
    kernel: str = ""
    operations: float = 0
    details: dict[str, Any] = field(default_factory=dict)
    name: str = ""


@dataclass(frozen=True)
class Peer:
    """`prepare` runs a case once and verifies the result, or raises PeerError."""

    name: str
    kernel: str
    prepare: Callable[[Case], Prepared]
    takes: Callable[[Case], bool] = lambda _: True


class Interleaver:
    """Gives each peer one sample of a case before each of ours."""

    def __init__(self, operation: str, peers: Sequence[Peer]):
        self._operation = operation
        self._peers = peers
        self._prepared: dict[object, Prepared] = {}
        self._results: dict[object, Result] = {}

    @property
    def results(self) -> list[Result]:
        return list(self._results.values())

    def before_sample(self, implementation: str, case: Case, core: int | None) -> None:
        if implementation != OURS:
            return
        pause = _SETTLE_SECONDS if case.get("threads", 1) != 1 else 0
        for peer in self._peers:
            if peer.takes(case):
                time.sleep(pause)
                self._sample(peer, case, core)
        time.sleep(pause)

    def _sample(self, peer: Peer, case: Case, core: int | None) -> None:
        key = (peer.name, peer.kernel, *case.items())
        first = Result(self._operation, peer.name, case, kernel=peer.kernel)
        result = self._results.get(key) or replace(first, is_peer=peer.name != OURS)
        if result.status is not Status.PASSED:
            return
        try:
            if key not in self._prepared:
                ready = self._prepared[key] = peer.prepare(case)
                result = replace(
                    result,
                    implementation=ready.name or peer.name,
                    kernel=ready.kernel,
                    operations=ready.operations,
                    details=ready.details,
                )
            with _on_core(self._prepared[key].process_id, core):
                sample = _take_sample(self._prepared[key], result.samples_us)
            result = replace(result, samples_us=(*result.samples_us, round(sample, 4)))
        except PeerError as error:
            result = replace(result, status=error.status, reason=str(error), samples_us=())
        self._results[key] = result


@contextlib.contextmanager
def _on_core(process_id: int, core: int | None) -> Iterator[None]:
    """Moves a peer's main thread to the core that our sample will use."""
    allowed = None
    # A peer that has died is reported when it is asked for a time.
    with contextlib.suppress(OSError):
        if core is not None:
            allowed = os.sched_getaffinity(process_id)
            os.sched_setaffinity(process_id, {core})
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            if allowed:
                os.sched_setaffinity(process_id, allowed)


def _take_sample(prepared: Prepared, earlier: Sequence[float]) -> float:
    """A call that fills a sample is its own warm-up. Shorter ones get one, then run in a batch."""
    if earlier and earlier[-1] > _SAMPLE_US:
        return prepared.time(1)
    warm_up = prepared.time(1)
    if warm_up > _SAMPLE_US and not earlier:
        return warm_up
    return prepared.time(math.ceil(_SAMPLE_US / max(warm_up, 0.1)))
