"""Rank tests on merits, of which more is better and minus infinity is a failure."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations, count
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats

from harness.report.stats.criterion import quantiles
from harness.report.stats.period import draw_counts

ALPHA = 0.05
Merits = NDArray[np.float64]
Seeds = int | None  # how many; None for a model that draws no random numbers
T = TypeVar("T")
_MOST_FOR_ALL_PAIRS = 40
_MOST_PAIRS_FOR_EXACT, _MOST_SERIES_FOR_EXACT = 900, 50
_FEWEST_SEEDS_FOR_INTERVAL = 3


def pairs_to_test(ranked: Sequence[T]) -> list[tuple[T, T]]:
    """All pairs, or among very many methods the leader's. The correction is for all, either way."""
    if len(ranked) > _MOST_FOR_ALL_PAIRS:
        return [(ranked[0], other) for other in ranked[1:]]
    return list(combinations(ranked, 2))


def holm(p_values: ArrayLike, family: int = 0) -> NDArray[np.float64]:
    """Holm's adjusted p-values. `family` counts the hypotheses, if only some were tested."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * (max(family, len(p)) - np.arange(len(p))))
    return np.minimum(adjusted, 1)


def seed_test(first: Merits, second: Merits, first_seeds: Seeds, second_seeds: Seeds) -> float:
    """The p-value over seeds, by the test that suits the two methods."""
    if first_seeds and second_seeds:
        return mann_whitney(first, second)
    if first_seeds or second_seeds:
        seeded, fixed = (first, second) if first_seeds else (second, first)
        return sign_test(seeded, fixed[0])
    return 0.0  # no seed could change either score


def mann_whitney(first: Merits, second: Merits) -> float:
    ranks = np.unique(np.concatenate([first, second]), return_inverse=True)[1].tolist()
    return _mann_whitney(tuple(sorted(ranks[: len(first)])), tuple(sorted(ranks[len(first) :])))


@lru_cache(maxsize=4096)
def _mann_whitney(first: tuple[int, ...], second: tuple[int, ...]) -> float:
    # Exact even with ties: SciPy would approximate then, and find 3 failures of 3 significant.
    method = "exact" if len(first) * len(second) <= _MOST_PAIRS_FOR_EXACT else "asymptotic"
    return float(np.nan_to_num(stats.mannwhitneyu(first, second, method=method).pvalue, nan=1))


def sign_test(seeds: Merits, fixed: float) -> float:
    """Whether the median over seeds differs from the one score of a model that has no seed."""
    above, below = int(np.sum(seeds > fixed)), int(np.sum(seeds < fixed))
    return min(1.0, 2 * float(special.bdtr(min(above, below), above + below, 0.5)))


def superiority(first: Merits, second: Merits) -> float:
    """The chance that a run of the first beats a run of the second: Vargha and Delaney's A."""
    ordered = np.sort(second)
    below = np.searchsorted(ordered, first, "left") + np.searchsorted(ordered, first, "right")
    return float(below.mean() / (2 * len(second)))


def wilcoxon(gaps: Merits) -> float:
    """The signed-rank test of paired differences."""
    gaps = gaps[gaps != 0]
    sizes = np.unique(np.abs(gaps), return_inverse=True)[1] + 1
    return _wilcoxon(tuple(sorted((sizes * np.sign(gaps)).tolist()))) if len(gaps) else 1.0


@lru_cache(maxsize=4096)
def _wilcoxon(signed_ranks: tuple[float, ...]) -> float:
    method = "exact" if len(signed_ranks) <= _MOST_SERIES_FOR_EXACT else "asymptotic"
    return float(stats.wilcoxon(signed_ranks, method=method).pvalue)


def friedman(merits: Merits) -> float:
    """The p-value for a table of datasets by at least three methods."""
    ranks = stats.rankdata(-merits, axis=1)
    return float(stats.friedmanchisquare(*ranks.T).pvalue) if np.ptp(ranks) else 1.0


def critical_difference(n_methods: int, n_series: int) -> float:
    """The gap between two mean ranks that Nemenyi's test needs."""
    return _studentized_range(n_methods) * math.sqrt(n_methods * (n_methods + 1) / (12 * n_series))


@cache
def _studentized_range(n_methods: int) -> float:
    return float(stats.studentized_range.ppf(1 - ALPHA, n_methods, np.inf))


def median_interval(merits: Merits) -> tuple[float, float]:
    """The percentile interval of the median over seeds."""
    if len(merits) < _FEWEST_SEEDS_FOR_INTERVAL:
        return math.nan, math.nan
    low, high = quantiles(resampled_medians(np.sort(merits)), [ALPHA / 2, 1 - ALPHA / 2])
    return low, high


def resampled_medians(rising: Merits, stream: int = 0) -> Merits:
    """The median of sorted values in each of the resamples that `draw_counts` gives."""
    lower, upper = _resampled_middles(len(rising), stream)
    return (rising[lower] + rising[upper]) / 2


@lru_cache(maxsize=64)
def _resampled_middles(n_values: int, stream: int) -> list[NDArray[np.intp]]:
    drawn = draw_counts(n_values, stream).cumsum(axis=1)
    return [(drawn > middle).argmax(axis=1) for middle in ((n_values - 1) // 2, n_values // 2)]


def seeds_needed(pairs: Sequence[tuple[Seeds, Seeds]], family: int) -> list[int]:
    """For each pair, the seeds from which a clean sweep survives Holm's correction.

    That is 0 where the pair has enough already.
    """
    kinds = Counter(pairs)
    needed: dict[tuple[Seeds, Seeds], int] = {}
    seeds = 0
    while len(needed) < len(kinds):
        seeds += 1  # were every method that has fewer run on this many
        smallest = [_smallest_p(*(n and max(n, seeds) for n in kind)) for kind in kinds]
        adjusted = holm(np.repeat(smallest, list(kinds.values())), family)
        for kind, p in zip(kinds.elements(), adjusted, strict=True):
            if p <= ALPHA:
                needed.setdefault(kind, seeds if seeds > 1 else 0)
    return [needed[pair] for pair in pairs]


def series_needed(family: int) -> int:
    """The series from which a clean sweep in Wilcoxon's test survives Holm's correction."""
    return next(series for series in count(1) if family * _smallest_p(series, None) <= ALPHA)


def _smallest_p(first: Seeds, second: Seeds) -> float:
    """The p-value of a clean sweep."""
    if first and second:
        return 2 / math.comb(first + second, first)
    seeds = first or second
    return 2 * 0.5**seeds if seeds else 0.0
