"""The compiled loop of the particle swarm. All particles move, and then all are scored."""

import math
from typing import Any, NamedTuple

import numpy as np

from harness.compiled import (
    Stream,
    bits_at,
    copy,
    fraction,
    inline,
    kernel,
    losses_below,
    reserve,
    routine,
    running,
    start_of,
)
from harness_plugins.optimizers.box import Box

_ZERO = np.float32(0)
_TINY = np.float32(1e-30)  # a settled particle's speed is cut off before it is denormal, and slow


class Motion(NamedTuple):
    constriction: float
    pull: float  # the most that each of the two best points attracts
    max_speed: float  # as a share of the range


@routine
def _move(particle: Any, box: Box, motion: Motion, stream: Stream) -> None:
    """The paper has no bounds. Ours stop a particle, as in Clerc's standard PSO of 2007."""
    position, velocity, own_best, leader = particle
    low, high, dim = start_of(box.low), start_of(box.high), box.low.size
    constriction, pull = np.float32(motion.constriction), np.float32(motion.pull)
    max_speed, first = np.float32(motion.max_speed), reserve(stream, dim)
    for at in range(dim):
        bits, here, lowest, highest = bits_at(first, at), position[at], low[at], high[at]
        cognitive = fraction(bits, 40, 24) * (own_best[at] - here)
        social = fraction(bits, 16, 24) * (leader[at] - here)
        limit = max_speed * (highest - lowest)
        speed = min(max(constriction * (velocity[at] + pull * (cognitive + social)), -limit), limit)
        there = here + speed
        is_free = (there > lowest) & (there < highest) & (abs(speed) > _TINY)
        position[at], velocity[at] = min(max(there, lowest), highest), speed if is_free else _ZERO


@inline
def _best_neighbour(scores: Any, at: int) -> int:
    left, right = (at - 1) % scores.size, (at + 1) % scores.size
    best = left if scores[left] < scores[at] else at
    return right if scores[right] < scores[best] else best


@kernel
def fly(meter: int, positions: Any, box: Box, motion: Motion, ring: bool, stream: Stream) -> None:
    size, dim = positions.shape
    velocities, bests = np.zeros_like(positions), np.empty_like(positions)
    scores, best_scores, leader = np.empty(size), np.full(size, math.inf), 0
    while running(meter):
        losses_below(meter, positions, best_scores, scores)
        for at in range(size):
            if scores[at] <= best_scores[at]:
                copy(start_of(positions) + at * dim, start_of(bests) + at * dim, dim)
                best_scores[at] = scores[at]
                leader = at if scores[at] < best_scores[leader] else leader
        for at in range(size):
            followed = _best_neighbour(best_scores, at) if ring else leader
            particle = (
                start_of(positions) + at * dim,
                start_of(velocities) + at * dim,
                start_of(bests) + at * dim,
                start_of(bests) + followed * dim,
            )
            _move(particle, box, motion, stream)
