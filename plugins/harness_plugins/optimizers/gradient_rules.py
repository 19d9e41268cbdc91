"""Compiled steps with the formulas of torch.optim.

A rule has its torch class's name in lower case, and its parameters are that class's settings: one
more function here is all that a new rule takes. descent.py applies `lr` and its decay, and also
`weight_decay` unless the rule asks for it.
"""

import math
from typing import Any

from harness.compiled import (
    LANES,
    at_least,
    at_most,
    inline,
    kernel,
    read,
    select,
    sqrt,
    write,
    zero_below,
)
from harness_plugins.optimizers.descent import (
    TINY,
    first_rate,
    memories_of,
    next_gradient,
    rate,
    vectors_of,
)

Pair = tuple[float, float]
_NADAM_BASE = 0.96  # of Dozat's momentum schedule
_RADAM_TRACTABLE = 5  # the length of the average from which torch trusts its variance


@inline
def _keep(value: Any, memory: Any) -> Any:
    kept = zero_below(value, TINY)
    write(kept, memory)
    return kept


@inline
def _average(memory: Any, beta: float, value: Any) -> Any:
    """Update and return a moving average."""
    return _keep(read(memory) * beta + value * (1 - beta), memory)


@inline
def _largest(memory: Any, beta: float, value: Any) -> Any:
    """Update and return a maximum that fades by `beta`."""
    return _keep(at_least(value, read(memory) * beta), memory)


@inline
def _subtract(step: Any, w: Any) -> None:
    write(read(w) - step, w)


@inline
def _faded(power: float, factor: float) -> float:
    """The next power of a factor below 1."""
    return power * factor if power > TINY else 0.0


@kernel
def sgd(run: int, momentum: float, nesterov: bool) -> None:
    (w, slopes, dim), (velocities, _, _) = vectors_of(run), memories_of(run)
    while next_gradient(run):
        lr = rate(run)
        for at in range(0, dim, LANES):
            step = read(slopes + at)
            if momentum:
                velocity = _keep(read(velocities + at) * momentum + step, velocities + at)
                step = step + velocity * momentum if nesterov else velocity
            _subtract(step * lr, w + at)


@kernel
def asgd(run: int, lambd: float, alpha: float) -> None:
    (w, slopes, dim), eta, steps = vectors_of(run), first_rate(run), 0
    while next_gradient(run):
        for at in range(0, dim, LANES):
            _keep(read(w + at) * (1 - lambd * eta) - read(slopes + at) * eta, w + at)
        steps += 1
        eta = rate(run) / (1 + lambd * rate(run) * steps) ** alpha


@kernel
def adagrad(run: int, eps: float, lr_decay: float) -> None:
    (w, slopes, dim), (sums, _, _), steps = vectors_of(run), memories_of(run), 0
    while next_gradient(run):
        lr = rate(run) / (1 + steps * lr_decay)
        steps += 1
        for at in range(0, dim, LANES):
            g = read(slopes + at)
            total = _keep(read(sums + at) + g * g, sums + at)
            _subtract(g * lr / (sqrt(total) + eps), w + at)


@kernel
def rmsprop(run: int, eps: float, alpha: float, momentum: float, centered: bool) -> None:
    (w, slopes, dim), (squares, means, velocities) = vectors_of(run), memories_of(run)
    while next_gradient(run):
        lr = rate(run)
        for at in range(0, dim, LANES):
            g = read(slopes + at)
            square = _average(squares + at, alpha, g * g)
            if centered:
                mean = _average(means + at, alpha, g)
                square = at_least(square - mean * mean, 0)
            step = g / (sqrt(square) + eps)
            if momentum:
                step = _keep(read(velocities + at) * momentum + step, velocities + at)
            _subtract(step * lr, w + at)


@kernel
def adadelta(run: int, eps: float, rho: float) -> None:
    (w, slopes, dim), (squares, step_squares, _) = vectors_of(run), memories_of(run)
    while next_gradient(run):
        lr = rate(run)
        for at in range(0, dim, LANES):
            g = read(slopes + at)
            square = _average(squares + at, rho, g * g)
            step = g * sqrt((read(step_squares + at) + eps) / (square + eps))
            _average(step_squares + at, rho, step * step)
            _subtract(step * lr, w + at)


