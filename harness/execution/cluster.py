"""A Dask cluster. Data and file plugins travel with the runs, so no file system is shared."""

from __future__ import annotations

import logging
import pickle
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from harness.errors import InputError
from harness.execution.child import in_thread
from harness.execution.worker import Worker

if TYPE_CHECKING:
    from harness.data.task import Task
    from harness.records import RunResult
    from harness.runs.jobs import Job

_CONNECT_SECONDS = 10
_RUNS_PER_THREAD = 2  # the second hides the network's delay
_this_thread = threading.local()  # on a Dask worker


class DaskBackend:
    def __init__(self, address: str, notify: Callable[[str], None]) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                'cluster= needs Dask: run pip install ".[dask]" in the harness\'s folder.'
            ) from error
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(
                f"No Dask scheduler answers at cluster={address}. Start one with "
                "`dask scheduler`, and give the tcp://host:port that it prints."
            ) from error
        self._address, self._notify = address, notify
        self._threads: dict[str, int] | None = None  # of each Dask worker
        self._counted_at = 0.0
        self._busy: dict[Future[RunResult], str] = {}
        self._task: Task | None = None
        self._uploaded: Any = None

    def submit(self, job: Job, task: Task, alone: bool, spread: bool) -> Future[RunResult] | None:
        try:
            if (worker := self._least_busy()) is None:
                return None
            # Left to itself, Dask would queue every run on the worker that got the data first.
            remote = self._client.submit(
                _run,
                pickle.dumps(job),
                self._upload(task),
                pure=False,
                workers=[worker],
                allow_other_workers=True,
            )
        except Exception as error:
            raise self._broken(error) from error
        future = in_thread(self._result, remote, job, task)
        self._busy[future] = worker
        return future

    def release(self, future: Future[RunResult]) -> None:
        del self._busy[future]

    def progress(self) -> float:
        return 0.0

    def close(self) -> None:
        wait([in_thread(self._disconnect)], timeout=1)

    def _disconnect(self) -> None:
        """Cancels the runs in flight. If the scheduler is gone, Dask would log a traceback."""
        logger, silence = logging.getLogger("distributed.client"), lambda record: False
        logger.addFilter(silence)
        try:
            self._client.close()
        finally:
            logger.removeFilter(silence)

    def _least_busy(self) -> str | None:
        if self._threads is None or time.monotonic() - self._counted_at > 1:
            threads = self._client.nthreads()
            if not threads and self._threads != {}:
                self._notify(f"Waiting for a worker to join: dask worker {self._address}")
            self._threads, self._counted_at = threads, time.monotonic()
        runs = Counter(self._busy.values())
        load = {name: runs[name] / threads for name, threads in self._threads.items()}
        free = [name for name in load if load[name] < _RUNS_PER_THREAD]
        return min(free, key=load.__getitem__, default=None)

    def _upload(self, task: Task) -> Any:
        # Submitted, not scattered: Dask can then make it again when its only holder dies.
        if task is not self._task:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._uploaded = self._client.submit(pickle.loads, pickle.dumps(task), pure=False)
            self._task = task
        return self._uploaded

    def _result(self, remote: Any, job: Job, task: Task) -> RunResult:
        from distributed import KilledWorker

        from harness.runs.runner import failure

        try:
            return pickle.loads(remote.result())
        except KilledWorker:
            return failure(job, task, "Every Dask worker that took this run died under it.")
        except Exception as error:
            raise self._broken(error) from error

    def _broken(self, error: Exception) -> InputError:
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        return InputError(
            f"The Dask cluster at {self._address} failed: {reason}. Check that it is running, "
            "with this version of the harness on its scheduler and workers. Finished runs are "
            "kept: repeat the command to go on."
        )


def _run(job: bytes, task: Task) -> bytes:
    """On a Dask worker: hand the run to this thread's own process, which is all a crash can take.

    Jobs and results travel as bytes because Dask takes dataclasses apart.
    """
    from distributed import get_worker

    worker = getattr(_this_thread, "worker", None)
    if worker is None or not worker.child.alive:
        worker = _this_thread.worker = Worker()
    host = get_worker()
    state = host.state.tasks[host.get_current_task()]
    future = in_thread(worker.run, pickle.loads(job), task)
    while state.state not in ("cancelled", "released", "forgotten"):
        with suppress(TimeoutError):
            return pickle.dumps(future.result(timeout=0.2))
    worker.close()
    raise CancelledError
