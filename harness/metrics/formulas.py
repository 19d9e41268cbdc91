"""Each metric's formula, once.

The formulas take means and peaks from a `Sampling`. So the same lines score a whole period, and
all the resamples of the verdict's bootstrap at once.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_ROUNDING = 1e-10  # values this close, relative to their size, are the same value
_CANCELLATION = 1e-12  # a variance this small a share of its mean square is rounding
_LOG_OFFSET = 0.01  # of the observed mean, added before a logarithm (Pushpalatha et al., 2012)


class Sampling(Protocol):
    """Reduces the last axis, which runs over samples, to one value or to one for each resample."""

    def mean(self, values: NDArray[Any]) -> Array: ...

    def argmax(self, values: Array) -> NDArray[np.intp]: ...

    def max(self, values: Array) -> Array: ...


class WholePeriod:
    """Every sample, once."""

    def mean(self, values: NDArray[Any]) -> Array:
        return values.sum(axis=-1) / values.shape[-1]

    def argmax(self, values: Array) -> NDArray[np.intp]:
        return values.argmax(axis=-1)

    def max(self, values: Array) -> Array:
        return values.max(axis=-1)


@dataclass(frozen=True)
class Observations:
    """What a forecast is scored against. The last three may differ from sample to sample."""

    values: Array
    persistence: Array
    step: NDArray[np.int64]
    span: Array | float
    flood: Array | float | None = None
    drought: Array | float | None = None


def grid_steps(time: NDArray[np.datetime64], step: dict[str, int]) -> NDArray[np.int64]:
    """The positions of `time` on a grid whose step is a recipe's `seconds` or `months`."""
    unit, size = ("M", step["months"]) if step["months"] else ("s", step["seconds"])
    ticks = time.astype(f"datetime64[{unit}]").astype(np.int64)
    return np.rint((ticks - ticks[0]) / size).astype(np.int64)


