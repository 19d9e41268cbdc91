"""Shuffled complex evolution. Its loop is in sceua_loop.py."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import harness
from harness import Range, setting
from harness_plugins.optimizers.box import start_in_box

_VECTOR, _MOST_COMPLEXES = 16, 32  # a conceptual model runs one or two such vectors of sets at once
_SHUFFLES = 40  # that the budget should pay for, so that the complexes can converge
_LAST_SHUFFLES = 15  # complexes are dropped once the rest of the budget pays for fewer
_MOST_SUBCOMPLEX = 16  # Duan's sizes suit a few parameters, and would take a network's whole budget


@dataclass(frozen=True)
class SCEUA:
    """Shuffled complex evolution, SCE-UA (Duan, Sorooshian and Gupta, 1992).

    The sizes default to those of Duan, Sorooshian and Gupta (1994). The complexes advance side
    by side, so that a conceptual model evaluates their candidates at once.
    """

    complexes: int | None = setting(
        None,
        "The number of complexes; default: as many as the budget lets converge, from 2 to 32",
        minimum=1,
        tune=Range(2, 32, log=True),
    )
    min_complexes: int = setting(
        4,
        "The complexes that remain as the worst points are dropped, late in the budget",
        minimum=1,
    )
    members: int | None = setting(
        None, "The points in each complex; default: 2 * subcomplex - 1", minimum=2
    )
    subcomplex: int | None = setting(
        None, "The points that make each simplex; default: dim + 1, at most 16", minimum=2
    )
    steps: int | None = setting(
        None, "The steps of each complex between two shuffles; default: members", minimum=1
    )
    tolerance: float = setting(
        1e-3,
        "Start afresh once the population's spread is below this share of the box; 0 for never",
        minimum=0,
        below=1,
    )

    bounded = True

    def __post_init__(self) -> None:
        if self.members and self.subcomplex and self.subcomplex > self.members:
            raise ValueError("optimizer.subcomplex must not exceed optimizer.members.")

    def check(self, dim: int) -> None:
        members = self._sizes(dim)[0]
        harness.require_population((self.complexes or _MOST_COMPLEXES) * members, dim, "complexes")

    def used(self, dim: int, evaluations: float) -> dict[str, Any]:
        members, subcomplex, steps = self._sizes(dim)
        affordable = int(evaluations // (_SHUFFLES * steps))
        if affordable > _VECTOR:
            affordable -= affordable % _VECTOR
        complexes = self.complexes or max(min(affordable, _MOST_COMPLEXES), 2)
        return {
            "complexes": complexes,
            "members": members,
            "subcomplex": subcomplex,
            "steps": steps,
        }

    def minimize(self, objective: harness.Objective, rng: Any) -> None:
        from harness.compiled import stream_from
        from harness_plugins.optimizers.sceua_loop import evolve

        used, sizes = self.used(objective.dim, objective.evaluations), self._sizes(objective.dim)
        points, box = start_in_box(objective, rng, used["complexes"] * used["members"])
        ending = (self.min_complexes, _LAST_SHUFFLES * used["steps"] / objective.evaluations)
        stream = stream_from(rng)
        evolve(objective.meter, points, (box.low, box.high), sizes, ending, self.tolerance, stream)

    def _sizes(self, dim: int) -> tuple[int, int, int]:
        """The members of a complex, those of a subcomplex, and the steps between shuffles."""
        subcomplex = self.subcomplex or min(dim + 1, _MOST_SUBCOMPLEX, self.members or dim + 1)
        members = self.members or 2 * subcomplex - 1
        return members, subcomplex, self.steps or members
