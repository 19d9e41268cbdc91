"""The Kling-Gupta efficiency as a loss."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import harness

# Sums in float32 cannot tell a smaller share of the forecasts' mean square from no variance.
_RESOLUTION = 1e-6


@dataclass(frozen=True)
class KGE(harness.CompiledLoss):
    """One minus the Kling-Gupta efficiency (Gupta et al., 2009), in the target's unit."""

    rowwise = False

    def fitted(self, observed: Any) -> KGE:
        """Refuse training observations on which the efficiency has no meaning."""
        if observed.min() == observed.max():
            raise harness.InputError("loss=kge needs a target that varies. Use loss=mse.")
        if abs(observed.mean()) < _RESOLUTION * observed.std():
            raise harness.InputError(
                "loss=kge divides by the target's mean, which is zero in training. Use loss=mse."
            )
        return self

    def weights(self, observed: Any) -> Any:
        return observed - observed.mean()

    @staticmethod
    def terms(error: Any, weight: Any) -> tuple[Any, ...]:
        anomaly = error + weight  # the forecast, less the observed mean
        return anomaly, anomaly * anomaly, anomaly * weight

    @staticmethod
    def term_slopes(error: Any, weight: Any) -> tuple[Any, ...]:
        return 1.0, 2 * (error + weight), weight

    @staticmethod
    def combine(means: Any, mean: float, variance: float) -> tuple[float, Any]:
        bias, mean_square, covariance = means
        forecast_variance = mean_square - bias * bias
        beta = 1 + bias / mean
        if forecast_variance <= _RESOLUTION * (mean_square + _RESOLUTION * variance):
            # A flat forecast counts as uncorrelated (Knoben et al., 2019). The loss has no slope
            # there, so it is given one that leads towards the observations.
            distance = (2 + (beta - 1) ** 2) ** 0.5
            return distance, ((beta - 1) / mean / distance, 0.0, -1 / variance / distance)
        deviations = (forecast_variance * variance) ** 0.5
        r, alpha = covariance / deviations, deviations / variance
        distance = ((r - 1) ** 2 + (alpha - 1) ** 2 + (beta - 1) ** 2) ** 0.5
        if distance == 0:
            return distance, (0.0, 0.0, 0.0)
        by_variance = ((alpha - 1) * alpha - (r - 1) * r) / (2 * forecast_variance)
        by_bias = (beta - 1) / mean - 2 * bias * by_variance
        by_covariance = (r - 1) / deviations
        return distance, (by_bias / distance, by_variance / distance, by_covariance / distance)
