"""What a sweep tells of itself: its progress on the way, and a summary at the end."""

from dataclasses import dataclass, field
from pathlib import Path

from harness.records import Record
from harness.runs.study import Study
from harness.sweep.duration import Estimate


@dataclass
class Summary:
    study: Study
    runs: list[Record] = field(default_factory=list)  # this command's, with their baselines
    everything: list[Record] = field(default_factory=list)  # the rows of results.csv
    reused: int = 0
    failures: list[Record] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on skipped pairings, earlier runs and damage
    verdict: list[str] = field(default_factory=list)
    report: Path | None = None
    tracking: str = ""  # where MLflow's store is
    tracking_problem: str | None = None


class Observer:
    """Is told how a sweep goes. This one ignores it."""

    def note(self, line: str) -> None:
        pass

    def progress(self, stage: str, done: float, total: int) -> None:
        pass

    def scored(self, summary: Summary) -> None:
        """All runs are done. Pictures, the verdict and MLflow are still to come."""


class Progress:
    """Counts one stage's runs for the progress bar, and weighs them for the estimate."""

    def __init__(
        self, stage: str, seconds: dict[str, float], estimate: Estimate, observer: Observer
    ) -> None:
        self._stage, self._seconds, self._estimate = stage, seconds, estimate
        self._observer, self._mean = observer, estimate.work / max(1, len(seconds))
        self._runs_done, self._work_done = 0, 0.0

    def __call__(self, in_flight: float) -> None:
        self._observer.progress(self._stage, self._runs_done + in_flight, len(self._seconds))
        runs_left = max(1, len(self._seconds) - self._runs_done)
        work_left = self._estimate.work - self._work_done
        self._estimate.advance(self._work_done + work_left * in_flight / runs_left)

    def finish(self, run: str) -> None:
        self._runs_done += 1
        self._work_done += self._seconds.get(run, self._mean)

    def skip(self, runs: int) -> None:
        self._runs_done += runs
        self._estimate.work -= runs * self._mean
