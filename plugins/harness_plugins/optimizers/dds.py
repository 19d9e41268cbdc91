"""Dynamically dimensioned search. Its loop is in dds_loop.py."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import harness
from harness import Range, setting
from harness_plugins.optimizers.box import candidates_ahead, start_in_box

_PUBLISHED_R = 0.2
_R_TIMES_WEIGHTS = 2.0  # each step moves a share of all weights, so more weights need shorter steps


@dataclass(frozen=True)
class DDS:
    """Dynamically dimensioned search (Tolson and Shoemaker, 2007)."""

    r: float | None = setting(
        None,
        f"A step's size, as a share of the range; by default {_R_TIMES_WEIGHTS:g} / weights, "
        f"and at most the published {_PUBLISHED_R}",
        above=0,
        tune=Range(0.001, 0.3, log=True),
    )
    starts: int = setting(5, "The number of starting points, of which the best is kept", minimum=1)

    bounded = True

    def used(self, dim: int, n_rows: int) -> dict[str, Any]:
        return {"r": self._r(dim)}

    def check(self, dim: int) -> None:
        harness.require_population(self.starts, dim, "starts")

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness.compiled import stream_from
        from harness_plugins.optimizers.dds_loop import search

        starts, box = start_in_box(objective, rng, self.starts)
        r, ahead = self._r(objective.dim), candidates_ahead(objective)
        search(objective.meter, starts, box, r, objective.evaluations, ahead, stream_from(rng))

    def _r(self, dim: int) -> float:
        return float(self.r or min(_PUBLISHED_R, _R_TIMES_WEIGHTS / dim))
