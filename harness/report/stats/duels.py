"""Who forecasts better on one task: a win must hold over the seeds and over the test period."""

import math
import statistics
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np

from harness.metrics.formulas import Array
from harness.report.stats import significance
from harness.report.stats.comparisons import Comparison, MethodRuns
from harness.report.stats.criterion import differences
from harness.report.stats.period import FEWEST_SAMPLES, Resamples, lead_interval, memory
from harness.report.stats.samples import Forecasts, Predictions, Times, read_forecasts
from harness.report.stats.significance import ALPHA

Ruling = Literal[
    "better",
    "worse",
    "not confirmed by the period",
    "not told apart",
    "too few seeds",
    "test period too short",
    "not tested",
]
# Names a set of samples by the times, as bytes, of the methods that all have them.
_Cut = frozenset[bytes]
_MOST_WITH_IDLE_INTERVALS = 100
_MOST_BYTES_HELD = 256 * 2**20  # of forecasts; beyond it, some are read again when needed


@dataclass(frozen=True)
class Duel:
    """Two methods, on the test samples that they share."""

    first: MethodRuns
    second: MethodRuns
    merits: tuple[float, float]  # their medians
    n_samples: int
    ruling: Ruling = "not tested"
    p: float = math.nan  # over seeds, after Holm's correction; NaN if neither has any
    superiority: float = math.nan  # the chance that a run of the first beats one of the second
    low: float = math.nan  # the interval of the lead, over the test period
    high: float = math.nan
    seeds_needed: int = 0  # 0 if there are enough for a significant result to be possible

    @property
    def lead(self) -> float:
        return float(differences(*self.merits))


@dataclass(frozen=True)
class Standing:
    """A comparison with its tests. One that cannot be judged has none."""

    comparison: Comparison
    among: list[Duel]  # the contender that ranks higher comes first
    against: dict[MethodRuns, list[Duel]]  # for each baseline, every contender against it
    leads: Array  # in median merit, of each of `ranked` over each other

    @property
    def ranked(self) -> list[MethodRuns]:
        return [method for method in self.comparison.methods if not method.cut_short]

    @property
    def duels(self) -> list[Duel]:
        return self.among + [duel for duels in self.against.values() for duel in duels]

    @property
    def of_leader(self) -> list[Duel]:
        return [duel for duel in self.among if duel.first is self.among[0].first]

    @property
    def winner(self) -> MethodRuns | None:
        duels = self.of_leader
        return duels[0].first if {duel.ruling for duel in duels} == {"better"} else None

    @property
    def with_best_baseline(self) -> Duel | None:
        """The leader against the baseline over which its lead is smallest."""
        duels = [self.against[b][0] for b in self.comparison.fair_baselines if b in self.against]
        return min(duels, key=lambda duel: duel.lead, default=None)


def judge(comparison: Comparison, read: Predictions) -> Standing:
    """Each question is a family for Holm: which method, and whether any beats each baseline."""
    if not comparison.can_be_judged:
        return Standing(comparison, [], {}, np.empty((0, 0)))
    if comparison.suite:
        return _untested(comparison)
    shared = _SharedSamples(comparison, read)
    methods = [method for method in comparison.methods if not method.cut_short]
    leads = shared.leads(methods)
    # On the same samples this is the order of the medians. Otherwise only pairs can be compared.
    order = np.argsort(-np.sign(leads).sum(axis=1), kind="stable")
    in_order = [methods[place] for place in order] + comparison.methods[len(methods) :]
    comparison = replace(comparison, methods=in_order)
    contenders = comparison.contenders
    against = {
        baseline: _duels([(method, baseline) for method in contenders], len(contenders), shared)
        for baseline in comparison.baselines
    }
    among = _duels(significance.pairs_to_test(contenders), math.comb(len(contenders), 2), shared)
    return Standing(comparison, among, against, leads[np.ix_(order, order)])


