"""The meter: the only place where evaluations are charged and the best point is kept.

Compiled loops call it with `objective.meter`; `Objective` calls it for Python. It never raises.
Once the run is over, `running` is false, and every call returns infinity, uncharged.
Weights and gradients are contiguous float32 arrays.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from harness.compiled.jit import inline, kernel, routine
from harness.compiled.linear import copy
from harness.compiled.memory import (
    DOUBLES,
    FLOATS,
    INTEGERS,
    address,
    caller,
    doubles,
    floats,
    integers,
    record,
    start_of,
    structure,
)

# A problem's two functions, whose first arguments are its evaluator's context and its scorer.
# `losses` may give infinity for a loss above the cutoff. `gradient` returns the rows' loss.
_INT, _REAL = types.int64, types.float64
LOSSES = _INT(_INT, _INT, FLOATS, _INT, _REAL, DOUBLES)  # ..., points, count, cutoff, out
GRADIENT = _REAL(_INT, _INT, FLOATS, INTEGERS, _INT, FLOATS)  # ..., w, rows, count, out
_call_losses, _call_gradient, _call_back = caller(LOSSES), caller(GRADIENT), caller(_INT())

# Costs are counted in rows, which keeps their sum exact. `pause` is called before the first call
# at or past `next_pause`, and `link` before the first gradient, which is compiled only then.
# `iterate` is the latest gradient point or recommendation, and `iterates` counts the writes to it.
METER = structure(
    "context scorer losses gradient batch full_batch pause link dim n_rows all_rows "
    "best iterate iterates recommended calls state busy",
    "spent origin limit next_pause gradient_cost best_loss latest_loss",
)
RUNNING, SPENT, HALTED, MISUSED = range(4)
_TO_ALL, _UNTIL_ONE_PASSES = np.int64(0), np.int64(-1)

Weights = NDArray[np.float32]
Rows = NDArray[np.int64]
Losses = NDArray[np.float64]


@inline
def running(meter: int) -> bool:
    """Whether the run goes on."""
    return record(meter, METER).state == RUNNING


@inline
def progress(meter: int) -> float:
    """The share of the budget that is spent, from 0 to 1."""
    m = record(meter, METER)
    return (m.spent - m.origin) / (m.limit - m.origin)


@routine
def _keep(w: Any, target: int, dim: int) -> None:
    copy(w, floats(target), dim)


@routine
def _admit(meter: int, w: Any, cost: float, is_iterate: bool) -> bool:
    """Take a checkpoint if one is due, then charge for a call if it fits."""
    m = record(meter, METER)
    if m.state != RUNNING:
        return False
    due, fits = m.spent >= m.next_pause, m.spent + cost <= m.limit
    # The iterate is only ever read at a checkpoint, so it is only copied for one.
    if not m.recommended and (m.calls == 0 or (is_iterate and (due or not fits))):
        _keep(w, m.iterate, m.dim)
        m.iterates += 1
    if due:
        _call_back(m.pause, ())
    if m.state == RUNNING and not fits:
        m.state = SPENT
    if m.state != RUNNING:
        return False
    m.spent += cost
    m.calls += 1
    m.busy = 1
    return True


@routine
def _evaluate(meter: int, points: Any, count: int, cutoff: float, cutoffs: int, out: Any) -> int:
    """A batch is computed at once, then charged point by point, with checkpoints in between.

    `cutoffs` is the address of each point's own, or says how the one `cutoff` applies.
    """
    m = record(meter, METER)
    computed = 0
    for at in range(count):
        point, highest = points + at * m.dim, doubles(cutoffs)[at] if cutoffs > 0 else cutoff
        if not _admit(meter, point, np.float64(m.n_rows), np.bool_(False)):
            out[at] = math.inf
            continue
        if at == computed:
            batch: Any = 1
            if m.batch > 1:
                batch = min(count - at, m.batch, 1 + np.int64((m.limit - m.spent) / m.n_rows))
            # A new best point must be seen, even when the caller's cutoff lies below it.
            threshold = math.inf if batch > 1 else highest if highest > m.best_loss else m.best_loss
            _call_losses(m.losses, (m.context, m.scorer, point, batch, threshold, out + at))
            computed += batch
        m.busy = 0
        if out[at] < m.best_loss:
            m.best_loss = out[at]
            _keep(point, m.best, m.dim)
        if not out[at] <= highest:
            out[at] = math.inf
        elif cutoffs == _UNTIL_ONE_PASSES:
            for later in range(at + 1, count):
                out[later] = math.inf
            return at + 1
    return count


@inline
def _require(meter: int, sound: bool) -> None:
    m = record(meter, METER)
    if not sound and m.state == RUNNING:
        m.state = MISUSED


_LATEST_LOSS = METER.fields["latest_loss"][1]  # type: ignore[index]


@kernel
def loss(meter: int, w: Weights, cutoff: float) -> float:
    """The loss of `w` on all training rows; infinity if it is NaN or above `cutoff`."""
    _require(meter, w.size == record(meter, METER).dim)
    out = doubles(meter + _LATEST_LOSS)
    _evaluate(meter, start_of(w), np.int64(1), np.float64(cutoff), _TO_ALL, out)
    return out[0]


@kernel
def losses(meter: int, points: Weights, out: Losses) -> None:
    """Write to `out` the loss of each row of `points`."""
    dim = record(meter, METER).dim
    _require(meter, (points.shape[0] == out.size) & (points.shape[1] == dim))
    _evaluate(meter, start_of(points), out.size, math.inf, _TO_ALL, start_of(out))


@kernel
def losses_below(meter: int, points: Weights, cutoffs: Losses, out: Losses) -> None:
    """Like `losses`, with infinity for each point whose loss is above its own cutoff."""
    dim, count = record(meter, METER).dim, out.size
    _require(meter, (points.shape[0] == count == cutoffs.size) & (points.shape[1] == dim))
    own = address(start_of(cutoffs)) if cutoffs.size == count else _TO_ALL
    _evaluate(meter, start_of(points), count, math.inf, own, start_of(out))


@kernel
def losses_until(meter: int, points: Weights, cutoff: float, out: Losses) -> int:
    """Score the rows of `points` in turn, until one is at or below `cutoff`; returns how many.

    The rest are neither charged nor shown. So it equals a loop over `loss`, at a batch's speed.
    """
    dim, highest = record(meter, METER).dim, np.float64(cutoff)
    _require(meter, (points.shape[0] == out.size) & (points.shape[1] == dim))
    return _evaluate(meter, start_of(points), out.size, highest, _UNTIL_ONE_PASSES, start_of(out))


@kernel
def gradient(meter: int, w: Weights, rows: Rows, out: Weights) -> float:
    """The loss over `rows`, with its gradient in `out`.

    An empty `rows` stands for all of them, as does any on a problem that has only full batches.
    """
    m = record(meter, METER)
    outside = False
    for at in range(rows.size):
        outside |= (rows[at] < 0) | (rows[at] >= m.n_rows)
    _require(meter, w.size == m.dim and out.size == m.dim and not outside)
    if not m.gradient and m.state == RUNNING:
        _call_back(m.link, ())
    is_whole = rows.size == 0 or m.full_batch != 0
    chosen, count = (integers(m.all_rows), m.n_rows) if is_whole else (start_of(rows), rows.size)
    if not _admit(meter, start_of(w), m.gradient_cost * count, np.bool_(True)):
        return math.inf
    arguments = (m.context, m.scorer, start_of(w), chosen, count, start_of(out))
    value = _call_gradient(m.gradient, arguments)
    m.busy = 0
    if is_whole and value < m.best_loss:
        m.best_loss = value
        _keep(start_of(w), m.best, m.dim)
    return math.inf if math.isnan(value) else value


@kernel
def recommend(meter: int, w: Weights) -> None:
    """Name `w` as the method's answer, free of charge. See `Objective.recommend`."""
    m = record(meter, METER)
    _require(meter, w.size == m.dim)
    if w.size == m.dim:
        _keep(start_of(w), m.iterate, m.dim)
        m.iterates += 1
        m.recommended = 1


@kernel
def gradient_at_iterate(meter: int, w: Weights, rows: Rows, out: Weights) -> float:
    """`gradient`, noting `w` at once: a caller in Python may return before the next checkpoint."""
    m = record(meter, METER)
    value = gradient(meter, w, rows, out)
    if m.state == RUNNING and not m.recommended:
        _keep(start_of(w), m.iterate, m.dim)
        m.iterates += 1
    return value


@kernel
def admit(meter: int, w: Weights, cost: float, is_iterate: bool) -> bool:
    """Charge `cost` rows for work that Python does. The caller clears `busy` afterwards."""
    return _admit(meter, start_of(w), cost, is_iterate)
