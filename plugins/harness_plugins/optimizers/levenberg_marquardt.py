"""Levenberg-Marquardt, after Hagan and Menhaj (1994). Its algebra is in gauss_newton.py."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import harness
from harness import Range, setting

_SMALLEST_MU = 1e-20


@dataclass(frozen=True)
class LevenbergMarquardt:
    """Levenberg-Marquardt (Hagan and Menhaj, 1994). It returns once no step lowers the loss."""

    mu: float = setting(100.0, "The first damping", above=0, tune=Range(1e-3, 1e4, log=True))
    factor: float = setting(
        10.0, "The factor by which the damping moves", above=1, tune=Range(1.5, 10, log=True)
    )
    mu_max: float = setting(1e10, "The damping at which it gives up", above=0)

    needs_gradient = needs_squared_errors = True

    def check(self, dim: int) -> None:
        hint = "Use a smaller network, or another optimizer."
        harness.require_memory(24 * dim**2, f"lm on {dim:,} weights", hint)

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness_plugins.optimizers.gauss_newton import Linearization

        w, mu = objective.initial(1)[0], self.mu
        lowest, linearization = objective.loss(w), None
        while mu <= self.mu_max:
            linearization = linearization or Linearization(objective, w, mu)
            trial = linearization.damped_minimum(mu)
            if trial is not None and (loss := objective.loss(trial, lowest)) < lowest:
                w, lowest, linearization = trial, loss, None
                mu = max(mu / self.factor, _SMALLEST_MU)
            else:
                mu *= self.factor
