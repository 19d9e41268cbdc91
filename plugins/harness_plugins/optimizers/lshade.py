"""Differential evolution that adapts its own rates. Its loop is in lshade_loop.py."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import harness
from harness import Range, setting
from harness_plugins.optimizers.box import start_in_box

FINAL_POPULATION = 4  # the fewest members that the mutation can work with
_MEMBERS_PER_WEIGHT = 18
# The paper's runs take 10,000 evaluations per variable. Among hundreds of weights, its population
# would spend a usual budget in three generations.
_LARGEST_DEFAULT_POPULATION = 100


@dataclass(frozen=True)
class LSHADE:
    """L-SHADE (Tanabe and Fukunaga, 2014): self-adapting DE with a shrinking population."""

    population: int | None = setting(
        None,
        f"The first number of members; by default {_MEMBERS_PER_WEIGHT} per weight, "
        f"and at most {_LARGEST_DEFAULT_POPULATION}",
        minimum=FINAL_POPULATION,
        tune=Range(10, 400, log=True),
    )
    p_best: float = setting(
        0.11,
        "The share of the best members that a mutation moves towards",
        above=0,
        maximum=1,
        tune=Range(0.05, 0.4, log=True),
    )
    archive_rate: float = setting(
        2.6, "Replaced parents that are kept, per member", minimum=0, maximum=10, tune=Range(0, 3)
    )
    history: int = setting(
        6, "Generations whose successful rates are remembered", minimum=1, maximum=10_000
    )

    bounded = True

    def used(self, dim: int, n_rows: int) -> dict[str, Any]:
        return {"population": self._population(dim)}

    def check(self, dim: int) -> None:
        harness.require_population(self._population(dim), dim, "population", 32)

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        import numpy as np

        from harness.compiled import stream_from
        from harness_plugins.optimizers.lshade_loop import evolve

        members, box = start_in_box(objective, rng, self._population(objective.dim))
        archive = np.empty((round(self.archive_rate * len(members)), objective.dim), np.float32)
        evolve(objective.meter, members, archive, box, self.p_best, self.history, stream_from(rng))

    def _population(self, dim: int) -> int:
        return self.population or min(_MEMBERS_PER_WEIGHT * dim, _LARGEST_DEFAULT_POPULATION)
