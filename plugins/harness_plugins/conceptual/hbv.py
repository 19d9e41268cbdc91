"""HBV, with its snow routine. Its equations are in hbv_kernel.py."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from harness import ParameterRange
from harness_plugins.conceptual.base import KernelModel, Limits

_RANGES = {
    "tt": ParameterRange(-3, 3, "°C"),  # the threshold of snowfall and melt
    "cfmax": ParameterRange(0.5, 10, "mm/°C/d", "log"),  # the degree-day factor
    "sfcf": ParameterRange(0.4, 1.6),  # the correction of snowfall
    "cfr": ParameterRange(0, 0.1),  # refreezing, as a share of cfmax
    "cwh": ParameterRange(0, 0.2),  # the water that snow holds, as a share of the pack
    "fc": ParameterRange(20, 1500, "mm", "log"),  # the soil's capacity
    "lp": ParameterRange(0.2, 1),  # the share of fc above which evaporation is at its potential
    "beta": ParameterRange(0.5, 10, scale="log"),  # the shape of recharge against soil moisture
    "perc": ParameterRange(0, 20, "mm/d", "asinh"),  # the most that reaches the lower box
    "uzl": ParameterRange(0, 150, "mm"),  # the level above which the upper box spills
    "k0": ParameterRange(0.05, 0.9, "1/d", "log"),  # the recession of that spill
    "k1": ParameterRange(0.01, 0.5, "1/d", "log"),  # of the upper box
    "k2": ParameterRange(0.001, 0.2, "1/d", "log"),  # of the lower box
    "maxbas": ParameterRange(1, 12, "d", "log"),  # the base of the routing triangle
}
_LIMITS: Limits = dict.fromkeys(("cfr", "cwh", "k0", "k1", "k2"), (0, 1)) | {
    "tt": (-50, 50),
    "cfmax": (0, 1e3),
    "sfcf": (0, 10),
    "fc": (0.1, 1e6),
    "lp": (0.01, 1),
    "beta": (0, 100),
    "perc": (0, 1e4),
    "uzl": (0, 1e6),
    "maxbas": (1, 60),  # the kernel remembers 60 days
}


@dataclass(frozen=True)
class HBV(KernelModel):
    """The daily rainfall-runoff model of Bergström (1976), as in Seibert and Vis (2012)."""

    def usual_ranges(self) -> dict[str, ParameterRange]:
        return dict(_RANGES)

    def limits(self) -> Limits:
        return _LIMITS

    def kernel(self) -> Callable[[int], None]:
        from harness_plugins.conceptual.hbv_kernel import hbv

        return hbv
