"""Bootstrap intervals: over seeds, and over blocks of the test period."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from harness.report.stats.criterion import quantiles
from harness.report.stats.significance import ALPHA

DRAWS = 2000
_FEWEST_BLOCKS = 8
FEWEST_SAMPLES = 4 * _FEWEST_BLOCKS
Array = NDArray[np.float64]


def median_interval(merits: Array) -> tuple[float, float]:
    """The percentile interval of the median over seeds."""
    if len(merits) < 3:
        return math.nan, math.nan
    medians = np.sort(merits)[_resampled_middles(len(merits))].mean(axis=1)
    low, high = quantiles(medians, [ALPHA / 2, 1 - ALPHA / 2])
    return low, high


@cache
def _resampled_middles(count: int) -> NDArray[np.int64]:
    """The ranks of the two middle seeds in each resample."""
    rng, middles = np.random.default_rng(0), [(count - 1) // 2, count // 2]
    return np.array([np.sort(rng.integers(count, size=count))[middles] for _ in range(DRAWS)])


class BlockBootstrap:
    """Resamples of one test period, cut into sqrt(n) / 2 blocks of consecutive samples.

    Every forecast is scored on the same resamples, which pairs them. A resample is a count for
    each block, so a score costs one pass over the forecast and a small matrix product.
    """

    def __init__(self, observed: Array) -> None:
        self.observed = observed
        self.blocks = min(max(_FEWEST_BLOCKS, math.isqrt(len(observed)) // 2), len(observed))
        self.starts = np.arange(self.blocks) * len(observed) // self.blocks
        shares = np.full(self.blocks, 1 / self.blocks)
        self.counts = np.random.default_rng(0).multinomial(self.blocks, shares, DRAWS).astype(float)
        self._sizes = self.counts @ np.diff(self.starts, append=len(observed))
        self._centre = observed.mean()  # moments about it keep their precision
        self._anomaly = observed - self._centre
        self._mean = self._means(self._anomaly)
        self._variance = self._means(self._anomaly**2) - self._mean**2

    def scores(self, metric: str, predicted: Array, whole: float) -> Array:
        """The metric on each resample; `whole` is its value on the whole period."""
        error = predicted - self.observed
        with np.errstate(all="ignore"):
            if metric in ("mae", "mae_scaled"):
                return whole * self._relative(np.abs(error))
            if metric in ("mse", "mse_scaled"):
                return whole * self._relative(error**2)
            if metric in ("rmse", "rmse_scaled"):
                return whole * np.sqrt(self._relative(error**2))
            if metric == "skill":  # persistence's error, the same for all, stays as it is
                return 1 - (1 - whole) * self._relative(error**2)
            if metric == "nse":
                return 1 - self._means(error**2) / self._variance
            if metric == "pbias":
                return 100 * self._means(error) / (self._mean + self._centre)
            if metric in ("peak_error", "peak_timing"):
                at, due = self._peaks(predicted), self._peaks(self.observed)
                if metric == "peak_timing":
                    return (at - due).astype(float)
                return predicted[at] - self.observed[due]
            return self._from_moments(predicted - self._centre)[metric]

    def interval(self, whole: float, draws: Array, alpha: float) -> tuple[float, float]:
        """An interval that is symmetric about the value on the whole period.

        The percentile interval excludes a true zero too often when a flood holds much of the
        error. The level is raised as Student's t raises it, because the blocks are few.
        """
        if len(self.observed) < FEWEST_SAMPLES:
            return math.nan, math.nan
        freedom = self.blocks - 1
        tail = special.ndtr(math.sqrt(self.blocks / freedom) * special.stdtrit(freedom, alpha / 2))
        reach = float(quantiles(np.abs(draws - whole), 1 - 2 * tail))
        # It ends where the resamples do, or one flood would void a lead that holds everywhere.
        return max(whole - reach, draws.min()), min(whole + reach, draws.max())

    def _means(self, values: Array) -> Array:
        return self.counts @ np.add.reduceat(values, self.starts) / self._sizes

    def _relative(self, values: Array) -> Array:
        return self._means(values) / (values.mean() or 1)

    def _peaks(self, values: Array) -> NDArray[np.int64]:
        """The row of the highest value in each resample."""
        within = [block.argmax() for block in np.split(values, self.starts[1:])]
        rows = np.add(self.starts, within, dtype=np.int64)
        return rows[np.where(self.counts > 0, values[rows], -np.inf).argmax(axis=1)]

    def _from_moments(self, anomaly: Array) -> dict[str, Array]:
        mean = self._means(anomaly)
        variance = self._means(anomaly**2) - mean**2
        covariance = self._means(anomaly * self._anomaly) - mean * self._mean
        correlation = covariance / np.sqrt(variance * self._variance)
        bias = (mean + self._centre) / (self._mean + self._centre)
        ratios = np.array([correlation, np.sqrt(variance / self._variance), bias])
        return {
            "kge": 1 - np.linalg.norm(ratios - 1, axis=0),
            "r2": correlation**2,
            "variance_ratio": (variance + (mean - self._mean) ** 2) / self._variance,
        }
