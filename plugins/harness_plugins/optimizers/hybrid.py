"""Two optimizers, one after the other."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import harness
from harness import Range, setting


@dataclass(frozen=True)
class Hybrid:
    """Any two optimizers over shares of the budget: the second goes on from the first's result."""

    first: harness.Optimizer | str = setting("hs", "The optimizer that starts")
    second: harness.Optimizer | str = setting("adam", "The optimizer that finishes")
    share: float = setting(
        0.5, "The first optimizer's share of the budget", above=0, below=1, tune=Range(0.05, 0.95)
    )
    spread: float = setting(
        0.01,
        "The scatter of the second's first population, as a share of half the range",
        minimum=0,
    )

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        for stage, share in ((self.first, self.share), (self.second, 1.0)):
            if isinstance(stage, str):
                raise TypeError(f"'{stage}' is only a name: the harness puts the optimizer there.")
            objective.delegate(stage, rng, share, self.spread)
