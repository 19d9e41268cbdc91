"""The band around a forecast, from the errors that the same forecaster made on validation."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

COVERAGE = 0.9
# Forecasts are put in classes at these quantiles. High ones are few, and their errors grow fast.
CLASS_EDGES = (0.2, 0.4, 0.6, 0.8, 0.9, 0.96)
FEWEST_IN_CLASS = 40

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Band:
    """How far the truth may lie below and above forecasts of a few heights, in rising order."""

    heights: Values
    below: Values
    above: Values
    lowest: float  # the lowest validation forecast, from which the band grows past the last height
    floor: float

    @classmethod
    def fit(cls, predicted: Values, observed: Values, floor: float = -np.inf) -> "Band":
        """The band that held `COVERAGE` of these observations, at low and high forecasts alike.

        Args:
            predicted: Forecasts for samples that the model was not fitted to.
            observed: What came true.
            floor: The band never reaches below this.
        """
        classes = np.split(np.argsort(predicted, kind="stable"), _class_starts(len(predicted)))
        tails = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
        # Weibull's plotting position is the one at which a new error falls inside as often as said.
        low, high = np.transpose(
            [np.quantile((observed - predicted)[rows], tails, method="weibull") for rows in classes]
        )
        below, above = (np.maximum.accumulate(np.maximum(reach, 0)) for reach in (-low, high))
        heights = np.array([np.median(predicted[rows]) for rows in classes])
        return cls(heights, below, above, float(predicted.min()), floor)._narrowed(
            predicted, observed
        )

    def _narrowed(self, predicted: Values, observed: Values) -> "Band":
        """Making it widen has left the band too wide: narrow it until it just holds its share."""
        low, high = replace(self, floor=-np.inf).around(predicted)
        reach = np.where(observed < predicted, predicted - low, high - predicted)
        needed = np.abs(observed - predicted) / np.maximum(reach, 1e-200)
        # Each fitted edge has bent towards these very errors by about one of them.
        share = min(COVERAGE + 2 * len(self.heights) / len(predicted), 1)
        factor = min(float(np.quantile(needed, share)), 1)
        return replace(self, below=factor * self.below, above=factor * self.above)

    def around(self, predicted: Values) -> tuple[Values, Values]:
        """The low and the high edge for each forecast."""
        growth: Values | float = 1.0
        if (top := self.heights[-1] - self.lowest) > 0:
            growth = np.maximum((predicted - self.lowest) / top, 1)
        low = predicted - growth * np.interp(predicted, self.heights, self.below)
        high = predicted + growth * np.interp(predicted, self.heights, self.above)
        return np.maximum(low, np.minimum(self.floor, predicted)), high


def _class_starts(n_samples: int) -> list[int]:
    """Where classes begin among sorted forecasts. One that is too small joins the one below."""
    starts = [n_samples]
    for edge in reversed(CLASS_EDGES):
        start = round(edge * n_samples)
        if min(start, starts[-1] - start) >= FEWEST_IN_CLASS:
            starts.append(start)
    return starts[:0:-1]