@inline
def _adam(run: int, betas: Pair, eps: float, amsgrad: bool, decoupled_decay: float) -> None:
    (w, slopes, dim), (means, squares, peaks) = vectors_of(run), memories_of(run)
    (beta1, beta2), power1, power2 = betas, 1.0, 1.0
    while next_gradient(run):
        power1, power2 = _faded(power1, beta1), _faded(power2, beta2)
        lr, unbias = rate(run) / (1 - power1), 1 / math.sqrt(1 - power2)
        shrink = 1 - rate(run) * decoupled_decay
        for at in range(0, dim, LANES):
            g = read(slopes + at)
            mean, square = _average(means + at, beta1, g), _average(squares + at, beta2, g * g)
            if amsgrad:
                square = _largest(peaks + at, 1.0, square)
            if decoupled_decay:
                _keep(read(w + at) * shrink, w + at)
            _subtract(mean * lr / (sqrt(square) * unbias + eps), w + at)


@kernel
def adam(run: int, betas: Pair, eps: float, amsgrad: bool) -> None:
    _adam(run, betas, eps, amsgrad, 0.0)


@kernel
def adamw(run: int, betas: Pair, eps: float, amsgrad: bool, weight_decay: float) -> None:
    _adam(run, betas, eps, amsgrad, weight_decay)


@kernel
def nadam(run: int, betas: Pair, eps: float, momentum_decay: float) -> None:
    (w, slopes, dim), (means, squares, _) = vectors_of(run), memories_of(run)
    (beta1, beta2), mu_product, power2 = betas, 1.0, 1.0
    pace, cold = _NADAM_BASE**momentum_decay, 1.0
    while next_gradient(run):
        cold = _faded(cold, pace)
        mu, next_mu = beta1 * (1 - cold / 2), beta1 * (1 - cold * pace / 2)
        mu_product, power2 = _faded(mu_product, mu), _faded(power2, beta2)
        of_slope = rate(run) * (1 - mu) / (1 - mu_product)
        of_mean = rate(run) * next_mu / (1 - mu_product * next_mu)
        unbias = 1 / math.sqrt(1 - power2)
        for at in range(0, dim, LANES):
            g = read(slopes + at)
            mean, square = _average(means + at, beta1, g), _average(squares + at, beta2, g * g)
            _subtract((g * of_slope + mean * of_mean) / (sqrt(square) * unbias + eps), w + at)


@kernel
def adamax(run: int, betas: Pair, eps: float) -> None:
    (w, slopes, dim), (means, peaks, _) = vectors_of(run), memories_of(run)
    (beta1, beta2), power1 = betas, 1.0
    while next_gradient(run):
        power1 = _faded(power1, beta1)
        lr = rate(run) / (1 - power1)
        for at in range(0, dim, LANES):
            g = read(slopes + at)
            mean, peak = _average(means + at, beta1, g), _largest(peaks + at, beta2, abs(g) + eps)
            _subtract(mean * lr / peak, w + at)


@kernel
def radam(run: int, betas: Pair, eps: float) -> None:
    (w, slopes, dim), (means, squares, _) = vectors_of(run), memories_of(run)
    (beta1, beta2), power1, power2, steps = betas, 1.0, 1.0, 0
    rho_limit = 2 / (1 - beta2) - 1
    while next_gradient(run):
        power1, power2, steps = _faded(power1, beta1), _faded(power2, beta2), steps + 1
        lr, rho = rate(run) / (1 - power1), rho_limit - 2 * steps * power2 / (1 - power2)
        adapts = rho > _RADAM_TRACTABLE
        if adapts:
            shortfall = (rho - 4) * (rho - 2) / rho * rho_limit / (rho_limit - 4) / (rho_limit - 2)
            lr *= math.sqrt(shortfall * (1 - power2))
        for at in range(0, dim, LANES):
            g = read(slopes + at)
            mean, square = _average(means + at, beta1, g), _average(squares + at, beta2, g * g)
            _subtract(mean * lr / (sqrt(square) + eps) if adapts else mean * lr, w + at)


@kernel
def rprop(run: int, etas: Pair, step_sizes: Pair) -> None:
    """The rate is only the first step size, so its decay is a factor on every move."""
    (w, slopes, dim), (sizes, last_signs, _) = vectors_of(run), memories_of(run)
    (shrink, grow), (smallest, largest) = etas, step_sizes
    for at in range(dim):
        sizes[at] = first_rate(run)
    while next_gradient(run):
        factor = rate(run) / first_rate(run)
        for at in range(0, dim, LANES):
            g = read(slopes + at)
            sign = (g > 0) - (g < 0)
            agreement, size = sign * read(last_signs + at), read(sizes + at)
            size = select(agreement > 0, size * grow, select(agreement < 0, size * shrink, size))
            size = _keep(at_most(at_least(size, smallest), largest), sizes + at)
            sign = _keep(sign * (agreement >= 0), last_signs + at)
            _subtract(sign * size * factor, w + at)
