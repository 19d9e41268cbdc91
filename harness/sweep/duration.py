"""Say about how long a sweep will take, if that is minutes or more."""

import time
from collections.abc import Callable
from dataclasses import dataclass

WORTH_SAYING_SECONDS = 90
_STRETCH_SECONDS = 4  # over which the pace is measured
_MULTIPLY_ADDS_PER_SECOND = 4e10  # one core on compiled kernels; nothing is much faster
_SECONDS_PER_RUN = 0.01
_FEWEST_MULTIPLY_ADDS = 100  # that a row is worth, however few parameters its model has


def expected_seconds(evaluations: int, n_rows: int, dim: int, cap: float | None) -> float:
    """What one run takes if its passes run on compiled kernels, and its optimizer costs nothing."""
    multiply_adds = evaluations * n_rows * max(dim, _FEWEST_MULTIPLY_ADDS)
    seconds = _SECONDS_PER_RUN + multiply_adds / _MULTIPLY_ADDS_PER_SECOND
    return min(seconds, cap or seconds)


@dataclass
class Estimate:
    """Speaks before the work if its size alone says so, and again if the pace says otherwise."""

    work: float  # the sum of the runs' `expected_seconds`
    cores: int
    say: Callable[[str], None]
    clock: Callable[[], float] = time.monotonic

    def __post_init__(self) -> None:
        self._said_seconds, self._started = 0.0, self.clock()
        self._mark: tuple[float, float] | None = None  # a time, and the work done by then
        self._pace = 0.0  # seconds for each unit of work, in the last stretch
        if (seconds := self.work / self.cores) >= WORTH_SAYING_SECONDS:
            self._said_seconds = seconds
            self.say(f"This will take about {in_words(seconds)}, or more. {_RESUMING}")

    def advance(self, done: float) -> None:
        """Hear how much of `work` is done."""
        now = self.clock()
        if done <= 0:
            return
        since, done_then = self._mark = self._mark or (now, done)
        if now - since < _STRETCH_SECONDS or done <= done_then:
            return
        before, self._pace, self._mark = self._pace, (now - since) / (done - done_then), (now, done)
        # Compiling slows one stretch and a costly kind of run several, so the fastest pace counts.
        left = (self.work - done) * min(before, self._pace, (now - self._started) / done)
        whole = now - self._started + left
        if left >= WORTH_SAYING_SECONDS and whole > 2 * self._said_seconds:
            advice = "" if self._said_seconds else f" {_RESUMING}"
            self._said_seconds = whole
            self.say(f"At this pace, about {in_words(left)} remain.{advice}")


def in_words(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(2, round(seconds / 60))} minutes"


_RESUMING = "Ctrl-C keeps the finished runs."
