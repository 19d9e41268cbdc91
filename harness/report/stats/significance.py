"""Rank tests on merits, of which more is better and minus infinity is a failure."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats

from harness.report.stats.criterion import differences

ALPHA = 0.05
Merits = NDArray[np.float64]


def holm(p_values: ArrayLike, family: int = 0) -> NDArray[np.float64]:
    """Holm's adjusted p-values. `family` counts the hypotheses, if only some were tested."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * (max(family, len(p)) - np.arange(len(p))))
    return np.minimum(adjusted, 1)


def mann_whitney(first: Merits, second: Merits) -> float:
    # Exact even with ties: SciPy would approximate then, and find 3 failures of 3 significant.
    method = "exact" if len(first) * len(second) <= 900 else "asymptotic"
    ranks = np.unique(np.concatenate([first, second]), return_inverse=True)[1]
    return _mann_whitney(tuple(ranks[: len(first)]), tuple(ranks[len(first) :]), method)


@cache
def _mann_whitney(first: tuple[int, ...], second: tuple[int, ...], method: str) -> float:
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


def wilcoxon(first: Merits, second: Merits) -> float:
    gaps = differences(first, second)
    gaps = gaps[gaps != 0]
    method = "exact" if len(gaps) <= 50 else "asymptotic"
    return float(stats.wilcoxon(gaps, method=method).pvalue) if len(gaps) else 1.0


def rank_rows(merits: Merits) -> NDArray[np.float64]:
    """Ranks within each row: 1 is the best, and equals share their mean."""
    return stats.rankdata(-merits, axis=1)


def friedman(merits: Merits) -> float:
    """The p-value for a table of datasets by at least three methods."""
    ranks = rank_rows(merits)
    return float(stats.friedmanchisquare(*ranks.T).pvalue) if np.ptp(ranks) else 1.0


@cache
def smallest_seed_p(first: int | None, second: int | None) -> float:
    """The p-value of a clean sweep with these numbers of seeds; None is a model without any."""
    if first and second:
        return mann_whitney(np.arange(first, dtype=float), np.arange(-second, 0, dtype=float))
    seeds = first or second
    return smallest_sign_p(seeds) if seeds else 0.0


def smallest_sign_p(count: int) -> float:
    """The p-value of a clean sweep in the sign test, and in Wilcoxon's."""
    return 2 * 0.5**count


def fewest_needed(smallest_p: Callable[[int], Sequence[float]], family: int) -> NDArray[np.int64]:
    """For each hypothesis, the sample size from which a clean sweep survives Holm's correction."""
    needed = np.zeros(len(smallest_p(0)), dtype=np.int64)
    size = 0
    while not needed.all():
        size += 1
        needed[(needed == 0) & (holm(smallest_p(size), family) <= ALPHA)] = size
    return needed
