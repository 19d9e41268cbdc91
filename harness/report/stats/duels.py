"""Who beats whom on one task: a win must hold over the seeds and over the test period."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from harness.records import Record
from harness.report.stats import significance
from harness.report.stats.bootstrap import DRAWS, Array, BlockBootstrap
from harness.report.stats.comparisons import Comparison, Entry
from harness.report.stats.criterion import differences
from harness.report.stats.significance import ALPHA

T = TypeVar("T")
Outcome = Literal["better", "worse", "not told apart", "too few seeds", "test period too short"]
Predictions = Callable[[str], pd.DataFrame]
_MOST_FOR_ALL_PAIRS = 40


@dataclass(frozen=True)
class Duel:
    first: Entry
    second: Entry
    p: float  # over seeds, after Holm's correction; NaN if neither has any
    superiority: float
    low: float  # the interval, over the test period, of the first's advantage in median
    high: float
    seeds_needed: int  # 0 if there are enough for a significant result to be possible

    @property
    def outcome(self) -> Outcome:
        if self.seeds_needed:
            return "too few seeds"
        if math.isnan(self.low):
            return "test period too short"
        if self.p <= ALPHA or math.isnan(self.p):
            if self.low > 0 and self.superiority > 0.5:
                return "better"
            if self.high < 0 and self.superiority < 0.5:
                return "worse"
        return "not told apart"


@dataclass(frozen=True)
class Standing:
    """A comparison with its tests; one at unequal cost has none."""

    comparison: Comparison
    among: list[Duel]  # the better median comes first
    against: dict[Entry, list[Duel]]  # for each baseline, every contender against it

    @property
    def of_leader(self) -> list[Duel]:
        return [duel for duel in self.among if duel.first is self.among[0].first]

    @property
    def winner(self) -> Entry | None:
        duels = self.of_leader
        return duels[0].first if {duel.outcome for duel in duels} == {"better"} else None


def judge(comparison: Comparison, predictions: Predictions) -> Standing:
    """Each question is a family for Holm: which method, and whether any beats each baseline."""
    contenders = comparison.contenders
    if comparison.unequal_cost or not contenders:
        return Standing(comparison, [], {})
    period = _Period(comparison, predictions)
    against = {
        baseline: _duels([(entry, baseline) for entry in contenders], len(contenders), period)
        for baseline in comparison.baselines
    }
    among = _duels(pairs_to_test(contenders), math.comb(len(contenders), 2), period)
    return Standing(comparison, among, against)


def pairs_to_test(ranked: Sequence[T]) -> list[tuple[T, T]]:
    """All pairs, or among very many methods the leader's. The correction is for all, either way."""
    if len(ranked) > _MOST_FOR_ALL_PAIRS:
        return [(ranked[0], other) for other in ranked[1:]]
    return list(combinations(ranked, 2))


class _Period:
    """Each method's median merit on resamples of the test period."""

    def __init__(self, comparison: Comparison, predictions: Predictions) -> None:
        self._criterion, self._predictions = comparison.criterion, predictions
        self._bootstrap: BlockBootstrap | None = None
        entries = comparison.contenders + comparison.baselines
        self._medians = {entry: self._median(entry) for entry in entries}

    def advantage(self, first: Entry, second: Entry, alpha: float) -> tuple[float, float]:
        if self._bootstrap is None:  # no run is usable
            return 0.0, 0.0
        whole = float(differences(first.median_merit, second.median_merit))
        draws = differences(self._medians[first], self._medians[second])
        return self._bootstrap.interval(whole, draws, alpha)

    def _median(self, entry: Entry) -> Array:
        merits = np.empty((DRAWS, len(entry.runs)))  # large for many seeds, so never copied
        for place, (run, merit) in enumerate(zip(entry.runs, entry.merits, strict=True)):
            merits[:, place] = self._merits(run, merit)
        return np.median(merits, axis=1, overwrite_input=True)

    def _merits(self, run: Record, merit: float) -> Array:
        if math.isinf(merit):
            return np.full(DRAWS, merit)
        criterion, table = self._criterion, self._predictions(run.run)
        self._bootstrap = self._bootstrap or BlockBootstrap(table["observed"].to_numpy())
        predicted = table["predicted"].to_numpy()
        scores = self._bootstrap.scores(criterion.metric, predicted, criterion.score(run))
        merits = criterion.sign * criterion.value_of(scores)
        return np.where(np.isfinite(merits), merits, -np.inf)


def _duels(pairs: list[tuple[Entry, Entry]], family: int, period: _Period) -> list[Duel]:
    counts = [(first.seeds, second.seeds) for first, second in pairs]

    def smallest_p(seeds: int) -> list[float]:
        """Were every method that has fewer run on this many seeds."""
        raised = [[count and max(count, seeds) for count in pair] for pair in counts]
        return [significance.smallest_seed_p(*pair) for pair in raised]

    adjusted = significance.holm([_seed_p(*pair) for pair in pairs], family)
    needed = significance.fewest_needed(smallest_p, family)
    duels = []
    for (first, second), p, seeds in zip(pairs, adjusted, needed, strict=True):
        # Two seedless models have the interval alone, so it carries the correction.
        seedless = first.seeds is None and second.seeds is None
        interval = period.advantage(first, second, ALPHA / family if seedless else ALPHA)
        chance = significance.superiority(first.merits, second.merits)
        lacking = int(seeds) if seeds > 1 else 0
        duels.append(Duel(first, second, math.nan if seedless else p, chance, *interval, lacking))
    return duels


def _seed_p(first: Entry, second: Entry) -> float:
    if first.seeds and second.seeds:
        return significance.mann_whitney(first.merits, second.merits)
    if first.seeds or second.seeds:
        seeded, fixed = (first, second) if first.seeds else (second, first)
        return significance.sign_test(seeded.merits, fixed.median_merit)
    return 0.0  # no seed could change either score
