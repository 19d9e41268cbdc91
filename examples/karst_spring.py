"""A karst spring: what the soil cannot hold drains through a conduit and through the matrix."""

from dataclasses import dataclass
from typing import ClassVar

import numba
import numpy as np

import harness
from harness import ParameterRange


@numba.njit  # optional: without this line it is plain Python, and slower
def drain(rain, pet, capacity, to_conduit, conduit_days, matrix_days):
    flow = np.empty(len(rain))
    soil, conduit, matrix = capacity / 2, 0.0, 0.0
    for day in range(len(rain)):
        soil = max(soil + rain[day] - pet[day] * soil / capacity, 0.0)
        recharge = max(soil - capacity, 0.0)
        conduit += to_conduit * recharge
        matrix += (1 - to_conduit) * recharge
        quick, slow = conduit / conduit_days, matrix / matrix_days
        soil, conduit, matrix = soil - recharge, conduit - quick, matrix - slow
        flow[day] = quick + slow
    return flow


@dataclass(frozen=True)
class KarstSpring:
    """A soil store above two linear reservoirs."""

    ranges: ClassVar = {
        "capacity": ParameterRange(10, 1000, "mm", scale="log"),
        "to_conduit": ParameterRange(0, 1),
        "conduit_days": ParameterRange(1, 30, "d", scale="log"),
        "matrix_days": ParameterRange(30, 2000, "d", scale="log"),
    }

    def simulate(self, parameters, forcing):
        return drain(forcing.rain, forcing.pet, **parameters)


@harness.hookimpl
def harness_models():
    return {"karst": KarstSpring()}
