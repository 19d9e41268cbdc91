"""Losses that are written once, as arithmetic that NumPy runs and that the core compiles."""

from __future__ import annotations

from typing import Any

MOST_TERMS = 3


class CompiledLoss:
    """A loss that follows from the means of up to three terms of each row.

    `terms` and `term_slopes` get NumPy arrays, plain numbers or the tiles of `harness.compiled`,
    so they may use only + - * /, `abs` and comparisons. An error is forecast - observation.
    A `rowwise` loss is the mean of its one term. Any other has `combine` too.
    """

    rowwise = True
    prepared = False

    @staticmethod
    def terms(error: Any, weight: Any) -> tuple[Any, ...]:
        """A row's terms, from its error and its entry in `weights`."""
        raise NotImplementedError

    @staticmethod
    def term_slopes(error: Any, weight: Any) -> tuple[Any, ...]:
        """Each term's derivative by the error."""
        raise NotImplementedError

    @staticmethod
    def combine(means: Any, mean: float, variance: float) -> tuple[float, Any]:
        """The loss, and its derivatives by the three `means` of the terms.

        `mean` and `variance` are those of the observations.
        """
        return means[0], (1.0, 0.0, 0.0)

    def weights(self, observed: Any) -> Any:
        """One number for each observation, or one for all, which the terms may use."""
        return 1.0

    def value(self, observed: Any, predicted: Any) -> float:
        """The loss of a vector of forecasts."""
        if self.rowwise:
            terms = self.terms(predicted - observed, self.weights(observed))[0]
            return float(terms.sum() / terms.size)
        return float(self._combined(observed, predicted)[0])

    def slope(self, observed: Any, predicted: Any) -> Any:
        """The derivative of `value` by each forecast."""
        slopes = self.term_slopes(predicted - observed, self.weights(observed))
        if self.rowwise:
            return slopes[0] / observed.size
        factors = self._combined(observed, predicted)[1]
        return sum(a * b for a, b in zip(factors, slopes, strict=False)) / observed.size

    def _combined(self, observed: Any, predicted: Any) -> tuple[float, Any]:
        means = [term.mean() for term in self.terms(predicted - observed, self.weights(observed))]
        means += [0.0] * (MOST_TERMS - len(means))
        return self.combine(means, observed.mean(), observed.var())


def is_compiled(loss: Any) -> bool:
    """Whether a loss is still what its terms say: a subclass may have replaced `value`."""
    kind = type(loss)
    return isinstance(loss, CompiledLoss) and all(
        getattr(kind, name) is getattr(CompiledLoss, name) for name in ("value", "slope")
    )


class SquaredError(CompiledLoss):
    """The mean squared error on the scale that the model learns, which is the default loss."""

    prepared = squared = True

    @staticmethod
    def terms(error: Any, weight: Any) -> tuple[Any, ...]:
        return (error * error,)

    @staticmethod
    def term_slopes(error: Any, weight: Any) -> tuple[Any, ...]:
        return (2 * error,)
