"""How much of a lead could be the luck of the test period: a paired block bootstrap."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from harness.metrics.formulas import Array

DRAWS = 2000
FEWEST_SAMPLES = 32
FEWEST_BLOCKS = 4
_SHORT_PERIOD_BLOCKS = 8  # the most for a short period; a long one has up to sqrt(n) / 2
_MEMORIES_PER_BLOCK = 3
_FEWEST_FOLDS = 3  # for the spread between folds to be measured
_MOST_POINTS = 4096  # a longer series is averaged in bins before its memory is measured


@dataclass(frozen=True)
class Resamples:
    """Resamples of a period that is cut into consecutive blocks. It is a `Sampling`.

    A resample is a count for each block, so a mean costs one pass and a small matrix product.
    Every forecast is scored on the same resamples, which pairs them.
    """

    starts: tuple[int, ...]  # each block's first sample
    n_samples: int
    singly: bool = False  # each block by itself, in place of random draws

    @property
    def counts(self) -> Array:
        return np.eye(len(self.starts)) if self.singly else draw_counts(len(self.starts))

    @cached_property
    def _sizes(self) -> Array:
        return self.counts @ np.diff(self.starts, append=self.n_samples)

    def mean(self, values: NDArray[Any]) -> Array:
        sums = np.add.reduceat(values, self.starts, axis=-1, dtype=float)
        return sums @ self.counts.T / self._sizes

    def argmax(self, values: Array) -> NDArray[np.intp]:
        blocks = np.split(values, self.starts[1:], axis=-1)
        rows = np.stack([block.argmax(axis=-1) for block in blocks], axis=-1) + self.starts
        peaks = np.take_along_axis(values, rows, axis=-1)
        highest = np.where(self.counts > 0, peaks[..., None, :], -np.inf).argmax(axis=-1)
        return np.take_along_axis(rows, highest, axis=-1)

    def max(self, values: Array) -> Array:
        return np.take_along_axis(values, self.argmax(values), axis=-1)


@lru_cache(maxsize=64)
def draw_counts(n_units: int, stream: int = 0) -> Array:
    """How often each of `n_units` is drawn in each resample. The same every time."""
    rng = np.random.default_rng(stream)
    return rng.multinomial(n_units, np.full(n_units, 1 / n_units), DRAWS).astype(float)


def memory(series: Array) -> float:
    """How many consecutive samples are worth one independent sample.

    This is the integrated autocorrelation time: the larger of what the first autocorrelation
    implies and of Geyer's (1992) initial positive sequence, which also sees a slow drift beneath
    noise. A short period understates both, and they are corrected for that.
    """
    width = -(-len(series) // _MOST_POINTS)
    n_points = len(series) // width
    points = series[: n_points * width].reshape(n_points, width).mean(axis=1)
    points = points - points.mean()
    size = np.abs(points).max()
    if not 0 < size < math.inf:
        return 1.0
    power = np.abs(np.fft.rfft(points / size, 2 * n_points)) ** 2
    covariance = np.fft.irfft(power)[: n_points // 2 * 2]
    correlation = covariance / covariance[0]
    pairs = correlation[::2] + correlation[1::2]
    summed = 2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - 1
    implied = (1 + correlation[1]) / (1 - correlation[1])
    measured = max(1.0, summed, implied)
    # Kendall's (1954) bias of an autocorrelation, which is about -4 / n, in terms of the memory.
    return width * min(measured / max(1 - 2 * measured / n_points, 1e-9), n_points)


def lead_interval(
    lead: float,
    resampled_lead: Callable[[Resamples], Array],
    n_samples: int,
    error_memory: float,
    fold_starts: tuple[int, ...],
    alpha: float,
) -> tuple[float, float]:
    """An interval for one method's lead over another.

    It is symmetric, since a percentile interval excludes a true zero too often when one flood holds
    much of the error.

    Args:
        lead: Its value on the whole period.
        resampled_lead: Gives its value on each of some resamples.
        n_samples: The period's length.
        error_memory: The `memory` of the two methods' errors.
        fold_starts: The first sample of each fold.
        alpha: The chance of missing the true lead.
    """
    most = max(_SHORT_PERIOD_BLOCKS, math.isqrt(n_samples) // 2)
    fitting = int(n_samples / (_MEMORIES_PER_BLOCK * error_memory))
    n_blocks = min(max(fitting, FEWEST_BLOCKS), most)
    blocks = Resamples(tuple(k * n_samples // n_blocks for k in range(n_blocks)), n_samples)
    draws = resampled_lead(blocks)
    variance = _variance(draws, lead, n_blocks)
    reach = student_t(n_blocks, alpha) * math.sqrt(variance)
    # A score that hangs on one or two events has resamples that are far from normal.
    reach = max(reach, float(np.quantile(np.abs(draws - lead), expanded_level(n_blocks, alpha))))
    reach *= math.sqrt(_understatement(error_memory, n_samples, n_blocks))
    if (n_folds := len(fold_starts)) >= _FEWEST_FOLDS:  # each has a fit of its own, lucky or not
        between = _variance(resampled_lead(Resamples(fold_starts, n_samples)), lead, n_folds)
        reach = math.hypot(reach, student_t(n_folds, alpha) * math.sqrt(max(0, between - variance)))
    elif 2 * 0.5**n_blocks <= alpha / 2:
        # A lead in every one of so many blocks passes a sign test, however one flood magnifies it.
        signs = np.sign(resampled_lead(replace(blocks, singly=True)))
        if (signs == np.sign(lead)).all():
            return max(lead - reach, float(draws.min())), min(lead + reach, float(draws.max()))
    return lead - reach, lead + reach


@cache
def student_t(n_units: int, alpha: float) -> float:
    """The standard errors from a mean of `n_units` to the ends of its interval."""
    return float(special.stdtrit(n_units - 1, 1 - alpha / 2))


def expanded_level(n_units: int, alpha: float) -> float:
    """The share of the resamples that an interval must hold when they draw on few units.

    This is Hesterberg's (2015) expanded percentile interval.
    """
    reach = math.sqrt(n_units / (n_units - 1)) * student_t(n_units, alpha)
    return 1 - 2 * float(special.ndtr(-reach))


def _variance(draws: Array, lead: float, n_blocks: int) -> float:
    with np.errstate(over="ignore"):
        return float(np.mean((draws - lead) ** 2)) * n_blocks / (n_blocks - 1)


def _understatement(error_memory: float, n_samples: int, n_blocks: int) -> float:
    """The factor by which blocks understate a mean's variance, if errors decay exponentially."""
    decay = (error_memory - 1) / (error_memory + 1)

    def variance_of_mean(length: float) -> float:
        edges = 2 * decay * (1 - decay**length) / (length * (1 - decay) ** 2)
        return (error_memory - edges) / length

    whole = variance_of_mean(n_samples)
    seen = (variance_of_mean(n_samples / n_blocks) - whole) / (n_blocks - 1)
    return whole / seen