def _untested(comparison: Comparison) -> Standing:
    """A suite is tested across its series, which needs none of its thousands of forecasts read."""
    leader, *rivals = comparison.contenders

    def duel(other: MethodRuns) -> Duel:
        return Duel(
            leader, other, (leader.median_merit, other.median_merit), leader.seeds[0].n_test
        )

    medians = np.array([m.median_merit for m in comparison.methods if not m.cut_short])
    against = {baseline: [duel(baseline)] for baseline in comparison.baselines}
    among = [duel(rival) for rival in rivals[:1]]
    return Standing(comparison, among, against, differences(medians[:, None], medians))


class _SharedSamples:
    """Scores each method on the samples that it shares with another, and on resamples of them."""

    def __init__(self, comparison: Comparison, read: Predictions) -> None:
        self._criterion, self._read = comparison.criterion, read
        self.n_methods = len(comparison.methods)
        self._held: OrderedDict[MethodRuns, Forecasts] = OrderedDict()
        self._bytes_held = 0
        self._times: dict[_Cut, Times] = {frozenset(): np.array([], "datetime64[s]")}
        self._cut_of: dict[MethodRuns, _Cut] = {}
        self._merits: dict[tuple[object, ...], Array] = {}
        self._memories: dict[MethodRuns, float] = {}
        cuts: dict[tuple[str, ...], _Cut] = {}
        for method in comparison.methods:
            if method.cut_short or not np.isfinite(method.merits).any():
                self._cut_of[method] = frozenset()
                continue
            digests = tuple(run.data_digest for run in method.typical_runs)
            if digests not in cuts:
                time = self._forecasts(method).time
                cuts[digests] = frozenset([time.tobytes()])
                self._times[cuts[digests]] = time
            self._cut_of[method] = cuts[digests]

    def time(self, first: MethodRuns, second: MethodRuns) -> Times:
        """Of the samples that both have. A method with no usable run takes the other's."""
        own, other = self._cut_of[first], self._cut_of[second]
        if (both := own | other) not in self._times:
            self._times[both] = np.intersect1d(self._times[own], self._times[other])
        return self._times[both]

    def merits(self, method: MethodRuns, other: MethodRuns) -> Array:
        """Of each of the method's seeds."""
        own, time = self._cut_of[method], self.time(method, other)
        if not own or len(time) == len(self._times[own]):
            return method.merits
        key = (method, self._cut_of[other])
        if key not in self._merits:
            self._merits[key] = np.full(len(method.seeds), -np.inf)
            if len(time):
                scores = self._forecasts(method).at(time).scores()[self._criterion.metric]
                self._merits[key][: len(scores)] = self._criterion.merits_of(scores)
        return self._merits[key]

    def median(self, method: MethodRuns, other: MethodRuns) -> float:
        if not len(self.time(method, other)):
            return -math.inf
        return statistics.median(self.merits(method, other).tolist())

    def leads(self, methods: list[MethodRuns]) -> Array:
        places: dict[_Cut, list[int]] = defaultdict(list)
        for place, method in enumerate(methods):
            places[self._cut_of[method]].append(place)
        medians = np.empty((len(methods), len(methods)))
        for rows, columns in product(places.values(), repeat=2):
            other = methods[columns[0]]
            medians[np.ix_(rows, columns)] = [[self.median(methods[row], other)] for row in rows]
        return differences(medians, medians.T)

    def interval(self, duel: Duel, alpha: float) -> tuple[float, float]:
        first, second = duel.first, duel.second
        if not all(map(math.isfinite, duel.merits)):  # no period could excuse a failure
            return duel.lead, duel.lead
        time = self.time(first, second)
        forecasts = [self._forecasts(method).at(time) for method in (first, second)]
        with np.errstate(all="ignore"):
            gap = forecasts[0].typical_error ** 2 - forecasts[1].typical_error ** 2
        longest = max(memory(gap), (self._memory(first) + self._memory(second)) / 2)

        def resampled_lead(resamples: Resamples) -> Array:
            medians = [
                self._resampled_median(method, other, own, resamples)
                for method, other, own in zip(
                    (first, second), (second, first), forecasts, strict=True
                )
            ]
            with np.errstate(invalid="ignore"):
                leads = medians[0] - medians[1]
            return np.where(np.isfinite(leads), leads, 0)  # as in a resample that has no flood

        folds = forecasts[0].fold_starts
        return lead_interval(duel.lead, resampled_lead, len(time), longest, folds, alpha)

    def _resampled_median(
        self, method: MethodRuns, other: MethodRuns, forecasts: Forecasts, resamples: Resamples
    ) -> Array:
        key = (method, self._cut_of[other], resamples)
        if key not in self._merits:
            scores = forecasts.scores(resamples)[self._criterion.metric]
            merits = np.full((len(method.seeds), scores.shape[1]), -np.inf)
            merits[: len(scores)] = self._criterion.merits_of(scores)
            self._merits[key] = np.median(merits, axis=0, overwrite_input=True)
        return self._merits[key]

    def _memory(self, method: MethodRuns) -> float:
        if method not in self._memories:
            self._memories[method] = memory(self._forecasts(method).typical_error)
        return self._memories[method]

    def _forecasts(self, method: MethodRuns) -> Forecasts:
        """Of the seeds that learnt, which come first."""
        if method not in self._held:
            usable = method.seeds[: np.isfinite(method.merits).sum()]
            forecasts = read_forecasts([method.folds_of[run.seed] for run in usable], self._read)
            while self._held and self._bytes_held > _MOST_BYTES_HELD:
                self._bytes_held -= self._held.popitem(last=False)[1].predicted.nbytes
            self._held[method] = forecasts
            self._bytes_held += forecasts.predicted.nbytes
        self._held.move_to_end(method)
        return self._held[method]


