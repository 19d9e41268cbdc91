"""A `CompiledLoss` on one block of rows: from a model's outputs to the loss, and to its slope.

The drivers here are compiled once for each loss and transform, and evaluators call them by
address. So a model's kernels know no loss, and a loss knows no model.
"""

import ctypes
import math
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from harness.compiled.elementary import exp
from harness.compiled.jit import address_of, inline
from harness.compiled.memory import (
    DOUBLES,
    FLOATS,
    INTEGERS,
    Struct,
    aligned,
    caller,
    floats,
    record,
    structure,
)
from harness.compiled.tiles import LANES, at_least, first_columns, load, sum_of, zeros
from harness.plugin.losses import MOST_TERMS, CompiledLoss

BLOCK = 64  # rows that are summed in float32, before they join the total in float64
_VECTORS = BLOCK // LANES

_INT, _REAL = types.int64, types.float64
_ADD = _INT(_INT, FLOATS, _INT, _INT, DOUBLES)  # scorer, outputs, first row, count, sums
_COMBINE = _REAL(_INT, DOUBLES)  # scorer, sums
COTANGENT = _INT(_INT, INTEGERS, _INT, FLOATS)  # job, rows, count, values
_call_add, _call_combine, _call_cotangent = caller(_ADD), caller(_COMBINE), caller(COTANGENT)

# `by_first` to `by_third` are the loss's derivatives by the three sums of its terms.
SCORER = structure(
    "add combine pull rowwise n_rows observed origin weights",
    "span floor rescue_gain mean variance by_first by_second by_third",
)
# One thread's share of a gradient. It fills a cache line.
JOB = structure("function scorer rescuing live given position spare", "total")

# Each driver is compiled with its own values for these.
_terms = _term_slopes = _combine = _untransform = None
_PREPARED, _COUNT = True, 1


class Scorer(Struct):
    """A loss bound to its observations.

    Args:
        loss: The loss.
        observed: The observations that it compares the forecasts with.
        way_back: The `WayBack` from outputs to forecasts, or None if they are the same.
        rescue_gain: What stands for d forecast / d output where all forecasts lie on the floor.
    """

    def __init__(
        self, loss: CompiledLoss, observed: NDArray[Any], way_back: Any, rescue_gain: float
    ) -> None:
        size, transform = len(observed), way_back.transform if way_back else "none"
        self._loss = loss
        self._names = {
            "_terms": loss.terms,
            "_COUNT": len(loss.terms(np.ones(1), np.ones(1))),
            "_untransform": _UNTRANSFORMS[transform],
            "_PREPARED": way_back is None,
        }
        way: dict[str, Any] = {}
        shift = 0.0
        if way_back:
            # Without a transform, levels count from the mean, as a stage of 300 m needs in float32.
            shift = -observed.mean() if transform == "none" else way_back.shift
            origin = way_back.origin + shift if transform == "none" else way_back.origin
            way = {"origin": _column(origin, size), "span": way_back.span}
            way |= {"floor": way_back.floor + shift, "rescue_gain": rescue_gain}
        super().__init__(
            SCORER,
            add=address_of(_add, _ADD, **self._names),
            combine=0 if loss.rowwise else address_of(_finish, _COMBINE, _combine=loss.combine),
            rowwise=loss.rowwise,
            n_rows=size,
            observed=_column(observed + shift, size),
            weights=_column(loss.weights(observed), size),
            mean=observed.mean(),
            variance=observed.var(),
            **way,
        )

    def value(self, outputs: NDArray[Any]) -> float:
        """The loss of one output for each row, as the evaluators compute it."""
        column, sums = _column(outputs, len(outputs)), np.zeros(MOST_TERMS)
        whole = ctypes.c_int64
        add = ctypes.CFUNCTYPE(*[whole] * 6)(int(self.fields["add"]))
        add(self.address, column.ctypes.data, 0, len(outputs), sums.ctypes.data)
        if self._loss.rowwise:
            return sums[0] / len(outputs)
        finish = ctypes.CFUNCTYPE(ctypes.c_double, whole, whole)(int(self.fields["combine"]))
        return finish(self.address, sums.ctypes.data)

    def link_slope(self) -> None:
        """Compile what only gradients need."""
        slopes = self._loss.term_slopes
        self.fields["pull"] = address_of(_pull, COTANGENT, _term_slopes=slopes, **self._names)


