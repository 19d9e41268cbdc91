"""A loss bound to one block: from a model's outputs to a number, and to its slope."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.data.task import Block, WayBack
from harness.plugin.contracts import Loss
from harness.plugin.losses import is_compiled

Vector = NDArray[np.float64]
ALL = slice(None)


def fitted_loss(loss: Loss, train: Block) -> Loss:
    """The loss with whatever it takes from the training observations, such as their minimum."""
    fitted = getattr(loss, "fitted", None)
    return fitted(Target(loss, train).observed) if fitted else loss


class Target:
    """What the outputs of a model are held against.

    A `prepared` loss sees the outputs and `y`. Any other sees forecasts and observations in the
    target's unit. There a forecast on the floor has no slope, and a network that starts with all
    of them on it would never move. So at such a point, and only there, slopes are rescued: they
    are those that the forecasts would have above the floor, as far as they lead upwards.
    """

    def __init__(self, loss: Loss, block: Block) -> None:
        self.loss, self._y, self._is_compiled = loss, block.y, is_compiled(loss)
        is_prepared = getattr(loss, "prepared", False)
        self.way_back: WayBack | None = None if is_prepared else block.way_back
        observed = block.y if is_prepared or block.observed is None else block.observed
        self.observed = np.asarray(observed, np.float64).view()
        self.observed.flags.writeable = False

    def value(self, outputs: NDArray[Any], rows: Any = ALL) -> float:
        """The loss of the outputs for `rows`; infinity if it, or any forecast, is not finite."""
        return self._value(self.observed[rows], self._forecasts(outputs, rows))

    def value_and_cotangent(self, outputs: NDArray[Any], rows: Any = ALL) -> tuple[float, Vector]:
        """`value`, and its derivative by each output."""
        observed, forecasts = self.observed[rows], self._forecasts(outputs, rows)
        value = self._value(observed, forecasts)
        if value == math.inf:
            return value, np.full(len(forecasts), np.nan)
        slopes = np.asarray(self.loss.slope(observed, forecasts))  # type: ignore[attr-defined]
        if slopes.shape != forecasts.shape:
            raise ValueError(
                f"A loss's slope must have one entry for each of the {len(forecasts)} forecasts, "
                f"not shape {slopes.shape}."
            )
        if self.way_back is None:
            return value, slopes
        gains = self._gains(outputs, rows)
        return value, slopes * gains if gains.any() else np.minimum(slopes, 0) * self.rescue_gain

    def residuals(self, outputs: NDArray[Any], rows: Any = ALL) -> Vector:
        """Each row's error. For a `squared` loss, the mean of their squares is the loss."""
        return (self._forecasts(outputs, rows) - self.observed[rows]) * self._root_weights[rows]

    def residual_slopes(self, outputs: NDArray[Any], rows: Any = ALL) -> Vector:
        """The derivative of each residual by its output."""
        if self.way_back is None:
            return self._root_weights[rows]
        gains = self._gains(outputs, rows)
        return (gains if gains.any() else self.rescue_gain) * self._root_weights[rows]

    @cached_property
    def rescue_gain(self) -> float:
        """The mean of d forecast / d output where the forecasts are right."""
        return 1.0 if self.way_back is None else float(self._gains(self._y, ALL).mean())

    @cached_property
    def scale(self) -> float:
        """How many times steeper the loss is than the mean squared error of `y`.

        It is measured halfway between the right outputs and their mean. A prepared loss has 1.
        """
        if self.way_back is None or not hasattr(self.loss, "slope"):
            return 1.0
        errors = (self._y.mean() - self._y) / 2
        with np.errstate(all="ignore"):
            steepness = np.linalg.norm(self.value_and_cotangent(self._y + errors)[1])
            ratio = steepness / np.linalg.norm(2 * errors / len(errors))
        return float(ratio) if 0 < ratio < math.inf else 1.0

    @cached_property
    def _root_weights(self) -> Vector:
        is_weighted = getattr(self.loss, "squared", False) and hasattr(self.loss, "weights")
        weights = self.loss.weights(self.observed) if is_weighted else 1.0  # type: ignore[attr-defined]
        return np.broadcast_to(np.sqrt(weights), self.observed.shape)

    def _value(self, observed: Vector, forecasts: Vector) -> float:
        # A library's metric may raise on a NaN, where the bundled losses just pass it on.
        if not self._is_compiled and not math.isfinite(forecasts.sum()):
            return math.inf
        value = self.loss.value(observed, forecasts)
        if not isinstance(value, float) and np.ndim(value):
            raise ValueError(f"A loss must give one number, not shape {np.shape(value)}.")
        return float(value) if math.isfinite(value) else math.inf

    def _forecasts(self, outputs: NDArray[Any], rows: Any) -> Vector:
        if self.way_back is None:
            return np.array(outputs, np.float64)
        return (self.way_back if rows is ALL else self.way_back.take(rows)).forecast(outputs)

    def _gains(self, outputs: NDArray[Any], rows: Any) -> Vector:
        """d forecast / d output."""
        assert self.way_back is not None
        way = self.way_back.take(rows)
        level = way.origin + way.span * np.asarray(outputs, np.float64)
        if way.transform == "sqrt":
            root = np.maximum(level, 0)
            unfloored, gains = root**2 - way.shift, 2 * root
        elif way.transform == "log":
            gains = np.exp(level)
            unfloored = gains - way.shift
        else:
            unfloored, gains = level, np.ones_like(level)
        return np.where(unfloored < way.floor, 0.0, way.span * gains)