class Scores:
    """The metrics of one forecast, or of one in each row of `predicted`, as `scores["nse"]`."""

    def __init__(
        self, observations: Observations, predicted: Array, sampling: Sampling | None = None
    ) -> None:
        self._observations, self._observed = observations, observations.values
        self._predicted = predicted
        self._sampling = sampling or WholePeriod()
        self._mean = self._sampling.mean

    def __getitem__(self, metric: str) -> Array:
        with np.errstate(all="ignore"):
            return np.where(self._is_finite, getattr(self, metric), np.nan)

    @cached_property
    def mse(self) -> Array:
        return self._mean(self._error**2)

    @property
    def rmse(self) -> Array:
        return np.sqrt(self.mse)

    @property
    def mae(self) -> Array:
        return self._mean(np.abs(self._error))

    @cached_property
    def mse_scaled(self) -> Array:
        return self._mean((self._error / self._observations.span) ** 2)

    @property
    def rmse_scaled(self) -> Array:
        return np.sqrt(self.mse_scaled)

    @property
    def mae_scaled(self) -> Array:
        return self._mean(np.abs(self._error) / self._observations.span)

    @property
    def nse(self) -> Array:
        """Nash and Sutcliffe (1970)."""
        return 1 - self.mse / self._observed_variance

    @property
    def log_nse(self) -> Array:
        """The NSE of the logarithms. A negative forecast counts as zero."""
        lowest = self._observed.min()
        offset = _LOG_OFFSET * self._observed.mean() if lowest >= 0 else np.nan
        observed = np.log(self._observed + offset)
        predicted = np.log(np.maximum(self._predicted, 0) + offset)
        variance = self._where_varying(self._variance(observed))
        return 1 - self._mean((predicted - observed) ** 2) / variance

    @property
    def kge(self) -> Array:
        """Gupta et al. (2009), with the ratio of standard deviations."""
        variability = np.sqrt(self._predicted_variance / self._observed_variance)
        bias = self._mean(self._predicted) / self._observed_mean
        return 1 - np.sqrt((self._correlation - 1) ** 2 + (variability - 1) ** 2 + (bias - 1) ** 2)

    @property
    def r2(self) -> Array:
        return self._correlation**2

    @property
    def variance_ratio(self) -> Array:
        """The "R²" of Lee and Lee (2022), equation A3: squares about the observed mean."""
        return (self._predicted_variance + self._mean_error**2) / self._observed_variance

    @property
    def pbias(self) -> Array:
        """Positive when the forecast is too high, also for a stage below its datum."""
        return 100 * self._mean_error / np.abs(self._observed_mean)

    @property
    def peak_error(self) -> Array:
        """The error at the time of the observed peak."""
        return self._where_varying(self._error[..., self._observed_peak])

    @property
    def peak_height_error(self) -> Array:
        """The highest forecast less the highest observation, whenever each occurs."""
        highest = self._sampling.max(self._predicted)
        return self._where_varying(highest - self._observed[self._observed_peak])

    @property
    def peak_timing(self) -> Array:
        """The steps by which the highest forecast follows the highest observation."""
        step = self._observations.step
        delay = step[self._sampling.argmax(self._predicted)] - step[self._observed_peak]
        return self._where_varying(np.where(self._predicted_variance > 0, delay, np.nan))

    @property
    def skill(self) -> Array:
        """The share of persistence's squared error that the forecast removes."""
        reference = self._mean((self._observations.persistence - self._observed) ** 2)
        return 1 - self.mse / np.where(reference > self._resolution**2, reference, np.nan)

    @property
    def flood_csi(self) -> Array:
        return self._floods.critical_success_index

    @property
    def flood_hit_rate(self) -> Array:
        return self._floods.hit_rate

    @property
    def flood_false_alarm_ratio(self) -> Array:
        return self._floods.false_alarm_ratio

    @property
    def drought_csi(self) -> Array:
        return self._droughts.critical_success_index

    @property
    def drought_hit_rate(self) -> Array:
        return self._droughts.hit_rate

    @property
    def drought_false_alarm_ratio(self) -> Array:
        return self._droughts.false_alarm_ratio

    @cached_property
    def _error(self) -> Array:
        return self._predicted - self._observed

    @cached_property
    def _mean_error(self) -> Array:
        return self._mean(self._error)

    @cached_property
    def _is_finite(self) -> NDArray[np.bool_]:
        return np.isfinite(self._mean_error)

    @cached_property
    def _resolution(self) -> float:
        """Scaling a value and taking it back can change it by less than this."""
        return _ROUNDING * float(np.abs(self._observed).max() + np.max(self._observations.span))

    @cached_property
    def _observed_mean(self) -> Array:
        """NaN where it is zero, so that nothing is expressed as a share of it."""
        mean = self._mean(self._observed)
        return np.where(np.abs(mean) > self._resolution, mean, np.nan)

    @cached_property
    def _observed_variance(self) -> Array:
        """NaN where the observations are constant."""
        variance = self._variance(self._observed)
        return np.where(variance > self._resolution**2, variance, np.nan)

    @cached_property
    def _predicted_variance(self) -> Array:
        variance = self._variance(self._predicted)
        return np.where(variance > self._resolution**2, variance, 0.0)

    @cached_property
    def _observed_peak(self) -> NDArray[np.intp]:
        return self._sampling.argmax(self._observed)

    @cached_property
    def _correlation(self) -> Array:
        """A flat forecast counts as uncorrelated, as in Knoben et al. (2019), and keeps a KGE."""
        observed, predicted = _centred(self._observed), _centred(self._predicted)
        covariance = self._mean(observed * predicted) - self._mean(observed) * self._mean(predicted)
        correlation = covariance / np.sqrt(self._observed_variance * self._predicted_variance)
        return self._where_varying(np.where(self._predicted_variance > 0, correlation, 0.0))

    @cached_property
    def _floods(self) -> "_Events":
        threshold = self._threshold(self._observations.flood)
        return self._events(self._observed > threshold, self._predicted > threshold)

    @cached_property
    def _droughts(self) -> "_Events":
        threshold = self._threshold(self._observations.drought)
        return self._events(self._observed <= threshold, self._predicted <= threshold)

    def _threshold(self, level: Array | float | None) -> Array | float:
        return np.nan if level is None else level + self._resolution

    def _events(self, happened: NDArray[np.bool_], warned: NDArray[np.bool_]) -> "_Events":
        events = self._mean(happened)
        events = np.where(events > 0, events, np.nan)
        return _Events(events, self._mean(warned), self._mean(happened & warned))

    def _variance(self, values: Array) -> Array:
        centred = _centred(values)
        mean_square = self._mean(centred**2)
        variance = mean_square - self._mean(centred) ** 2
        return np.where(variance > _CANCELLATION * mean_square, variance, 0.0)

    def _where_varying(self, values: Array) -> Array:
        return np.where(np.isnan(self._observed_variance), np.nan, values)


@dataclass(frozen=True)
class _Events:
    """Shares of the samples. Where no event happened, `events` and all three scores are NaN."""

    events: Array
    alarms: Array
    hits: Array

    @property
    def critical_success_index(self) -> Array:
        return self.hits / (self.events + self.alarms - self.hits)

    @property
    def hit_rate(self) -> Array:
        return self.hits / self.events

    @property
    def false_alarm_ratio(self) -> Array:
        return np.where(np.isnan(self.events), np.nan, 1 - self.hits / self.alarms)


def _centred(values: Array) -> Array:
    """Moments about the whole period's mean keep their precision in any resample."""
    return values - values.mean(axis=-1, keepdims=True)
