"""Feeds a sweep's runs to a backend, a few at a time, and hands back their results."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TYPE_CHECKING, Protocol, Self

from harness.execution.cluster import DaskBackend
from harness.execution.cores import available_cores
from harness.execution.local import LocalBackend

if TYPE_CHECKING:
    from harness.data.task import Task
    from harness.records import RunResult
    from harness.runs.jobs import Job

_TICK = 0.1
# A worker takes about a second to start. By default the work spreads over the cores once it has
# gone on long enough to show its pace, and at that pace takes longer than a pool needs to pay off.
_SECONDS_TO_JUDGE, _SECONDS_WORTH_A_POOL = 1.0, 3.0


class Backend(Protocol):
    def submit(self, job: Job, task: Task, alone: bool, spread: bool) -> Future[RunResult] | None:
        """Start a run, or return None if there is no room for it yet.

        `alone`: no other run wants the cores. `spread`: the work is worth more processes.
        """

    def release(self, future: Future[RunResult]) -> None:
        """Free a finished run's room. Doing so only on request keeps results from piling up."""

    def progress(self) -> float:
        """The sum of the fractions done of the runs in flight, where known."""

    def close(self) -> None:
        """Stop everything, promptly."""


class Executor:
    """A context manager. Workers start when they are needed, and last until it exits.

    `notify` shows the user one line, such as that a cluster has no workers yet.
    """

    def __init__(
        self,
        workers: int | None = None,
        cluster: str | None = None,
        notify: Callable[[str], None] = lambda line: print(line, file=sys.stderr),
    ) -> None:
        self._cluster, self._notify = cluster, notify
        self.cores = workers or available_cores()  # of this machine
        self._backend: Backend | None = None
        self._spread = workers is not None
        self._seconds = 0.0  # spent in earlier calls of `run`

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._backend:
            self._backend.close()
            self._backend = None

    def run(
        self, work: Iterable[tuple[Job, Task]], count: int, progress: Callable[[float], None]
    ) -> Iterator[tuple[Job, Task, RunResult]]:
        """Yield each of the `count` runs in `work` as it finishes.

        `work` is read lazily. Group it by task, and pass the same Task object for a group, so that
        a worker receives it once. `progress` gets the sum of the fractions done of the runs in
        flight. Both are only ever touched from the calling thread.
        """
        waiting = iter(work)
        flying: dict[Future[RunResult], tuple[Job, Task]] = {}
        upcoming = next(waiting, None)
        started, finished = time.monotonic(), 0
        while upcoming or flying:
            backend = self._backend = self._backend or self._connect()
            while upcoming and (future := backend.submit(*upcoming, count == 1, self._spread)):
                flying[future] = upcoming
                upcoming = next(waiting, None)
            if not flying:
                time.sleep(_TICK)
            for future in wait(flying, _TICK, FIRST_COMPLETED).done:
                backend.release(future)
                finished += 1
                yield *flying.pop(future), future.result()
            progress(fraction := backend.progress())
            if upcoming and not self._spread:
                self._judge(time.monotonic() - started, (finished + fraction) / max(count, 1))
        self._seconds += time.monotonic() - started

    def _connect(self) -> Backend:
        if self._cluster:
            return DaskBackend(self._cluster, self._notify)
        return LocalBackend(self.cores)

    def _judge(self, seconds: float, share_done: float) -> None:
        expected = seconds / max(share_done, 1e-9)
        self._spread = (
            self._seconds + seconds > _SECONDS_TO_JUDGE
            and self._seconds + expected > _SECONDS_WORTH_A_POOL
        )
