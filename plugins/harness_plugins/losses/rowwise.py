"""The losses that are a mean over the rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import harness


@dataclass(frozen=True)
class MSE(harness.SquaredError):
    """The mean squared error of the prepared target."""


@dataclass(frozen=True)
class MAE(harness.CompiledLoss):
    """The mean absolute error of the prepared target."""

    prepared = True

    @staticmethod
    def terms(error: Any, weight: Any) -> tuple[Any, ...]:
        return (abs(error),)

    @staticmethod
    def term_slopes(error: Any, weight: Any) -> tuple[Any, ...]:
        return (1.0 * (error > 0) - 1.0 * (error < 0),)


@dataclass(frozen=True)
class Peak(harness.CompiledLoss):
    """The squared error in the target's unit, weighted by the height above the lowest flow."""

    squared = True

    @staticmethod
    def terms(error: Any, weight: Any) -> tuple[Any, ...]:
        return (weight * error * error,)

    @staticmethod
    def term_slopes(error: Any, weight: Any) -> tuple[Any, ...]:
        return (2 * weight * error,)

    def fitted(self, observed: Any) -> Peak:
        """The loss whose weights average 1 on these training observations."""
        lowest = float(observed.min())
        return FittedPeak(lowest, float((observed - lowest).mean()))

    def weights(self, observed: Any) -> Any:
        return self.fitted(observed).weights(observed)


@dataclass(frozen=True)
class FittedPeak(Peak):
    lowest: float = 0.0
    mean_height: float = 0.0

    def weights(self, observed: Any) -> Any:
        if not self.mean_height:  # a constant target has no peaks to favour
            return 1.0
        return (observed - self.lowest).clip(min=0) / self.mean_height
