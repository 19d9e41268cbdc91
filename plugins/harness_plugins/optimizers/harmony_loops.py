"""The compiled loops of harmony search. One 64-bit draw serves all of a weight's choices."""

from typing import Any, NamedTuple

import numpy as np

from harness.compiled import (
    Stream,
    bits_at,
    copy,
    fraction,
    inline,
    kernel,
    loss,
    losses,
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
def _replace_worst(meter: int, candidate: Any, memory: Any, scores: Any) -> bool:
    """Replace the worst harmony if the candidate beats it, which is all that the loss must tell."""
    worst, highest = 0, scores[0]
    for harmony in range(scores.size):
        if scores[harmony] > highest:
            worst, highest = harmony, scores[harmony]
    score = loss(meter, candidate, highest)
    if score < highest:
        scores[worst] = score
        copy(start_of(candidate), start_of(memory) + worst * candidate.size, candidate.size)
    return score < highest


@inline
def _begin(meter: int, memory: Any) -> Any:
    """The memory's losses, and room for a candidate and its draws."""
    scores, room = np.empty(memory.shape[0]), np.empty((4, memory.shape[1]), np.float32)
    losses(meter, memory, scores)
    return scores, room[0], (room[1], room[2], room[3])


@inline
def _options(drawn: Any, box: Box, bw: Any, at: int) -> Any:
    """One weight's number that picks the rule, and its recalled, adjusted and fresh values."""
    values, rules, numbers = drawn
    recalled, u, lowest, highest = values[at], numbers[at], box.low[at], box.high[at]
    pitched = min(max(recalled + (_TWO * u - _ONE) * bw * box.radius[at], lowest), highest)
    return rules[at], recalled, pitched, lowest + u * (highest - lowest)


@kernel
def search(
    meter: int, memory: Any, box: Box, hmcr: float, schedule: Schedule, stream: Stream
) -> None:
    scores, candidate, drawn = _begin(meter, memory)
    while running(meter):
        par = schedule.first_par + (schedule.last_par - schedule.first_par) * progress(meter)
        bw = np.float32(schedule.first_bw * schedule.bw_factor ** progress(meter))
        adjust, recall = np.float32(hmcr * par), np.float32(hmcr)
        _draw(memory, stream, drawn)
        for at in range(candidate.size):
            rule, recalled, pitched, fresh = _options(drawn, box, bw, at)
            candidate[at] = pitched if rule < adjust else recalled if rule < recall else fresh
        _replace_worst(meter, candidate, memory, scores)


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
    stream: Stream,
) -> None:
    # Pan et al. draw HMCR around 0.98 with deviation 0.01, within 0.9..1. We keep those ratios.
    miss = 1 - mean_hmcr
    scores, candidate, drawn = _begin(meter, memory)
    while running(meter):
        successes, hmcr_sum, par_sum = 0, 0.0, 0.0
        for _candidate in range(period):
            if not running(meter):
                return
            hmcr = min(max(mean_hmcr + miss / 2 * normal(stream), 1 - 5 * miss, 0.0), 1.0)
            par = min(max(mean_par + _PAR_SCATTER * normal(stream), 0.0), 1.0)
            bw = np.float32(bw_max - (bw_max - bw_min) * min(2 * progress(meter), 1.0))
            imitate, recall = np.float32(hmcr * par), np.float32(hmcr)
            best = memory[scores.argmin()]
            _draw(memory, stream, drawn)
            for at in range(candidate.size):
                rule, _, pitched, fresh = _options(drawn, box, bw, at)
                leading = best[at]
                candidate[at] = leading if rule < imitate else pitched if rule < recall else fresh
            if _replace_worst(meter, candidate, memory, scores):
                successes, hmcr_sum, par_sum = successes + 1, hmcr_sum + hmcr, par_sum + par
        if successes:
            mean_hmcr, mean_par = hmcr_sum / successes, par_sum / successes
