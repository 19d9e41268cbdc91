"""Whole-array versions of the helpers in which pymoo spends most of its time.

They are in place only during a run, and the tests hold the searches to the same points without.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from pymoo.algorithms.soo.nonconvex import es, pso
from pymoo.core.population import Population
from scipy.spatial.distance import cdist

from harness_plugins.optimizers.foreign import replacing

_general_get = Population.get
_WITHOUT_CONSTRAINTS = {"cv": 0.0, "CV": [0.0], "feas": True, "FEAS": [True]}


@contextmanager
def shortcuts() -> Iterator[None]:
    with (
        replacing(Population, "get", _get),
        replacing(pso, "norm_eucl_dist", _scaled_distances),
        replacing(es, "es_intermediate_recomb", _recombine_steps),
    ):
        yield


def _get(population: Any, *keys: str, **options: Any) -> Any:
    """pymoo works out each member's constraint violation at every look, and there is none."""
    if options or population.ndim != 1 or not len(population):
        return _general_get(population, *keys, **options)
    columns = tuple(_column(population, key) for key in keys)
    return columns[0] if len(keys) == 1 else columns


def _column(population: Any, key: str) -> Any:
    if key in _WITHOUT_CONSTRAINTS:
        return np.repeat([_WITHOUT_CONSTRAINTS[key]], len(population), axis=0)
    if key in ("X", "F"):
        return np.array([getattr(member, key) for member in population.tolist()])
    return _general_get(population, key)


def _scaled_distances(problem: Any, first: Any, second: Any) -> Any:
    ranges = problem.xu - problem.xl
    return cdist(first / ranges, second / ranges)


def _recombine_steps(sigma: Any, random_state: np.random.Generator) -> Any:
    """Each step size's mean with that of a random member."""
    partners = random_state.integers(len(sigma), size=sigma.shape)
    return (sigma + np.take_along_axis(sigma, partners, axis=0)) / 2
