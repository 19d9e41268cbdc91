"""The compiled loop of separable CMA-ES, in the notation of Ros and Hansen (2008).

The strategy runs unbounded, in coordinates where the box is 0..1. A candidate is mirrored into the
box before it is scored, so the bounds never distort the distribution that is learnt.
"""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from harness.compiled import (
    Stream,
    bits_at,
    dot,
    inline,
    kernel,
    loss,
    losses,
    reserve,
    routine,
    running,
    start_of,
)
from harness_plugins.optimizers.box import Box
from harness_plugins.optimizers.population import rank

_SMALLEST_STEP = np.float32(1e-7)  # float32 cannot resolve less
_FLAT = 1e-7  # nor losses that differ by less than this share
_WIDEST_STEP = np.float32(1)  # beyond the box's width, mirrored candidates are uniform anyway
_SMALLEST_VARIANCE = np.float32(1e-24)
_HALF, _TWO = np.float32(0.5), np.float32(2)

# Exact normal draws would take longer than a small network's loss. These are the middles of 4,096
# equally likely parts of the distribution, and each 16 random bits pick one.
_TABLE_BITS = 12
_NORMALS = np.array(
    [NormalDist().inv_cdf((part + 0.5) / 2**_TABLE_BITS) for part in range(2**_TABLE_BITS)],
    np.float32,
)


class Strategy(NamedTuple):
    population: int
    weights: Any  # of the better half of a generation, best first
    mu_eff: float
    c_sigma: float
    d_sigma: float
    c_c: float
    c_one: float
    c_mu: float
    expected_norm: float  # of a standard normal vector


def strategy_for(dim: int, population: int) -> Strategy:
    """The paper's constants. A diagonal is learnt (dim + 2) / 3 times as fast as a full matrix."""
    parents = population // 2
    weights = math.log(parents + 1) - np.log(np.arange(1, parents + 1))
    weights /= weights.sum()
    mu_eff = float(1 / (weights @ weights))
    c_sigma = (mu_eff + 2) / (dim + mu_eff + 3)
    rank_one = 2 / (dim + math.sqrt(2)) ** 2
    rank_mu = min(1, (2 * mu_eff - 1) / ((dim + 2) ** 2 + mu_eff))
    c_cov = min(1, (dim + 2) / 3 * (rank_one / mu_eff + (1 - 1 / mu_eff) * rank_mu))
    return Strategy(
        population=population,
        weights=weights.astype(np.float32),
        mu_eff=mu_eff,
        c_sigma=c_sigma,
        d_sigma=1 + 2 * max(0, math.sqrt((mu_eff - 1) / (dim + 1)) - 1) + c_sigma,
        c_c=4 / (dim + 4),
        c_one=c_cov / mu_eff,
        c_mu=c_cov * (1 - 1 / mu_eff),
        expected_norm=math.sqrt(dim) * (1 - 1 / (4 * dim) + 1 / (21 * dim**2)),
    )


@routine
def _draw_normals(z: Any, bits: Any, stream: Stream) -> None:
    first, fields, out = reserve(stream, bits.size), bits.view(np.uint16), start_of(z)
    for at in range(bits.size):
        bits[at] = bits_at(first, at)
    for at in range(z.size):
        out[at] = _NORMALS[fields[at] >> np.uint16(16 - _TABLE_BITS)]


@routine
def _place(point: Any, z: Any, mean: Any, steps: Any, box: Box) -> None:
    low, high = start_of(box.low), start_of(box.high)
    for at in range(mean.size):
        free = mean[at] + steps[at] * z[at]
        mirrored = abs(free - _TWO * np.rint(_HALF * free))
        point[at] = min(low[at] + mirrored * (high[at] - low[at]), high[at])


@routine
def _recombine(z: Any, order: Any, weights: Any, z_mean: Any, z_square: Any) -> None:
    """The weighted means of the selected draws, and of their squares."""
    for at in range(z_mean.size):
        z_mean[at], z_square[at] = 0, 0
    for place in range(weights.size):
        weight, selected = weights[place], start_of(z) + order[place] * z_mean.size
        for at in range(z_mean.size):
            z_mean[at] += weight * selected[at]
            z_square[at] += weight * selected[at] * selected[at]


@inline
def _cumulation(c: float, mu_eff: float) -> Any:
    """The factors on an evolution path, and on the step that is added to it."""
    return np.float32(1 - c), np.float32(math.sqrt(c * (2 - c) * mu_eff))


@kernel
def converge(
    meter: int, start: Any, box: Box, sigma: float, strategy: Strategy, stream: Stream
) -> bool:
    """Search from `start`. Returns true once it has converged, and false if the run is over."""
    s, dim = strategy, start.size
    z, points = np.empty((s.population, dim), np.float32), np.empty((s.population, dim), np.float32)
    bits = np.empty((z.size + 3) // 4, np.uint64)
    scores, order = np.empty(s.population), np.empty(s.population, np.int64)
    mean, variances, steps = np.empty_like(start), np.empty_like(start), np.empty_like(start)
    p_sigma, p_c = np.zeros_like(start), np.zeros_like(start)
    z_mean, z_square = np.empty_like(start), np.empty_like(start)
    for at in range(dim):
        width = box.high[at] - box.low[at]
        mean[at] = (start[at] - box.low[at]) / width if width else 0
        variances[at], steps[at] = 1, sigma
    keep_sigma, add_sigma = _cumulation(s.c_sigma, s.mu_eff)
    keep_c, add_c = _cumulation(s.c_c, s.mu_eff)
    c_one, c_mu, keep = np.float32(s.c_one), np.float32(s.c_mu), np.float32(1 - s.c_one - s.c_mu)
    patience, flat_generations, path_variance = 10 + 30 * dim // s.population, 0, 0.0

    loss(meter, start, math.inf)
    while running(meter):
        _draw_normals(z, bits, stream)
        for member in range(s.population):
            _place(start_of(points) + member * dim, start_of(z) + member * dim, mean, steps, box)
        losses(meter, points, scores)
        rank(scores, order, s.population)
        _recombine(z, order, s.weights, z_mean, z_square)

        for at in range(dim):
            mean[at] += steps[at] * z_mean[at]
            p_sigma[at] = keep_sigma * p_sigma[at] + add_sigma * z_mean[at]
        norm = math.sqrt(dot(start_of(p_sigma), start_of(p_sigma), dim)) / s.expected_norm
        path_variance += s.c_sigma * (2 - s.c_sigma) * (1 - path_variance)
        h_sigma = np.float32(norm / math.sqrt(path_variance) < 1.4 + 2 / (dim + 1))
        sigma *= math.exp(s.c_sigma / s.d_sigma * (norm - 1))

        scale, resolved = np.float32(sigma), 0
        for at in range(dim):
            variance = variances[at]
            p_c[at] = keep_c * p_c[at] + h_sigma * add_c * np.sqrt(variance) * z_mean[at]
            variance = (keep + c_mu * z_square[at]) * variance + c_one * p_c[at] * p_c[at]
            variances[at] = max(variance, _SMALLEST_VARIANCE)
            steps[at] = min(scale * np.sqrt(variances[at]), _WIDEST_STEP)
            resolved += steps[at] > _SMALLEST_STEP

        best, worst = scores[order[0]], scores[order[s.population - 1]]
        flat_generations = 0 if worst - best > _FLAT * abs(best) else flat_generations + 1
        if not resolved or flat_generations > patience:
            break
    return running(meter)
