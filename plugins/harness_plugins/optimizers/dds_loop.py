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
    losses,
    losses_until,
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


@inline
def _perturb(trial: Any, best: Any, box: Box, r: float, share: float, stream: Stream) -> None:
    """Copy `best`, and move each weight with probability `share`, but at least one."""
    dim = box.low.size
    copy(best, trial, dim)
    at = next_chosen(stream, -1, share)
    if at >= dim:
        at, share = below(stream, dim), 0.0
    while at < dim:
        trial[at] = _neighbour(best[at], box.low[at], box.high[at], r, stream)
        at = next_chosen(stream, at, share)


@kernel
def search(
    meter: int, starts: Any, box: Box, r: float, evaluations: float, ahead: int, stream: Stream
) -> None:
    """It draws `ahead` trials at a time: see `candidates_ahead`."""
    dim, scores = starts.shape[1], np.empty(starts.shape[0])
    losses(meter, starts, scores)
    best, lowest = start_of(starts) + scores.argmin() * dim, scores[scores.argmin()]
    trials, trial_scores = np.empty((ahead, dim), np.float32), np.empty(ahead)
    counters, steps, log_budget = np.empty(ahead, np.uint64), 0, math.log(max(evaluations, 2.0))
    while running(meter):
        for place in range(ahead):
            share = 1 - math.log(steps + place + 1) / log_budget
            _perturb(start_of(trials) + place * dim, best, box, r, share, stream)
            counters[place] = stream[0]
        last = losses_until(meter, trials, lowest, trial_scores) - 1
        steps, stream[0] = steps + last + 1, counters[last]
        if trial_scores[last] <= lowest:
            copy(start_of(trials) + last * dim, best, dim)
            lowest = trial_scores[last]
