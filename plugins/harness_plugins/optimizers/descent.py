"""What every compiled gradient rule needs: the next mini-batch's gradient, and the current rate.

A rule calls `next_gradient` by address. So this file is compiled once, and a rule that is used for
the first time adds only its own few lines.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import carray, types

import harness
from harness.compiled import (
    LANES,
    Struct,
    address_of,
    aligned,
    caller,
    floats,
    gradient,
    inline,
    integers,
    progress,
    read,
    record,
    running,
    shuffle,
    stream_from,
    structure,
    write,
    zero_below,
)

# A dead unit's moments decay for ever. They are cut off before they are denormal, and slow.
TINY = 1e-30

_RUN = structure(
    "advance meter dim w slopes first second third order n_rows batch_size next_row epoch stream",
    "lr factor decay decay_epochs weight_decay loss_scale",
)
_ADVANCE = types.boolean(types.int64)
_call_advance = caller(_ADVANCE)


def descend(
    objective: harness.Objective,
    rng: Any,
    rule: Callable[[int], None],
    *,
    lr: float,
    batch_size: int,
    decay: float,
    decay_epochs: float | None,
    weight_decay: float = 0.0,
) -> None:
    """Spend the budget on one compiled rule.

    Args:
        objective: The problem.
        rng: Shuffles the rows.
        rule: Takes the run's handle, and steps for as long as `next_gradient` is true.
        lr: The first learning rate.
        batch_size: The number of rows in a step.
        decay: The factor on the rate after `decay_epochs`.
        decay_epochs: The number of epochs that `decay` takes, or None for the whole budget.
        weight_decay: This many times the weights are added to each gradient.
    """
    vectors = {name: aligned(objective.dim) for name in ("w", "slopes", "first", "second", "third")}
    vectors["w"][:] = objective.initial(1)[0]
    run = Struct(
        _RUN,
        advance=address_of(_advance, _ADVANCE),
        meter=objective.meter,
        dim=objective.dim,
        order=np.arange(objective.n_rows),
        n_rows=objective.n_rows,
        batch_size=batch_size,
        stream=stream_from(rng),
        lr=lr,
        decay=decay,
        decay_epochs=decay_epochs or 0,
        weight_decay=weight_decay,
        loss_scale=objective.loss_scale,
        **vectors,
    )
    rule(run.address)


@inline
def next_gradient(run: int) -> bool:
    """Put the next batch's gradient into the run's vectors. False once the run is over."""
    return _call_advance(record(run, _RUN).advance, (run,))


@inline
def vectors_of(run: int) -> Any:
    """Pointers to the weights and their gradient, and the number of weights."""
    r = record(run, _RUN)
    return floats(r.w), floats(r.slopes), r.dim


@inline
def memories_of(run: int) -> Any:
    """Pointers to three vectors, at first zero, for a rule's own use."""
    r = record(run, _RUN)
    return floats(r.first), floats(r.second), floats(r.third)


@inline
def first_rate(run: int) -> float:
    return record(run, _RUN).lr


@inline
def rate(run: int) -> float:
    """The learning rate, as far as it has decayed."""
    return first_rate(run) * record(run, _RUN).factor


def _advance(run: int) -> bool:
    r = record(run, _RUN)
    w, slopes, dim = vectors_of(run)
    is_split = r.batch_size < r.n_rows
    if r.next_row == 0:
        r.factor = r.decay ** (r.epoch / r.decay_epochs if r.decay_epochs else progress(r.meter))
        r.epoch += 1
        if is_split:
            stream = carray(integers(r.stream), 1).view(np.uint64)
            shuffle(carray(integers(r.order), r.n_rows), stream)
    count = min(r.batch_size, r.n_rows - r.next_row)
    rows = carray(integers(r.order) + r.next_row, count if is_split else 0)
    gradient(r.meter, carray(w, dim), rows, carray(slopes, dim))
    r.next_row = r.next_row + count if r.next_row + count < r.n_rows else 0

    if r.weight_decay or r.loss_scale != 1:
        pull, unscale = r.weight_decay, 1 / r.loss_scale
        for at in range(0, dim, LANES):
            weights = zero_below(read(w + at), TINY)
            write(weights, w + at)
            write(read(slopes + at) * unscale + weights * pull, slopes + at)
    return running(r.meter)
