"""Checks that every loss should pass. A docstring says what its check expects."""

import math
from typing import Any

import numpy as np

from harness.compiled.scorer import Scorer
from harness.data.task import Block
from harness.plugin.losses import is_compiled
from harness.testing.problems import expect
from harness.training.target import Target, fitted_loss

_ROWS = 101


def check_value(loss: Any) -> None:
    """It gives one finite number, which is lower for a better forecast."""
    loss, observed, predicted = _example(loss)
    values = [loss.value(observed, observed + share * (predicted - observed)) for share in (0.1, 1)]
    expect(not any(map(np.ndim, values)), "value gives an array: sum or average it")
    expect(all(map(math.isfinite, values)), "it is not finite for a sound forecast")
    problem = f"it is {values[1]:.4g} for a forecast, and {values[0]:.4g} for a tenth of its errors"
    expect(values[0] < values[1], f"{problem}: lower must be better")


def check_repeatable(loss: Any) -> None:
    """It gives the same result twice, and leaves its arguments alone."""
    loss, observed, predicted = _example(loss)
    for name in ("value", "slope"):
        if method := getattr(loss, name, None):
            given = observed.copy(), predicted.copy()
            first = method(*given)
            is_intact = np.array_equal(given, (observed, predicted))
            expect(is_intact, f"{name} changes its arguments: work on a copy")
            expect(np.array_equal(first, method(*given)), f"two calls of {name} differ")


def check_slope(loss: Any) -> None:
    """Its slope, if it has one, matches finite differences."""
    loss, observed, predicted = _example(loss)
    if not hasattr(loss, "slope"):
        return
    slopes, step = np.asarray(loss.slope(observed, predicted)), 1e-6
    expect(slopes.shape == (_ROWS,), f"slope gives shape {slopes.shape} for {_ROWS} forecasts")
    expected = np.array(
        [
            (loss.value(observed, predicted + move) - loss.value(observed, predicted - move))
            / (2 * step)
            for move in step * np.eye(_ROWS)
        ]
    )
    worst = np.argmax(np.abs(slopes - expected))
    is_close = abs(slopes[worst] - expected[worst]) <= 1e-3 * np.abs(expected).max() + 1e-9
    expect(
        is_close, f"a slope is {slopes[worst]:.4g}, where differences give {expected[worst]:.4g}"
    )


def check_rowwise(loss: Any) -> None:
    """If it says `rowwise = True`, it is a mean of terms that are never negative."""
    loss, observed, predicted = _example(loss)
    if not getattr(loss, "rowwise", False):
        return
    with np.errstate(all="ignore"):
        terms = [loss.value(observed[[row]], predicted[[row]]) for row in range(_ROWS)]
    whole, mean = loss.value(observed, predicted), np.mean(terms)
    problem = f"it is {whole:.4g} on all rows, but the mean over single rows is {mean:.4g}"
    expect(math.isclose(whole, mean, rel_tol=1e-6), f"{problem}: drop rowwise")
    expect(min(terms) >= 0, f"it is {min(terms):.4g} on one row: drop rowwise")


def check_squared(loss: Any) -> None:
    """If it says `squared = True`, it is the mean of the squared errors, times any weights."""
    loss, observed, predicted = _example(loss)
    if getattr(loss, "squared", False):
        value = loss.value(observed, predicted)
        squares = np.mean(Target(loss, _block(observed)).residuals(predicted) ** 2)
        problem = f"it is {value:.4g}, but that mean is {squares:.4g}"
        expect(math.isclose(value, squares, rel_tol=1e-6), problem)


def check_compiled(loss: Any) -> None:
    """If it is a `CompiledLoss`, it compiles, and gives the same value as in NumPy."""
    loss, observed, predicted = _example(loss)
    if is_compiled(loss):
        target = Target(loss, _block(observed))
        scorer = Scorer(loss, target.observed, target.way_back, target.rescue_gain)
        scorer.link_slope()
        compiled, plain = scorer.value(predicted), target.value(predicted)
        problem = f"it is {compiled:.6g} compiled, and {plain:.6g} in NumPy"
        expect(math.isclose(compiled, plain, rel_tol=1e-4), problem)


LOSS_CHECKS = [
    check_value,
    check_repeatable,
    check_slope,
    check_rowwise,
    check_squared,
    check_compiled,
]


def _example(loss: Any) -> tuple[Any, Any, Any]:
    """The loss as training uses it, with positive, skewed observations and a rough forecast."""
    rng = np.random.default_rng(0)
    observed = rng.lognormal(1, 0.8, _ROWS)
    return fitted_loss(loss, _block(observed)), observed, observed * rng.lognormal(0, 0.4, _ROWS)


def _block(observed: Any) -> Block:
    return Block(np.empty((_ROWS, 0, 0), np.float32), observed, observed)