def _duels(
    pairs: list[tuple[MethodRuns, MethodRuns]], family: int, shared: _SharedSamples
) -> list[Duel]:
    merits = [(shared.merits(*pair), shared.merits(*pair[::-1])) for pair in pairs]
    counts = [(first.n_seeds, second.n_seeds) for first, second in pairs]
    p_values = [significance.seed_test(*own, *n) for own, n in zip(merits, counts, strict=True)]
    adjusted = significance.holm(p_values, family)
    needed = significance.seeds_needed(counts, family)
    duels = []
    for place, (first, second) in enumerate(pairs):
        is_seedless = counts[place] == (None, None)
        duel = Duel(
            first,
            second,
            (shared.median(first, second), shared.median(second, first)),
            len(shared.time(first, second)),
            p=math.nan if is_seedless else adjusted[place],
            superiority=significance.superiority(*merits[place]),
            seeds_needed=needed[place],
        )
        both_failed = math.isinf(first.median_merit) and math.isinf(second.median_merit)
        # Among hundreds of methods, an interval that can decide nothing is not worth its time.
        is_idle = duel.seeds_needed and shared.n_methods > _MOST_WITH_IDLE_INTERVALS
        if (duel.n_samples >= FEWEST_SAMPLES or both_failed) and not is_idle:
            # Two models without seeds have the interval alone, so it carries the correction.
            low, high = shared.interval(duel, ALPHA / family if is_seedless else ALPHA)
            duel = replace(duel, low=low, high=high)
        duels.append(replace(duel, ruling=_ruling(duel)))
    return duels


def _ruling(duel: Duel) -> Ruling:
    if duel.seeds_needed:
        return "too few seeds"
    if math.isnan(duel.low):
        return "test period too short"
    seeds_agree = duel.lead * (duel.superiority - 0.5) > 0 and not duel.p > ALPHA
    if seeds_agree and duel.low > 0:
        return "better"
    if seeds_agree and duel.high < 0:
        return "worse"
    return "not confirmed by the period" if seeds_agree and duel.p <= ALPHA else "not told apart"
