"""A particle swarm with constriction. Its loop is in swarm_loop.py."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import harness
from harness import Range, setting
from harness_plugins.optimizers.box import start_in_box


@dataclass(frozen=True)
class Swarm:
    """Particle swarm optimization with constriction (Clerc and Kennedy, 2002)."""

    population: int = setting(
        32, "The number of particles", minimum=2, tune=Range(10, 150, log=True)
    )
    phi: float = setting(
        4.1,
        "The two pulls' sum, from which the constriction follows",
        above=4,
        tune=Range(4.02, 4.3),
    )
    topology: Literal["global", "ring"] = setting(
        "global",
        "Whether a particle follows the best of all, or the best of itself and its two neighbours",
        tune=("global", "ring"),
    )
    max_speed: float = setting(
        0.05, "The longest step, as a share of the range", above=0, tune=Range(0.005, 1, log=True)
    )

    bounded = True

    @property
    def constriction(self) -> float:
        """The factor chi on every velocity: 0.7298 for the usual phi."""
        return 2 / (self.phi - 2 + math.sqrt(self.phi * (self.phi - 4)))

    def check(self, dim: int) -> None:
        harness.require_population(self.population, dim, "population", 24)

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness.compiled import stream_from
        from harness_plugins.optimizers.swarm_loop import Motion, fly

        positions, box = start_in_box(objective, rng, self.population)
        motion = Motion(self.constriction, pull=self.phi / 2, max_speed=float(self.max_speed))
        fly(objective.meter, positions, box, motion, self.topology == "ring", stream_from(rng))
