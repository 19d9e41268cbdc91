"""Who optimizes better on one problem: the lower final loss, and the ratio of the costs."""

import math
from dataclasses import dataclass

import numpy as np

from harness.metrics.formulas import Array
from harness.report.stats import significance
from harness.report.stats.anytime import COSTS, Cost
from harness.report.stats.criterion import quantiles
from harness.report.stats.period import draw_counts, expanded_level
from harness.report.stats.problems import OptimizerRuns, ProblemRuns
from harness.report.stats.significance import ALPHA

FEWEST_SEEDS_FOR_INTERVAL = 4


@dataclass(frozen=True)
class Ratio:
    """How many times the second's cost is the first's. NaN stands for what cannot be said."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @property
    def inverse(self) -> "Ratio":
        value, high, low = (1 / x if x else math.inf for x in (self.value, self.low, self.high))
        return Ratio(value, low, high)

    @property
    def is_clear(self) -> bool:
        """Whether the interval excludes equal cost."""
        return self.low > 1 or self.high < 1


@dataclass(frozen=True)
class Race:
    """Two optimizers, of which the first has the lower median final loss."""

    first: OptimizerRuns
    second: OptimizerRuns
    ratios: dict[Cost, Ratio]  # of the expected running times to `target`
    p: float  # that the final losses differ, over seeds, after Holm's correction
    seeds_needed: int  # 0 if there are enough for a significant result to be possible

    @property
    def target(self) -> float:
        return self.second.median_loss

    @property
    def ruling(self) -> str:
        """On the final loss."""
        if self.seeds_needed:
            return "too few seeds"
        chance = significance.superiority(-self.first.final_losses, -self.second.final_losses)
        return "better" if self.p <= ALPHA and chance > 0.5 else "not told apart"


def run_races(problem: ProblemRuns) -> list[Race]:
    """Every pair, with the leader's first. A suite's many problems get only the leader's."""
    if not problem.is_contested:
        return []
    contenders = problem.contenders
    pairs, family = significance.pairs_to_test(contenders), math.comb(len(contenders), 2)
    p_values = [significance.mann_whitney(-a.final_losses, -b.final_losses) for a, b in pairs]
    adjusted = significance.holm(p_values, family)
    needed = significance.seeds_needed([(len(a.runs), len(b.runs)) for a, b in pairs], family)
    return [
        Race(first, second, _with_intervals(first, second), p, seeds)
        for (first, second), p, seeds in zip(pairs, adjusted, needed, strict=True)
        if first is contenders[0] or not problem.suite
    ]


def cost_ratios(first: OptimizerRuns, second: OptimizerRuns) -> dict[Cost, float]:
    """The second's expected running time over the first's, to the worse median final loss.

    NaN if that loss is infinite, or is reached at no cost.
    """
    target = max(first.median_loss, second.median_loss)
    arrivals = [each.curves.arrivals([target]) for each in (first, second)]
    ratios = {}
    for cost in COSTS:
        own, other = (each.expected_running_time(cost).item() for each in arrivals)
        ratios[cost] = other / own if own and other and target < math.inf else math.nan
    return ratios


def _with_intervals(first: OptimizerRuns, second: OptimizerRuns) -> dict[Cost, Ratio]:
    """A bootstrap over seeds. The target is set anew in each resample, as it too is an estimate."""
    values, n_seeds = cost_ratios(first, second), min(len(first.runs), len(second.runs))
    if n_seeds < FEWEST_SEEDS_FOR_INTERVAL:
        return {cost: Ratio(value) for cost, value in values.items()}
    pair = (first, second)
    medians = [significance.resampled_medians(o.final_losses, k) for k, o in enumerate(pair)]
    targets, drawn = np.unique(np.maximum(*medians), return_inverse=True)
    times: dict[Cost, list[Array]] = {cost: [] for cost in COSTS}
    for stream, optimizer in enumerate(pair):
        counts, arrivals = (
            draw_counts(len(optimizer.runs), stream),
            optimizer.curves.arrivals(targets),
        )
        arrived = np.einsum("dr,dr->d", counts, arrivals.reached.T.astype(float)[drawn])
        for cost in COSTS:
            times[cost].append(
                np.einsum("dr,dr->d", counts, arrivals.spent(cost).T[drawn]) / arrived
            )
    tail = (1 - expanded_level(n_seeds, ALPHA)) / 2
    ratios = {}
    for cost, (own, other) in times.items():
        with np.errstate(all="ignore"):
            draws = np.where((own == other) | np.isinf(targets[drawn]), 1, other / own)
        ends = quantiles(draws, [tail, 1 - tail]).tolist()
        ratios[cost] = Ratio() if math.isnan(values[cost]) else Ratio(values[cost], *ends)
    return ratios
