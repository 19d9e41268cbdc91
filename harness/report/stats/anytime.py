"""What it costs to reach a training loss, measured as COCO and IOHprofiler do."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.metrics.formulas import Array
from harness.records import Record
from harness.report.stats.criterion import quantiles

if TYPE_CHECKING:
    from harness.report.stats.problems import OptimizerRuns, ProblemRuns

Cost = Literal["evaluations", "seconds"]
COSTS: tuple[Cost, Cost] = ("evaluations", "seconds")
TARGET_DECADES, TARGETS_PER_DECADE = 4, 5
_POINTS_DRAWN = 60


@dataclass(frozen=True, eq=False)
class Curves:
    """Runs by checkpoints. A run that has fewer checkpoints than others repeats its last."""

    loss: Array  # the lowest training loss so far; infinite until there is one
    costs: dict[Cost, Array]

    @classmethod
    def of(cls, runs: Sequence[Record], budget: int) -> "Curves":
        """A failed run has no curve. It is charged the budget, and the longest time of any run."""
        seconds = max(run.curve["seconds"][-1] if run.curve else 0.0 for run in runs)
        failed = {"train_loss": [math.inf], "evaluations": [float(budget)], "seconds": [seconds]}
        curves = [run.curve or failed for run in runs]
        loss = _padded([curve["train_loss"] for curve in curves])
        loss = np.minimum.accumulate(np.where(np.isfinite(loss), loss, np.inf), axis=1)
        return cls(loss, {cost: _padded([curve[cost] for curve in curves]) for cost in COSTS})

    def arrivals(self, targets: ArrayLike) -> "Arrivals":
        """When each run first has a loss at or below each target."""
        rising = -np.asarray(targets)
        checkpoints = np.array([np.searchsorted(row, rising) for row in -self.loss])
        return Arrivals(self, checkpoints)


@dataclass(frozen=True, eq=False)
class Arrivals:
    curves: Curves
    checkpoints: NDArray[np.intp]  # runs by targets; past the last where a run never arrives

    @cached_property
    def reached(self) -> NDArray[np.bool_]:
        return self.checkpoints < self.curves.loss.shape[1]

    def spent(self, cost: Cost) -> Array:
        """Runs by targets: the cost on arrival, or all that was spent without arriving."""
        costs = self.curves.costs[cost]
        return costs[np.arange(len(costs))[:, None], self.checkpoints - ~self.reached]

    def expected_running_time(self, cost: Cost) -> Array:
        """For each target, all that the runs spent, over the number that arrived."""
        arrived = self.reached.sum(axis=0)
        return np.where(arrived, self.spent(cost).sum(axis=0) / np.maximum(arrived, 1), np.inf)

    def area(self, budget: int) -> float:
        """The mean height of the runtime ECDF, on a log axis from one evaluation to the budget."""
        whole = max(budget, 2)
        left = 1 - np.log(np.clip(self.spent("evaluations"), 1, whole)) / math.log(whole)
        return float(np.mean(left * self.reached)) if left.size else math.nan


def target_losses(start: float, best: float) -> Array:
    """Losses between the two, whose distances from `best` fall evenly on a log scale."""
    if not best < start < math.inf:
        return np.empty(0)
    steps = np.arange(1, TARGET_DECADES * TARGETS_PER_DECADE + 1)
    return best + (start - best) * 10 ** (-steps / TARGETS_PER_DECADE)


@dataclass(frozen=True)
class LossBand:
    """The quartiles of a loss over seeds, against a cost."""

    cost: Array
    low: Array
    median: Array
    high: Array


@dataclass(frozen=True)
class Ecdf:
    """The share of the pairs of run and target that have arrived, against a cost."""

    cost: Array
    share: Array


def convergence(optimizer: "OptimizerRuns", cost: Cost, part: str = "train") -> LossBand | None:
    """The best training loss so far, or the validation loss at each checkpoint; None if none."""
    key = f"{part}_loss"
    rows = [row for row, run in enumerate(optimizer.runs) if run.curve.get(key)]
    costs = optimizer.curves.costs[cost][rows]
    if not (costs > 0).any():
        return None
    loss = optimizer.curves.loss[rows]
    if part != "train":
        loss = _padded([optimizer.runs[row].curve[key] for row in rows])
        loss = np.where(np.isfinite(loss), loss, np.inf)
    grid = np.unique(costs[costs > 0])
    if len(grid) > _POINTS_DRAWN:
        grid = np.geomspace(grid[0], grid[-1], _POINTS_DRAWN)
    latest = np.array([np.searchsorted(row, grid, "right") - 1 for row in costs])
    at_grid = np.take_along_axis(loss, np.maximum(latest, 0), axis=1)
    return LossBand(grid, *quantiles(at_grid, [0.25, 0.5, 0.75]))


def runtime_ecdf(problems: Sequence["ProblemRuns"], cost: Cost) -> dict[str, Ecdf]:
    """For each optimizer. Problems weigh alike, and one that it did not run counts as unsolved."""
    problems = [problem for problem in problems if len(problem.targets)]
    arrived: dict[str, list[tuple[Array, float]]] = defaultdict(list)
    costs = [np.empty(0)]
    for problem in problems:
        for optimizer in problem.contenders:
            arrivals = optimizer.curves.arrivals(problem.targets)
            weight = 1 / (arrivals.reached.size * len(problems))
            arrived[optimizer.label].append(
                (np.sort(arrivals.spent(cost)[arrivals.reached]), weight)
            )
            costs.append(optimizer.curves.costs[cost].ravel())
    spent = np.concatenate(costs)
    if not (spent > 0).any():
        return {}
    first = 1.0 if cost == "evaluations" else spent[spent > 0].min()
    grid = np.geomspace(min(first, spent.max()), spent.max(), _POINTS_DRAWN)
    return {
        label: Ecdf(grid, np.sum([w * np.searchsorted(c, grid, "right") for c, w in own], axis=0))
        for label, own in arrived.items()
    }


def _padded(rows: Sequence[Sequence[float]]) -> Array:
    width = max(map(len, rows))
    return np.array([[*row, *[row[-1]] * (width - len(row))] for row in rows], dtype=float)
