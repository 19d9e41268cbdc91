"""A particle swarm with constriction. Its loop is in swarm_loop.py."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import harness
from harness import Range, setting
from harness_plugins.optimizers.box import start_in_box

_SPEED = 0.3  # a step moves every weight, so its length grows with the root of their number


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
    max_speed: float | None = setting(
        None,
        f"The longest step, as a share of the range; by default {_SPEED} / sqrt(weights)",
        above=0,
        tune=Range(0.003, 0.5, log=True),
    )

    bounded = True

    @property
    def constriction(self) -> float:
        """The factor chi on every velocity: 0.7298 for the usual phi."""
        return 2 / (self.phi - 2 + math.sqrt(self.phi * (self.phi - 4)))

    def used(self, dim: int, n_rows: int) -> dict[str, Any]:
        return {"max_speed": self._max_speed(dim)}

    def check(self, dim: int) -> None:
        harness.require_population(self.population, dim, "population", 24)

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness.compiled import stream_from
        from harness_plugins.optimizers.swarm_loop import Motion, fly

        positions, box = start_in_box(objective, rng, self.population)
        motion = Motion(
            self.constriction, pull=self.phi / 2, max_speed=self._max_speed(objective.dim)
        )
        fly(objective.meter, positions, box, motion, self.topology == "ring", stream_from(rng))

    def _max_speed(self, dim: int) -> float:
        return float(self.max_speed or _SPEED / math.sqrt(dim))
