"""The damped Gauss-Newton step: it solves (J'J + mu I) step = J'e for the errors e."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg.blas import dsyrk, ssyrk
from scipy.linalg.lapack import dposv

import harness

_JACOBIAN_FLOATS = 2**22  # held at once
# J'J grows with the rows. A damping above this much per row dwarfs the rounding of float32, in
# which the product is twice as fast.
_SAFE_DAMPING = 1e-5


class Linearization:
    """The errors near `w`. It costs one Jacobian, and then serves any damping from `mu` up.

    With fewer rows than weights, the same step comes from the smaller system (JJ' + mu I) x = e,
    as J'x.
    """

    def __init__(self, objective: harness.Objective, w: Any, mu: float) -> None:
        self._w, self._jacobian = w, None
        self._unit = objective.loss_scale
        if objective.n_rows < objective.dim:
            self._right, jacobian = objective.jacobian(w)
            self._jacobian = jacobian.astype(np.float64)
            self._matrix = dsyrk(1.0, self._jacobian.T, trans=True)
            return
        self._matrix = np.zeros((objective.dim, objective.dim), order="F")
        self._right = np.zeros(objective.dim)
        syrk = ssyrk if mu > _SAFE_DAMPING * objective.n_rows else dsyrk
        for rows in _pieces(objective):
            errors, jacobian = objective.jacobian(w, rows)
            self._matrix += syrk(1.0, jacobian.T)
            self._right += errors @ jacobian

    def damped_minimum(self, mu: float) -> Any:
        """The next point to try, or None if the damping is too weak for the system to be solved."""
        damped = self._matrix.copy(order="F")
        damped[np.diag_indices(len(damped))] += mu * self._unit
        _, solution, failed = dposv(damped, self._right, overwrite_a=True)
        if failed or not np.isfinite(solution).all():
            return None
        return self._w - (solution if self._jacobian is None else solution @ self._jacobian)


def _pieces(objective: harness.Objective) -> Iterator[Any]:
    """Each piece's rows. A model that runs through its whole record gives all of them at once."""
    size = max(1, _JACOBIAN_FLOATS // objective.dim)
    if objective.full_batch:
        yield None
    else:
        yield from np.array_split(np.arange(objective.n_rows), math.ceil(objective.n_rows / size))
