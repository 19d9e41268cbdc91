"""A real-coded genetic algorithm. Its loop is in rcga_loop.py."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import harness
from harness import Range, setting
from harness_plugins.optimizers.box import BOUND, start_in_box


@dataclass(frozen=True)
class RCGA:
    """A real-coded GA: tournaments, BLX or SBX crossover, Gaussian mutation and elitism."""

    population: int = setting(20, "The number of members", minimum=2, tune=Range(10, 100, log=True))
    elites: int = setting(2, "The number of best members that pass on unchanged", minimum=0)
    tournament: int = setting(
        3, "The number of members that compete to be a parent", minimum=1, tune=Range(2, 8)
    )
    crossover: Literal["blx", "sbx"] = setting(
        "blx", "The crossover of Eshelman and Schaffer (1993), or of Deb and Agrawal (1995)"
    )
    crossover_rate: float = setting(
        0.9, "The chance that a child has two parents, not one", minimum=0, maximum=1
    )
    alpha: float = setting(
        0.5, "How far BLX reaches beyond the parents", minimum=0, tune=Range(0.2, 0.7)
    )
    eta: float = setting(2.0, "The distribution index of SBX", minimum=0)
    mutation_rate: float | None = setting(
        None, "The chance that a weight mutates; by default mutated / weights", minimum=0, maximum=1
    )
    mutated: float = setting(
        10.0, "The number of weights that mutate in a child", minimum=0, tune=Range(1, 50, log=True)
    )
    sigma: float = setting(
        0.1,
        "A mutation's size, as a share of half the range",
        minimum=0,
        tune=Range(0.01, 0.5, log=True),
    )
    bound: float | None = setting(None, BOUND, above=0)

    def __post_init__(self) -> None:
        if self.elites >= self.population:
            raise ValueError("optimizer.elites must be below optimizer.population.")

    @property
    def bounded(self) -> bool:
        return self.bound is None

    def used(self, dim: int, n_rows: int) -> dict[str, Any]:
        return {"mutation_rate": self._mutation_rate(dim)}

    def check(self, dim: int) -> None:
        harness.require_population(self.population, dim, "population")

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness.compiled import stream_from
        from harness_plugins.optimizers.rcga_loop import Operators, evolve

        members, box = start_in_box(objective, rng, self.population, self.bound)
        operators = Operators(
            elites=self.elites,
            tournament=self.tournament,
            crossover_rate=float(self.crossover_rate),
            sbx=self.crossover == "sbx",
            alpha=float(self.alpha),
            eta=float(self.eta),
            mutation_rate=self._mutation_rate(objective.dim),
            sigma=float(self.sigma),
        )
        evolve(objective.meter, members, box, operators, stream_from(rng))

    def _mutation_rate(self, dim: int) -> float:
        default = min(1, self.mutated / dim)
        return float(default if self.mutation_rate is None else self.mutation_rate)
