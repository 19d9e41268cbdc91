"""The compiled loops of harmony search. One 64-bit draw serves all of a weight's choices.

Each loop draws `ahead` candidates at a time: see `candidates_ahead`.
"""

from typing import Any, NamedTuple

import numpy as np

from harness.compiled import (
    Stream,
    bits_at,
    copy,
    fraction,
    inline,
    kernel,
    losses,
    losses_until,
    normal,
    progress,
    reserve,
    running,
    start_of,
)
from harness_plugins.optimizers.box import Box

_ONE, _TWO = np.float32(1), np.float32(2)
_PAR_SCATTER = 0.05  # the deviation with which Pan et al. draw PAR


class Schedule(NamedTuple):
    """PAR moves linearly, and the bandwidth geometrically. Plain HS keeps both where they are."""

    first_par: float
    last_par: float
    first_bw: float  # as a share of the box's radius
    bw_factor: float  # the last bandwidth over the first


@inline
def _draw(memory: Any, stream: Stream, drawn: Any) -> None:
    """For each weight: its value in a random harmony, a number that picks the rule, and another."""
    (harmonies, dim), (values, rules, numbers) = memory.shape, drawn
    first = reserve(stream, dim)
    for at in range(dim):
        bits = bits_at(first, at)
        values[at] = fraction(bits, 0, 20) * np.float32(harmonies)
        rules[at], numbers[at] = fraction(bits, 20, 24), fraction(bits, 44, 20)
    for at in range(dim):  # apart, because a scattered read keeps a loop from vectorising
        values[at] = start_of(memory)[np.int64(values[at]) * dim + at]


@inline
def _begin(meter: int, memory: Any, ahead: int) -> Any:
    """The memory's losses; room for candidates, their losses and the stream's counter after each;
    and room for one candidate's draws."""
    scores, drawn = np.empty(memory.shape[0]), np.empty((3, memory.shape[1]), np.float32)
    losses(meter, memory, scores)
    candidates = np.empty((ahead, memory.shape[1]), np.float32)
    queue = (candidates, np.empty(ahead), np.empty(ahead, np.uint64))
    return scores, queue, (drawn[0], drawn[1], drawn[2])


@inline
def _replace_worst(meter: int, queue: Any, memory: Any, scores: Any, stream: Stream) -> Any:
    """Score candidates until one beats the worst harmony, which is all that the loss must tell.

    Returns the place of the last one that was scored, and whether it entered the memory.
    """
    (candidates, own_scores, counters), dim = queue, memory.shape[1]
    worst, highest = 0, scores[0]
    for harmony in range(scores.size):
        if scores[harmony] > highest:
            worst, highest = harmony, scores[harmony]
    last = losses_until(meter, candidates, highest, own_scores) - 1
    stream[0] = counters[last]
    if own_scores[last] < highest:
        scores[worst] = own_scores[last]
        copy(start_of(candidates) + last * dim, start_of(memory) + worst * dim, dim)
    return last, own_scores[last] < highest


@inline
def _options(drawn: Any, box: Box, bw: Any, at: int) -> Any:
    """One weight's number that picks the rule, and its recalled, adjusted and fresh values."""
    values, rules, numbers = drawn
    recalled, u, lowest, highest = values[at], numbers[at], box.low[at], box.high[at]
    pitched = min(max(recalled + (_TWO * u - _ONE) * bw * box.radius[at], lowest), highest)
    return rules[at], recalled, pitched, lowest + u * (highest - lowest)


@kernel
def search(
    meter: int,
    memory: Any,
    box: Box,
    hmcr: float,
    schedule: Schedule,
    evaluations: float,
    ahead: int,
    stream: Stream,
) -> None:
    scores, queue, drawn = _begin(meter, memory, ahead)
    (candidates, _, counters), dim = queue, memory.shape[1]
    while running(meter):
        for place in range(ahead):
            spent = progress(meter) + place / evaluations
            par = schedule.first_par + (schedule.last_par - schedule.first_par) * spent
            bw = np.float32(schedule.first_bw * schedule.bw_factor**spent)
            adjust, recall = np.float32(hmcr * par), np.float32(hmcr)
            candidate = start_of(candidates) + place * dim
            _draw(memory, stream, drawn)
            for at in range(dim):
                rule, recalled, pitched, fresh = _options(drawn, box, bw, at)
                candidate[at] = pitched if rule < adjust else recalled if rule < recall else fresh
            counters[place] = stream[0]
        _replace_worst(meter, queue, memory, scores, stream)


@kernel
def adaptive_search(
    meter: int,
    memory: Any,
    box: Box,
    mean_hmcr: float,
    mean_par: float,
    bw_max: float,
    bw_min: float,
    period: int,
    evaluations: float,
    ahead: int,
    stream: Stream,
) -> None:
    # Pan et al. draw HMCR around 0.98 with deviation 0.01, within 0.9..1. We keep those ratios.
    miss = 1 - mean_hmcr
    scores, (candidates, own_scores, counters), drawn = _begin(meter, memory, ahead)
    dim, hmcrs, pars = memory.shape[1], np.empty(ahead), np.empty(ahead)
    left, successes, hmcr_sum, par_sum = period, 0, 0.0, 0.0
    while running(meter):
        count, best = min(ahead, left), start_of(memory) + scores.argmin() * dim
        for place in range(count):
            hmcr = min(max(mean_hmcr + miss / 2 * normal(stream), 1 - 5 * miss, 0.0), 1.0)
            par = min(max(mean_par + _PAR_SCATTER * normal(stream), 0.0), 1.0)
            spent = progress(meter) + place / evaluations
            bw = np.float32(bw_max - (bw_max - bw_min) * min(2 * spent, 1.0))
            imitate, recall = np.float32(hmcr * par), np.float32(hmcr)
            candidate = start_of(candidates) + place * dim
            _draw(memory, stream, drawn)
            for at in range(dim):
                (rule, _, pitched, fresh), leading = _options(drawn, box, bw, at), best[at]
                candidate[at] = leading if rule < imitate else pitched if rule < recall else fresh
            hmcrs[place], pars[place], counters[place] = hmcr, par, stream[0]
        queue = (candidates[:count], own_scores[:count], counters)
        last, entered = _replace_worst(meter, queue, memory, scores, stream)
        if entered:
            successes += 1
            hmcr_sum, par_sum = hmcr_sum + hmcrs[last], par_sum + pars[last]
        left -= last + 1
        if not left:
            if successes:
                mean_hmcr, mean_par = hmcr_sum / successes, par_sum / successes
            left, successes, hmcr_sum, par_sum = period, 0, 0.0, 0.0
