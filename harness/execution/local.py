"""This machine's cores: this process while the work is small, then worker processes."""

from __future__ import annotations

from concurrent.futures import CancelledError, Future, wait
from typing import TYPE_CHECKING

from harness.execution.child import in_thread
from harness.execution.worker import Worker

if TYPE_CHECKING:
    from harness.data.task import Task
    from harness.records import RunResult
    from harness.runs.jobs import Job


class ThisProcess:
    """Stands in for a worker. Its run has a thread, so Ctrl-C never waits on a library's call."""

    def __init__(self) -> None:
        self.fraction = 0.0
        self._closed = False

    def run(self, job: Job, task: Task, threads: int) -> RunResult:
        from harness.runs.runner import execute

        return execute(job, task, self._advance, threads)

    def close(self) -> None:
        self._closed = True

    def _advance(self, fraction: float) -> None:
        if self._closed:
            raise CancelledError
        self.fraction = fraction


class LocalBackend:
    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._busy: dict[Future[RunResult], Worker | ThisProcess] = {}
        self._idle: list[Worker] = []

    def submit(self, job: Job, task: Task, alone: bool, spread: bool) -> Future[RunResult] | None:
        width = self._cores if spread and not alone else 1
        if len(self._busy) >= width:
            return None
        place = ThisProcess() if job.trusted and width == 1 else self._free_worker()
        future = in_thread(place.run, job, task, self._cores if alone else 1)
        self._busy[future] = place
        return future

    def release(self, future: Future[RunResult]) -> None:
        if isinstance(place := self._busy.pop(future), Worker):
            self._idle.append(place)

    def progress(self) -> float:
        return sum(place.fraction for place in self._busy.values())

    def close(self) -> None:
        for place in (*self._busy.values(), *self._idle):
            place.close()
        wait(self._busy, timeout=0.3)  # a run in this process stops at its next report
        self._busy, self._idle = {}, []

    def _free_worker(self) -> Worker:
        while self._idle:
            if (worker := self._idle.pop()).child.alive:
                return worker
            worker.close()
        return Worker()
