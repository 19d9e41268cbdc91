"""A worker process: it keeps its imports and the latest task, and may die without harm."""

from __future__ import annotations

from typing import TYPE_CHECKING

from harness.execution.child import Child, ChildDiedError, tell

if TYPE_CHECKING:
    from harness.data.task import Task
    from harness.records import RunResult
    from harness.runs.jobs import Job

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_task: Task  # in the worker process


class Worker:
    def __init__(self) -> None:
        self.child = Child(_ONE_THREAD)
        self.fraction = 0.0  # of the run under way
        self._task: Task | None = None

    def run(self, job: Job, task: Task, threads: int = 1) -> RunResult:
        """The run's result, which is `failed` if the process dies under it."""
        news = None if task is self._task else task
        self._task, self.fraction = task, 0.0
        try:
            return self.child.call(_execute, job, news, threads, listen=self._advance)
        except ChildDiedError as death:
            from harness.runs.runner import failure

            note = f"The run's worker process died ({death})."
            return failure(job, task, note, death.last_words)

    def close(self) -> None:
        self.child.close()

    def _advance(self, fraction: float) -> None:
        self.fraction = fraction


def _execute(job: Job, task: Task | None, threads: int) -> RunResult:
    from harness.runs.runner import execute

    global _task
    _task = task or _task
    return execute(job, _task, tell, threads)
