"""Harmony search and two refinements. Their loops are in harmony_loops.py.

The published rates are per weight, and suit tens of variables. Among hundreds they redraw so many
weights that no candidate survives, so the defaults here fix the number of weights that change.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import harness
from harness import Range, setting
from harness_plugins.optimizers.box import BOUND, candidates_ahead, start_in_box

_LOWEST_DEFAULT_HMCR = 0.5


def _bandwidth(default: float, description: str, low: float, high: float) -> float:
    description += ", as a share of half the range"
    return setting(default, description, minimum=0, tune=Range(low, high, log=True))


def _adjusted(default: float, when: str, low: float, high: float) -> float:
    description = f"The number of weights that are adjusted {when}"
    return setting(default, description, minimum=0, tune=Range(low, high, log=True))


def _pacing(objective: harness.Objective, rng: Any) -> dict[str, Any]:
    """The arguments that end each loop's list."""
    from harness.compiled import stream_from

    ahead = candidates_ahead(objective)
    return {"evaluations": objective.evaluations, "ahead": ahead, "stream": stream_from(rng)}


@dataclass(frozen=True)
class _Harmony:
    hms: int = setting(
        5, "The size of the harmony memory", minimum=1, maximum=4096, tune=Range(2, 50, log=True)
    )
    hmcr: float | None = setting(
        None,
        "The chance that a value comes from the memory; by default 1 - redrawn / weights",
        minimum=0,
        maximum=1,
    )
    redrawn: float = setting(
        0.2,
        "The number of weights that are drawn afresh in a candidate",
        minimum=0,
        tune=Range(0.03, 5, log=True),
    )
    bound: float | None = setting(None, BOUND, above=0)

    @property
    def bounded(self) -> bool:
        return self.bound is None

    def used(self, dim: int, n_rows: int) -> dict[str, Any]:
        return {"hmcr": self._hmcr(dim)}

    def check(self, dim: int) -> None:
        harness.require_population(self.hms, dim, "hms")

    def _hmcr(self, dim: int) -> float:
        default = max(_LOWEST_DEFAULT_HMCR, 1 - self.redrawn / dim)
        return float(default if self.hmcr is None else self.hmcr)


@dataclass(frozen=True)
class HarmonySearch(_Harmony):
    """Harmony search (Geem, Kim and Loganathan, 2001)."""

    par: float | None = setting(
        None, "The pitch adjusting rate; by default adjusted / weights", minimum=0, maximum=1
    )
    adjusted: float = _adjusted(30.0, "in a candidate", 2, 200)
    bw: float | None = setting(
        None, "The bandwidth; by default bw_share times half of each weight's range", minimum=0
    )
    bw_share: float = _bandwidth(0.03, "The bandwidth", 0.003, 0.3)

    def used(self, dim: int, n_rows: int) -> dict[str, Any]:
        bw = f"{self.bw_share:g} of half the range" if self.bw is None else self.bw
        return {**super().used(dim, n_rows), "par": self._par(dim), "bw": bw}

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        import numpy as np

        from harness_plugins.optimizers.harmony_loops import Schedule, search

        memory, box = start_in_box(objective, rng, self.hms, self.bound)
        bw = self.bw_share
        if self.bw is not None:
            bw, box = self.bw, box._replace(radius=np.ones_like(box.radius))
        hmcr, par = self._hmcr(objective.dim), self._par(objective.dim)
        schedule = Schedule(first_par=par, last_par=par, first_bw=float(bw), bw_factor=1.0)
        search(objective.meter, memory, box, hmcr, schedule, **_pacing(objective, rng))

    def _par(self, dim: int) -> float:
        return float(min(1, self.adjusted / dim) if self.par is None else self.par)


@dataclass(frozen=True)
class ImprovedHarmonySearch(_Harmony):
    """Improved HS (Mahdavi, Fesanghary and Damangir, 2007): PAR rises as the bandwidth shrinks."""

    adjusted_min: float = _adjusted(10.0, "at the start", 1, 30)
    adjusted_max: float = _adjusted(60.0, "at the end", 30, 300)
    bw_max: float = _bandwidth(0.1, "The first bandwidth", 0.03, 0.5)
    bw_min: float = _bandwidth(0.003, "The last bandwidth", 0.001, 0.03)

    def __post_init__(self) -> None:
        if not (self.bw_max and self.bw_min):
            raise ValueError("optimizer.bw_max and optimizer.bw_min must be above 0.")

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness_plugins.optimizers.harmony_loops import Schedule, search

        memory, box = start_in_box(objective, rng, self.hms, self.bound)
        hmcr = self._hmcr(objective.dim)
        schedule = Schedule(
            first_par=min(1.0, self.adjusted_min / objective.dim),
            last_par=min(1.0, self.adjusted_max / objective.dim),
            first_bw=float(self.bw_max),
            bw_factor=self.bw_min / self.bw_max,
        )
        search(objective.meter, memory, box, hmcr, schedule, **_pacing(objective, rng))


@dataclass(frozen=True)
class SelfAdaptiveHarmonySearch(_Harmony):
    """Self-adaptive global-best HS (Pan et al., 2010): learns HMCR and PAR from its successes."""

    par: float = setting(
        0.9, "The first mean chance that a value is the best harmony's", minimum=0, maximum=1
    )
    bw_max: float = _bandwidth(0.1, "The first bandwidth", 0.02, 0.4)
    bw_min: float = _bandwidth(0.003, "The bandwidth from half-way on", 0.001, 0.05)
    period: int = setting(100, "The number of candidates between updates of the means", minimum=1)

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness_plugins.optimizers.harmony_loops import adaptive_search

        memory, box = start_in_box(objective, rng, self.hms, self.bound)
        adaptive_search(
            objective.meter,
            memory,
            box,
            mean_hmcr=self._hmcr(objective.dim),
            mean_par=self.par,
            bw_max=self.bw_max,
            bw_min=self.bw_min,
            period=self.period,
            **_pacing(objective, rng),
        )
