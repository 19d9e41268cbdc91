"""The compiled loop of the real-coded genetic algorithm."""

from typing import Any, NamedTuple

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
    next_chosen,
    normal,
    reserve,
    running,
    start_of,
    uniform,
)
from harness_plugins.optimizers.box import Box


class Operators(NamedTuple):
    elites: int
    tournament: int
    crossover_rate: float
    sbx: bool  # else BLX
    alpha: float
    eta: float
    mutation_rate: float
    sigma: float  # as a share of the box's radius


@inline
def _tournament(scores: Any, size: int, stream: Stream) -> int:
    winner = below(stream, scores.size)
    for _ in range(size - 1):
        rival = below(stream, scores.size)
        winner = rival if scores[rival] < scores[winner] else winner
    return winner


@inline
def _sbx_position(u: float, eta: float) -> float:
    """Where a child lies on the line from one parent (0) to the other (1)."""
    side, v = (-0.5, 2 * u) if u < 0.5 else (0.5, 2 * u - 1)
    beta = (2 * v if v <= 0.5 else 1 / (2 - 2 * v)) ** (1 / (eta + 1))
    return 0.5 + side * beta


@inline
def _cross(
    child: Any, mother: Any, father: Any, box: Box, operators: Operators, stream: Stream
) -> None:
    low, high, dim, alpha = start_of(box.low), start_of(box.high), box.low.size, operators.alpha
    first, reach, span = reserve(stream, dim), np.float32(alpha), np.float32(1 + 2 * alpha)
    for at in range(dim):
        child[at] = fraction(bits_at(first, at), 40, 24)
    if operators.sbx:
        reach, span = np.float32(0), np.float32(1)
        for at in range(dim):
            child[at] = _sbx_position(child[at], operators.eta)
    for at in range(dim):
        value = mother[at] + (child[at] * span - reach) * (father[at] - mother[at])
        child[at] = min(max(value, low[at]), high[at])


@inline
def _mutate(child: Any, box: Box, operators: Operators, stream: Stream) -> None:
    low, high, radius = start_of(box.low), start_of(box.high), start_of(box.radius)
    rate, dim = operators.mutation_rate, box.low.size
    at = next_chosen(stream, -1, rate)
    while at < dim:
        moved = child[at] + operators.sigma * radius[at] * normal(stream)
        child[at] = min(max(moved, low[at]), high[at])
        at = next_chosen(stream, at, rate)


@inline
def _keep_elites(members: Any, scores: Any, children: Any, child_scores: Any, elites: int) -> None:
    """Move the best members to the front of `children`. It spoils `scores`."""
    for place in range(elites):
        best = scores.argmin()
        copy(start_of(members[best]), start_of(children[place]), members.shape[1])
        child_scores[place], scores[best] = scores[best], np.inf


@kernel
def evolve(meter: int, members: Any, box: Box, operators: Operators, stream: Stream) -> None:
    elites, tournament = operators.elites, operators.tournament
    size, dim = members.shape
    children, scores, child_scores = np.empty_like(members), np.empty(size), np.empty(size)
    losses(meter, members, scores)
    while running(meter):
        for place in range(elites, size):
            child = start_of(children) + place * dim
            mother = start_of(members) + _tournament(scores, tournament, stream) * dim
            if uniform(stream) < operators.crossover_rate:
                father = start_of(members) + _tournament(scores, tournament, stream) * dim
                _cross(child, mother, father, box, operators, stream)
            else:
                copy(mother, child, dim)
            _mutate(child, box, operators, stream)
        _keep_elites(members, scores, children, child_scores, elites)
        losses(meter, children[elites:], child_scores[elites:])
        members, children, scores, child_scores = children, members, child_scores, scores
