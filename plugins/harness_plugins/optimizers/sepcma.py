"""CMA-ES with a diagonal covariance. Its loop is in sepcma_loop.py."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import harness
from harness import Range, setting
from harness_plugins.optimizers.box import start_in_box

_MOST_DOUBLINGS = 4


def default_population(dim: int) -> int:
    """Hansen's choice for CMA-ES."""
    return 4 + int(3 * math.log(dim))


@dataclass(frozen=True)
class SepCMA:
    """Separable CMA-ES (Ros and Hansen, 2008), which restarts once it has converged."""

    population: int | None = setting(
        None,
        "The number of candidates in a generation; by default 4 + 3 ln(weights)",
        minimum=4,
        tune=Range(8, 200, log=True),
    )
    sigma: float | None = setting(
        None,
        "The first step, as a share of the range; by default 0.5 / sqrt(weights)",
        above=0,
        maximum=1,
        tune=Range(0.003, 0.3, log=True),
    )
    restart: bool = setting(
        True, "Start again with twice the population after converging (Auger and Hansen, 2005)"
    )

    bounded = True

    def used(self, dim: int, n_rows: int) -> dict[str, Any]:
        return {"population": self._population(dim), "sigma": self._sigma(dim)}

    def check(self, dim: int) -> None:
        harness.require_population(self._population(dim), dim, "population")

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness.compiled import stream_from
        from harness_plugins.optimizers.sepcma_loop import converge, strategy_for

        dim, stream = objective.dim, stream_from(rng)
        (start,), box = start_in_box(objective, rng, 1)
        for restarts in itertools.count():
            strategy = strategy_for(dim, self._population(dim) << min(restarts, _MOST_DOUBLINGS))
            converged = converge(objective.meter, start, box, self._sigma(dim), strategy, stream)
            if not (converged and self.restart):
                return
            start = rng.uniform(box.low, box.high).astype(start.dtype)

    def _population(self, dim: int) -> int:
        return self.population or default_population(dim)

    def _sigma(self, dim: int) -> float:
        return float(self.sigma or 0.5 / math.sqrt(dim))
