"""GR4J, with or without CemaNeige. Its equations are in gr4j_kernel.py."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from harness import Forcing, ParameterRange, setting
from harness_plugins.conceptual.base import KernelModel, Limits

ALL_SNOW_BELOW, ALL_RAIN_ABOVE = -1.0, 3.0  # °C; between them, the share of snow falls linearly
_FULL_COVER = 0.9  # of a mean year's snowfall: a pack of that depth covers the whole basin
_DAYS_IN_YEAR = 365.25

_RANGES = {
    "x1": ParameterRange(10, 20_000, "mm", "log"),  # the production store's capacity
    "x2": ParameterRange(-100, 100, "mm/d", "asinh"),  # the exchange with groundwater
    "x3": ParameterRange(1, 20_000, "mm", "log"),  # the routing store's capacity
    "x4": ParameterRange(0.5, 20, "d", "log"),  # the unit hydrograph's time base
}
_SNOW_RANGES = {
    "ctg": ParameterRange(0, 1),  # the weight of yesterday in the pack's thermal state
    "kf": ParameterRange(0.1, 40, "mm/°C/d", "log"),  # the degree-day factor
}
_LIMITS: Limits = {
    "x1": (0.1, 1e6),
    "x2": (-1e4, 1e4),
    "x3": (0.1, 1e6),
    "x4": (0.5, 30),  # UH2 lasts twice as long, and the kernel remembers 60 days
    "ctg": (0, 1),
    "kf": (0, 1e3),
}


@dataclass(frozen=True)
class GR4J(KernelModel):
    """The daily rainfall-runoff model of Perrin, Michel and Andréassian (2003)."""

    snow: bool = setting(False, "Whether to add the snow routine CemaNeige, in one layer")

    @property
    def needs(self) -> tuple[str, ...]:
        return ("rain", "pet", "temperature") if self.snow else ("rain", "pet")

    def usual_ranges(self) -> dict[str, ParameterRange]:
        return _RANGES | _SNOW_RANGES if self.snow else dict(_RANGES)

    def limits(self) -> Limits:
        return _LIMITS

    def constants(self, forcing: Forcing) -> dict[str, float]:
        if not self.snow:
            return {}
        import numpy as np

        temperature = np.asarray(forcing.temperature)
        solid = np.interp(temperature, [ALL_SNOW_BELOW, ALL_RAIN_ABOVE], [1, 0])
        return {"full_cover": _FULL_COVER * _DAYS_IN_YEAR * float(np.mean(solid * forcing.rain))}

    def kernel(self) -> Callable[[int], None]:
        from harness_plugins.conceptual import gr4j_kernel

        return gr4j_kernel.with_snow if self.snow else gr4j_kernel.without_snow
