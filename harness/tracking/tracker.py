"""The sweep's side of tracking: it names finished runs to a writer process, and never waits."""

import atexit
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from typing import Self

from harness.execution.child import Child, ChildDiedError, in_thread
from harness.metrics import METRICS
from harness.records import Record
from harness.runs.catalogue import Catalogue
from harness.runs.study import Study
from harness.settings import SweepSettings
from harness.tracking import writer
from harness.tracking.location import locate, mlflow_process
from harness.tracking.study_run import Overview
from harness.tracking.writer import Receipt

_SECONDS_PER_BATCH = 0.25
_SECONDS_OF_GRACE = 0.2
# A writer outlives its tracker, so that the next call of `harness.run` finds it warm.
_idle: dict[str, Child] = {}


class Tracker:
    """A context manager that mirrors a study's folder in MLflow.

    Leaving without `finish`, as on Ctrl-C, is prompt: what was not logged by then is logged by the
    next tracker on the study.

    Args:
        study: The study to mirror.
        note: Is told, in `finish`, of a database that had to be rebuilt.
        thorough: Read all of mlflow.db in search of damage, and not only the part that is needed.
    """

    def __init__(
        self, study: Study, note: Callable[[str], None] = print, thorough: bool = False
    ) -> None:
        self.location = locate(study.output)
        self.receipt = Receipt()  # filled by `finish`
        self._study, self._note, self._thorough = study, note, thorough
        self._metric_path = study.folder / ".metric"
        self._backlog: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._overview: Overview | None = None
        self._runs_are_done, self._ending = threading.Event(), threading.Event()

    def __enter__(self) -> Self:
        self._surroundings = _surroundings()
        child = _idle.pop(self._surroundings, None)
        self._child = child if child and child.alive else mlflow_process()
        self._feeding = in_thread(self._feed)
        return self

    def __exit__(self, *error: object) -> None:
        self._runs_are_done.set()
        self._ending.set()
        _close_idle()
        if wait([self._feeding], _SECONDS_OF_GRACE).done and not self._feeding.exception():
            _idle[self._surroundings] = self._child
        else:
            self._child.close()

    def log(self, record: Record) -> None:
        """Queue a run that is saved in the study. All files in its folder become artifacts."""
        self._backlog.put(record.run)

    def compare(self, catalogue: Catalogue, metric: str | None = None) -> None:
        """Start to log the study as a whole: the runs' labels, the views and the models.

        Args:
            catalogue: All of the study's runs.
            metric: What orders the views; by default the one that did so last.
        """
        from harness.tracking.overview import overview_of  # the writer process never needs it

        if catalogue.current or catalogue.earlier:
            self._overview = overview_of(self._study, catalogue, self._remembered(metric))
        self._runs_are_done.set()

    def finish(self) -> str | None:
        """Wait until MLflow holds every run of the study, and its report as it now is on disk.

        Returns:
            None, or one line for the user on why that failed.
        """
        if not self._runs_are_done.is_set():
            self.compare(self._study.catalogue())
        self._ending.set()
        while not wait([self._feeding], 0.2).done:  # on Windows, Ctrl-C cannot end a plain wait
            pass
        try:
            self.receipt = self._feeding.result()
        except ChildDiedError as death:
            self.receipt = Receipt(problem=f"its writer process died ({death})")
        for line in self.receipt.notes:
            self._note(line)
        if not self.receipt.problem:
            return None
        return (
            f"Could not log to MLflow at {self.location}: {self.receipt.problem.rstrip('.')}. "
            "The runs are safe in their folders, and repeating the command logs them."
        )

    def _remembered(self, metric: str | None) -> str:
        """`ui` names no metric, and must not reorder what the last sweep has ordered."""
        with suppress(OSError, ValueError):
            if metric:
                self._metric_path.write_text(metric, encoding="utf-8")
            elif (last := self._metric_path.read_text(encoding="utf-8")) in METRICS:
                return last
        return metric or SweepSettings.metric

    def _feed(self) -> Receipt:
        self._child.call(writer.begin, self.location, self._study.name, self._thorough)
        while not self._runs_are_done.wait(_SECONDS_PER_BATCH):
            if runs := [self._backlog.get() for _ in range(self._backlog.qsize())]:
                self._child.call(writer.log, runs)
        if self._overview:
            self._child.call(writer.compare, self._overview)
        self._ending.wait()
        return self._child.call(writer.finish)


def _surroundings() -> str:
    """What a writer inherits when it starts, and so what must not have changed since."""
    settings = {name: value for name, value in os.environ.items() if name.startswith("MLFLOW_")}
    return repr((os.getpid(), os.path.realpath("."), settings))


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.popitem()[1].close()