def _column(values: Any, size: int) -> NDArray[np.float32]:
    column = aligned(size + BLOCK)
    column[:size] = values
    return column


@inline
def add_rows(scorer: int, outputs: Any, first: int, count: int, sums: Any) -> None:
    """Add to `sums` the terms of `count` rows from `first`, which is a multiple of BLOCK."""
    _call_add(record(scorer, SCORER).add, (scorer, outputs, first, count, sums))


@inline
def loss_from(scorer: int, sums: Any) -> float:
    """The loss, from the sums of its terms over all rows."""
    bound = record(scorer, SCORER)
    if bound.rowwise:
        return sums[0] / bound.n_rows
    return _call_combine(bound.combine, (scorer, sums))


@inline
def to_cotangents(job: int, rows: Any, count: int, values: Any) -> None:
    """Replace the outputs of `count` rows, in `values`, by the loss's derivatives by them.

    A gradient kernel calls this between its forward and backward pass, on its rows in order.
    """
    _call_cotangent(record(job, JOB).function, (job, rows, count, values))


def _unchanged(level: Any) -> Any:
    return level, 1.0


def _squared(level: Any) -> Any:
    root = at_least(level, 0)
    return root * root, 2 * root


def _exponential(level: Any) -> Any:
    power = exp(level)
    return power, power


# Each gives the forecast, before its shift, and its derivative by the level.
_UNTRANSFORMS = {"none": _unchanged, "sqrt": _squared, "log": _exponential}


@inline
def _block(pointer: Any) -> Any:
    return load(zeros(1, _VECTORS), pointer, 0, None, None)


def _add(scorer: int, outputs: Any, first: int, count: int, sums: Any) -> int:
    bound = record(scorer, SCORER)
    for at in range(0, count, BLOCK):
        row, forecast = first + at, _block(outputs + at)
        if not _PREPARED:
            level = _block(floats(bound.origin) + row) + forecast * bound.span
            forecast = at_least(_untransform(level)[0], bound.floor)  # type: ignore[misc]
        error = forecast - _block(floats(bound.observed) + row)
        terms = _terms(error, _block(floats(bound.weights) + row))  # type: ignore[misc]
        for term in range(_COUNT):
            values = terms[term]
            if count - at < BLOCK:
                values = first_columns(values, count - at)
            sums[term] += sum_of(values)
    return 0


def _finish(scorer: int, sums: Any) -> float:
    bound = record(scorer, SCORER)
    means = sums[0] / bound.n_rows, sums[1] / bound.n_rows, sums[2] / bound.n_rows
    value, slopes = _combine(means, bound.mean, bound.variance)  # type: ignore[misc]
    bound.by_first = slopes[0] / bound.n_rows
    bound.by_second = slopes[1] / bound.n_rows
    bound.by_third = slopes[2] / bound.n_rows
    return value if math.isfinite(value) else math.inf


_NO_TERMS = (0.0,) * MOST_TERMS


def _pull(job: int, rows: Any, count: int, values: Any) -> int:
    work = record(job, JOB)
    bound = record(work.scorer, SCORER)
    # Read once: the compiler cannot know that writing `values` leaves these alone.
    observed, origin, weights = floats(bound.observed), floats(bound.origin), floats(bound.weights)
    span, floor, rescuing = np.float32(bound.span), np.float32(bound.floor), work.rescuing
    by_first, by_second, by_third = bound.by_first, bound.by_second, bound.by_third
    total, live = 0.0, 0
    for at in range(count):
        row, forecast, gain = rows[at], values[at], 1.0
        if not _PREPARED:
            forecast, gain = _untransform(origin[row] + forecast * span)  # type: ignore[misc]
            gain = 0.0 if forecast < floor else gain * span
            forecast = at_least(forecast, floor)
        error = forecast - observed[row]
        total += _terms(error, weights[row])[0]  # type: ignore[misc]
        slopes = _term_slopes(error, weights[row]) + _NO_TERMS  # type: ignore[misc]
        slope = slopes[0] * by_first
        if _COUNT > 1:
            slope += slopes[1] * by_second + slopes[2] * by_third
        if not _PREPARED and rescuing:
            slope, gain = min(slope, 0.0), bound.rescue_gain
        live += gain != 0
        values[at] = slope * gain
    work.total += total
    work.live += live
    return 0
