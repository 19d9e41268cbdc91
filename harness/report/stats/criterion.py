"""A metric as a way of ordering runs, in which those that did not learn come last."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.errors import unknown
from harness.metrics import METRICS
from harness.records import Record

_HUGE = 1e300


@dataclass(frozen=True)
class Criterion:
    metric: str
    part: str = "test"

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise unknown("metric", self.metric, METRICS)

    def on(self, part: str) -> "Criterion":
        return replace(self, part=part)

    @property
    def sign(self) -> int:
        return METRICS[self.metric].sign

    @property
    def label(self) -> str:
        metric = METRICS[self.metric]
        form = {"zero": "absolute {}", "one": "{}'s distance from 1"}.get(metric.best, "{}")
        return f"{self.part} {form.format(metric.label)}"

    def label_with_unit(self, run: Record) -> str:
        unit = run.facts.unit
        units = {"peak_timing": "steps", "mse": f"({unit})²" if unit else ""}
        unit = unit if METRICS[self.metric].in_target_unit else units.get(self.metric, "")
        return f"{self.label} ({unit})" if unit else self.label

    def score(self, run: Record) -> float:
        return run.scores.get(f"{self.part}_{self.metric}", math.nan)

    def merits(self, runs: Sequence[Record]) -> NDArray[np.float64]:
        return self.merits_of([self.score(run) if run.status == "ok" else np.nan for run in runs])

    def merits_of(self, scores: ArrayLike) -> NDArray[np.float64]:
        """Minus infinity where a score is undefined."""
        merits = METRICS[self.metric].merit(np.asarray(scores, dtype=float))
        return np.where(np.isfinite(merits), merits, -np.inf)

    def values_of(self, merits: ArrayLike) -> NDArray[np.float64]:
        """Merits as the values that `label` names; NaN for a failure."""
        return np.where(np.isfinite(merits), self.sign * np.asarray(merits), np.nan)

    def ranked(self, runs: Sequence[Record]) -> list[Record]:
        """The best run first. Those that did not learn are ordered by what score they have."""
        if len(runs) < 2:
            return list(runs)
        own = self.merits_of([self.score(run) for run in runs])
        return [runs[index] for index in np.lexsort((-own, -self.merits(runs)))]

    def median(self, runs: Sequence[Record]) -> float:
        """The middle run's own value, for tables: a constant forecast has an RMSE to show."""
        ranked = self.ranked(runs)
        middle = ranked[(len(runs) - 1) // 2], ranked[len(runs) // 2]
        return sum(METRICS[self.metric].value(self.score(run)) for run in middle) / 2


def quantiles(values: ArrayLike, levels: ArrayLike, axis: int = 0) -> NDArray[np.float64]:
    """As `numpy.quantile`, but infinite where it would blend an infinite value into NaN."""
    result = np.quantile(np.clip(values, -_HUGE, _HUGE), np.asarray(levels), axis=axis)
    return np.where(np.abs(result) > _HUGE * 1e-20, np.copysign(np.inf, result), result)


def differences(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """first - second, where two failures are level and any success is far above a failure."""
    return np.clip(first, -_HUGE, _HUGE) - np.clip(second, -_HUGE, _HUGE)
