"""The sweep's side of tracking: it names finished runs to a writer process, and never waits."""

import atexit
import os
import queue
import threading
from concurrent.futures import wait
from pathlib import Path
from typing import Self

from harness.execution.child import Child, ChildDiedError, in_thread
from harness.records import Record
from harness.runs.study import Study
from harness.tracking import writer
from harness.tracking.location import locate, mlflow_process

_SECONDS_PER_BATCH = 0.25
_SECONDS_OF_GRACE = 0.2
# A writer outlives its tracker, so that the next call of `harness.run` finds it warm.
_idle: dict[str, Child] = {}


class Tracker:
    """A context manager that mirrors a study's run folders in MLflow.

    Runs whose `Record.command` equals `command` are nested under a parent run called `name`.
    With `sweep=False` no parent is made. Leaving without `finish`, as on Ctrl-C, is prompt:
    what was not logged by then is logged by the next tracker on the study.
    """

    def __init__(self, study: Study, name: str, command: list[str], sweep: bool = True) -> None:
        self.location = locate(study.output)
        self.experiment_id = ""  # known once `finish` has succeeded
        parent = name if sweep else None
        self._arguments = (self.location, study.output, study.name, parent, list(command))
        self._backlog: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._ending = threading.Event()
        self._report: Path | None = None

    def __enter__(self) -> Self:
        self._surroundings = _surroundings()
        child = _idle.pop(self._surroundings, None)
        self._child = child if child and child.alive else mlflow_process()
        self._feeding = in_thread(self._feed)
        return self

    def __exit__(self, *error: object) -> None:
        self._ending.set()
        _close_idle()
        if wait([self._feeding], _SECONDS_OF_GRACE).done and not self._feeding.exception():
            _idle[self._surroundings] = self._child
        else:
            self._child.close()

    def log(self, record: Record) -> None:
        """Queue a run that is saved in the study. All files in its folder become artifacts."""
        self._backlog.put(record.run)

    def finish(self, report: Path | None = None) -> str | None:
        """Wait until MLflow holds every run folder of the study, and attach `report` to the parent.

        Returns None, or one line for the user on why that failed. It raises nothing.
        """
        self._report = report
        self._ending.set()
        while not wait([self._feeding], 0.2).done:  # on Windows, Ctrl-C cannot end a plain wait
            pass
        try:
            self.experiment_id, reason = self._feeding.result()
        except ChildDiedError as death:
            reason = f"its writer process died ({death})"
        if not reason:
            return None
        return (
            f"Could not log to MLflow at {self.location}: {reason.rstrip('.')}. "
            "The runs are safe in their folders, and repeating the command logs them."
        )

    def _feed(self) -> tuple[str, str]:
        self._child.call(writer.begin, *self._arguments)
        while not self._ending.wait(_SECONDS_PER_BATCH):
            if runs := [self._backlog.get() for _ in range(self._backlog.qsize())]:
                self._child.call(writer.log, runs)
        return self._child.call(writer.finish, self._report)


def _surroundings() -> str:
    """What a writer inherits when it starts, and so what must not have changed since."""
    settings = {name: value for name, value in os.environ.items() if name.startswith("MLFLOW_")}
    return repr((os.getpid(), os.path.realpath("."), settings))


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.popitem()[1].close()
