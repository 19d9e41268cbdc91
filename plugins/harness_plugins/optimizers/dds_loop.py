"""The compiled loop of dynamically dimensioned search."""

import math
from typing import Any

import numpy as np

from harness.compiled import (
    Stream,
    below,
    copy,
    inline,
    kernel,
    loss,
    losses,
    next_chosen,
    normal,
    running,
    start_of,
)
from harness_plugins.optimizers.box import Box


@inline
def _neighbour(value: float, low: float, high: float, r: float, stream: Stream) -> float:
    """A normal step, reflected at the bounds. One that would reflect out again stops there."""
    moved = value + r * (high - low) * normal(stream)
    if moved < low:
        return 2 * low - moved if 2 * low - moved <= high else low
    if moved > high:
        return 2 * high - moved if 2 * high - moved >= low else high
    return moved


@kernel
def search(meter: int, starts: Any, box: Box, r: float, evaluations: float, stream: Stream) -> None:
    low, high = box.low, box.high
    scores, trial = np.empty(starts.shape[0]), np.empty_like(low)
    losses(meter, starts, scores)
    best, lowest = starts[scores.argmin()], scores[scores.argmin()]
    step = 0
    while running(meter):
        step += 1
        share = 1 - math.log(step) / math.log(max(evaluations, 2.0))
        copy(start_of(best), start_of(trial), trial.size)
        at = next_chosen(stream, -1, share)
        if at >= trial.size:  # none was chosen, so exactly one is
            at, share = below(stream, trial.size), 0.0
        while at < trial.size:
            trial[at] = _neighbour(best[at], low[at], high[at], r, stream)
            at = next_chosen(stream, at, share)
        score = loss(meter, trial, lowest)
        if score <= lowest:
            best, trial, lowest = trial, best, score
