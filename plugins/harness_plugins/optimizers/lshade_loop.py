"""The compiled loop of L-SHADE, after Algorithms 1 and 2 of Tanabe and Fukunaga (2014)."""

import math
from typing import Any

import numpy as np

from harness.compiled import (
    Stream,
    below,
    bits_at,
    copy,
    fraction,
    inline,
    kernel,
    losses,
    losses_below,
    normal,
    progress,
    reserve,
    routine,
    running,
    start_of,
    uniform,
)
from harness_plugins.optimizers.box import Box
from harness_plugins.optimizers.lshade import FINAL_POPULATION
from harness_plugins.optimizers.population import rank

_FIRST_MEAN, _SCATTER = 0.5, 0.1  # of the scale factor F and of the crossover rate CR
_TERMINAL = -1.0  # a mean CR that stays, and makes every CR zero
_HALF = np.float32(0.5)


@inline
def _row(matrix: Any, number: int) -> Any:
    return start_of(matrix) + number * matrix.shape[1]


@inline
def _draw_rates(mean_f: float, mean_cr: float, stream: Stream) -> tuple[float, float]:
    """F from a Cauchy distribution and CR from a normal one, both cut at 1."""
    f = 0.0
    while f <= 0:
        f = mean_f + _SCATTER * math.tan(math.pi * (uniform(stream) - 0.5))
    cr = 0.0 if mean_cr == _TERMINAL else mean_cr + _SCATTER * normal(stream)
    return min(f, 1.0), min(max(cr, 0.0), 1.0)


@inline
def _draw_other(count: int, first: int, second: int, stream: Stream) -> int:
    other = first
    while (other == first) | (other == second):
        other = below(stream, count)
    return other


@routine
def _breed(trial: Any, donors: Any, f: Any, cr: Any, box: Box, stream: Stream) -> None:
    """current-to-pbest/1 with binomial crossover. A value that leaves the box goes half-way from
    its parent's to the bound."""
    parent, leader, plus, minus = donors
    low, high, dim = start_of(box.low), start_of(box.high), box.low.size
    always, first = below(stream, dim), reserve(stream, dim)
    for at in range(dim):
        own, lowest, highest = parent[at], low[at], high[at]
        value = own + f * (leader[at] - own + plus[at] - minus[at])
        value = _HALF * (own + lowest) if value < lowest else value
        value = _HALF * (own + highest) if value > highest else value
        crosses = (fraction(bits_at(first, at), 40, 24) < cr) | (at == always)
        trial[at] = value if crosses else own


@inline
def _lehmer_mean(rates: Any, gains: Any, size: int) -> float:
    """Weighted by each trial's gain; NaN if no rate that gained is above zero."""
    squares, total = 0.0, 0.0
    for at in range(size):
        squares += gains[at] * rates[at] * rates[at]
        total += gains[at] * rates[at]
    return squares / total


@routine
def _drop_worst(members: Any, scores: Any, order: Any, size: int, kept: int) -> None:
    """Move the best `kept` of `size` members into the first `kept` rows."""
    rank(scores, order, size)
    worst = size - 1
    for place in range(kept):
        if order[place] >= kept:
            while order[worst] >= kept:
                worst -= 1
            copy(_row(members, order[place]), _row(members, order[worst]), members.shape[1])
            scores[order[worst]] = scores[order[place]]
            worst -= 1


@kernel
def evolve(
    meter: int, members: Any, archive: Any, box: Box, p_best: float, history: int, stream: Stream
) -> None:
    first_size, dim = members.shape
    size, archived, slot = first_size, 0, 0
    trials, order = np.empty_like(members), np.empty(size, np.int64)
    scores, trial_scores, gains = np.empty(size), np.empty(size), np.empty(size)
    fs, crs = np.empty(size), np.empty(size)
    mean_fs, mean_crs = np.full(history, _FIRST_MEAN), np.full(history, _FIRST_MEAN)
    losses(meter, members, scores)
    while running(meter):
        rank(scores, order, size)
        leaders = max(2, int(p_best * size + 0.5))
        for at in range(size):
            recalled = below(stream, history)
            fs[at], crs[at] = _draw_rates(mean_fs[recalled], mean_crs[recalled], stream)
            plus = _draw_other(size, at, at, stream)
            minus = _draw_other(size + archived, at, plus, stream)
            donors = (
                _row(members, at),
                _row(members, order[below(stream, leaders)]),
                _row(members, plus),
                _row(members, minus) if minus < size else _row(archive, minus - size),
            )
            _breed(_row(trials, at), donors, np.float32(fs[at]), np.float32(crs[at]), box, stream)
        losses_below(meter, trials[:size], scores[:size], trial_scores[:size])

        room = archive.shape[0] * size // first_size
        for at in range(size):
            gain = scores[at] - trial_scores[at]
            gains[at] = gain if 0 < gain < math.inf else 0.0
            if gain > 0 and room:
                place = archived if archived < room else below(stream, room)
                copy(_row(members, at), _row(archive, place), dim)
                archived = min(archived + 1, room)
            if trial_scores[at] <= scores[at]:
                copy(_row(trials, at), _row(members, at), dim)
                scores[at] = trial_scores[at]

        mean_f, mean_cr = _lehmer_mean(fs, gains, size), _lehmer_mean(crs, gains, size)
        if mean_f > 0:
            is_live = mean_cr > 0 and mean_crs[slot] != _TERMINAL
            mean_fs[slot], mean_crs[slot] = mean_f, mean_cr if is_live else _TERMINAL
            slot = (slot + 1) % history

        planned = int(first_size - (first_size - FINAL_POPULATION) * progress(meter) + 0.5)
        if planned < size:
            _drop_worst(members, scores, order, size, planned)
            size, archived = planned, min(archived, archive.shape[0] * planned // first_size)
